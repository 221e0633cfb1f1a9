"""HDSL's exact oracle, with no p × p matrix.

The gradient is G = XᵀY, where Y = WX and W holds minus half of each pair's weight, symmetrically.
The best atom minimises G_ii + G_jj − 2·|G_ij| over i ≠ j. If r_i bounds every |G_ij| of row i, a
pair scores at least b_i + b_j, with b_i = G_ii − r_i. Features are visited in increasing b_i, a
few rows of G at a time, and the search ends where that bound rules out all that is left.
"""

import numpy as np
from scipy import sparse

from workbench import _checks, _rounding
from workbench._threads import blocks
from workbench._typing import Array, Matrix
from workbench.blocks import Answer, ExactOracle, Gradient, RankOne
from workbench.blocks.hull import lowest
from workbench.blocks.matrix.pairs import ROWS_PER_BLOCK, offer_pairs
from workbench.blocks.quadratic.differences import row_totals, selected_product
from workbench.metrics.neighbours import csr_parts


class SimilarityOracle(ExactOracle):
    """Offers each feature with its best partner. `Xt` is features × rows, dense or CSR."""

    def __init__(self, Xt: Matrix) -> None:
        self._Xt, self._sizes, self._squared = Xt, abs(Xt), Xt * Xt
        self._parts = csr_parts(Xt) if sparse.issparse(Xt) else None
        self._largest = _column_maxima(self._sizes)

    def minimise(self, gradient: Gradient, count: int) -> Answer:
        pairs, (p, n) = gradient.problem.pairs, self._Xt.shape
        half = sparse.csr_array((-gradient.weights / 2, (pairs.first, pairs.second)), shape=(n, n))
        Yt = self._Xt @ (half + half.T)
        # Rounding moves a pair's score by at most γ·(H_i + H_j), with H_i = Σ_a degree_a·x_ai².
        degrees = row_totals(pairs.first, pairs.second, abs(gradient.weights), n)
        errors = _rounding.gamma(len(pairs) + n + 8) * (self._squared @ degrees)
        diagonal = (self._Xt * Yt).sum(axis=1) - 2 * errors
        bounds = diagonal - self._row_bounds(Yt)
        order = np.argsort(bounds, kind="stable")
        bounds = bounds[order]

        scores, partners, signs = np.full(p, np.inf), np.arange(p), np.zeros(p)
        for part in blocks(p, ROWS_PER_BLOCK):
            limit = np.partition(scores, count - 1)[count - 1] if count <= p else np.inf
            stop = np.count_nonzero(bounds[part.start] + bounds < limit)
            if stop <= part.start + 1:
                break
            rows, columns = order[part], order[part.start : stop]
            block = self._product(columns, np.ascontiguousarray(_checks.dense(Yt[rows]).T))
            offer_pairs(block, rows, columns, diagonal, limit, scores, partners, signs)

        best = lowest(scores, count)
        best = best[np.isfinite(scores[best])].tolist()
        atoms = dict.fromkeys(RankOne.pair(i, partners[i], signs[i]) for i in best)
        return Answer(list(atoms), float(gradient.block.scale * scores[best[0]]))

    def _row_bounds(self, Yt: Matrix) -> Array:
        """G_ij = Σ_a X_ai·Y_aj = Σ_a Y_ai·X_aj, with each second factor at its largest."""
        sizes = _absolute(Yt)
        return np.minimum(self._sizes @ _column_maxima(sizes), sizes @ self._largest) * (1 + 1e-9)

    def _product(self, features: Array, V: Array) -> Array:
        if self._parts is None:
            return self._Xt[features] @ V
        return selected_product(self._parts, features, V)


def _absolute(A: Matrix) -> Matrix:
    """abs(A), without the sorting of indices that SciPy's own would start with."""
    if not sparse.issparse(A):
        return abs(A)
    return sparse.csr_array((abs(A.data), A.indices, A.indptr), shape=A.shape)


def _column_maxima(sizes: Matrix) -> Array:
    if not sparse.issparse(sizes):
        return sizes.max(axis=0)
    maxima = np.zeros(sizes.shape[1])
    np.maximum.at(maxima, sizes.indices, sizes.data)
    return maxima
