"""The oracle of the PSD trace ball: the eigenvectors of the most negative eigenvalues."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from workbench import _checks, _rounding
from workbench._typing import Array, Matrix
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
    some W of norm at most 1, so G = XᵀLX goes no lower than CᵀLC. A tilt adds a row e_i to X for
    each feature that it names.
    """

    def __init__(self) -> None:
        self._known: tuple[Any, Any] = None, None  # what the last span was made of, and the span

    def minimise(self, gradient: RegionGradient, count: int) -> Answer:
        differences = gradient.hull.differences
        (n_rows, p), (level, features, rest) = differences.X.shape, _split(gradient.added)
        if min(n_rows := n_rows + len(features), p) > MAX_DENSE_FEATURES:
            raise _checks.TooLargeError(
                f"cone='psd' on a region of {n_rows:,} rows and {p:,} features is past the limit "
                f"of {MAX_DENSE_FEATURES:,} for the smaller of the two. Use cone='dd'."
            )
        if p <= max(n_rows, ALWAYS_DIRECT):
            shift = shift_of(gradient)
            vectors, t = shift.vectors, shift.t
        else:
            X = differences.X
            if len(features):
                X = _checks.side_by_side([X.T, sparse.eye_array(p, format="csc")[:, features]]).T
                X = X.tocsr() if sparse.issparse(X) else X
            if self._known[0] != (key := (differences, features.tolist())):
                self._known = key, _within_span(X, differences)
            span = self._known[1]
            shift = shift_of(gradient, span, rest)
            vectors = X.T @ linalg.solve_triangular(span.X, shift.vectors, trans="T", lower=True)
            t = max(_rounding.sum_above(shift.t, -level), 0.0) if level else shift.t
        atoms = [RankOne.vector(v / size) for v in vectors.T[:count] if (size := np.abs(v).max())]
        return Answer(atoms, -gradient.hull.radius * t)


def _split(added: Matrix | None) -> tuple[float, Array, Matrix | None]:
    """A tilt as level·I, which is what a row on the trace gives, plus a rest on some features."""
    if added is None:
        return 0.0, np.empty(0, int), None
    level = float(np.median(added.diagonal()))
    rest = added - level * sparse.eye_array(added.shape[0], format="csr")
    features = np.flatnonzero(abs(rest).sum(axis=1))
    return level, features, rest[features][:, features] if len(features) else None


def shift_of(gradient: RegionGradient, span: Differences | None = None, tilt: Any = None) -> Shift:
    """The proof of how low the gradient goes, on all features or within the span of the rows.

    There, `tilt` is a symmetric matrix on the last rows.
    """
    if span is None:
        G, errors, span = gradient.toarray(), gradient.errors, gradient.hull.differences
    else:
        features = np.arange(span.X.shape[1])
        G, errors = (
            span.submatrix(gradient.weights, features, features),
            span.errors(gradient.weights),
        )
        if tilt is not None:
            C = span.X[-tilt.shape[0] :]
            G = G + C.T @ (tilt @ C)
            errors = errors + _rounding.gamma(2 * len(C) + 8) * abs(tilt).sum(axis=1) @ C**2
    errors = errors + span.sizes(gradient.weight_errors)
    resolution = RESOLUTION * gradient.problem.zero_loss / gradient.hull.radius
    return least_shift(G, errors, MAX_VECTORS, resolution)


def _within_span(X: Matrix, differences: Differences) -> Differences:
    K: Array = _checks.dense(X @ X.T)
    longest = np.diff(X.indptr).max() if sparse.issparse(X) else X.shape[1]
    # Enough to outweigh the rounding of both the products and the factorisation.
    raised = 2 * len(K) * _rounding.gamma(longest + 2 * len(K) + 8)
    K[np.diag_indices_from(K)] += raised * K.diagonal() + LEAST_SHIFT
    return DenseDifferences(linalg.cholesky(K, lower=True), differences.first, differences.second)
