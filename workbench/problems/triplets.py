"""Triplets (anchor, friend, impostor) from class labels."""

from typing import Any

import numpy as np

from workbench import _checks
from workbench._typing import Array
from workbench.metrics import CompositionalMetric, Metric


def random_triplets(y: Any, n_triplets: int = 100, random_state: Any = None) -> Array:
    """LEML's triplets: a random anchor, another row of its class, and a row of another class.

    >>> random_triplets(["a", "a", "b"], 5, random_state=0)[:, 2].tolist()
    [2, 2, 2, 2, 2]
    """
    n_triplets = _checks.count(n_triplets, "n_triplets")
    classes = _classes(y, len(y))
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
    X: Any,
    y: Any,
    n_friends: int = 3,
    n_impostors: int = 8,
    *,
    regions: Any = None,
    metric: Metric | None = None,
    within_regions: bool = True,
) -> Array:
    """SCLM's triplets: each row with its nearest friends × its nearest impostors.

    Neighbours are found under `metric` (by default Euclidean) in the anchor's region, or among
    all rows if `within_regions` is false. A row takes as many as there are, so one with no friend
    or no impostor anchors no triplet. A row is never its own friend.

    >>> neighbor_triplets([[0], [1], [5]], [0, 0, 1]).tolist()
    [[0, 1, 2], [1, 0, 2]]
    """
    X = _checks.as_matrix(X)
    n_rows = X.shape[0]
    _checks.count(n_friends, "n_friends")
    _checks.count(n_impostors, "n_impostors")
    classes = _classes(y, n_rows)
    labels, codes = _checks.encode(
        np.zeros(n_rows) if regions is None else regions, n_rows, "regions"
    )
    metric = CompositionalMetric.euclidean(X.shape[1]) if metric is None else metric
    is_local = regions is not None and getattr(metric, "n_regions", 1) > 1

    found = [np.empty((0, 3), np.int64)]
    for code, label in enumerate(labels.tolist()):
        region = label if is_local else None
        pool = codes == code if within_regions else np.ones(n_rows, bool)
        for own in np.unique(classes[codes == code]):
            anchors = np.flatnonzero((codes == code) & (classes == own))
            same, other = (np.flatnonzero(pool & side) for side in (classes == own, classes != own))
            if len(same) < 2 or len(other) == 0:
                continue
            queries = X[anchors]
            near = metric.kneighbors(queries, X[same], min(n_friends + 1, len(same)), region)[1]
            far = metric.kneighbors(queries, X[other], min(n_impostors, len(other)), region)[1]
            friends = _without_self(same[near], anchors)
            grid = np.broadcast_arrays(
                anchors[:, None, None], friends[:, :, None], other[far][:, None, :]
            )
            found.append(np.stack(grid, axis=-1).reshape(-1, 3))
    triplets = np.concatenate(found)
    return triplets[np.argsort(triplets[:, 0], kind="stable")]


def _without_self(neighbours: Array, anchors: Array) -> Array:
    """Drop each anchor from its own list, or the last entry if duplicates crowded it out."""
    drop = neighbours == anchors[:, None]
    drop[~drop.any(axis=1), -1] = True
    return neighbours[~drop].reshape(len(anchors), -1)


def _classes(y: Any, n_rows: int) -> Array:
    labels, classes = _checks.encode(y, n_rows, "y")
    if len(labels) < 2:
        raise ValueError("y holds only one class, so no row has an impostor. Two are needed.")
    if len(labels) == n_rows:
        raise ValueError("Every row of y is a class of its own, so no row has a friend.")
    return classes
