"""A conic solver's certified curve, from runs that are stopped at growing iteration limits.

A back end shows no iterate but its last. It is deterministic, so a run that is stopped early ends
at a point that the full run passed through, and the verifier certifies that point like any other.
"""

from dataclasses import replace

import numpy as np

from workbench._progress import Progress
from workbench.problems import Problem
from workbench.solvers.conic import Conic
from workbench.solvers.solution import History, Record, Solution, SolverError

STOPS = 7  # on each of a linear and a logarithmic scale, so that both ends of a long run show


def with_curve(problem: Problem, solver: Conic, solution: Solution) -> tuple[Solution, bool]:
    """The solver's `solution` with stopped runs in its history, and whether Ctrl-C ended them."""
    if "max_iter" in solver.missing_options:
        return _noted(solution, f"{solver.name} has no iteration limit, so it has no curve."), False
    limits, last = _limits(solution.iterations), solution.history[-1]
    records: list[Record] = []
    try:
        with Progress(f"{solver.name}'s curve", solver.progress, len(limits), "runs") as progress:
            for done, limit in enumerate(limits):
                progress.say(count=done)
                record = _stopped_at(limit, problem, solver, solution.tol)
                if record and (records[-1].iteration if records else 0) < record.iteration:
                    if record.iteration >= last.iteration:
                        break
                    records.append(record)
    except KeyboardInterrupt:
        note = f"{solver.name}'s curve was interrupted, and later curves were not started."
        return _noted(_joined(records, solution), note), True
    if not records:
        return _noted(solution, f"{solver.name} gave no earlier point, so it has no curve."), False
    return _joined(records, solution), False


def _limits(iterations: int) -> list[int]:
    stops = [space(1, max(iterations, 1), STOPS + 1) for space in (np.linspace, np.geomspace)]
    return [limit for limit in np.unique(np.rint(stops)).astype(int).tolist() if limit < iterations]


def _stopped_at(limit: int, problem: Problem, solver: Conic, tol: float) -> Record | None:
    try:
        run = replace(solver, max_iter=limit).solve(problem, tol)
    except (SolverError, ValueError):  # some back ends call so low a limit a failure
        return None
    return run.history[-1]


def _joined(records: list[Record], solution: Solution) -> Solution:
    """One history. Timings are noisy, and a point was reached no later than any that follows it."""
    history = History([*records, solution.history[-1]])
    times = np.minimum.accumulate(history.column("time")[::-1])[::-1].tolist()
    bounds = np.maximum.accumulate(history.column("bound")).tolist()
    history = History(
        record._replace(time=time, bound=bound)
        for record, time, bound in zip(history, times, bounds, strict=True)
    )
    return replace(solution, history=history.within(solution.lower_bound, solution.objective))


def _noted(solution: Solution, note: str) -> Solution:
    return replace(solution, notes=(*solution.notes, note))
