"""How `solve(problem, "auto")` chooses its route, and when it asks for a second opinion."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from workbench._checks import TooLargeError
from workbench._interrupts import carrying, held_back
from workbench.problems import Problem, Verifier
from workbench.solvers.conic import Conic
from workbench.solvers.frank_wolfe import FrankWolfe
from workbench.solvers.outcome import delivered, solution_of
from workbench.solvers.proximal import Proximal
from workbench.solvers.solution import Solution, Status
from workbench.solvers.splitting import Splitting

SPLITTING_FROM_FEATURES = 6  # below this, the linear programs of Frank-Wolfe's oracle are quicker
SPLITTING_PATIENCE = 20_000  # iterations; it needs about 1,000 unless features are badly scaled
UNSUITED_PATIENCE = 20  # iterations of Frank-Wolfe, where a block would prefer proximal steps
# The sizes that an interior point solves in seconds to a minute.
SECOND_OPINION_ENTRIES = 1_000_000
SECOND_OPINION_FEATURES, SECOND_OPINION_PAIRS = 11, 10_000


class Route(NamedTuple):
    """The fastest solver for a problem, and one to try if that stalls or runs out of `patience`."""

    first: Any
    second: Conic | None = None
    patience: int | None = None


def route_for(problem: Problem) -> Route:
    """By what the blocks offer and prefer. Conic solvers come last, as they scale worst."""
    is_smooth, blocks = problem.loss_function.is_smooth, problem.blocks
    if Splitting().supports(problem) and not blocks[0].has_atoms:
        return _by_table(problem)
    width = problem.n_parameters
    is_narrow = width * max(len(problem.pairs), width) <= SECOND_OPINION_ENTRIES
    # First-order steps find a witness slowly where features are badly scaled.
    second = Conic() if is_narrow or any(block.needs(None) for block in blocks) else None
    by_atoms = FrankWolfe().supports(problem)
    if problem.added is not None and not (by_atoms and _has_quick_oracles(problem)):
        return Route(Conic())
    if by_atoms and all(block.prefers_atoms(is_smooth) for block in blocks):
        return Route(FrankWolfe(), second)
    if Proximal().supports(problem):
        return Route(Proximal(), second)
    if by_atoms:
        return Route(FrankWolfe(), second, UNSUITED_PATIENCE)
    return Route(Conic() if Conic().supports(problem) else Proximal())  # which says what is missing


def _has_quick_oracles(problem: Problem) -> bool:
    return all(
        getattr(block, "has_atoms", True) or block.data.n_columns < SPLITTING_FROM_FEATURES
        for block in problem.blocks
    )


def _by_table(problem: Problem) -> Route:
    """For one set function that has no atoms."""
    m = problem.blocks[0].n_features
    first = Splitting() if m >= SPLITTING_FROM_FEATURES else FrankWolfe()
    if m > SECOND_OPINION_FEATURES or len(problem.pairs) > SECOND_OPINION_PAIRS:
        return Route(first)
    second = Conic("highs" if problem.loss_function.is_piecewise_linear else "clarabel")
    return Route(first, second, SPLITTING_PATIENCE if isinstance(first, Splitting) else None)


def first_choice(problem: Problem, options: Mapping[str, Any]) -> Any:
    """The fastest certified solver for this problem that has these options."""
    first = route_for(problem).first
    candidates = [first, FrankWolfe(), Conic()]
    needed = set(options) - {"progress"}
    return next((one for one in candidates if needed <= vars(one).keys()), first)


def solve_automatically(
    problem: Problem, tol: float, warm_start: Any = None, first: Any = None
) -> Solution:
    """Run the first solver, by default the route's. If it stalls, let the second try too."""
    with carrying(), held_back() as press:
        solution = _by_route(problem, tol, warm_start, first)
    return delivered(solution, bool(press))


def _by_route(problem: Problem, tol: float, warm_start: Any, first: Any) -> Solution:
    started, verifier, route = time.perf_counter(), Verifier(problem), route_for(problem)
    first, second = first or route.first, route.second
    first.require(problem)
    if route.patience and second is not None and second.supports(problem):
        first = replace(first, max_iter=route.patience)
    outcome = first.propose(verifier, tol, warm_start, started)
    found = solution_of(verifier, outcome, first.name, tol, started)
    has_stalled = found.status in (Status.INACCURATE, Status.ITERATION_LIMIT)
    try:
        if not has_stalled or second is None or not second.supports(problem):
            return found
        other = replace(second, max_time=first.max_time, progress=first.progress).propose(
            verifier, tol, None, started
        )
    except TooLargeError:
        return found
    except KeyboardInterrupt:
        return replace(found, status=Status.INTERRUPTED)
    # The verifier now holds the better of the two certificates, for either point.
    again = solution_of(verifier, other, first.label or second.name, tol, started)
    if other.stopped_by == Status.INTERRUPTED:  # that shows, whichever point is kept
        outcome.stopped_by = Status.INTERRUPTED
    if again.objective <= found.objective:
        loser, gap = replace(first, label=None).name, found.relative_gap
    else:
        loser, gap = second.name, again.relative_gap
        again = solution_of(verifier, outcome, first.name, tol, started)
    note = f"auto also ran {loser}, to a relative gap of {gap:.1e}."
    return replace(again, notes=(*again.notes, note))
