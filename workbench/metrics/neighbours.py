"""Exact nearest neighbours from cheap lower bounds, a block of queries at a time.

The points with the smallest bounds are measured first. That gives a radius which holds at least k
points, and only points whose bound lies inside it need measuring. Ties go to the lower index.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from workbench._threads import map_blocks
from workbench._typing import Array, Matrix
from workbench.metrics import kernels

BLOCK_ENTRIES = 1 << 20

Measure = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Bounds:
    """`of(queries)[q, x]` is at most `scale` times the true value for query q and point x."""

    of: Callable[[slice], Array]
    scale: float = 1.0


def nearest(
    bounds: Bounds, measure: Measure, shape: tuple[int, int], k: int
) -> tuple[Array, Array]:
    """Each query's k smallest values of `measure(queries, points)`, and the points' indices."""
    n_queries, n_points = shape
    values, indices = np.empty((n_queries, k)), np.empty((n_queries, k), np.int64)
    n_seeds = min(n_points, 2 * k)

    def search(part: slice) -> None:
        lower = bounds.of(part)
        queries = np.arange(part.start, part.stop)
        if n_seeds <= 128:
            seeds = kernels.smallest_columns(lower, n_seeds)
        else:
            seeds = np.argpartition(lower, n_seeds - 1, axis=1)[:, :n_seeds]
        measured = measure(np.repeat(queries, n_seeds), seeds.ravel()).reshape(seeds.shape)
        radius = np.sort(measured, axis=1)[:, k - 1] * (1 + 1e-12)
        with np.errstate(over="ignore"):
            limits = np.nextafter((radius * bounds.scale).astype(lower.dtype), np.inf)
        found = np.empty(lower.size + 1, np.int64)
        rows, columns = np.divmod(found[: kernels.entries_at_most(lower, limits, found)], n_points)
        exact = measure(queries[rows], columns)
        inside = np.flatnonzero(exact <= radius[rows])
        ranked = inside[np.lexsort((exact[inside], rows[inside]))]
        best = ranked[np.searchsorted(rows[ranked], queries - part.start)[:, None] + np.arange(k)]
        values[part], indices[part] = exact[best], columns[best]

    map_blocks(search, n_queries, max(16, min(256, BLOCK_ENTRIES // n_points)))
    return values, indices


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
    return Bounds(lambda part: left[part] @ right, size**-2)


def _sparse_bounds(queries: Matrix, points: Matrix) -> Bounds:
    left, right = csr_parts(queries), csr_parts(points.T.tocsr())
    query_norms, point_norms = ((1 - 1e-10) * X.power(2).sum(axis=1) for X in (queries, points))

    def of(part: slice) -> Array:
        block = query_norms[part, None] + point_norms
        kernels.add_sparse_products(left, right, part.start, block)
        return block

    return Bounds(of)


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
