"""An answer from outside, as a metric of a problem."""

from typing import Any, NamedTuple

import numpy as np

from workbench._typing import Array
from workbench.blocks import BlockMetric
from workbench.metrics import Metric

COMPARED_PAIRS = 16  # on which a metric from another problem must measure as this one would


class Reading(NamedTuple):
    """An answer's metric, how far it broke what a metric cannot, and its own distances."""

    metric: Any
    lost: float
    distances: Array


def read(problem: Any, answer: Any) -> Reading:
    if isinstance(answer, Metric):
        distances = problem.pair_distances(answer)
        if isinstance(answer, BlockMetric):
            _require_alike(problem, answer, distances)
        return Reading(answer, 0.0, distances)
    points, lost, distances = [], 0.0, np.zeros(len(problem.pairs))
    for block, value in zip(problem.blocks, problem.values_in(answer), strict=True):
        if value is None and not block.n_parameters:
            point, beyond, own = (x := block.origin()), 0.0, block.pair_distances(x)
        elif value is None:
            raise ValueError(f"The answer has no value for {block.name}.")
        else:
            point, beyond, own = block.read(value)
        points.append(point)
        lost, distances[block.data.span] = max(lost, beyond), distances[block.data.span] + own
    return Reading(problem.metric_of(points), lost, distances)


def values_in(problem: Any, answer: Any) -> list[Any]:
    learnt = [k for k, block in enumerate(problem.blocks) if block.n_parameters]
    count = len(answer) if isinstance(answer, tuple | list) else None
    if count == len(problem.blocks) and (len(learnt) != 1 or any(x is None for x in answer)):
        return list(answer)
    if len(learnt) == 1 and count != 1:
        answer, count = [answer], 1
    if count != len(learnt):
        kinds = ", ".join(type(block).__name__ for block in problem.blocks)
        raise ValueError(
            f"An answer is a metric, or a list with one value for each block ({kinds}); got "
            + ("no list." if count is None else f"{count} values.")
        )
    given = dict(zip(learnt, answer, strict=True))
    return [given.get(k) for k in range(len(problem.blocks))]


def _require_alike(problem: Any, metric: BlockMetric, distances: Array) -> None:
    """The same values can stand for other distances, under another `on`, power or region."""
    at, pairs = slice(None, None, len(distances) // COMPARED_PAIRS + 1), problem.pairs
    rows, ends = np.unique([pairs.first[at], pairs.second[at]], return_inverse=True)
    regions = None if metric.region_labels is None else problem.region_labels[pairs.region[at]]
    first, second = ends.reshape(2, -1)
    own = metric.powered_distances(problem.X[rows], first, second, regions)
    is_moved = [one.region for one in metric.blocks] != [one.region for one in problem.blocks]
    if is_moved or np.abs(own - distances[at]).max() > 1e-6 * max(
        np.abs(own).max(), problem.terms.unit
    ):
        raise ValueError(
            "This metric's blocks measure differently from the problem's: they have another "
            "on, power, region or distance. To judge its numbers here, pass metric.values."
        )
