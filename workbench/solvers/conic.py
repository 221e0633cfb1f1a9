"""ECOS, SCS, Clarabel and HiGHS through cvxpy, with the workbench's certificate on top."""

import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench import _checks
from workbench.problems import TripletProblem, losses
from workbench.solvers.certificate import Outcome, certify, dual_value
from workbench.solvers.domains import domain_of
from workbench.solvers.frank_wolfe import FrankWolfe
from workbench.solvers.solution import Solution, SolverError, Status

if TYPE_CHECKING:
    from workbench.formulations import Formulation


@dataclass(frozen=True)
class Backend:
    """How one solver names its settings, and where it keeps its own gap."""

    tolerances: tuple[str, ...]
    headroom: float  # the solver's tolerances start at this times the certificate's
    tightest: float
    max_iter: tuple[str, ...]
    max_time: str | None
    takes_psd: bool
    own_gap: Callable[[Any], float]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # Tried first on a narrow model. They are quicker and less careful; the certificate judges.
    shortcuts: Mapping[str, Any] = field(default_factory=dict)


def _highs_gap(raw: Any) -> float:
    """HiGHS reports |primal − dual| / (1 + |primal| + |dual|), or a negative number for none."""
    error = getattr(raw["info"], "primal_dual_objective_error", -1.0)
    primal = raw["info"].objective_function_value
    return error * (1 + 2 * abs(primal)) if 0 <= error < np.inf else np.nan


BACKENDS = {
    "ecos": Backend(
        tolerances=("abstol", "reltol", "feastol"),
        headroom=1e-3,
        tightest=1e-12,
        max_iter=("max_iters",),
        max_time=None,
        takes_psd=False,
        own_gap=lambda raw: raw["info"]["pcost"] - raw["info"]["dcost"],
        defaults={"max_iters": 300},
    ),
    "scs": Backend(
        tolerances=("eps_abs", "eps_rel"),
        headroom=1e-1,
        tightest=1e-11,
        max_iter=("max_iters",),
        max_time="time_limit_secs",
        takes_psd=True,
        own_gap=lambda raw: raw["info"]["pobj"] - raw["info"]["dobj"],
    ),
    "clarabel": Backend(
        tolerances=("tol_gap_abs", "tol_gap_rel", "tol_feas"),
        headroom=1e-2,
        tightest=1e-12,
        max_iter=("max_iter",),
        max_time="time_limit",
        takes_psd=True,
        own_gap=lambda raw: raw.obj_val - raw.obj_val_dual,
        shortcuts={"direct_solve_method": "qdldl", "iterative_refinement_enable": False},
    ),
    "highs": Backend(
        tolerances=(
            "primal_feasibility_tolerance",
            "dual_feasibility_tolerance",
            "ipm_optimality_tolerance",
        ),
        headroom=1e-2,
        tightest=1e-10,
        max_iter=("simplex_iteration_limit", "ipm_iteration_limit", "qp_iteration_limit"),
        max_time="time_limit",
        takes_psd=False,
        own_gap=_highs_gap,
        # Its default of 1e-7 biases the duals, and so the bound, by more than 1e-6.
        defaults={"qp_regularization_value": 1e-12},
    ),
}
ATTEMPTS = 3


@dataclass(frozen=True)
class Conic:
    """A cvxpy back end: "ecos", "scs", "clarabel" or "highs".

    `constraints` picks LEML's formulation, and `settings` go to the back end as they are. Unless
    they set a tolerance, the back end's tolerances follow `tol`, and are tightened if the
    certificate falls short. `max_iter` counts the back end's own iterations.
    """

    backend: str = "clarabel"
    _: KW_ONLY
    constraints: str | None = None
    max_iter: int | None = None
    max_time: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None

    def __post_init__(self) -> None:
        _checks.choice(self.backend, "backend", BACKENDS)
        _checks.limits(self.max_iter, self.max_time)
        if self.max_time is not None and BACKENDS[self.backend].max_time is None:
            raise ValueError(f"{self.backend} has no time limit. Use max_iter, or 'clarabel'.")

    @property
    def name(self) -> str:
        return self.label or self.backend + (f"/{self.constraints}" if self.constraints else "")

    def solve(self, problem: TripletProblem, tol: float, warm_start: Any = None) -> Solution:
        """Solve afresh: these back ends make no use of `warm_start`."""
        from workbench.formulations import formulate

        started = time.perf_counter()
        return self.solve_formulation(formulate(problem, self.constraints), tol, started)

    def solve_formulation(
        self, model: "Formulation", tol: float, started: float | None = None
    ) -> Solution:
        started = time.perf_counter() if started is None else started
        backend = BACKENDS[self.backend]
        if model.needs_psd and not backend.takes_psd:
            others = ", or 'corrective-fw'" if model.problem.has_atoms else ""
            raise ValueError(f"{self.backend} has no PSD cone. Use 'clarabel' or 'scs'{others}.")
        is_fixed = model.is_extended or not set(self.settings).isdisjoint(backend.tolerances)

        accuracy = max(min(tol, 1e-3) * backend.headroom, backend.tightest)
        found: list[Solution] = []
        for attempt in range(1 if is_fixed else ATTEMPTS):
            settings = dict(backend.defaults) | dict.fromkeys(backend.tolerances, accuracy)
            is_hasty = attempt == 0 and not is_fixed and model.is_narrow and backend.shortcuts
            if is_hasty:
                settings |= backend.shortcuts
            try:
                outcome = self._run(model, settings, tol, started)
            except SolverError:
                if is_hasty:
                    continue
                if not found:
                    raise
                break
            found.append(
                certify(model.problem, outcome, solver=self.name, tol=tol, started=started)
            )
            if found[-1].status != Status.INACCURATE or accuracy == backend.tightest:
                break
            accuracy = max(accuracy / 100, backend.tightest)
        best = min(found, key=lambda solution: solution.gap)
        return replace(best, time=time.perf_counter() - started)

    def _run(
        self, model: "Formulation", settings: dict[str, Any], tol: float, started: float
    ) -> Outcome:
        iterations = 0
        while True:
            solved, raw = self._call(model, self._options(model, settings, started))
            own_iterations = solved.solver_stats.num_iters or 0
            iterations += own_iterations
            stopped_by = self._limit_met(solved, own_iterations, started)
            if stopped_by or not model.add_violated_rows():
                break

        problem, metric = model.problem, model.metric()
        candidates = [model.multipliers()]
        if problem.smoothing:
            residuals = problem.residuals(problem.repair(metric))
            candidates.append(losses.multipliers(residuals, problem.smoothing))
        minimum = domain_of(problem).minimum if problem.has_atoms else model.dual_minimum
        bounds = [dual_value(problem, u, minimum(u)) for u in candidates]
        if model.is_extended and not stopped_by:
            # These duals belong to another problem, so they prove little about the original.
            original = (FrankWolfe() if problem.has_atoms else self).solve(problem, tol / 2)
            candidates.append(original.multipliers)
            bounds.append(original.lower_bound)
        return Outcome(
            metric=metric,
            bound=max(bounds),
            multipliers=candidates[int(np.argmax(bounds))],
            stopped_by=stopped_by or (Status.EXTENDED if model.is_extended else Status.INACCURATE),
            iterations=iterations,
            claimed_gap=float(BACKENDS[self.backend].own_gap(raw)),
            violation=model.violation(),
            notes=_notes(model, solved),
        )

    def _options(
        self, model: "Formulation", settings: dict[str, Any], started: float
    ) -> dict[str, Any]:
        backend = BACKENDS[self.backend]
        options = dict(settings)
        if self.backend == "highs" and model.objective.is_pwl():
            options["solver"] = "ipm"
        if self.max_iter is not None:
            options |= dict.fromkeys(backend.max_iter, self.max_iter)
        if self.max_time is not None and backend.max_time:
            options[backend.max_time] = max(self.max_time - (time.perf_counter() - started), 1e-3)
        options |= self.settings
        return {"highs_options": options} if self.backend == "highs" else options

    def _call(self, model: "Formulation", options: dict[str, Any]) -> tuple[Any, Any]:
        """The solved cvxpy problem, and the back end's own result, which cvxpy does not keep."""
        import cvxpy as cp

        solved = model.cvxpy_problem()
        try:
            with warnings.catch_warnings(), np.errstate(over="ignore", invalid="ignore"):
                warnings.filterwarnings("ignore", "Solution may be inaccurate")  # we measure that
                data, chain, inverse = solved.get_problem_data(self.backend.upper(), solver_opts={})
                raw = chain.solve_via_data(solved, data, solver_opts=options)
                solved.unpack_results(raw, chain, inverse)
        except cp.SolverError as error:
            raise SolverError(
                f"{self.backend} failed: {error} Try 'clarabel' or 'auto'."
            ) from error
        if not all(v.value is not None and np.isfinite(v.value).all() for v in solved.variables()):
            hint = "Check the added constraints." if model.is_extended else "Try 'auto'."
            raise SolverError(f"{self.backend} gave no point (status {solved.status}). {hint}")
        return solved, raw

    def _limit_met(self, solved: Any, iterations: int, started: float) -> Status | None:
        if self.max_time is not None and time.perf_counter() - started >= self.max_time:
            return Status.TIME_LIMIT
        at_limit = self.max_iter is not None and iterations >= self.max_iter
        return Status.ITERATION_LIMIT if at_limit or solved.status == "user_limit" else None


def _notes(model: "Formulation", solved: Any) -> tuple[str, ...]:
    if not model.is_extended:
        return ()
    worst = max((np.max(c.violation()) for c in model.added_constraints), default=0.0)
    return (
        "The model was extended. The objective and bound are those of the original problem, so "
        "the gap shows what the additions cost.",
        f"By the back end's own account, the extended objective is {solved.value:.8g} "
        f"({solved.status}), and it met the added constraints to {worst:.1e} before repair.",
    )
