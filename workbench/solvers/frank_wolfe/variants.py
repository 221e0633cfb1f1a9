"""The classic updates. Each moves weight towards the best atom that the oracle has offered."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from workbench._typing import Array
from workbench.solvers.frank_wolfe.iterate import ActiveSet, Iterate
from workbench.solvers.frank_wolfe.steps import Line, Step


class Variant(ABC):
    """How the point moves once the oracles' atoms have joined the active sets."""

    default_max_iter = 10_000
    patience = 1000  # iterations without a better point or bound, after which a solve gives up

    def __init__(self, point: Iterate, step: Step, should_stop: Callable[[], bool]) -> None:
        self.point, self.step, self.should_stop = point, step, should_stop

    def atoms_wanted(self, active: ActiveSet) -> int:
        return 1

    @abstractmethod
    def update(self, iteration: int, values: list[Array], accuracy: float) -> None:
        """`values` holds ⟨gradient, atom⟩ per set. A gap below `accuracy` need not be closed."""

    def _step_along(self, line: Line) -> float:
        step = float(self.step(line))
        if np.isnan(step):
            raise ValueError(f"The step rule returned NaN at iteration {line.iteration}.")
        return min(max(step, 0.0), line.max_step)

    def _advance(self, moves: dict[ActiveSet, Array], max_step: float, iteration: int) -> None:
        line = self.point.line(moves, max_step, iteration)
        self.point.move(moves, line, self._step_along(line))
        for active in moves:
            if np.count_nonzero(active.weights == 0) > 16:
                active.keep(active.weights > 0)


class Vanilla(Variant):
    """All blocks move together towards their best atoms."""

    def update(self, iteration: int, values: list[Array], accuracy: float) -> None:
        moves = {
            active: _unit(len(scores), np.argmin(scores)) - active.weights
            for active, scores in zip(self.point.sets, values, strict=True)
        }
        self._advance(moves, 1.0, iteration)


class _Alternating(Variant):
    """One block at a time, as in SCLM's §3.4: the regions, and then the shared diagonal.

    Regions do not affect each other. The shared block sees a fresh gradient after them.
    """

    def update(self, iteration: int, values: list[Array], accuracy: float) -> None:
        for position, (active, scores) in enumerate(zip(self.point.sets, values, strict=True)):
            block = active.block
            if block.is_shared and position > 0:
                u = self.point.multipliers()
                weights = self.point.domain.pair_weights(u)
                active.add(block.exact_oracle(block.gradient(u, weights), 1))
                scores = active.values(weights)
            best = int(np.argmin(scores))
            worst = int(np.argmax(np.where(active.weights > 0, scores, -np.inf)))
            if scores[best] < scores[worst]:
                change, max_step = self._direction(active.weights, scores, best, worst)
                self._advance({active: change}, max_step, iteration)

    @abstractmethod
    def _direction(
        self, weights: Array, scores: Array, best: int, worst: int
    ) -> tuple[Array, float]:
        """The change of weights for a unit step, and the longest feasible step."""


class Away(_Alternating):
    """Towards the best atom or away from the worst active one, whichever is steeper."""

    def _direction(
        self, weights: Array, scores: Array, best: int, worst: int
    ) -> tuple[Array, float]:
        level = weights @ scores
        others = np.delete(weights, worst).sum()
        if level - scores[best] >= scores[worst] - level or others <= 1e-12:
            return _unit(len(weights), best) - weights, 1.0
        change = weights.copy()
        change[worst] = -others
        return change, weights[worst] / others


class Pairwise(_Alternating):
    """From the worst active atom straight to the best one."""

    def _direction(
        self, weights: Array, scores: Array, best: int, worst: int
    ) -> tuple[Array, float]:
        return _unit(len(weights), best) - _unit(len(weights), worst), weights[worst]


def _unit(size: int, at: int | np.integer) -> Array:
    vector = np.zeros(size)
    vector[at] = 1.0
    return vector
