"""The contract of a user's block, tried at random values. This catches slips and proves nothing."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from workbench import _checks
from workbench._typing import Array

SLACK = 1e-9  # relative; what a method may be off by, when it should be exact
PAIRS = 200  # on which the distances are tried
SOLVED = 1e-5  # the same, for what a conic solver finds


def vet(block: Any) -> None:
    """The part that a certificate rests on, briefly. Every problem does this for such a block."""
    _Trial(block, 2).check_bounds()


def check_contract(block: Any, tries: int) -> None:
    """All of it, for a block that stands in a problem."""
    trial = _Trial(block, tries)
    trial.check_bounds()
    if block.offers("prox"):
        trial.check_prox()
    if block.offers("conic"):
        trial.check_conic()


class _Trial:
    def __init__(self, block: Any, tries: int) -> None:
        self.block, self.tries, self.rng = block, tries, np.random.default_rng(0)
        self.origin = _checks.finite(block.origin(), f"The origin of {block.name}")
        # Values of every size, and most of them infeasible
        sizes = np.logspace(-2, 2, tries)
        self.wild = [size * self.rng.normal(0.5, 1, self.origin.shape) for size in sizes]
        self.values = [
            self.origin,
            *(self.shaped(block.repair(x.copy()), "repair") for x in self.wild),
        ]

    def need(self, holds: Any, fault: str) -> None:
        if not holds:
            raise ValueError(f"{self.block.name} breaks its contract: {fault}.")

    def shaped(self, value: Any, method: str) -> Array:
        value = _checks.finite(value, f"What {method} of {self.block.name} gives")
        shapes = f"{value.shape}, and origin {self.origin.shape}"
        self.need(value.shape == self.origin.shape, f"{method} gives the shape {shapes}")
        return value

    def need_feasible(
        self, value: Array, method: str, slack: float = SLACK, least_size: float = 0
    ) -> None:
        for name, amount in self.block.violations(value.copy()).items():
            fault = f"{method} gives a value that breaks {name!r} by {amount:.3g}"
            self.need(amount <= slack * max(self.block.size(value), least_size), fault)

    def pair_weights(self) -> Iterator[Array]:
        """Some lean to either sign, since an optimum's do."""
        for lean in np.linspace(-0.5, 0.5, self.tries):
            yield self.rng.normal(lean, 1, self.block.data.n_pairs)

    def score(self, value: Array, weights: Array) -> tuple[float, float]:
        """The penalty plus the weighted distances, and the size of that sum's terms."""
        penalty, distances = self.block.penalty(value), self.block.pair_distances(value)
        return penalty + weights @ distances, abs(penalty) + np.abs(weights) @ np.abs(distances)

    def check_bounds(self) -> None:
        """All that a certificate's two bounds rest on."""
        self.check_set()
        self.check_distances()
        self.check_minimum()

    def check_set(self) -> None:
        block = self.block
        self.need_feasible(self.origin, "origin")
        for wild, value in zip([self.origin, *self.wild], self.values, strict=True):
            self.need_feasible(value, "repair")
            slack = SLACK * block.size(value)
            moved = np.abs(block.repair(value.copy()) - value).max()
            self.need(moved <= slack, "repair moves a feasible value")
            is_reported = max(block.violations(wild.copy()).values(), default=0) > 0
            is_kept = np.abs(value - wild).max() <= slack
            self.need(is_reported or is_kept, "repair moves a value that has no violations")
            self.need(block.penalty(value) >= 0, "the penalty is below 0")
            distances = block.pair_distances(value)
            lowest = distances.min(initial=0) + SLACK * distances.max(initial=0)
            self.need(lowest >= 0, "a feasible value gives a distance below 0")

    def check_distances(self) -> None:
        block, data = self.block, self.block.data
        A, B = (_checks.dense(data.rows[end[:PAIRS]]) for end in (data.first, data.second))
        for x, y in combinations(self.values[:6] if len(A) else (), 2):
            mean, (dx, dy) = (x + y) / 2, (block.measure(one, A, B) for one in (x, y))
            slack = SLACK * max(dx.max(), dy.max())
            for found, expected, fault in (
                (block.measure(mean, A, B), (dx + dy) / 2, "is not linear in the value"),
                (block.measure(y / 2, A, B), dy / 2, "is not linear in the value"),
                (block.measure(y, B, A), dy, "is not symmetric"),
                (block.measure(y, A, A), 0, "is not 0 between equal rows"),
            ):
                self.need(np.abs(found - expected).max() <= slack, f"measure {fault}")
            self.need_feasible(mean, "the mean of two feasible values, as the set is not convex,")
            chord = (block.penalty(x) + block.penalty(y)) / 2
            self.need(block.penalty(mean) <= chord * (1 + SLACK), "the penalty is not convex")

    def check_minimum(self) -> None:
        block = self.block
        for weights in self.pair_weights():
            minimum, atoms = float(block.minimum(weights.copy())), []
            self.need(minimum < np.inf, f"minimum gives {minimum}")
            if block.offers("atoms"):
                atoms = [self.shaped(one, "atoms") for one in block.atoms(weights.copy(), 3)]
                self.need(atoms, "atoms gives none")
            for atom in atoms:
                self.need_feasible(atom, "atoms")
            scores = [self.score(value, weights) for value in (*atoms, *self.values)]
            for score, size in scores:
                fault = f"minimum gives {minimum:.6g}, and a feasible value scores {score:.6g}"
                self.need(minimum <= score + SLACK * size, f"{fault}. Its bounds would be false")
            if atoms:
                score, size = min(scores[: len(atoms)])
                fault = f"minimum gives {minimum:.6g}, and the best of its atoms {score:.6g}"
                self.need(score <= minimum + SOLVED * size, fault)

    def check_prox(self) -> None:
        block = self.block
        for wild, step in zip(self.wild, self.rng.lognormal(size=self.tries), strict=True):
            found = self.shaped(block.prox(wild.copy(), step), "prox")
            self.need_feasible(found, "prox")
            nearby = [found + share * (x - found) for x in self.values for share in (1e-3, 1)]
            own, *others = (
                block.penalty(x) + np.sum((x - wild) ** 2) / (2 * step) for x in (found, *nearby)
            )
            self.need(own <= min(others) + SLACK * own, "another feasible value beats its prox")

    def check_conic(self) -> None:
        """The solver also finds the true minimum, which no random value would."""
        import cvxpy as cp

        for weights in self.pair_weights():
            piece = self.block.conic()
            objective = cp.Minimize(piece.penalty + weights @ piece.distances)
            least = cp.Problem(objective, piece.constraints).solve(cp.CLARABEL)
            minimum = float(self.block.minimum(weights.copy()))
            fault = f"minimum gives {minimum:.6g}, and the conic form {least:.6g}"
            if not np.isfinite(least):
                self.need(least == minimum, fault)
                continue
            found = self.shaped(piece.value.value, "conic")
            self.need_feasible(found, "conic", SOLVED, 1.0)  # a solver's 0 is noise
            score, size = self.score(self.block.repair(found), weights)
            slack = SOLVED * max(size, 1.0)
            self.need(abs(score - least) <= slack, "conic differs from measure and penalty")
            self.need(abs(minimum - least) <= slack, fault)
