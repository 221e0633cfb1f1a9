"""A problem at each size limit, run for a step or two under a cap on memory."""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.experiments.benchmarks.ours import Work
from workbench.experiments.benchmarks.timing import Report
from workbench.metrics import CompositionalMetric
from workbench.problems import HybridProblem, LEMLProblem, SCLMProblem
from workbench.solvers import solve

ADDRESS_ROOM = 3e9  # that threads and libraries reserve, and never touch


def capped(most_bytes: float, work: Callable[[], object]) -> Work:
    """Work that fails, instead of filling the machine, if it takes much more than is stated."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(most_bytes + ADDRESS_ROOM),) * 2)

    def run() -> Report:
        with warnings.catch_warnings(action="ignore"):
            work()
        return Report("ran")

    return run


def steps(
    kind: type, shape: tuple[int, int], n_triplets: int, solver: dict[str, Any], **options: Any
) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) / np.sqrt(shape[1])
    problem = kind(X, rng.integers(shape[0], size=(n_triplets, 3)), **options)
    solve(problem, max_iter=1, progress=False, **solver)


def leml(shape: tuple[int, int], n_triplets: int, order: int | None, **solver: Any) -> None:
    steps(LEMLProblem, shape, n_triplets, solver, order=order, reg=0.0)


def sclm(shape: tuple[int, int], n_triplets: int, cone: str, **solver: Any) -> None:
    steps(SCLMProblem, shape, n_triplets, solver, cone=cone)


def hybrid(shape: tuple[int, int], n_triplets: int, **solver: Any) -> None:
    steps(HybridProblem, shape, n_triplets, solver)


def pairwise() -> None:
    CompositionalMetric.euclidean(1).pairwise(np.arange(2.0**15)[:, None])
