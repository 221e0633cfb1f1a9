"""Any of cvxpy's solvers, with the workbench's certificate on top."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench import _checks, _clock
from workbench._interrupts import at_once
from workbench._progress import Progress
from workbench.blocks.base import SUPPORTED, Oversize
from workbench.metrics import Verdict
from workbench.problems import Problem, Verifier
from workbench.solvers import backends
from workbench.solvers.backends import BACKENDS, Backend, Deadline
from workbench.solvers.base import ProposingSolver
from workbench.solvers.frank_wolfe import FrankWolfe
from workbench.solvers.gaps import Tolerance, relative_gap
from workbench.solvers.outcome import Outcome, slopes_at
from workbench.solvers.solution import SolverError, Status

if TYPE_CHECKING:
    from workbench.formulations import Formulation

TIGHTENING = 100  # of the back end's tolerances, from one attempt to the next


@dataclass(frozen=True)
class Conic(ProposingSolver):
    """A solver that cvxpy can call.

    Parameters
    ----------
    backend : str, default "clarabel"
        "ecos", "scs", "clarabel", "highs", or any other that is installed, such as "osqp",
        "piqp", "cvxopt", "mosek" or "gurobi".
    constraints : {"full", "elementary", "mobius"}, optional
        LEML's formulation.
    max_iter : int, optional
        In the back end's own iterations.
    max_time : float, optional
        In seconds, for a back end that has such a limit.
    settings : mapping, optional
        They go to the back end as they are, and `verbose` shows its log. Unless they set a
        tolerance, its tolerances follow `tol`, and are tightened if the certificate falls short.
    label : str, optional
        The name in results.
    progress : bool, optional
        Whether a long solve shows that it is running; by default on terminals and in notebooks.
    """

    backend: str = "clarabel"
    _: KW_ONLY
    constraints: str | None = None
    max_iter: int | None = None
    max_time: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        name = self.backend.lower() if isinstance(self.backend, str) else self.backend
        if not isinstance(name, str) or name not in BACKENDS:
            _checks.choice(name, "backend", backends.installed())
        object.__setattr__(self, "backend", name)
        _checks.limits(self.max_iter, self.max_time)
        for limit, word in (("max_time", "time"), ("max_iter", "iteration")):
            if getattr(self, limit) is not None and limit in self.missing_options:
                raise ValueError(
                    f"{name} has no {word} limit that {limit} could set. Use 'clarabel'."
                )

    @property
    def name(self) -> str:
        return self.label or self.backend + (f"/{self.constraints}" if self.constraints else "")

    @property
    def missing_options(self) -> set[str]:
        """The limits that this back end cannot take."""
        return {name for name in ("max_iter", "max_time") if not getattr(self._backend, name)}

    @property
    def _backend(self) -> Backend:
        return backends.backend_named(self.backend)

    def supports(self, problem: Problem) -> Verdict:
        with _clock.paused():
            from workbench.formulations.needs import needs_of

        if self.backend in BACKENDS and self.backend not in backends.bundled():
            return Verdict(
                False,
                "ecos is not installed, as it needs a C compiler on this platform. Install the "
                "ecos extra, or use 'clarabel'.",
            )
        if (needs := needs_of(problem)).refusal:
            return Verdict(False, needs.refusal)
        for cone, sample in needs.cones.items():
            if not backends.takes(self.backend, sample):
                others = ", or 'corrective-fw'" if FrankWolfe().supports(problem) else ""
                way_out = f"Use 'clarabel' or 'scs'{others}."
                return Verdict(False, f"{self.backend} has no {cone}. {way_out}")
        limit, is_insisted = self._backend.most_quadratic_terms, "solver" in self.settings
        if len(problem.terms) > limit and not (
            problem.loss_function.is_piecewise_linear or is_insisted
        ):
            return Oversize(
                False,
                f"{self.backend} solves a quadratic loss by an active set, which takes minutes "
                f"past {limit:,} terms; this problem has {len(problem.terms):,}. Use 'clarabel' "
                "or 'auto', or insist with settings={'solver': 'choose'}.",
            )
        return SUPPORTED

    def propose(self, verifier: Verifier, tol: float, warm_start: Any, started: float) -> Outcome:
        """The best point of a few solves, each more careful than the last. None starts warm."""
        from workbench.formulations import formulate

        deadline = Deadline(started, self.max_time)
        problem, best, lowest = verifier.problem, None, np.inf
        try:
            with at_once(), Progress(self.name, self.progress) as progress:
                progress.say("solving")
                model = formulate(problem, self.constraints)
                for outcome in self._attempts(model, tol, deadline):
                    _offer_evidence(model, verifier, outcome.metric)
                    if (objective := verifier.objective(problem.repair(outcome.metric))) <= lowest:
                        best, lowest = outcome, objective
                    is_met = Tolerance(tol, problem.zero_loss).is_met(lowest, verifier.bound)
                    if is_met or outcome.stopped_by != Status.INACCURATE:
                        break
                    gap = relative_gap(lowest, verifier.bound)
                    progress.say(f"solving again, from a certified gap of {gap:.1e}")
        except KeyboardInterrupt:
            best = best or _least(problem, f"{self.name} was interrupted before it had a point.")
            return replace(best, stopped_by=Status.INTERRUPTED)
        except _Defeated as failure:
            if best is None:
                limit = self._limit_met(None, 0, deadline)
                advice = "" if limit else " Rescale X, or try another solver."
                return replace(
                    _least(problem, str(failure), advice), stopped_by=limit or Status.INACCURATE
                )
        assert best is not None
        return best

    def _attempts(self, model: "Formulation", tol: float, deadline: Deadline) -> Iterator[Outcome]:
        """The outcome of each plan that gives one, and then `_Defeated` if any gave none."""
        failure = None
        for settings in self._plans(model, tol):
            try:
                rescue: Mapping[str, Any] = self._backend.after_failure if failure else {}
                yield self._run(model, {**settings, **rescue}, deadline)
            except SolverError as error:
                failure = error
                if self._limit_met(None, 0, deadline):
                    break
        if failure is not None:
            raise _Defeated(failure)

    def _plans(self, model: "Formulation", tol: float) -> list[dict[str, Any]]:
        """The settings of each attempt."""
        backend = self._backend

        def settings(tightening: float) -> dict[str, Any]:
            accuracy = max(min(tol, 1e-3) * backend.headroom / tightening, backend.tightest)
            return dict(backend.defaults) | dict.fromkeys(backend.tolerances, accuracy)

        if not set(self.settings).isdisjoint(backend.tolerances):
            return [settings(1)]
        plans = [settings(1), settings(TIGHTENING), settings(TIGHTENING**2)]
        if backend.shortcuts and model.is_narrow:
            plans[0] |= backend.shortcuts
        return [plan for k, plan in enumerate(plans) if plan not in plans[:k]]

    def _run(self, model: "Formulation", settings: dict[str, Any], deadline: Deadline) -> Outcome:
        iterations = 0
        while True:
            reply = self._call(model, self._options(model, settings), deadline)
            iterations += reply.iterations
            stopped_by = self._limit_met(reply.status, reply.iterations, deadline)
            if stopped_by or not model.add_violated_rows():
                break
        return Outcome(
            metric=model.metric(),
            stopped_by=stopped_by or Status.INACCURATE,
            iterations=iterations,
            claimed_gap=float(self._backend.own_gap(reply.raw)),
            violation=model.violation(),
        )

    def _options(self, model: "Formulation", settings: dict[str, Any]) -> dict[str, Any]:
        backend, options = self._backend, dict(settings)
        if backend.for_linear and model.objective.is_pwl():
            options |= backend.for_linear
        if self.max_iter is not None:
            options |= dict.fromkeys(backend.max_iter, self.max_iter)
        return options | dict(self.settings)

    def _call(
        self, model: "Formulation", options: dict[str, Any], deadline: Deadline
    ) -> backends.Reply:
        solved = model.cvxpy_problem()
        with at_once():
            reply = backends.call(self.backend, solved, options, deadline)
        for variable in solved.variables():
            if variable.value is None or not (abs(variable.value) < _checks.LARGEST_VALUE).all():
                raise SolverError(f"{self.backend} gave no point (status {solved.status}).")
        return reply

    def _limit_met(self, status: str | None, iterations: int, deadline: Deadline) -> Status | None:
        if deadline.left <= 0:
            return Status.TIME_LIMIT
        at_limit = self.max_iter is not None and iterations >= self.max_iter
        return Status.ITERATION_LIMIT if at_limit or status == "user_limit" else None


class _Defeated(Exception):
    """The back end gave no point."""


def _least(problem: Problem, reason: str, advice: str = "") -> Outcome:
    note = f"{reason} This is only the least feasible metric.{advice}"
    return Outcome(problem.least_metric(), notes=(note,))


def _offer_evidence(model: "Formulation", verifier: Verifier, metric: Any) -> None:
    candidates = [model.multipliers()]
    if model.problem.loss_function.is_smooth:
        candidates.append(slopes_at(model.problem, metric).multipliers)
    for u in map(verifier.as_slopes, candidates):
        verifier.offer(u, model.witness(u))
