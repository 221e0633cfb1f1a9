"""Triplets (anchor, friend, impostor) from class labels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from workbench import _checks, _labels
from workbench._typing import Array, Matrix, Rows
from workbench.metrics import CompositionalMetric, Metric
from workbench.metrics.neighbours import Nearest


def random_triplets(y: ArrayLike, n_triplets: int = 100, random_state: Any = None) -> Array:
    """LEML's triplets: a random anchor, another row of its class, and a row of another class.

    Parameters
    ----------
    y : array of shape (n,)
        The classes.
    n_triplets : int, default 100
        How many to draw.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    ndarray of shape (T, 3)
        Row indices: anchor, friend, impostor.

    Examples
    --------
    >>> random_triplets(["a", "a", "b"], 5, random_state=0)[:, 2].tolist()
    [2, 2, 2, 2, 2]
    """
    n_triplets = _checks.count(n_triplets, "n_triplets")
    classes = _classes(y, len(np.atleast_1d(y)))
    rng = np.random.default_rng(random_state)
    by_class, counts = np.argsort(classes, kind="stable"), np.bincount(classes)
    # Rows are drawn by their position in `by_class`, where each class is one run.
    anchors = rng.choice(np.flatnonzero(counts[classes[by_class]] > 1), n_triplets)
    own = classes[by_class[anchors]]
    start, size = (np.cumsum(counts) - counts)[own], counts[own]
    friends = start + (anchors - start + rng.integers(1, size)) % size
    impostors = (start + size + rng.integers(0, len(classes) - size)) % len(classes)
    return by_class[np.column_stack([anchors, friends, impostors])]


def neighbor_triplets(
    X: Rows,
    y: ArrayLike,
    n_friends: int = 3,
    n_impostors: int = 8,
    *,
    regions: ArrayLike | None = None,
    metric: Metric | None = None,
    within_regions: bool = True,
) -> Array:
    """SCLM's triplets: each row with its nearest friends × its nearest impostors.

    A row takes as many as there are, so one with no friend or no impostor anchors no triplet. A row
    is never its own friend. Among rows at the same distance each anchor draws lots, which are the
    same at every call and for every order of the rows.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, features)
        The rows.
    y : array of shape (n,)
        Their classes.
    n_friends : int, default 3
        How many nearest rows of its own class each row takes.
    n_impostors : int, default 8
        How many nearest rows of other classes.
    regions : array of shape (n,), optional
        Each row's region.
    metric : Metric, optional
        By default Euclidean. One with regions measures in the anchor's.
    within_regions : bool, default True
        Whether neighbours come from the anchor's region only.

    Returns
    -------
    ndarray of shape (T, 3)
        Row indices: anchor, friend, impostor.

    Examples
    --------
    >>> neighbor_triplets([[0], [1], [5]], [0, 0, 1]).tolist()
    [[0, 1, 2], [1, 0, 2]]
    """
    counts = _checks.count(n_friends, "n_friends"), _checks.count(n_impostors, "n_impostors")
    _labels.require_aligned(X, y=y, regions=regions)
    X = _checks.as_matrix(_labels.in_order(X, getattr(metric, "feature_names", None)))
    return survey(X, y, counts, metric, regions, within_regions).triplets(*counts)


class Survey(NamedTuple):
    """Some rows, each with its nearest friends and its nearest impostors."""

    anchors: Array
    friends: Nearest
    impostors: Nearest

    def triplets(self, n_friends: int, n_impostors: int) -> Array:
        near, far = self.friends.indices[:, :n_friends], self.impostors.indices[:, :n_impostors]
        grid = np.empty((len(self.anchors), near.shape[1], far.shape[1], 3), np.int64)
        grid[..., 0], grid[..., 1] = self.anchors[:, None, None], near[:, :, None]
        grid[..., 2] = far[:, None, :]
        if near.min() >= 0 and far.min() >= 0:
            return grid.reshape(-1, 3)
        return grid[(near >= 0)[:, :, None] & (far >= 0)[:, None, :]]

    def nearest(self, k: int) -> Nearest:
        """The k nearest of either kind. They are exact if k of each kind were looked for."""
        values, indices = map(np.hstack, zip(self.friends, self.impostors, strict=True))
        best = np.lexsort((indices, values))[:, :k]
        return Nearest(*(np.take_along_axis(one, best, axis=1) for one in (values, indices)))


def survey(
    X: Matrix,
    y: Any,
    counts: tuple[int, int],
    metric: Metric | None = None,
    regions: Any = None,
    within_regions: bool = True,
    anchors: Array | None = None,
) -> Survey:
    """So many friends and impostors of the sorted `anchors`, as `neighbor_triplets` finds them."""
    n_rows = X.shape[0]
    classes, rows = _classes(y, n_rows), np.arange(n_rows)
    metric = CompositionalMetric.euclidean(X.shape[1]) if metric is None else metric
    is_local = regions is not None and getattr(metric, "n_regions", 1) > 1
    labels, codes = _checks.encode(0 * rows if regions is None else regions, n_rows, "regions")
    anchors, counts = rows if anchors is None else anchors, np.minimum(counts, n_rows).tolist()

    sides = [Nearest.none(len(anchors), count) for count in counts]
    for code in np.unique(codes[anchors]).tolist():
        pool, at = rows[codes == code] if within_regions else rows, codes[anchors] == code
        region = labels.tolist()[code] if is_local else None
        own, points = np.searchsorted(pool, anchors[at]), X[pool] if len(pool) < n_rows else X
        found = metric.nearest_by_class(points, classes[pool], own, counts, region)
        for side, (values, indices) in zip(sides, found, strict=True):
            side.put(at, Nearest(values, np.where(indices < 0, -1, pool[indices])))
    return Survey(anchors, *sides)


def union(first: Array, second: Array) -> Array:
    """The distinct triplets of both, sorted. Far quicker than `np.unique` on rows."""
    both = np.concatenate([first, second])
    is_used = np.bincount(both.ravel()) > 0
    rows, positions = np.flatnonzero(is_used), np.cumsum(is_used) - 1
    shape = (len(rows),) * 3
    keys = np.sort(np.ravel_multi_index(tuple(positions[both].T), shape))
    keys = keys[np.r_[True, keys[1:] != keys[:-1]]]
    return rows[np.column_stack(np.unravel_index(keys, shape))]


def _classes(y: Any, n_rows: int) -> Array:
    labels, classes = _checks.encode(y, n_rows, "y")
    if len(labels) < 2:
        raise ValueError("y holds only one class, so no row has an impostor. Two are needed.")
    if len(labels) == n_rows:
        raise ValueError("Every row of y is a class of its own, so no row has a friend.")
    return classes
