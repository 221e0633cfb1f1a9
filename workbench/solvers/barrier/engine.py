"""The "barrier" solver: corrective Frank-Wolfe on the L1 ball, kept inside the PSD cone.

The optimum under L1 has few entries, so they serve as atoms. The verifier finds those that the
present Z leaves too steep, and primal-dual Newton steps move all weights and Z together.
"""

from dataclasses import dataclass
from typing import Any

from workbench._threads import serial_blas
from workbench.blocks.workspace import Workspace
from workbench.metrics import Verdict
from workbench.problems import Problem, Verifier
from workbench.solvers.barrier.centring import Centring, ConeRun
from workbench.solvers.base import ProposingSolver
from workbench.solvers.frank_wolfe.engine import _Loop
from workbench.solvers.frank_wolfe.steps import ExactStep
from workbench.solvers.monitor import Monitor
from workbench.solvers.outcome import Outcome


@dataclass(frozen=True, kw_only=True)
class Barrier(ProposingSolver):
    max_iter: int | None = None
    max_time: float | None = None
    callback: Any = None
    progress: bool | None = None
    label: str | None = None

    @property
    def name(self) -> str:
        return "barrier"

    def supports(self, problem: Problem) -> Verdict:
        return Verdict(any(getattr(b, "has_entries", False) for b in problem.blocks), "no")

    def propose(self, verifier: Verifier, tol: float, warm_start: Any, started: float) -> Outcome:
        monitor = Monitor(
            self.name, self.max_iter or 300, self.max_time, self.callback, self.progress, started
        )
        with serial_blas():
            run = ConeRun(_Relaxed(verifier.workspace), ExactStep(), None, monitor.should_stop)
            loop = _Loop(run, Centring(), verifier, monitor, tol, None)
            with monitor:
                run.start(warm_start, at_atom=False)
                loop.iterate()
                loop.check_best()
            return monitor.outcome(run.point.metric(loop.best[1]))


class _Relaxed(Workspace):
    """Another workspace's hulls, and the entries of each PSD matrix under L1 as one more."""

    def __init__(self, work: Workspace) -> None:
        self.problem, self._kept = work.problem, work._kept

    def hull(self, block: Any) -> Any:
        has_say = block.data.n_pairs or self.problem.added is not None
        if getattr(block, "has_entries", False) and has_say:
            return block.entries(self)
        return super().hull(block)
