"""The "proximal" solver: its options, and when it asks the verifier or gives up."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from workbench import _checks
from workbench._threads import serial_blas
from workbench.certificates import Verifier
from workbench.metrics import Verdict
from workbench.problems import HybridProblem, TripletProblem
from workbench.solvers.base import SUPPORTED, ProposingSolver
from workbench.solvers.gaps import Tolerance
from workbench.solvers.monitor import Callback, Monitor, Stall
from workbench.solvers.outcome import Outcome
from workbench.solvers.proximal.coordinates import Coordinates
from workbench.solvers.proximal.descent import Descent
from workbench.solvers.solution import Record

MAX_ITER = 20_000
CHECK_FACTOR = 10  # by which the solver's own gap falls between two calls of the verifier
RESCALED_AT = (15, 60)  # iterations by which the curvature has moved far from what it was
PATIENCE = 1000


@dataclass(frozen=True, kw_only=True)
class Proximal(ProposingSolver):
    """Accelerated projected gradient steps with restarts, for a `HybridProblem`.

    Parameters
    ----------
    max_iter : int, default 20,000
    max_time : float, optional
        In seconds.
    callback : callable, optional
        Called with a `State` at each iteration. Returning True stops the solve.
    progress : bool, optional
        Whether a bar shows on long solves; by default on terminals and in notebooks.
    label : str, optional
        The name in results.
    """

    max_iter: int | None = None
    max_time: float | None = None
    callback: Callback | None = None
    progress: bool | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        _checks.limits(self.max_iter, self.max_time)

    @property
    def name(self) -> str:
        return self.label or "proximal"

    def supports(self, problem: TripletProblem) -> Verdict:
        if isinstance(problem, HybridProblem):
            return SUPPORTED
        return Verdict(False, "proximal solves the hybrid problem, without additions. Use 'auto'.")

    def propose(self, verifier: Verifier, tol: float, warm_start: Any, started: float) -> Outcome:
        problem: Any = verifier.problem
        start = None if warm_start is None else problem.repair(warm_start)
        limits = MAX_ITER if self.max_iter is None else self.max_iter, self.max_time
        watch = Monitor(self.name, *limits, self.callback, self.progress, started)
        with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
            with watch:
                run = _Run(verifier, start, watch)
                run.loop(Tolerance(tol, problem.zero_loss))
            if not watch.history:
                return watch.outcome(problem.least_metric() if start is None else start)
            with watch:
                run.offer()
        return watch.outcome(run.space.metric(run.best), claimed_gap=run.gap)


class _Run:
    """The best point and the best slopes of a descent, which need not come from one iteration."""

    def __init__(self, verifier: Verifier, start: Any, watch: Monitor) -> None:
        problem: Any = verifier.problem
        self._verifier, self._watch, self.space = verifier, watch, Coordinates(problem)
        self._descent = Descent(problem, self.space, self.space.start(start))
        self.best, self.u = self._descent.point.coordinates, self._descent.u
        self._objective, self._estimate = np.inf, verifier.bound
        self._offered: Any = None

    @property
    def gap(self) -> float:
        return self._objective - self._estimate

    def offer(self) -> None:
        """Have the verifier judge the best slopes, unless it just has."""
        if self._offered is not self.u:
            self._verifier.offer(self.u)
            self._offered = self.u

    def loop(self, tolerance: Tolerance) -> None:
        descent, watch = self._descent, self._watch
        checked, stall = np.inf, Stall(PATIENCE)
        while True:
            if descent.objective < self._objective:
                self._objective, self.best = descent.objective, descent.point.coordinates
            if descent.estimate > self._estimate:
                self._estimate, self.u = descent.estimate, descent.u
            goal = tolerance.target(self._objective)
            if self.gap <= checked / CHECK_FACTOR or self.gap <= goal < checked:
                self.offer()
                checked = self.gap
            iteration = self._record()
            is_proven = self._objective - self._verifier.bound <= goal
            has_stalled = stall.is_reached(iteration, self.gap) or not 0 < self.gap < np.inf
            if is_proven or has_stalled or watch.should_stop():
                return
            if iteration in RESCALED_AT and self.gap > CHECK_FACTOR * goal:
                descent = self._rescaled()
            descent.advance()

    def _rescaled(self) -> Descent:
        """A descent from the best point, in coordinates that fit it. A kink has no curvature."""
        problem: Any = self._verifier.problem
        if problem.loss_function.is_smooth:
            metric = self.space.metric(self.best)
            space = Coordinates(problem, metric)
            descent = Descent(problem, space, space.start(metric))
            descent.evaluations += self._descent.evaluations
            self.space, self.best, self._descent = space, descent.point.coordinates, descent
        return self._descent

    def _record(self) -> int:
        watch, descent = self._watch, self._descent
        iteration, numbers = len(watch.history), (self._objective, self._verifier.bound, self.gap)
        counts = int(np.count_nonzero(self.best)), int(np.count_nonzero(descent.u))
        record = Record(
            iteration, watch.elapsed, *numbers, *counts, gradient_evaluations=descent.evaluations
        )
        watch.record(record, partial(self.space.metric, self.best))
        return iteration
