"""The oracle of the PSD trace ball: the eigenvectors of the most negative eigenvalues."""

import numpy as np
from scipy import linalg

from workbench import _checks
from workbench._typing import Array
from workbench.problems import RankOne
from workbench.solvers.oracles.base import Answer, ExactOracle
from workbench.solvers.oracles.differences import Differences
from workbench.solvers.oracles.gradients import MAX_DENSE_FEATURES, RegionGradient

MAX_VECTORS = 8


class EigenvectorOracle(ExactOracle):
    """A direct eigensolver, because Lanczos cannot prove that it found the least eigenvalue.

    G = XᵀLX lives in the span of the region's rows, so the work is done in that span when there
    are fewer rows than features.
    """

    def __init__(self) -> None:
        self._spans: dict[Differences, tuple[Array, Array]] = {}

    def minimise(self, gradient: RegionGradient, count: int) -> Answer:
        differences = gradient.block.differences
        n_rows, p = differences.X.shape
        if min(n_rows, p) > MAX_DENSE_FEATURES:
            raise _checks.TooLargeError(
                f"cone='psd' on a region of {n_rows:,} rows and {p:,} features is past the limit "
                f"of {MAX_DENSE_FEATURES:,} for the smaller of the two. Use cone='dd'."
            )
        if p <= n_rows:
            values, vectors = _least_eigenpairs(gradient.toarray(), count)
        else:
            coordinates, back = self._span(differences)
            reduced = coordinates.T @ differences.laplacian_times(gradient.weights, coordinates)
            values, vectors = _least_eigenpairs(reduced, count)
            vectors = differences.X.T @ (back @ vectors)
        atoms = [RankOne.vector(v) for v in vectors.T if v.any()]
        return Answer(atoms, gradient.problem.radius * float(values[0]))

    def _span(self, differences: Differences) -> tuple[Array, Array]:
        """With X = U·S·Vᵀ: the rows' coordinates U·S, and U/S, for which V = Xᵀ·U/S."""
        if differences not in self._spans:
            squares, U = linalg.eigh(_checks.dense(differences.X @ differences.X.T))
            singular = np.sqrt(np.maximum(squares, 1e-15 * squares[-1] + 1e-300))
            self._spans[differences] = U * singular, U / singular
        return self._spans[differences]


def _least_eigenpairs(G: Array, count: int) -> tuple[Array, Array]:
    return linalg.eigh(G, subset_by_index=(0, min(count, MAX_VECTORS, len(G)) - 1))
