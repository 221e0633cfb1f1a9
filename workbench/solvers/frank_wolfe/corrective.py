"""Fully corrective Frank-Wolfe: take many atoms per oracle call, then re-optimise all weights.

The smoothed objective is piecewise quadratic in the weights, so a damped Newton method, which
solves a quadratic program over the simplices at each step, ends in a few steps.
"""

import numpy as np

from workbench._typing import Array
from workbench.solvers.frank_wolfe.hessian import Hessian, SampledHessian
from workbench.solvers.frank_wolfe.iterate import ActiveSet
from workbench.solvers.frank_wolfe.run import Run
from workbench.solvers.frank_wolfe.simplex_qp import frank_wolfe_gap, solve_simplex_qp
from workbench.solvers.frank_wolfe.variants import Variant

MAX_NEWTON_STEPS = 50
TERMS_PER_ATOM = 24  # in a sampled Hessian; more would save fewer Newton steps than they cost
SLOW_STEPS = 4  # after which the sample grows
FRUITLESS_STEPS = 5  # that may pass without a smaller gap, if the last also gained next to nothing
NO_GAIN = 1e-22
DAMPING_RANGE = (1e-24, 1.0)


class Corrective(Variant):
    name = "corrective-fw"
    default_max_iter = 1000
    patience = 30
    least_progress = 1e-3
    halving_patience = 60
    laziness = 0.1  # one of its steps gains far more than half
    stiffness = 1000.0
    _damping = 1e-4

    def atoms_wanted(self, active: ActiveSet) -> int:
        return max(32, int(np.count_nonzero(active.weights)))

    def update(self, run: Run) -> None:
        if not run.sets:
            return
        for active in run.sets:
            self._prune(active, run.values(active))

        starts = np.cumsum([0, *(len(active.atoms) for active in run.sets)])
        hessian, gaps, gained = None, [], np.inf
        for newton_step in range(MAX_NEWTON_STEPS):
            weights = np.concatenate([active.weights for active in run.sets])
            gradient = np.concatenate([run.values(active) for active in run.sets])
            gap = frank_wolfe_gap(gradient, weights, starts)
            if gap <= (run.accuracy if newton_step else 0.0) or run.should_stop():
                break
            gaps.append(gap)
            if newton_step - np.argmin(gaps) > FRUITLESS_STEPS and gained < 0.01 * run.accuracy:
                break
            hessian = hessian or self._hessian(run, len(weights))
            H = hessian.at_point(self._damping)
            target = solve_simplex_qp(H, gradient, weights, starts, 0.1 * min(gap, run.accuracy))
            change, promised = target - weights, gradient @ (weights - target)
            moves = {one: change[starts[k] : starts[k + 1]] for k, one in enumerate(run.sets)}
            # On badly scaled data, rounding keeps the gap large when there is nothing left to gain.
            step = run.move(moves, 1.0)
            if (gained := step * promised) <= NO_GAIN * run.point.problem.zero_loss:
                break
            self._adapt(step)
            if isinstance(hessian, SampledHessian) and (step < 0.5 or newton_step >= SLOW_STEPS):
                hessian.most = min(2 * hessian.most, len(run.multipliers))  # it missed something
            run.evaluate_gradient()

    def _prune(self, active: ActiveSet, values: Array) -> None:
        """An idle atom stays while it would lower the objective, and for a while after."""
        useful = (active.weights > 0) | (values < active.weights @ values)
        active.idle = np.where(useful, 0, active.idle + 1)
        active.keep(active.idle <= active.hull.patience)

    def _adapt(self, step: float) -> None:
        """The damping falls after a whole Newton step, and rises after a short one."""
        factor = 0.1 if step > 0.9 else 10.0 if step < 0.3 else 1.0
        self._damping = min(max(self._damping * factor, DAMPING_RANGE[0]), DAMPING_RANGE[1])

    def _hessian(self, run: Run, n_atoms: int) -> Hessian | SampledHessian:
        if run.point.has_computed_rows:
            return SampledHessian(run.point, TERMS_PER_ATOM * max(n_atoms, 100))
        return Hessian(run.point)
