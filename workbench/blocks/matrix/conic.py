"""A matrix in cvxpy, and as additions see it."""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from workbench import _checks, _rounding
from workbench._typing import Array, Matrix
from workbench.blocks.piece import Piece, Quantity, check_entries, dual_of
from workbench.blocks.quadratic.atoms import RankOne, cross_products
from workbench.metrics import LocalAtoms

MAX_FEATURES = {"dd": 500, "psd": 120}
MAX_SKETCHED_FEATURES = 500


class MatrixPiece(Piece):
    def __init__(self, block: Any) -> None:
        self._block, p, data = block, block.width, block.data
        if not block.n_parameters:
            super().__init__(_zero(p), np.zeros(data.n_pairs))
            return
        # How large each entry can be, if the diagonal is of a typical size
        roots, is_psd = np.sqrt(block.typical), block.cone == "psd"
        self.units = np.outer(roots, roots) if is_psd else np.minimum.outer(*[block.typical] * 2)
        S = cp.Variable((p, p), symmetric=True, name=block.symbol)
        M, self._cone = cp.multiply(self.units, S), S >> 0 if is_psd else self._dominant(S)

        # δᵀMδ = Σ_i M_ii·δ_i² + 2·Σ_{i<j} M_ij·δ_i·δ_j
        delta, distances = data.rows[data.first] - data.rows[data.second], np.zeros(0)
        if data.n_pairs:
            crossed = 2 * cross_products(delta) @ M[np.triu_indices(p, 1)] if p > 1 else 0
            distances = delta**2 @ M[np.diag_indices(p)] + crossed
        penalty, bounds = block.regularised_conic(S, self.units)
        super().__init__(M, distances, [self._cone, *bounds], penalty)

    def _dominant(self, S: Any) -> Any:
        if (p := S.shape[0]) == 1:
            return S >= 0
        upper = i, j = np.triu_indices(p, 1)
        entries = np.tile(np.arange(len(i)), 2)  # each counts in its row and in its column
        sums = sparse.csr_array((np.ones(len(entries)), (np.r_[i, j], entries)), (p, len(i)))
        sums = sparse.diags_array(1 / self.units.diagonal()) @ sums * self.units[upper]
        return sums @ cp.abs(S[upper]) <= S[np.diag_indices(p)]

    def witness(self, weights: Array, added: Any) -> Array | None:
        block = self._block
        if block.has_atoms or not block.n_parameters or not block.regulariser.has_absolute:
            return None
        values, vectors = np.linalg.eigh((dual_of(self._cone) + dual_of(self._cone).T) / 2)
        roots = np.sqrt(self.units.diagonal())
        return vectors[:, values > 0] * np.sqrt(values[values > 0]) / roots[:, None]


def check_size(block: Any) -> None:
    if not block.n_parameters:
        return
    p, remedy = block.width, "Use 'auto', which needs no such matrix."
    if p > MAX_FEATURES[block.cone]:
        raise _checks.TooLargeError(
            f"{block.name} in cvxpy is a {p:,} × {p:,} variable; the limit for "
            f"cone={block.cone!r} is {MAX_FEATURES[block.cone]} features. {remedy}"
        )
    # The other regions' matrices count too.
    entries = len(block.data.terms.pairs) * block.data.filled * (block.data.filled + 1) / 2
    check_entries(entries, f"{block.name} in cvxpy", remedy)


def sketched(block: Any, use: Any) -> Any:
    if (p := block.width) > MAX_SKETCHED_FEATURES:
        raise _checks.TooLargeError(
            f"{block.name} is a {p:,} × {p:,} matrix; the limit for additions is "
            f"{MAX_SKETCHED_FEATURES} features. Weights and model.distance have none."
        )
    if not block.n_parameters:
        return cp.Constant(np.zeros((p, p)))
    triangle = Triangle(block)
    return cp.reshape(use(triangle)[triangle.places.ravel()], (p, p), order="C")


def _zero(p: int) -> Any:
    return cp.Constant(np.zeros((p, p)) if p <= MAX_SKETCHED_FEATURES else sparse.csr_array((p, p)))


class Triangle(Quantity):
    """The matrix's upper triangle."""

    is_nonneg = False

    def __init__(self, block: Any) -> None:
        self.p, roots = block.width, np.sqrt(block.typical)
        self.upper = i, j = np.triu_indices(self.p)
        super().__init__(block, roots[i] * roots[j])
        self.places = np.empty((self.p, self.p), np.int64)
        self.places[i, j] = self.places[j, i] = np.arange(self.size)

    def enclose(self, point: LocalAtoms) -> tuple[Array, Array]:
        M, (i, j) = point.matrix().toarray(), self.upper
        roots = np.sqrt(M.diagonal())
        return M[i, j], _rounding.gamma(len(point) + 8) * roots[i] * roots[j]

    def within(self, piece: Piece) -> Any:
        return piece.value[self.upper]

    def of_atoms(self, hull: Any, atoms: Sequence[RankOne]) -> Matrix:
        rows = []
        for atom, scale in zip(atoms, hull.scales(atoms), strict=True):
            features, v = np.array(atom.features), np.array(atom.coefficients)
            i, j = np.triu_indices(len(v))
            at = self.places[features[i], features[j]]
            rows.append(sparse.csr_array((scale * v[i] * v[j], at, [0, len(at)]), (1, self.size)))
        return sparse.vstack(rows, format="csr")

    def tilted(self, added: Any, slopes: Array, errors: Array) -> Matrix:
        """A sparse symmetric matrix. On PSD matrices, a lower diagonal pays for all errors."""
        half = sparse.csr_array((slopes / 2, self.upper), (self.p, self.p))
        return half + half.T - sparse.diags_array(1.01 * errors[self.places].sum(axis=1))
