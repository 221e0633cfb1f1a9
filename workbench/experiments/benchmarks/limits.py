"""A problem at each size limit, run for a step or two under a cap on memory."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench._warnings import muted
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
        with muted():
            work()
        return Report("ran")

    return run


def _problem(kind: type, shape: tuple[int, int], n_triplets: int, **options: Any) -> Any:
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) / np.sqrt(shape[1])
    return kind(X, rng.integers(shape[0], size=(n_triplets, 3)), **options)


def leml(shape: tuple[int, int], n_triplets: int, order: int | None, **solver: Any) -> None:
    solve(_problem(LEMLProblem, shape, n_triplets, order=order, reg=0.0), max_iter=1, **solver)


def sclm(shape: tuple[int, int], n_triplets: int, cone: str, **solver: Any) -> None:
    solve(_problem(SCLMProblem, shape, n_triplets, cone=cone), max_iter=1, **solver)


def hybrid(shape: tuple[int, int], n_triplets: int, **solver: Any) -> None:
    solve(_problem(HybridProblem, shape, n_triplets), max_iter=1, **solver)


def pairwise() -> None:
    CompositionalMetric.euclidean(1).pairwise(np.arange(2.0**15)[:, None])
