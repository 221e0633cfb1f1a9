"""Fully corrective Frank-Wolfe: take many atoms per oracle call, then re-optimise all weights.

The smoothed objective is piecewise quadratic in the weights, so a damped Newton method, which
solves a quadratic program over the simplices at each step, ends in a few steps.
"""

from collections.abc import Callable

import numpy as np

from workbench._typing import Array
from workbench.solvers.frank_wolfe.hessian import Hessian
from workbench.solvers.frank_wolfe.iterate import ActiveSet, Iterate
from workbench.solvers.frank_wolfe.simplex_qp import frank_wolfe_gap, solve_simplex_qp
from workbench.solvers.frank_wolfe.steps import Step
from workbench.solvers.frank_wolfe.variants import Variant

MAX_NEWTON_STEPS = 50
DAMPING_RANGE = (1e-12, 1.0)


class Corrective(Variant):
    default_max_iter = 1000
    patience = 30

    def __init__(self, point: Iterate, step: Step, should_stop: Callable[[], bool]) -> None:
        super().__init__(point, step, should_stop)
        self._damping = 1e-4

    def atoms_wanted(self, active: ActiveSet) -> int:
        return max(32, int(np.count_nonzero(active.weights)))

    def update(self, iteration: int, values: list[Array], accuracy: float) -> None:
        point = self.point
        if not point.sets:
            return
        for position, active in enumerate(point.sets):
            # An idle atom stays while it would lower the objective, and for a while after.
            scores = values[position]
            useful = (active.weights > 0) | (scores < active.weights @ scores)
            active.idle = np.where(useful, 0, active.idle + 1)
            kept = active.idle <= active.block.patience
            kept[0] |= active.block.has_zero
            active.keep(kept)
            values[position] = scores[kept]

        starts = np.cumsum([0, *(len(active.atoms) for active in point.sets)])
        gradient = np.concatenate(values)
        hessian = Hessian(point)
        for newton_step in range(MAX_NEWTON_STEPS):
            weights = np.concatenate([active.weights for active in point.sets])
            gap = frank_wolfe_gap(gradient, weights, starts)
            if gap <= (accuracy if newton_step else 0.0) or self.should_stop():
                break
            H = hessian.at_point(self._damping)
            target = solve_simplex_qp(H, gradient, weights, starts, 0.1 * min(gap, accuracy))
            moves = dict(zip(point.sets, np.split(target - weights, starts[1:-1]), strict=True))
            line = point.line(moves, 1.0, iteration)
            step = self._step_along(line)
            point.move(moves, line, step)
            if step == 0:
                break
            change = 0.1 if step > 0.9 else 10.0 if step < 0.3 else 1.0
            self._damping = min(max(self._damping * change, DAMPING_RANGE[0]), DAMPING_RANGE[1])
            pair_weights = point.domain.pair_weights(point.multipliers())
            gradient = np.concatenate([active.values(pair_weights) for active in point.sets])
