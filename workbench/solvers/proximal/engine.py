"""The "proximal" solver: its options, and when it asks the verifier or gives up."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from workbench import _checks
from workbench._threads import serial_blas
from workbench._typing import Array
from workbench.blocks import sums
from workbench.blocks.base import SUPPORTED, Oversize
from workbench.metrics import Verdict
from workbench.problems import Problem, Verifier
from workbench.solvers.base import ProposingSolver
from workbench.solvers.gaps import Tolerance
from workbench.solvers.monitor import Callback, Monitor, Stall
from workbench.solvers.outcome import Outcome
from workbench.solvers.proximal.descent import Descent
from workbench.solvers.proximal.joint import HullSpace, Joint, stiffness_at
from workbench.solvers.solution import Record

MAX_ITER = 20_000
CHECK_FACTOR = 10  # by which the solver's own gap falls between two calls of the verifier
RESCALED_AT = (15, 60)  # iterations by which the curvature has moved far from what it was
PATIENCE = 1000
LEAST_ATOMS = 32  # that one call of a hull's oracle is asked for


@dataclass(frozen=True, kw_only=True)
class Proximal(ProposingSolver):
    """Accelerated proximal gradient steps with restarts.

    A block that has atoms and no prox takes part through the weights on its best atoms.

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

    def supports(self, problem: Problem) -> Verdict:
        if problem.added is not None:
            return Verdict(False, "proximal takes no additions. Use 'auto'.")
        for block in problem.blocks:
            if not (prox := block.offers("prox")) and not (atoms := block.offers("atoms")):
                kind = Oversize if Oversize in (type(prox), type(atoms)) else Verdict
                return kind(False, f"proximal needs a prox or atoms. {prox.reason} {atoms.reason}")
        return SUPPORTED

    def propose(self, verifier: Verifier, tol: float, warm_start: Any, started: float) -> Outcome:
        problem = verifier.problem
        start = None if warm_start is None else problem.repair(warm_start)
        limits = MAX_ITER if self.max_iter is None else self.max_iter, self.max_time
        watch = Monitor(self.name, *limits, self.callback, self.progress, started)
        with serial_blas(), np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            with watch:
                run = _Run(verifier, start, watch)
                run.loop(Tolerance(tol, problem.zero_loss))
            if not watch.history:
                return watch.outcome(problem.least_metric() if start is None else start)
            with watch:
                run.offer()
        return watch.outcome(run.metric(*run.best), claimed_gap=run.gap)


class _Run:
    """The best point and the best slopes of a descent, which need not come from one iteration."""

    def __init__(self, verifier: Verifier, start: Any, watch: Monitor) -> None:
        self._problem = problem = verifier.problem
        self._verifier, self._watch = verifier, watch
        points = [block.start() for block in problem.blocks]
        stiffness = stiffness_at(problem, sums.distances(problem.blocks, points))
        points = points if start is None else problem.points_of(start)
        self._space = Joint(verifier.workspace, points, stiffness, {})
        self._descent = descent = Descent(problem, self._space)
        self.best, self._evidence = (self._space, descent.feasible), (descent.u, descent.witnesses)
        self._objective, self._estimate = np.inf, verifier.bound
        self._offered: Any = None

    @property
    def gap(self) -> float:
        return self._objective - self._estimate

    def metric(self, space: Joint, x: Array) -> Any:
        return self._problem.metric_of(space.points(x))

    def offer(self) -> dict[int, list[Any]]:
        """Have the verifier judge the best slopes, unless it just has. Returns any new atoms."""
        if self._offered is self._evidence:
            return {}
        (u, witnesses), self._offered = self._evidence, self._evidence
        hulls = {k: one for k, one in self._space.spaces.items() if isinstance(one, HullSpace)}
        counts = {k: max(LEAST_ATOMS, len(one.atoms) // 2) for k, one in hulls.items()}
        shares = self._verifier.offer_for_atoms(u, self._problem.witness_of(witnesses), counts)
        is_new = any(set(shares[k]) - set(one.atoms) for k, one in hulls.items())
        return shares if is_new else {}

    def loop(self, tolerance: Tolerance) -> None:
        descent, watch, verifier = self._descent, self._watch, self._verifier
        checked, stall = np.inf, Stall(PATIENCE)
        while True:
            if descent.objective < self._objective:
                self._objective, self.best = descent.objective, (self._space, descent.feasible)
            if descent.estimate > self._estimate:
                self._estimate, self._evidence = descent.estimate, (descent.u, descent.witnesses)
            goal, atoms = tolerance.target(self._objective), {}
            if self.gap <= checked / CHECK_FACTOR or self.gap <= goal < checked:
                if atoms := self.offer():  # the estimate knew only the atoms so far
                    self._estimate = verifier.bound
                checked = self.gap
            iteration = self._record()
            is_proven = self._objective - verifier.bound <= goal
            has_stalled = stall.is_reached(iteration, self.gap) or not 0 < self.gap < np.inf
            if is_proven or has_stalled or watch.should_stop():
                return
            is_due = iteration in RESCALED_AT and self.gap > CHECK_FACTOR * goal
            if atoms or (
                is_due and self._problem.loss_function.is_smooth
            ):  # a kink has no curvature
                self._rescale(atoms)
            descent.advance()

    def _rescale(self, atoms: dict[int, list[Any]]) -> None:
        """Go on in coordinates that fit the present point, and that hold these atoms too."""
        old, point, problem = self._space, self._descent.point, self._problem
        is_smooth = problem.loss_function.is_smooth
        stiffness = stiffness_at(problem, point.distances) if is_smooth else old.stiffness
        atoms = atoms or {k: getattr(one, "atoms", []) for k, one in old.spaces.items()}
        points = old.points(point.coordinates)
        self._space = Joint(self._verifier.workspace, points, stiffness, atoms, old)
        self._descent.restart(self._space)

    def _record(self) -> int:
        watch, descent = self._watch, self._descent
        iteration, numbers = len(watch.history), (self._objective, self._verifier.bound, self.gap)
        counts = int(np.count_nonzero(self.best[1])), int(np.count_nonzero(descent.u))
        record = Record(
            iteration, watch.elapsed, *numbers, *counts, gradient_evaluations=descent.evaluations
        )
        watch.record(record, partial(self.metric, *self.best))
        return iteration
