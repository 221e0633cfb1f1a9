"""`solve`: one call for every solver."""

import dataclasses
import functools
import warnings
from collections.abc import Callable
from typing import Any, Protocol

from workbench import _checks
from workbench.problems import TripletProblem
from workbench.solvers.auto import auto_route, solve_automatically
from workbench.solvers.conic import BACKENDS, Conic
from workbench.solvers.frank_wolfe import FrankWolfe
from workbench.solvers.solution import CollapsedMetricWarning, Solution, Status
from workbench.solvers.splitting import Splitting


class Solver(Protocol):
    """Any object of this shape. It ends by passing its `Outcome` to `certify`."""

    @property
    def name(self) -> str: ...

    def solve(self, problem: Any, tol: float, warm_start: Any = None) -> Solution: ...


SOLVERS: dict[str, Callable[[], Solver]] = {
    **{name: functools.partial(Conic, name) for name in BACKENDS},
    "fw": lambda: FrankWolfe("vanilla"),
    "away-fw": lambda: FrankWolfe("away"),
    "pairwise-fw": lambda: FrankWolfe("pairwise"),
    "corrective-fw": lambda: FrankWolfe("corrective"),
    "paper-fw": FrankWolfe.paper,
    "splitting": Splitting,
}


def solve(
    problem: Any,
    solver: str | Solver = "auto",
    tol: float = 1e-6,
    *,
    warm_start: Any = None,
    **options: Any,
) -> Solution:
    """Solve a problem, or a formulation of one, and certify the result.

    Parameters
    ----------
    solver : "auto", a name in `SOLVERS`, or a solver object.
    tol : the certified relative gap that counts as optimal.
    warm_start : a solution or a metric to start from. It need not be feasible.
    options : fields of the solver, such as `max_iter`, `max_time`, `callback` or `constraints`.

    >>> from workbench.problems import SCLMProblem
    >>> problem = SCLMProblem([[0, 0], [0, 1], [1, 0]], [[0, 1, 2]])
    >>> solve(problem).status
    'optimal'
    """
    tol = _checks.number(tol, "tol")
    duals = None
    if isinstance(warm_start, Solution):
        warm_start, duals = warm_start.metric, warm_start.duals
    if isinstance(problem, TripletProblem):
        chosen = make_solver(problem, solver, **options)
        if isinstance(chosen, Splitting) and duals is not None:
            chosen = dataclasses.replace(chosen, duals=duals)
        if solver == "auto" and options.keys() <= {"progress"}:
            solution = solve_automatically(problem, chosen, tol, warm_start)
        else:
            solution = chosen.solve(problem, tol, warm_start)
    else:
        solution = _solve_formulation(problem, solver, tol, options)
        problem = problem.problem
    if reason := problem.collapse_reason(solution.metric):
        if solution.status != Status.OPTIMAL:
            reason = f"the solver ended ({solution.status}) before it left 0. Let it run longer."
        message = f"The learnt metric is zero: {reason}"
        warnings.warn(message, CollapsedMetricWarning, stacklevel=2)
        solution = dataclasses.replace(solution, notes=(*solution.notes, message))
    return solution


def make_solver(problem: TripletProblem, solver: str | Solver, **options: Any) -> Solver:
    """The solver object for a name, with these options."""
    if isinstance(solver, str):
        name = _checks.choice(solver.lower(), "solver", ("auto", *SOLVERS))
        solver = SOLVERS[auto_route(problem, options) if name == "auto" else name]()
    if isinstance(solver, type) or not hasattr(solver, "solve"):
        raise TypeError(f"solver must be a name or a solver object; got {solver!r}.")
    if isinstance(solver, Conic):  # it has no bar to show or hide
        options.pop("progress", None)
    if not options:
        return solver
    known = field_names(solver)
    if unknown := sorted(set(options) - set(known)):
        raise ValueError(
            f"{solver.name} has no option {unknown[0]!r}. Its options are: {', '.join(known)}."
        )
    return dataclasses.replace(solver, **options)  # type: ignore[type-var]


def field_names(solver: Any) -> list[str]:
    """The options that `make_solver` can set on a solver object."""
    return [name for name in getattr(solver, "__dataclass_fields__", ()) if name != "_"]


def _solve_formulation(
    model: Any, solver: str | Solver, tol: float, options: dict[str, Any]
) -> Solution:
    if not hasattr(model, "cvxpy_problem"):
        raise TypeError(f"solve takes a problem or a formulation; got {type(model).__name__}.")
    chosen = make_solver(model.problem, "clarabel" if solver == "auto" else solver, **options)
    if not isinstance(chosen, Conic) or chosen.constraints not in (None, model.name):
        raise ValueError(f"A formulation is solved as it stands, by one of {', '.join(BACKENDS)}.")
    return chosen.solve_formulation(model, tol)
