"""Which distances count as equal, and how to choose among equals whatever the order of the rows."""

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix

# |0.3 − 0.2| and |0.2 − 0.1| differ as floats, and more so beside an offset.
TIE = 1e-8


def are_tied(values: Array, others: Array) -> Array:
    return np.abs(values - others) <= TIE * np.abs(others)


def heights(X: Matrix) -> Array:
    """Where each row lies along one fixed direction, which all but surely tells rows apart."""
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    # BLAS may round equal rows differently.
    return X @ direction if sparse.issparse(X) else np.einsum("ij,j->i", X, direction)


def content_order(X: Matrix, classes: Array) -> Array:
    """An order of the rows by what they hold. Only exact copies keep the order that they had."""
    return np.lexsort((classes, heights(X)))


def lots(first: Array, second: Array) -> Array:
    """A number for each pair of ranks that looks random, and is always the same (SplitMix64)."""
    mixed = (first.astype(np.uint64) << np.uint64(32)) + second.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed ^ mixed >> np.uint64(31)


def shuffled(X: Matrix, classes: Array | None) -> Array:
    """An order of the rows that looks random, and depends only on what they hold."""
    order = content_order(X, np.zeros(X.shape[0]) if classes is None else classes)
    return order[np.argsort(lots(np.arange(len(order)), np.ones(len(order))))]
