"""A solve with every iterate kept."""

from typing import Any, NamedTuple

from workbench import _checks
from workbench.metrics import Metric
from workbench.problems import Problem
from workbench.solvers import FrankWolfe, Solution, Solver, solve
from workbench.solvers.monitor import State
from workbench.solvers.solve import make_solver


class Recording(NamedTuple):
    """A solve with its iterates, as `record_run` returns it.

    Attributes
    ----------
    solution : Solution
        The result, with its history and certificate.
    metrics : list of Metric
        `metrics[k]` is the iterate that `solution.history[k]` describes.
    """

    solution: Solution
    metrics: list[Metric]


def record_run(
    problem: Problem,
    solver: str | Solver = "pairwise-fw",
    tol: float = 1e-6,
    *,
    max_iter: int = 200,
    **options: Any,
) -> Recording:
    """Solve with a Frank-Wolfe solver, and keep the metric of each iteration.

    Parameters
    ----------
    problem : Problem
        A problem that Frank-Wolfe can solve.
    solver : str or FrankWolfe, default "pairwise-fw"
        A Frank-Wolfe solver, or its name.
    tol : float, default 1e-6
        The certified relative gap at which the run stops.
    max_iter : int, default 200
        The most iterations to run, and so to keep.
    **options : dict
        Fields of `FrankWolfe`, such as `step` or `callback`.

    Returns
    -------
    Recording
        The solution, and one metric for each record of its history.
    """
    _checks.count(max_iter, "max_iter", minimum=0)
    chosen = make_solver(problem, solver, **options)
    if not isinstance(chosen, FrankWolfe):
        raise ValueError(
            f"Only Frank-Wolfe's iterates can be recorded, and {chosen.name} is another solver. "
            "Use 'fw', 'away-fw', 'pairwise-fw' or 'corrective-fw'."
        )
    metrics, callback = [], chosen.callback

    def keep(state: State) -> Any:
        metrics.append(state.metric())
        return callback is not None and callback(state)

    return Recording(solve(problem, chosen, tol, max_iter=max_iter, callback=keep), metrics)
