"""How `solve(problem, "auto")` chooses its route."""

from dataclasses import replace
from typing import Any

from workbench._checks import TooLargeError
from workbench.problems import LEMLProblem, SCLMProblem, TripletProblem
from workbench.solvers.conic import Conic
from workbench.solvers.solution import Solution, SolverError, Status
from workbench.solvers.splitting import Splitting

SPLITTING_FROM_FEATURES = 6  # below this, the linear programs of Frank-Wolfe's oracle are quicker
SECOND_OPINION_ENTRIES = 1_000_000
SPLITTING_PATIENCE = 20_000  # iterations; it needs about 1,000 unless features are badly scaled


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


def solve_automatically(
    problem: TripletProblem, first: Any, tol: float, warm_start: Any
) -> Solution:
    """Run the chosen solver. If it stalls on a small problem, let an interior point try too."""
    backend = _interior_point(problem)
    if backend is None or isinstance(first, Conic):
        return first.solve(problem, tol, warm_start)
    if isinstance(first, Splitting):
        first = replace(first, max_iter=SPLITTING_PATIENCE)
    found: Solution = first.solve(problem, tol, warm_start)
    if found.status not in (Status.INACCURATE, Status.ITERATION_LIMIT):
        return found
    try:
        second = Conic(backend).solve(problem, tol)
    except (SolverError, TooLargeError):
        return found
    best, other = (second, found) if second.gap < found.gap else (found, second)
    note = f"auto also ran {other.solver}, to a relative gap of {other.relative_gap:.1e}."
    return replace(best, time=found.time + second.time, notes=(*best.notes, note))


def _interior_point(problem: TripletProblem) -> str | None:
    """The back end that solves this problem in seconds to a minute, if one does."""
    n_pairs = len(problem.pairs)
    if isinstance(problem, LEMLProblem) and not problem.has_atoms:
        small = problem.n_features <= 11 and n_pairs <= 10_000
        return ("clarabel" if problem.smoothing else "highs") if small else None
    if not isinstance(problem, LEMLProblem | SCLMProblem):
        return None
    width = problem.n_parameters if isinstance(problem, LEMLProblem) else problem.n_features**2 // 2
    return "clarabel" if width * max(n_pairs, width) <= SECOND_OPINION_ENTRIES else None
