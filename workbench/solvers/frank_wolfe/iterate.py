"""The current point, as weights on each block's active atoms, with its residuals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from workbench._readonly import locked
from workbench._typing import Array, Matrix
from workbench.blocks.hull import Combination, Curve, Hull
from workbench.blocks.workspace import Workspace
from workbench.solvers.frank_wolfe.bend import Bend
from workbench.solvers.frank_wolfe.steps import Line


class ActiveSet:
    """Atoms with weights that sum to 1, and each one's cost and row of pair distances.

    Where the hull has the zero atom, it comes first, as `None`, and always stays.

    Parameters
    ----------
    hull : Hull
        Where the atoms come from.
    curve : Curve, optional
        Smooth additions.
    """

    def __init__(self, hull: Hull, curve: Curve | None = None) -> None:
        self.hull, self._curve = hull, curve
        self.atoms: list[Any] = [None] if hull.has_zero else []
        self.weights = np.ones(len(self.atoms))
        self.costs = np.zeros(len(self.atoms))
        self.idle = np.zeros(len(self.atoms), np.int64)  # prunings survived without weight
        self.rows: Matrix = np.zeros((len(self.atoms), hull.span.stop - hull.span.start))
        self._room = self.rows  # dense rows are its first ones; fresh memory is slow to touch
        computed = None if curve and curve.needs_stored_rows else hull.computed_rows(self.atoms)
        self.is_computed, self.rows = computed is not None, computed or self.rows
        if curve is not None:
            self.coordinates = sparse.csr_array((len(self.atoms), len(curve.offset)))
        self._priced: tuple[Array | None, Array] = None, np.empty(0)

    def add(self, atoms: Sequence[Any]) -> None:
        """Add those that are new, with no weight."""
        known = set(self.atoms)
        new = [atom for atom in dict.fromkeys(atoms) if atom not in known]
        if not new:
            return
        self.atoms = self.atoms + new
        if self.is_computed:
            rows = self.rows = self.hull.computed_rows(self.atoms)
        else:
            self._store(rows := self.hull.distances(new))
        if self._curve is not None:
            added = self._curve.of_atoms(self.hull, new, rows)
            self.coordinates = sparse.vstack([self.coordinates, added], format="csr")
        self.costs = np.concatenate([self.costs, self.hull.costs(new)])
        self.weights = np.concatenate([self.weights, np.zeros(len(new))])
        self.idle = np.concatenate([self.idle, np.zeros(len(new), np.int64)])

    def _store(self, rows: Matrix) -> None:
        if sparse.issparse(rows):
            self.rows = sparse.vstack([sparse.csr_array(self.rows), rows], format="csr")
        else:
            self._append(rows)

    def _append(self, rows: Array) -> None:
        held, size = len(self.rows), len(self.rows) + len(rows)
        if size > len(self._room):
            self._room = np.empty((size + len(rows), rows.shape[1]))
            self._room[:held] = self.rows
        self._room[held:size] = rows
        self.rows = self._room[:size]

    def _keep_rows(self, at: Array) -> None:
        if self.is_computed or sparse.issparse(self.rows):
            self.rows = self.hull.computed_rows(self.atoms) if self.is_computed else self.rows[at]
            return
        for position, row in enumerate(at.tolist()):
            if position != row:
                self._room[position] = self._room[row]
        self.rows = self._room[: len(at)]

    def assign(self, combination: Combination) -> None:
        self.add(list(combination))
        self.weights = np.array([combination.get(atom, 0.0) for atom in self.atoms])
        if self.hull.has_zero:
            self.weights[0] = max(0.0, 1 - self.weights.sum())
        self.weights /= self.weights.sum()

    def towards(self, target: Any) -> Array:
        """The change that puts all weight on the atom at this position, in a step of 1."""
        change = -self.weights
        change[target] += 1.0
        return change

    def between(self, source: Any, target: Any) -> Array:
        """The change that moves weight from one atom to another, in a step of up to its weight."""
        change = np.zeros(len(self.atoms))
        change[source] -= 1.0
        change[target] += 1.0
        return change

    def keep(self, kept: Array) -> None:
        kept = kept.copy()
        kept[0] |= self.hull.has_zero
        if not kept.all():
            at = np.flatnonzero(kept)
            self.atoms = [self.atoms[i] for i in at.tolist()]
            self.weights, self.costs, self.idle = self.weights[at], self.costs[at], self.idle[at]
            self._keep_rows(at)
            if self._curve is not None:
                self.coordinates = self.coordinates[at]
            under, values = self._priced
            self._priced = (under, values[at]) if len(values) == len(kept) else (None, values)

    def values(self, pair_weights: Array, slopes: Array | None = None) -> Array:
        """⟨gradient, atom⟩ for each atom, with `slopes` on the coordinates of a curve.

        They are remembered while the atoms and the array of weights stay the same.
        """
        under, values = self._priced
        if under is not pair_weights or len(values) != len(self.atoms):
            values = self.costs + self.rows @ pair_weights[self.hull.span]
            values = locked(values if slopes is None else values + self.coordinates @ slopes)
            self._priced = pair_weights, values
        return values

    def columns(self, pairs: Array) -> Matrix:
        """The atoms' distances on these of the problem's pairs, as pairs × atoms."""
        span = self.hull.span
        columns = self.rows.columns if self.is_computed else lambda at: self.rows[:, at].T
        if (is_own := (span.start <= pairs) & (pairs < span.stop)).all():
            return columns(pairs - span.start)
        picks = sparse.eye_array(len(pairs), format="csc")[:, is_own].tocsr()
        return picks @ columns(pairs[is_own] - span.start)

    def distances(self, weights: Array) -> Array:
        """The pair distances of a combination, which is read row by row if it has only a few."""
        used = np.flatnonzero(weights)
        if len(used) <= 2 and not self.is_computed:
            return weights[used] @ self.rows[used]
        return weights @ self.rows


Snapshot = list[tuple[list[Any], Array]]


class Iterate:
    """A point of the hulls. `loss` is the problem's, smoothed by `width` if it has a kink."""

    def __init__(self, work: Workspace) -> None:
        self.work, self.problem, self.terms = work, work.problem, work.problem.terms
        self.curve: Any = self.problem.added and self.problem.added.curve(work)
        self.sets = [ActiveSet(hull, self.curve) for hull in work.hulls]
        self.coordinates = self.curve.offset if self.curve else np.empty(0)
        self.loss, self._has_pull = self.problem.loss_function, bool(self.terms.pull.any())
        self.width = 1 / (self.loss.curvature(np.array([1e-3, 0.5])).max() or 1.0)
        if not self.loss.is_smooth:
            self.smooth_by(self.terms.unit)
        self._place(*work.offset)

    @property
    def has_computed_rows(self) -> bool:
        return any(active.is_computed for active in self.sets)

    @property
    def rows(self) -> Array:
        """The values of any added constraints."""
        return self.curve.rows(self.coordinates) if self.curve else np.empty(0)

    def smooth_by(self, width: float) -> None:
        self.loss, self.width = self.problem.loss_function.smoothed(width), width

    def refresh(self) -> None:
        """Recompute the residuals from the weights, which clears the drift of many steps."""
        distances, cost = self._change({active: active.weights for active in self.sets})
        self._place(self.work.offset[0] + distances, self.work.offset[1] + cost)
        if self.curve:
            self.coordinates = sum(
                (one.weights @ one.coordinates for one in self.sets), self.curve.offset
            )

    def _place(self, distances: Array, cost: float) -> None:
        self.residuals, self.cost = self.terms.residuals(distances), cost + self._pull(distances)

    def _pull(self, distances: Array) -> float:
        return float(self.terms.pull @ distances) if self._has_pull else 0.0

    def _change(self, moves: dict[ActiveSet, Array]) -> tuple[Array, float]:
        """What these weights on each listed set's atoms add to the distances and the penalty."""
        distances, cost = np.zeros(len(self.terms.pairs)), 0.0
        for active, change in moves.items():
            distances[active.hull.span] += active.distances(change)
            cost += float(active.costs @ change)
        return distances, cost

    def multipliers(self) -> Array:
        return self.loss.derivative(self.residuals)

    def objective(self) -> float:
        """The problem's own objective, without the extra smoothing. Added rows may be broken."""
        added = self.curve.penalty(self.coordinates) if self.curve else 0.0
        return self.cost + self.problem.total_loss(self.residuals) + added

    def price(self, u: Array) -> float:
        """What smoothing costs here: how far the tangents of slopes u lie below the true loss."""
        loss, r = self.problem.loss_function, self.residuals
        if loss.is_smooth:
            return 0.0
        below = loss.value(r) - u * r + loss.conjugate(u)
        return max(self.problem.alpha * float(self.terms.weights @ below), 0.0)

    def line(self, moves: dict[ActiveSet, Array], max_step: float, iteration: int) -> Line:
        """The objective along a change of each listed set's weights."""
        distances, cost = self._change(moves)
        path = self.residuals, self.terms.pairs.contrast(distances), cost + self._pull(distances)
        shape = {"loss": self.loss, "weights": self.terms.weights}
        if self.curve:
            changes = (change @ active.coordinates for active, change in moves.items())
            shape["bend"] = Bend(self.curve, self.coordinates, sum(changes, 0 * self.coordinates))
        return Line(iteration, max_step, *path, self.problem.alpha, self.width, **shape)

    def move(self, moves: dict[ActiveSet, Array], line: Line, step: float) -> None:
        for active, change in moves.items():
            weights = active.weights + step * change
            weights[weights <= 1e-15 * active.weights] = 0.0
            active.weights = weights
        self.residuals = self.residuals + step * line.direction
        self.cost += step * line.cost
        if line.bend:
            self.coordinates = self.coordinates + step * line.bend.direction

    def snapshot(self) -> Snapshot:
        """The point as it is now. Updates replace these lists and arrays and never change them."""
        return [(active.atoms, active.weights) for active in self.sets]

    def metric(self, snapshot: Snapshot | None = None) -> Any:
        return self.work.metric(
            [
                {a: w for a, w in zip(atoms, weights.tolist(), strict=True) if w and a is not None}
                for atoms, weights in snapshot or self.snapshot()
            ]
        )
