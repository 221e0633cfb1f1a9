"""Neighbour search that respects regions, and the vote among neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workbench._typing import Array, Matrix
from workbench.metrics.neighbours import Around
from workbench.metrics.ties import are_tied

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
    for label, rows, pool in _pools(regions, point_regions, k):
        distances[rows], found = metric.kneighbors(queries[rows], points[pool], k, label)
        indices[rows] = pool[found]
    return distances, indices


def _pools(regions: Array, point_regions: Array, least: int) -> Iterator[tuple[Any, Array, Array]]:
    """Each region's label, its queries and its points, or all points if it has too few."""
    for label in np.unique(regions).tolist():
        pool = np.flatnonzero(point_regions == label)
        pool = pool if len(pool) >= least else np.arange(len(point_regions))
        yield label, np.flatnonzero(regions == label), pool


@dataclass(frozen=True, eq=False)
class Vote:
    """The vote of the k nearest points, which have these `classes` and `row_weights`.

    There are k places. A point of weight 2 takes two of them. The points that are
    tied for the last places share those, so the points' order never matters.
    """

    classes: Array
    n_classes: int
    k: int
    by_distance: bool = False
    row_weights: Array | None = None

    @cached_property
    def _sizes(self) -> Array:
        given = self.row_weights
        return np.ones(len(self.classes)) if given is None else given

    @cached_property
    def reach(self) -> int:
        """How many neighbours surely fill the k places, within the limit."""
        enough = int(np.searchsorted(np.sort(self._sizes).cumsum(), self.k)) + 1
        return min(max(enough, self.k), MAX_REACH * self.k, len(self.classes))

    def shares(
        self,
        metric: Any,
        queries: Matrix,
        points: Matrix,
        regions: Array | None = None,
        point_regions: Array | None = None,
        own: Array | None = None,
    ) -> Array:
        """Each class's share of each query's vote. Regions are as in `search`.

        Queries that are among the points name their `own` positions, and do not vote.
        """
        if regions is None or point_regions is None:
            return metric.tally_neighbours(queries, points, self.reach, self.tally, regions, own)
        shares = np.empty((len(regions), self.n_classes))
        for label, rows, pool in _pools(regions, point_regions, self.reach + (own is not None)):

            def tally(near: Around, pool: Array = pool) -> Array:
                return self.tally(near._replace(points=pool[near.points]))

            mine = None if own is None else np.searchsorted(pool, own[rows])
            shares[rows] = metric.tally_neighbours(
                queries[rows], points[pool], self.reach, tally, label, mine
            )
        return shares

    def tally(self, near: Around) -> Array:
        """The shares, from each query's neighbours up to `reach` and all that tie with the last.

        >>> near = Around(np.zeros(3, int), np.arange(3), np.array([1.0, 2.0, 2.0]))
        >>> Vote(np.array([0, 0, 1]), n_classes=2, k=2).tally(near).tolist()
        [[0.75, 0.25]]
        """
        queries, distances, sizes = near.queries, near.values, self._sizes[near.points]
        starts = np.flatnonzero(np.diff(queries, prepend=-1))

        def total(values: Array) -> Array:
            return np.add.reduceat(values, starts)[queries]

        # The edge is the distance of the neighbour that takes the last place.
        taken = np.minimum(sizes, self.k)
        before = np.cumsum(taken) - taken
        has_place = before - before[starts][queries] < self.k - 1e-6
        edge = np.maximum.reduceat(np.where(has_place, distances, -np.inf), starts)[queries]
        is_tied = are_tied(distances, edge)
        inside = sizes * ((distances < edge) & ~is_tied)
        votes = inside + is_tied * sizes * np.minimum(
            (self.k - total(inside)) / total(is_tied * sizes), 1
        )
        if self.by_distance:  # 1 / d, up to a factor; exact matches share the whole vote
            nearest = distances[starts][queries]
            votes *= np.divide(nearest, distances, out=np.ones(len(votes)), where=distances > 0)
        cells = queries * self.n_classes + self.classes[near.points]
        shares = np.bincount(cells, votes, len(starts) * self.n_classes).reshape(len(starts), -1)
        # Rounding in these sums must not part classes that are level.
        return (shares / shares.sum(axis=1, keepdims=True)).round(13)
