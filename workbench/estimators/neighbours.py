"""Neighbour search that respects regions, and the vote among neighbours."""

from typing import Any

import numpy as np

from workbench._typing import Array, Matrix

MAX_REACH = 20  # times k: how many light rows may stand in for k of the usual weight


def search(
    metric: Any,
    queries: Matrix | None,
    points: Matrix,
    k: int,
    regions: Array | None = None,
    point_regions: Array | None = None,
) -> tuple[Array, Array]:
    """Each query's k nearest points, under the metric of its region.

    Without `queries` they are the points themselves, and none is its own neighbour. With
    `point_regions` a query looks only in its own region, unless that holds too few points.
    """
    if queries is None:
        distances, indices = search(metric, points, points, k + 1, regions, point_regions)
        own = indices == np.arange(len(indices))[:, None]
        own[~own.any(axis=1), -1] = True  # duplicates crowded the row out of its own list
        return distances[~own].reshape(-1, k), indices[~own].reshape(-1, k)
    if regions is None or point_regions is None:
        return metric.kneighbors(queries, points, k, regions)
    distances, indices = np.empty((len(regions), k)), np.empty((len(regions), k), np.int64)
    for label in np.unique(regions).tolist():
        rows, pool = np.flatnonzero(regions == label), np.flatnonzero(point_regions == label)
        if len(pool) < k:
            pool = np.arange(points.shape[0])
        distances[rows], found = metric.kneighbors(queries[rows], points[pool], k, label)
        indices[rows] = pool[found]
    return distances, indices


def reach(sizes: Array, k: int, available: int) -> int:
    """How many neighbours surely weigh k together, within the limit."""
    enough = int(np.searchsorted(np.sort(sizes).cumsum(), k)) + 1
    return min(max(enough, k), MAX_REACH * k, available)


def first_share(sizes: Array, k: int) -> Array:
    """Each neighbour's part of the nearest k in weight, as if a row of weight 2 were two rows.

    >>> first_share(np.array([[0.5, 2.0, 2.0, 1.0]]), 3).tolist()
    [[0.5, 2.0, 0.5, 0.0]]
    """
    return np.diff(np.minimum(sizes.cumsum(axis=1), k), prepend=0.0)


def vote(distances: Array, classes: Array, n_classes: int, weights: str, sizes: Any = 1.0) -> Array:
    """Each class's share of the vote, given the neighbours' distances, class numbers and sizes.

    >>> vote(np.array([[1.0, 3.0]]), np.array([[0, 1]]), 2, "distance").round(2).tolist()
    [[0.75, 0.25]]
    """
    votes = np.ones(distances.shape)
    if weights == "distance":  # 1 / d, up to a factor; exact matches share the whole vote
        np.divide(distances[:, :1], distances, out=votes, where=distances > 0)
    shares = np.zeros((len(classes), n_classes))
    np.add.at(shares, (np.arange(len(classes))[:, None], classes), sizes * votes)
    return shares / shares.sum(axis=1, keepdims=True)
