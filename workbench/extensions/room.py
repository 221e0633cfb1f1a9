"""Metrics that meet affine rows, found with no cvxpy model of the problem.

A linear program picks weights on a few atoms. Its duals tilt the blocks' oracles, which give the
atoms that would help most, and so on. A block that has no atoms is stood in for by one that has,
and whose set lies within its own.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse

from workbench._checks import TooLargeError
from workbench._typing import Array
from workbench.blocks import L1, Fixed, Matrix, Submodular, Trace
from workbench.blocks.bound import Linear
from workbench.blocks.regularised import Regularised
from workbench.blocks.workspace import Workspace
from workbench.extensions.additions import Additions
from workbench.extensions.curve import Images
from workbench.problems import AdditionsWitness

# An equality holds to this share of its size. So does an inequality that no metric meets strictly.
TOLERANCE = 1e-8
ROUNDS = 50
MAX_BROKEN = 2000  # rows that zero breaks; each may need an atom, and a Hessian holds their square
AMPLE = 0.05  # of the rows' sizes; more room is not worth another round
NOISE = 1e-10  # of the linear program
FAR = 1e9  # times a typical size, up to which a proof of infeasibility covers an unbounded block
SETTINGS = {"primal_feasibility_tolerance": NOISE, "dual_feasibility_tolerance": NOISE}


class Found(NamedTuple):
    """The `room` that the `weights` on each hull's atoms give, and the `duals` that limit it."""

    room: float
    weights: list[Array]
    duals: Array


class Room:
    """The search for one problem's rows, which it divides by their sizes.

    A *side* is an inequality, or one of the two that make up an equality. A PSD matrix is searched
    within `cone`; the atoms of "dd" are sparse, and its oracle needs no p × p matrix.
    """

    def __init__(self, base: Any, additions: Additions, sizes: Array, cone: str) -> None:
        self._base, self._additions, self._sizes = base, additions, sizes
        picks = sparse.diags_array(1 / sizes).tocsr()
        self._sides = sparse.vstack([picks, -picks[additions.is_equality]], format="csr")
        self._matrix = self._sides @ additions.rows.matrix[:, : additions.n_coordinates]
        self._images = Images(additions, self._matrix)

        inner = base._draft()
        inner.blocks = tuple(_with_atoms(block, cone) for block in base.blocks)
        inner.added = additions  # then a matrix has a hull even if it has no pairs
        self._work = Workspace(inner._seal())
        self._blocks = list(filter(self._images.depends_on, inner.blocks))
        self._hulls = list(filter(None, map(self._work.hull, self._blocks)))
        self._offset = self._images.of_offset(self._work) + self._sides @ additions.rows.constant
        self._atoms: list[list[Any]] = [[] for _ in self._hulls]
        self._columns = [sparse.csr_array((0, len(self._offset))) for _ in self._hulls]

    def _is_cone(self, block: Any) -> bool:
        own = self._base.blocks[block.data.position]
        return isinstance(own, Regularised) and own.regulariser.bound is None

    def innermost(self) -> tuple[Any, float] | None:
        """A metric with room in each inequality that can have any, and by how much it is proven
        that every metric breaks some row, as a share of its size. None if the search cannot run.
        """
        if not all(block.offers("atoms") for block in self._blocks):
            return None
        if np.count_nonzero(self._offset > 0) > MAX_BROKEN:
            return None
        is_equality = np.ones(len(self._offset), bool)
        is_equality[: len(self._sizes)] = self._additions.is_equality
        is_open, slack = np.ones(len(is_equality), bool), 0.0
        while True:
            most = -NOISE if is_equality[is_open].any() else AMPLE
            if (found := self._search(1.0 * is_open, slack, most)) is None:
                return None
            if found.room < -TOLERANCE:
                return self._metric(found), self._proven_breach(found.duals)
            # The sides that leave no room are held as they are, so that the others can get some.
            is_stuck = is_open & (is_equality if most < 0 else found.duals > NOISE)
            if found.room > 2 * TOLERANCE or not is_stuck.any() or is_stuck[is_open].all():
                return self._metric(found), 0.0
            is_open, slack = is_open & ~is_stuck, max(slack, -found.room)

    def balanced(self, metric: Any, rows: Array) -> Any:
        """This metric, whose rows have these values, with a little of one that errs the other way.

        Only that mends an equality, since no metric meets one with room to spare.
        """
        sides = self._sides @ rows
        # Far more room in a side than the others lack would only spoil the program's scale.
        found = self._search(np.maximum(sides / sides.max(), -1e4), 0.0, AMPLE)
        if found is None or found.room <= 0:
            return metric
        share = sides.max() / (sides.max() + found.room)
        return self._base.between(metric, self._metric(found), share)

    def _search(self, lean: Array, slack: float, enough: float) -> Found | None:
        """About the most room t ≤ 1 for which some metric has sides + t·lean ≤ slack."""
        # The duals name only the worst sides, so start with atoms for all that are short of room.
        short = np.maximum(self._offset + enough * lean, 0.0)
        for hull in self._hulls:
            self._add(hull, short / (short.sum() or 1.0))
        found = self._solve(lean, slack)
        for _ in range(ROUNDS):
            if found is None or found.room >= enough:
                break
            if not sum(self._add(hull, found.duals) for hull in self._hulls):
                break
            found = self._solve(lean, slack)
        return found

    def _add(self, hull: Any, duals: Array) -> bool:
        """Add the hull's best atoms under these duals, if any is better than those that it has."""
        slopes, terms = duals @ self._matrix, self._base.terms
        tilt = self._additions.tilt(slopes, 0 * slopes)
        gradient = hull.gradient(
            np.zeros(len(terms)), np.zeros(len(terms.pairs)) + tilt.pairs, tilt
        )
        if hull.has_zero and gradient.added is None and not (gradient.weights < 0).any():
            return False
        count = max(2 * int(np.count_nonzero(duals)), 8)
        oracles = filter(None, (hull.quick_oracle, hull.exact_oracle))
        return any(self._take(hull, oracle(gradient, count), duals) for oracle in oracles)

    def _take(self, hull: Any, best: Any, duals: Array) -> bool:
        k = self._hulls.index(hull)
        known = set(self._atoms[k])
        if not (new := [atom for atom in dict.fromkeys(best) if atom not in known]):
            return False
        distances = hull.distances(new) if self._images.uses_distances else None
        columns = self._images.of_atoms(hull, new, distances)
        columns = sparse.diags_array(self._shrinkage(hull, new)) @ columns
        level = (self._columns[k] @ duals).min(initial=0.0 if hull.has_zero else np.inf)
        level = 0.0 if self._is_cone(hull.block) else level
        at = np.flatnonzero(columns @ duals < level - NOISE * (abs(columns) @ duals))
        self._atoms[k] += [new[a] for a in at]
        self._columns[k] = sparse.vstack([self._columns[k], columns[at]], format="csr")
        return len(at) > 0

    def _shrinkage(self, hull: Any, atoms: list[Any]) -> Array:
        """The factors that take a stand-in's atoms into the block's own set.

        A PSD matrix's L1 ball has no oracle, so its atoms come from the trace ball around it.
        """
        own = self._base.blocks[hull.block.data.position]
        if not (_has_l1_ball(own) and hull.block.cone == "psd"):
            return np.ones(len(atoms))
        vectors = [np.abs(atom.coefficients) for atom in atoms]
        return np.array([v @ v / v.sum() ** 2 for v in vectors])

    def _solve(self, lean: Array, slack: float) -> Found | None:
        """The linear program over the known atoms. Its last variable is the room."""
        columns = sparse.vstack([*self._columns, sparse.csr_array(lean[None])], format="csr")
        counts = list(map(len, self._atoms))
        owners = np.repeat(np.arange(len(counts) + 1), [*counts, 1])
        bounded = [k for k, hull in enumerate(self._hulls) if not self._is_cone(hull.block)]
        # An atom can be millions of times the rows' sizes, so each counts in its own unit.
        units = 1 / np.maximum(abs(columns).max(axis=1).toarray().ravel(), 1e-100)
        units = np.where(np.isin(owners, bounded), np.minimum(units, 1.0), units)
        units[-1] = 1.0
        sums = (owners == np.array(bounded)[:, None]) * units
        is_full = np.array([not self._hulls[k].has_zero for k in bounded], bool)
        result = optimize.linprog(
            -1.0 * (owners == len(counts)),
            sparse.vstack([columns.T * units, sparse.csr_array(np.r_[sums, -sums[is_full]])]),
            np.r_[slack - self._offset, np.ones(len(sums)), -np.ones(is_full.sum())],
            bounds=[(0, None)] * sum(counts) + [(None, 1)],
            method="highs-ds",
            options=SETTINGS,
        )
        if result.status:
            return None
        *weights, _ = np.split(np.maximum(result.x * units, 0.0), np.cumsum(counts, dtype=int))
        return Found(result.x[-1], weights, np.maximum(-result.ineqlin.marginals[: len(lean)], 0))

    def _metric(self, found: Found) -> Any:
        points = [block.origin() for block in self._base.blocks]
        for hull, atoms, weights in zip(self._hulls, self._atoms, found.weights, strict=True):
            shares = (weights * self._shrinkage(hull, atoms)).tolist()
            chosen = {a: share for a, share in zip(atoms, shares, strict=True) if share}
            points[hull.block.data.position] = hull.point(chosen)
        return self._base.metric_of(points)

    def _proven_breach(self, duals: Array) -> float:
        """A lower bound on the duals' mean of the sides, by the blocks' own proofs, or else 0."""
        base, y = self._base, duals @ self._sides / duals.sum()
        witness = AdditionsWitness(np.empty(0), y, np.empty(0))
        bound, tilt = self._additions.below(witness, np.zeros(len(y)), 0.0)
        zeros = np.zeros(len(base.pairs))
        linear = Linear(np.zeros(len(base.terms)), zeros + tilt.pairs, zeros, tilt)
        for block in self._blocks:
            if not _is_whole(block, base.blocks[block.data.position]):
                return 0.0
            least = block.prove(self._work, linear, None, 0).value
            bound += FAR * min(least, 0.0) if self._is_cone(block) else least
        return max(bound, 0.0)


def innermost(base: Any, additions: Additions, sizes: Array, cone: str) -> Any:
    """`Room.innermost`, or None where an oracle is too large."""
    try:
        return Room(base, additions, sizes, cone).innermost()
    except TooLargeError:
        return None


def _with_atoms(block: Any, cone: str) -> Any:
    """A block with no penalty, whose set lies within this one's once `Room` has shrunk its atoms.

    A cone gets a typical bound.
    """
    if isinstance(block, Submodular):
        return block.replace(reg=0.0).placed(block.data)
    if not isinstance(block, Regularised) or not block.n_parameters:
        return block
    reg = block.regulariser
    if reg.bound is None:
        reg = Trace(bound=block.typical.sum())
    if not isinstance(block, Matrix):
        return block.replace(reg=reg).placed(block.data)
    if reg.matrix is not None:  # tr(CM) ≤ ‖C‖·tr M
        reg = Trace(bound=reg.bound / (np.abs(reg.cost(block.width, False)).sum(axis=1).max() or 1))
    cone = "dd" if block.cone == "dd" else cone
    if cone == "psd" and _has_l1_ball(block):  # tr M ≤ Σ|M_ij|
        reg = Trace(bound=reg.bound)
    return block.replace(reg=reg, cone=cone).placed(block.data)


def _has_l1_ball(block: Any) -> bool:
    return isinstance(block, Matrix) and isinstance(block.reg, L1) and block.reg.bound is not None


def _is_whole(inner: Any, block: Any) -> bool:
    """Whether the stand-in has all of the block's set, or of its cone, and no penalty."""
    if not isinstance(block, Matrix) or not block.n_parameters:
        return isinstance(block, Regularised | Submodular | Fixed)
    reg = block.regulariser
    return inner.cone == block.cone and (reg.bound is None or reg.matrix is None)
