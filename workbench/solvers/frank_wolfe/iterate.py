"""The current point, as weights on each block's active atoms, with its residuals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.problems import losses
from workbench.solvers.domains.base import Block, Combination, Domain
from workbench.solvers.frank_wolfe.steps import Line


class ActiveSet:
    """Atoms with weights that sum to 1, and each one's cost and row of pair distances.

    Where the block has the zero atom, it comes first, as `None`, and always stays.
    """

    def __init__(self, block: Block) -> None:
        self.block = block
        self.atoms: list[Any] = [None] if block.has_zero else []
        self.weights = np.ones(len(self.atoms))
        self.costs = np.zeros(len(self.atoms))
        self.idle = np.zeros(len(self.atoms), np.int64)  # prunings survived without weight
        self.rows: Matrix = np.zeros((len(self.atoms), block.span.stop - block.span.start))

    def add(self, atoms: Sequence[Any]) -> None:
        """Add those that are new, with no weight."""
        known = set(self.atoms)
        new = [atom for atom in dict.fromkeys(atoms) if atom not in known]
        if not new:
            return
        rows = self.block.distances(new)
        if sparse.issparse(rows):
            self.rows = sparse.vstack([sparse.csr_array(self.rows), rows], format="csr")
        else:
            self.rows = np.concatenate([self.rows, rows])
        self.atoms = self.atoms + new
        self.costs = np.concatenate([self.costs, self.block.costs(new)])
        self.weights = np.concatenate([self.weights, np.zeros(len(new))])
        self.idle = np.concatenate([self.idle, np.zeros(len(new), np.int64)])

    def assign(self, combination: Combination) -> None:
        self.add(list(combination))
        self.weights = np.array([combination.get(atom, 0.0) for atom in self.atoms])
        if self.block.has_zero:
            self.weights[0] = max(0.0, 1 - self.weights.sum())
        self.weights /= self.weights.sum()

    def keep(self, kept: Array) -> None:
        kept = kept.copy()
        kept[0] |= self.block.has_zero
        if not kept.all():
            at = np.flatnonzero(kept)
            self.atoms = [self.atoms[i] for i in at.tolist()]
            self.weights, self.costs, self.rows = self.weights[at], self.costs[at], self.rows[at]
            self.idle = self.idle[at]

    def values(self, pair_weights: Array) -> Array:
        """⟨gradient, atom⟩ for each atom."""
        return self.costs + self.rows @ pair_weights[self.block.span]

    def distances(self, weights: Array) -> Array:
        """The pair distances of a combination, which is read row by row if it has only a few."""
        used = np.flatnonzero(weights)
        if len(used) <= 2:
            return weights[used] @ self.rows[used]
        return weights @ self.rows


Snapshot = list[tuple[list[Any], Array]]


class Iterate:
    """A point of a domain. The loss is smoothed by `smoothing`, which is never 0."""

    def __init__(self, domain: Domain, smoothing: float) -> None:
        self.domain, self.problem, self.smoothing = domain, domain.problem, smoothing
        self.sets = [ActiveSet(block) for block in domain.blocks]
        self.residuals = self.problem.margins + self.problem.pairs.contrast(domain.offset)
        self.cost = domain.offset_cost

    def refresh(self) -> None:
        """Recompute the residuals from the weights, which clears the drift of many steps."""
        distances, self.cost = self.domain.offset.copy(), self.domain.offset_cost
        for active in self.sets:
            distances[active.block.span] += active.distances(active.weights)
            self.cost += float(active.costs @ active.weights)
        self.residuals = self.problem.margins + self.problem.pairs.contrast(distances)

    def multipliers(self) -> Array:
        return losses.multipliers(self.residuals, self.smoothing)

    def objective(self) -> float:
        """The problem's own objective, without the extra smoothing."""
        return self.cost + self.problem.alpha * losses.total(self.residuals, self.problem.smoothing)

    def line(self, moves: dict[ActiveSet, Array], max_step: float, iteration: int) -> Line:
        """The objective along a change of each listed set's weights."""
        distances, cost = np.zeros(len(self.problem.pairs)), 0.0
        for active, change in moves.items():
            distances[active.block.span] += active.distances(change)
            cost += float(active.costs @ change)
        direction = self.problem.pairs.contrast(distances)
        alpha = self.problem.alpha
        return Line(iteration, max_step, self.residuals, direction, cost, alpha, self.smoothing)

    def move(self, moves: dict[ActiveSet, Array], line: Line, step: float) -> None:
        for active, change in moves.items():
            weights = active.weights + step * change
            weights[weights <= 1e-15 * active.weights] = 0.0
            active.weights = weights
        self.residuals = self.residuals + step * line.direction
        self.cost += step * line.cost

    def snapshot(self) -> Snapshot:
        """The point as it is now. Updates replace these lists and arrays and never change them."""
        return [(active.atoms, active.weights) for active in self.sets]

    def metric(self, snapshot: Snapshot | None = None) -> Any:
        return self.domain.metric(
            [
                {a: w for a, w in zip(atoms, weights.tolist(), strict=True) if w and a is not None}
                for atoms, weights in snapshot or self.snapshot()
            ]
        )
