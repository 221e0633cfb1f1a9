"""Random pairs of rows, drawn from class labels without listing all pairs."""

import numpy as np

from workbench._typing import Array


def similar_pairs(labels: Array, count: int, rng: np.random.RandomState) -> Array:
    """Draw pairs of distinct rows of one class, uniformly and with replacement.

    The result has shape (count, 2), or (0, 2) when no class has two rows.
    """
    by_class, start, size = _class_blocks(labels)
    if size.max() < 2:
        return np.empty((0, 2), dtype=np.intp)
    first = rng.choice(len(labels), count, p=(size - 1) / np.sum(size - 1))
    second = start[first] + rng.randint(size[first] - 1)
    second += second >= first  # step over the first row
    return by_class[np.column_stack([first, second])]


def dissimilar_pairs(labels: Array, count: int, rng: np.random.RandomState) -> Array:
    """Draw `count` pairs of rows of different classes, uniformly and with replacement."""
    by_class, start, size = _class_blocks(labels)
    others = len(labels) - size
    first = rng.choice(len(labels), count, p=others / others.sum())
    second = rng.randint(others[first])
    second += size[first] * (second >= start[first])  # step over the first row's class
    return by_class[np.column_stack([first, second])]


def differences(X: Array, pairs: Array) -> Array:
    """Return x_i − x_j for each pair (i, j)."""
    return X[pairs[:, 0]] - X[pairs[:, 1]]


def _class_blocks(labels: Array) -> tuple[Array, Array, Array]:
    """Sort the rows by class; give each sorted position its class's start and size."""
    by_class = np.argsort(labels, kind="stable")
    sizes = np.bincount(labels)
    starts = np.cumsum(sizes) - sizes
    return by_class, starts[labels[by_class]], sizes[labels[by_class]]
