"""Warm-started paths over one option of a problem."""

from collections.abc import Iterable
from typing import Any

from workbench._interrupts import carrying
from workbench.metrics import Metric
from workbench.problems import Problem
from workbench.solvers.base import Solver
from workbench.solvers.solution import Solution
from workbench.solvers.solve import solve


def solve_path(
    problem: Problem,
    solver: str | Solver = "auto",
    tol: float = 1e-6,
    *,
    warm_start: Solution | Metric | None = None,
    **values: Iterable[Any],
) -> list[Solution]:
    """Solve for each value of an option, starting each solve from the one before.

    Several options move in step. Increasing λ or order works best, since each solution is then
    feasible for the next problem.

    Parameters
    ----------
    problem : Problem
    solver : str or Solver, default "auto"
        As in `solve`. Limits go in a solver object.
    tol : float, default 1e-6
    warm_start : Solution or metric, optional
        Where the first solve starts.
    **values : sequences
        Options of the problem, each with its values.

    Returns
    -------
    list of Solution

    Raises
    ------
    Interrupted
        At Ctrl-C, with the solutions so far. The last may have been cut short.

    Examples
    --------
    >>> from workbench.problems import SCLMProblem
    >>> problem = SCLMProblem([[0, 0], [0, 1], [1, 0]], [[0, 1, 2]], lambda_local=0)
    >>> [round(s.objective, 3) for s in solve_path(problem, lambda_global=[0.5, 1.0])]
    [0.125, 0.0]
    """
    for name, column in values.items():
        if isinstance(column, str) or not isinstance(column, Iterable):
            raise ValueError(
                f"{name} needs a list of values; got {column!r}. To fix an option of the problem "
                "use problem.replace, and for one of the solver pass a solver object."
            )
    columns = [list(column) for column in values.values()]
    if len({len(column) for column in columns}) != 1:
        raise ValueError("Give one or more options with equally many values, as order=[1, 2, 3].")
    steps = [dict(zip(values, row, strict=True)) for row in zip(*columns, strict=True)]
    problems = [problem.replace(**step) for step in steps]  # a bad value fails before any solve
    solutions: list[Solution] = []
    with carrying(lambda cut: solutions + [cut] * (cut is not None) or None):
        for current in problems:
            if solutions and not _fits(current, solutions[-1]):
                warm_start = None
            warm_start = solve(current, solver, tol, warm_start=warm_start)
            solutions.append(warm_start)
    return solutions


def _fits(problem: Problem, solution: Solution) -> bool:
    """Whether it can be a start, which it cannot once a block has changed its shape."""
    try:
        problem.points_of(solution.metric)
    except ValueError:
        return False
    return True
