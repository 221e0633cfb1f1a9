"""The oracle of the PSD trace ball: the eigenvectors of the most negative eigenvalues."""

import numpy as np
from scipy import linalg, sparse

from workbench import _checks, _rounding
from workbench._typing import Array
from workbench.blocks.hull import Answer, ExactOracle
from workbench.blocks.matrix.gradient import RegionGradient
from workbench.blocks.quadratic.atoms import RankOne
from workbench.blocks.quadratic.differences import DenseDifferences, Differences
from workbench.blocks.quadratic.moments import MAX_DENSE_FEATURES
from workbench.blocks.quadratic.shared import ALWAYS_DIRECT
from workbench.blocks.quadratic.spectrum import LEAST_SHIFT, Shift, least_shift

MAX_VECTORS = 8
RESOLUTION = 1e-10  # of the bound, relative to the zero metric's loss


class EigenvectorOracle(ExactOracle):
    """A direct eigensolver, because Lanczos cannot prove that it found the least eigenvalue.

    With fewer rows than features, the work is done on a square C with CCᵀ ⪰ XXᵀ. Then X = CW for
    some W of norm at most 1, so G = XᵀLX goes no lower than CᵀLC.
    """

    def __init__(self) -> None:
        self._spans: dict[Differences, Differences] = {}

    def minimise(self, gradient: RegionGradient, count: int) -> Answer:
        differences = gradient.hull.differences
        n_rows, p = differences.X.shape
        if min(n_rows, p) > MAX_DENSE_FEATURES:
            raise _checks.TooLargeError(
                f"cone='psd' on a region of {n_rows:,} rows and {p:,} features is past the limit "
                f"of {MAX_DENSE_FEATURES:,} for the smaller of the two. Use cone='dd'."
            )
        if p <= max(n_rows, ALWAYS_DIRECT) or gradient.added is not None:
            shift = shift_of(gradient)
            vectors = shift.vectors
        else:
            if differences not in self._spans:
                self._spans[differences] = _within_span(differences)
            span = self._spans[differences]
            shift = shift_of(gradient, span)
            back = linalg.solve_triangular(span.X, shift.vectors, trans="T", lower=True)
            vectors = differences.X.T @ back
        atoms = [RankOne.vector(v / size) for v in vectors.T[:count] if (size := np.abs(v).max())]
        return Answer(atoms, -gradient.hull.radius * shift.t)


def shift_of(gradient: RegionGradient, span: Differences | None = None) -> Shift:
    """The proof of how low the gradient goes, on all features or within the span of the rows."""
    if span is None:
        G, errors, span = gradient.toarray(), gradient.errors, gradient.hull.differences
    else:
        features = np.arange(span.X.shape[1])
        G, errors = (
            span.submatrix(gradient.weights, features, features),
            span.errors(gradient.weights),
        )
    errors = errors + span.sizes(gradient.weight_errors)
    resolution = RESOLUTION * gradient.problem.zero_loss / gradient.hull.radius
    return least_shift(G, errors, MAX_VECTORS, resolution)


def _within_span(differences: Differences) -> Differences:
    X = differences.X
    K: Array = _checks.dense(X @ X.T)
    longest = np.diff(X.indptr).max() if sparse.issparse(X) else X.shape[1]
    # Enough to outweigh the rounding of both the products and the factorisation.
    raised = 2 * len(K) * _rounding.gamma(longest + 2 * len(K) + 8)
    K[np.diag_indices_from(K)] += raised * K.diagonal() + LEAST_SHIFT
    return DenseDifferences(linalg.cholesky(K, lower=True), differences.first, differences.second)
