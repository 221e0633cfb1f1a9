"""How `solve(problem, "auto")` chooses its route, and when it asks for a second opinion."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

from workbench._checks import TooLargeError
from workbench._interrupts import carrying, held_back
from workbench.certificates import Verifier
from workbench.problems import HybridProblem, LEMLProblem, SCLMProblem, TripletProblem
from workbench.solvers.conic import Conic
from workbench.solvers.frank_wolfe import FrankWolfe
from workbench.solvers.outcome import conclude, delivered
from workbench.solvers.proximal import Proximal
from workbench.solvers.solution import Solution, Status
from workbench.solvers.splitting import Splitting

SPLITTING_FROM_FEATURES = 6  # below this, the linear programs of Frank-Wolfe's oracle are quicker
SPLITTING_PATIENCE = 20_000  # iterations; it needs about 1,000 unless features are badly scaled
KINKED_PSD_PATIENCE = 20  # iterations; later ones gain little, on ever more alike atoms
# The sizes that an interior point solves in seconds to a minute.
SECOND_OPINION_ENTRIES = 1_000_000
SECOND_OPINION_FEATURES, SECOND_OPINION_PAIRS = 11, 10_000


class Route(NamedTuple):
    """The fastest solver for a problem, and one to try if that stalls or runs out of `patience`."""

    first: Any
    second: Conic | None = None
    patience: int | None = None


@singledispatch
def route_for(problem: TripletProblem) -> Route:
    return Route(FrankWolfe())


@route_for.register
def _(problem: LEMLProblem) -> Route:
    if problem.has_atoms:
        return Route(FrankWolfe(), _if_narrow(problem))
    first = Splitting() if problem.n_features >= SPLITTING_FROM_FEATURES else FrankWolfe()
    if problem.n_features > SECOND_OPINION_FEATURES or len(problem.pairs) > SECOND_OPINION_PAIRS:
        return Route(first)
    second = Conic("highs" if problem.loss_function.is_piecewise_linear else "clarabel")
    return Route(first, second, SPLITTING_PATIENCE if isinstance(first, Splitting) else None)


@route_for.register
def _(problem: SCLMProblem) -> Route:
    if not problem.has_atoms:
        return Route(Conic())
    is_slow = problem.cone == "psd" and not problem.loss_function.is_smooth
    return Route(FrankWolfe(), _if_narrow(problem), KINKED_PSD_PATIENCE if is_slow else None)


@route_for.register
def _(problem: HybridProblem) -> Route:
    return Route(Proximal(), _if_narrow(problem))


def _if_narrow(problem: LEMLProblem | SCLMProblem | HybridProblem) -> Conic | None:
    width = problem.n_parameters
    return Conic() if width * max(len(problem.pairs), width) <= SECOND_OPINION_ENTRIES else None


def first_choice(problem: TripletProblem, options: Mapping[str, Any]) -> Any:
    """The fastest certified solver for this problem that has these options."""
    first = route_for(problem).first
    candidates = [first, FrankWolfe(), Conic()]
    needed = set(options) - {"progress"}
    return next((one for one in candidates if needed <= vars(one).keys()), first)


def solve_automatically(
    problem: TripletProblem, tol: float, warm_start: Any = None, first: Any = None
) -> Solution:
    """Run the first solver, by default the route's. If it stalls, let the second try too."""
    with carrying(), held_back() as press:
        solution = _by_route(problem, tol, warm_start, first)
    return delivered(solution, bool(press))


def _by_route(problem: TripletProblem, tol: float, warm_start: Any, first: Any) -> Solution:
    started, verifier, route = time.perf_counter(), Verifier(problem), route_for(problem)
    first, second = first or route.first, route.second
    first.require(problem)
    if route.patience and second is not None and second.supports(problem):
        first = replace(first, max_iter=route.patience)
    outcome = first.propose(verifier, tol, warm_start, started)
    found = conclude(verifier, outcome, first.name, tol, started)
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
    again = conclude(verifier, other, first.label or second.name, tol, started)
    if other.stopped_by == Status.INTERRUPTED:  # that shows, whichever point is kept
        outcome.stopped_by = Status.INTERRUPTED
    if again.objective <= found.objective:
        loser, gap = replace(first, label=None).name, found.relative_gap
    else:
        loser, gap = second.name, again.relative_gap
        again = conclude(verifier, outcome, first.name, tol, started)
    note = f"auto also ran {loser}, to a relative gap of {gap:.1e}."
    return replace(again, notes=(*again.notes, note))
