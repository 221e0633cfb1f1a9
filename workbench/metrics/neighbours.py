"""Exact nearest neighbours from cheap lower bounds, a block of queries at a time.

The points with the smallest bounds are measured first. That gives a radius which holds at least k
points, and only points whose bound lies inside it need measuring.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workbench._threads import map_blocks
from workbench._typing import Array, Matrix
from workbench.metrics import kernels
from workbench.metrics.ties import TIE, are_tied, lots

BLOCK_ENTRIES = 1 << 21
MARGIN = 200 * TIE  # a tie of distances is wider in their powers, which go up to 64
MAX_SEEDS = 128  # beyond these, a partition beats keeping a sorted list

Measure = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Bounds:
    """`of(queries)[q, x]` is finite, and at most `scale` times the value between q and x."""

    of: Callable[[slice], Array]
    scale: float = 1.0
    is_tight: bool = False  # whether they miss the value only by rounding


class Nearest(NamedTuple):
    """Each query's least values and their points. Where there are too few, ∞ and −1 follow."""

    values: Array
    indices: Array

    @classmethod
    def none(cls, n_queries: int, k: int) -> "Nearest":
        return cls(np.full((n_queries, k), np.inf), np.full((n_queries, k), -1))

    def put(self, queries: Any, other: "Nearest") -> None:
        self.values[queries], self.indices[queries] = other


class Around(NamedTuple):
    """Some queries' neighbours in one list, sorted by query and then by value."""

    queries: Array
    points: Array
    values: Array

    def first(self, n_queries: int, k: int) -> Nearest:
        ranks = np.arange(len(self.queries)) - np.searchsorted(self.queries, self.queries)
        result, kept = Nearest.none(n_queries, k), ranks < k
        result.put((self.queries[kept], ranks[kept]), Nearest(self.values[kept], self.points[kept]))
        return result

    def drawn(self, query_ranks: Array, point_ranks: Array, k: int) -> Nearest:
        """Each query's first k, once each run of tied points is in the order of their lots."""
        is_tied = are_tied(self.values[1:], self.values[:-1]) & (np.diff(self.queries) == 0)
        if not is_tied.any():
            return self.first(len(query_ranks), k)
        runs = np.cumsum(np.r_[0, ~is_tied])
        drawn = lots(query_ranks[self.queries], point_ranks[self.points])
        # Of a long run, only the lowest lots can be among the first, so the rest need no sorting.
        at = np.flatnonzero(drawn < (2.0**64 * (4 * k + 40) / np.bincount(runs))[runs])
        at = at[np.lexsort((drawn[at], runs[at]))]
        return Around(*(one[at] for one in self)).first(len(query_ranks), k)


@dataclass(frozen=True)
class Search:
    """A search among so many points."""

    bounds: Bounds
    measure: Measure
    n_points: int

    def nearest(self, n_queries: int, k: int) -> Nearest:
        """Each query's k nearest. Ties go to the lower index."""
        found = Nearest.none(n_queries, k)

        def search(part: slice) -> None:
            lower = self.bounds.of(part)
            found.put(part, self._around(part, lower, k).first(len(lower), k))

        map_blocks(search, n_queries, self._block)
        return found

    def tallied(
        self, n_queries: int, k: int, tally: Callable[[Around], Array], own: Array | None
    ) -> Array:
        """What `tally` makes of each block's neighbours, which leave out the points `own`."""

        def search(part: slice) -> Array:
            lower = self.bounds.of(part)
            if own is not None:
                lower[np.arange(len(lower)), own[part]] = np.inf
            return tally(self._around(part, lower, k))

        return np.concatenate(map_blocks(search, n_queries, self._block))

    def by_class(
        self, own: Array, spans: Array, counts: tuple[int, int], ranks: Array
    ) -> list[Nearest]:
        """For queries that are the points `own`: the nearest others in their spans, and outside.

        Each query draws its own lots among tied points, from the points' `ranks`.
        """
        sides = [Nearest.none(len(own), count) for count in counts]

        def search(part: slice) -> None:
            lower = self.bounds.of(part)
            lower[np.arange(len(lower)), own[part]] = np.inf
            inside = self._around(part, lower, counts[0], spans[part])
            kernels.fill_spans(lower, spans[part], np.inf)
            found = inside, self._around(part, lower, counts[1])
            for side, near, count in zip(sides, found, counts, strict=True):
                side.put(part, near.drawn(ranks[own[part]], ranks, count))

        map_blocks(search, len(own), self._block)
        return sides

    @property
    def _block(self) -> int:
        return max(16, min(256, BLOCK_ENTRIES // self.n_points))

    def _around(self, part: slice, lower: Array, k: int, spans: Array | None = None) -> Around:
        """In each query's span, at least the k nearest and all that tie with them.

        An infinite bound rules a point out.
        """
        n_queries, n_points = lower.shape
        spans = np.tile([0, n_points], (n_queries, 1)) if spans is None else spans
        n_seeds = min(k + 1 if self.bounds.is_tight else 2 * k, n_points)
        seeds = _seeds(lower, spans, n_seeds)
        at = np.nonzero(seeds >= 0)
        measured = np.full((n_queries, max(k, n_seeds)), np.inf)
        measured[at] = self.measure(part.start + at[0], seeds[at])
        radius = np.sort(measured, axis=1)[:, k - 1] * (1 + MARGIN)
        lower[at[0], seeds[at]] = np.inf
        with np.errstate(over="ignore"):
            limits = np.nextafter((radius * self.bounds.scale).astype(lower.dtype), np.inf)
        limits, found = limits.clip(max=np.finfo(lower.dtype).max), np.empty(lower.size + 1, int)
        count = kernels.entries_at_most(lower, spans, limits, found)
        rows, columns = np.divmod(found[:count], n_points)
        exact = np.r_[measured[at], self.measure(part.start + rows, columns)]
        rows, columns = np.r_[at[0], rows], np.r_[seeds[at], columns]
        inside = exact <= radius[rows]
        rows, columns, exact = rows[inside], columns[inside], exact[inside]
        ranked = np.lexsort((columns, exact, rows))
        return Around(rows[ranked], columns[ranked], exact[ranked])


def _seeds(lower: Array, spans: Array, count: int) -> Array:
    """As `kernels.small_columns`, for any count."""
    if count <= MAX_SEEDS:
        return kernels.small_columns(lower, spans, count)
    columns = np.arange(lower.shape[1])
    masked = np.where((spans[:, :1] <= columns) & (columns < spans[:, 1:]), lower, np.inf)
    seeds = np.argpartition(masked, count - 1, axis=1)[:, :count]
    return np.where(np.take_along_axis(masked, seeds, axis=1) < np.inf, seeds, -1)


def euclidean_bounds(queries: Matrix, points: Matrix, weights: Array | None = None) -> Bounds:
    """Bounds on Σ_i w_i·(q_i − x_i)²: the product ‖q‖² + ‖x‖² − 2⟨q, x⟩, less its rounding."""
    if sparse.issparse(points):
        return _sparse_bounds(queries, points)
    centre = points.mean(axis=0)
    queries, points = queries - centre, points - centre
    if weights is not None:
        queries *= np.sqrt(weights)
        points *= np.sqrt(weights)
    size = max(np.abs(queries).max(initial=1e-150), np.abs(points).max())
    m = points.shape[1]
    shrink = 1 - 2 * (m + 8) * float(np.finfo(np.float32).eps)

    def lift(rows: Array, factor: float, norm_at: int) -> Array:
        rows /= size
        lifted = np.ones((len(rows), m + 2), np.float32)
        lifted[:, :m] = factor * rows
        lifted[:, norm_at] = shrink * np.einsum("ij,ij->i", rows, rows) - 1e-30
        return lifted

    left, right = lift(queries, -2.0, m), np.ascontiguousarray(lift(points, 1.0, m + 1).T)
    return Bounds(lambda part: left[part] @ right, size**-2, is_tight=weights is None)


def _sparse_bounds(queries: Matrix, points: Matrix) -> Bounds:
    left, right = csr_parts(queries), csr_parts(points.T.tocsr())
    query_norms, point_norms = ((1 - 1e-10) * X.power(2).sum(axis=1) for X in (queries, points))
    scale = 1 / max(query_norms.max(initial=1e-290), point_norms.max())

    def of(part: slice) -> Array:
        return kernels.sparse_bounds(left, right, part.start, query_norms[part], point_norms, scale)

    return Bounds(of, scale, is_tight=True)


def squared_euclidean(A: Matrix, B: Matrix) -> Measure:
    """Squared distances between chosen rows, from their differences, so without cancellation."""
    if not sparse.issparse(A):
        return lambda rows, columns: kernels.dense_squared_distances(A, B, rows, columns)
    left, right = csr_parts(A), csr_parts(B)
    return lambda rows, columns: kernels.sparse_squared_distances(left, right, rows, columns)


def csr_parts(X: Matrix) -> tuple[Array, Array, Array]:
    """(indptr, indices, data) with sorted indices, in the types the kernels are compiled for."""
    X.sort_indices()
    return (
        np.require(X.indptr, np.int64, ["C", "W"]),
        np.require(X.indices, np.int32, ["C", "W"]),
        np.require(X.data, np.float64, ["C", "W"]),
    )
