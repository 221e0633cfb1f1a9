"""How `solve(problem, "auto")` chooses its route."""

from dataclasses import replace
from typing import Any

from workbench._checks import TooLargeError
from workbench.problems import LEMLProblem, SCLMProblem, TripletProblem
from workbench.solvers.conic import Conic
from workbench.solvers.solution import Solution, SolverError, Status

SPLITTING_FROM_FEATURES = 6  # below this, the linear programs of Frank-Wolfe's oracle are quicker
SECOND_OPINION_ENTRIES = 1_000_000


def auto_route(problem: TripletProblem, options: dict[str, Any]) -> str:
    """The name of the fastest certified solver for this problem that takes these options."""
    if options.keys() & {"constraints", "settings"}:
        return "clarabel"
    if options.keys() & {"variant", "step", "oracle", "certify_every", "start"}:
        return "corrective-fw"
    if isinstance(problem, SCLMProblem) and not problem.has_atoms:
        return "clarabel"
    if isinstance(problem, LEMLProblem) and not problem.has_atoms:
        return "splitting" if problem.n_features >= SPLITTING_FROM_FEATURES else "corrective-fw"
    return "corrective-fw"


def with_second_opinion(problem: TripletProblem, first: Solution) -> Solution:
    """If a first-order route stalls on a small problem, let the interior point try too."""
    if first.status not in (Status.INACCURATE, Status.ITERATION_LIMIT):
        return first
    if isinstance(problem, LEMLProblem):
        width = problem.n_parameters
    elif isinstance(problem, SCLMProblem) and first.solver != "clarabel":
        width = problem.n_features**2 // 2
    else:
        return first
    if width * max(len(problem.pairs), width) > SECOND_OPINION_ENTRIES:
        return first
    try:
        second = Conic("clarabel").solve(problem, first.tol)
    except (SolverError, TooLargeError):
        return first
    best, other = (second, first) if second.gap < first.gap else (first, second)
    note = (
        f"auto also ran {other.solver}, which reached a relative gap of {other.relative_gap:.1e}."
    )
    return replace(best, time=first.time + second.time, notes=(*best.notes, note))
