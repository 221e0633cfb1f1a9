"""A PSD matrix under L1, entry by entry, with no p × p array.

For any Z ⪰ 0, ⟨G, M⟩ ≥ ⟨G − Z, M⟩ on the cone, and the worst entry of G − Z bounds that. Z is 0
outside a few features, so elsewhere the largest entry of G itself is needed. With a_i² the diagonal
of Σ_q |weights[q]|·δ_q δ_qᵀ, |G_ij| ≤ a_i·a_j, so features are visited in decreasing a_i until
that rules out all that is left.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from workbench import _checks, _rounding
from workbench._threads import blocks, map_items
from workbench._typing import Array, Matrix
from workbench.blocks.hull import Combination, lowest
from workbench.blocks.matrix.gradient import RegionGradient
from workbench.blocks.matrix.hull import MatrixHull
from workbench.blocks.quadratic.atoms import RankOne, eigen_atoms, factor_of
from workbench.blocks.quadratic.moments import Moments
from workbench.blocks.regularisers.l1 import harm
from workbench.metrics import LocalAtoms

ROWS_PER_BLOCK, COLUMNS_PER_BLOCK, BLOCKS_AT_ONCE = 64, 2048, 4


class Entries(NamedTuple):
    """Entries of G − Z: how far each can lower ⟨G − Z, M⟩ per unit of |M_ij|, and its sign."""

    harms: Array
    rows: Array
    columns: Array
    signs: Array

    @classmethod
    def above(cls, limit: float, harms: Array, H: Array, rows: Array, columns: Array) -> Self:
        i, j = np.nonzero(~(harms <= limit))  # NaN counts as above
        return cls(np.nan_to_num(harms[i, j], nan=np.inf), rows[i], columns[j], H[i, j])

    def worst(self, others: Sequence["Entries"], count: int) -> "Entries":
        joined = Entries(*map(np.concatenate, zip(self, *others, strict=True)))
        at = lowest(-joined.harms, count)
        return Entries(*(one[at] for one in joined))

    @property
    def level(self) -> float:
        return float(self.harms.max(initial=0.0))

    @property
    def atoms(self) -> list[RankOne]:
        return list(map(RankOne.pair, self.rows, self.columns, -self.signs))


def worst_entries(gradient: RegionGradient, F: Matrix, count: int) -> Entries:
    """The `count` worst entries of G − FFᵀ, rounding included."""
    p, differences = gradient.n_features, gradient.hull.differences
    errors = gradient.errors + differences.sizes(gradient.weight_errors)
    roots, is_held = 1.01 * np.sqrt(errors), np.asarray((F != 0).sum(axis=1) > 0)

    # Each diagonal entry outside F's features, and then all entries on those.
    free, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
    harms = np.nan_to_num((roots**2 - gradient.diagonal())[free], nan=np.inf)
    found, own = Entries(harms, free, free, -harms), _checks.dense(F[held])
    G = Moments(gradient.rows(held, held) if len(held) else np.zeros((0, 0)), errors[held])
    H = G.matrix - own @ own.T
    inside = Entries.above(0.0, np.triu(harm(H) + G.entry_errors(own)), H, held, held)
    found = found.worst([inside], count)

    sizes = differences.diagonal(np.abs(gradient.weights)) + 2 * errors
    if gradient.added is not None:
        sizes += abs(gradient.added).sum(axis=1)
    order = np.argsort(-np.nan_to_num(sizes, nan=np.inf), kind="stable")
    reach = np.sqrt(sizes[order]) * (1 + _rounding.gamma(p + 8) + 1e-9)
    rank = np.argsort(order)

    def search(part: slice, limit: float) -> list[Entries]:
        """Some rows, against the columns of later features."""
        stop = np.count_nonzero(~(reach * reach[part.start] <= limit))
        rows, columns = order[part], np.sort(order[part.start + 1 : stop])
        if not len(columns):
            return []
        band, parts = gradient.columns_at(rows), []
        columns = columns[~(band.largest(columns) + roots[rows].max() * roots[columns] <= limit)]
        for at in (columns[one] for one in blocks(len(columns), COLUMNS_PER_BLOCK)):
            block = band(at)
            largest = np.maximum(block.max(axis=1), -block.min(axis=1))
            is_large = ~(largest + roots[rows].max() * roots[at] <= limit)
            at, block = at[is_large], block[is_large]
            is_new = (rank[at, None] > rank[rows]) & ~(is_held[at, None] & is_held[rows])
            harms = np.where(is_new, np.abs(block) + np.outer(roots[at], roots[rows]), 0.0)
            parts.append(Entries.above(limit, harms, block, at, rows))
        return parts

    parts = blocks(p, ROWS_PER_BLOCK)
    while parts:
        limit = max(found.harms[-1], 0.0) if len(found.harms) == count else 0.0
        if reach[parts[0].start] ** 2 <= limit:
            break
        at_once = BLOCKS_AT_ONCE if parts[0].start else 1  # the first block raises the limit most
        results = map_items(partial(search, limit=limit), parts[:at_once])
        found = found.worst([one for result in results for one in result], count)
        parts = parts[at_once:]
    return found


class EntryHull(MatrixHull):
    """The L1 ball of symmetric matrices with a diagonal of at least 0. It holds the block's set.

    The atom `RankOne.pair(i, j, ±1)` here stands for its two entries off the diagonal alone, so a
    combination is PSD only if a solver keeps it so.
    """

    def __init__(self, block: Any, work: Any) -> None:
        super().__init__(block, work)
        self.patience = 1  # an entry that is dropped at once loses its part of Z, and comes back

    def linear(self, function: Any, atoms: Sequence[RankOne]) -> Any:
        """Those two entries are the matrix of e_i ± e_j less that of e_i ∓ e_j."""
        flipped = [
            RankOne(one.features, (1.0, -one.coefficients[-1])[: len(one.features)])
            for one in atoms
        ]
        is_off = sparse.diags_array([len(one.features) - 1.0 for one in atoms])
        return function(atoms) - is_off @ function(flipped)

    def distances(self, atoms: Sequence[RankOne]) -> Matrix:
        return self.linear(super().distances, atoms)

    def computed_rows(self, atoms: Sequence[Any]) -> None:
        return None

    def places(self, atoms: Sequence[RankOne]) -> tuple[Array, Array, Array]:
        """i, j and c, such that each atom is c·(e_i e_jᵀ + e_j e_iᵀ)/2."""
        i, j = (np.array([one.features[end] for one in atoms], np.int64) for end in (0, -1))
        return i, j, self.radius * np.array([one.coefficients[-1] for one in atoms])

    def point(self, combination: Combination) -> LocalAtoms:
        """As a Cholesky factor, which is sparse if the features of few entries come first."""
        i, j, sizes = self.places(list(combination))
        p, sizes = self.block.width, sizes * list(combination.values())
        half = sparse.csr_array((sizes / 2, (i, j)), (p, p))
        degrees = np.bincount(np.r_[i[i != j], j[i != j]], minlength=p)
        linked = np.flatnonzero(degrees)[np.argsort(degrees[degrees > 0], kind="stable")]
        alone = np.flatnonzero((degrees == 0) & (half.diagonal() > 0))
        own = half[linked][:, linked].toarray()
        picks = sparse.eye_array(p, format="csr")
        try:
            factor = np.linalg.cholesky(own + own.T).T
        except np.linalg.LinAlgError:  # it is singular but for rounding
            factor = factor_of(eigen_atoms(own + own.T, np.sqrt(self.block.typical[linked])))
        factor = sparse.csr_array(factor) @ picks[linked]
        weights = np.r_[np.ones(factor.shape[0]), 2 * half.diagonal()[alone]]
        return LocalAtoms(sparse.vstack([factor, picks[alone]], format="csr"), weights)

    def decompose(self, point: LocalAtoms) -> Combination:
        M = sparse.triu(point.matrix(), format="coo")
        shares = np.abs(M.data) * (2 - (M.row == M.col)) / self.radius
        return dict(zip(map(RankOne.pair, M.row, M.col, M.data), shares.tolist(), strict=True))
