"""Units: the problems are solved on rescaled features, and users measure on their own.

Problems see X / (feature_scale · scale). LEML's and SCLM's distances are homogeneous, so the
single number `scale` changes no neighbour. The per-feature divisors do, and are folded into the
metric here.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.metrics import (
    CompositionalMetric,
    LocalAtoms,
    LovaszMetric,
    SetFunction,
    WarpedMetric,
)
from workbench.problems.pairs import Pairs


class ScaledLovaszMetric(LovaszMetric):
    """d^p(x, y) = L_f(|(x − y) / feature_scale|^p).

    Parameters
    ----------
    f : SetFunction
        The function on the scaled features.
    feature_scale : ndarray of shape (m,)
        What each feature is divided by.
    power : float, default 2
        The power p.
    """

    def __init__(self, f: SetFunction, feature_scale: Array, power: float = 2.0) -> None:
        super().__init__(f, power)
        self.feature_scale = feature_scale

    def norm(self, x: Any) -> Any:
        return super().norm(np.asarray(x, dtype=np.float64) / self.feature_scale)

    def _prepare(self, X: Matrix, region: int) -> Array:
        return _checks.dense(X) / self.feature_scale

    def __repr__(self) -> str:
        return f"ScaledLovaszMetric({self.f!r})"


def in_original_units(metric: Any, feature_scale: Array) -> Any:
    """The metric that gives on X what `metric` gives on X / feature_scale."""
    if (feature_scale == 1).all():
        return metric
    if isinstance(metric, LovaszMetric):
        return ScaledLovaszMetric(metric.f, feature_scale, metric.power)
    if isinstance(metric, WarpedMetric):
        warps = [replace(w, knots=w.knots * feature_scale[w.feature]) for w in metric.warps]
        quadratic = in_original_units(metric.quadratic, feature_scale)
        return WarpedMetric(quadratic, warps, metric.center * feature_scale)
    local = [LocalAtoms(divide(one.vectors, feature_scale), one.weights) for one in metric.local]
    diagonal = (metric.diagonal + metric.floor) / feature_scale**2
    return CompositionalMetric(diagonal, local, 0.0, metric.region_labels)


def divide(X: Matrix, divisors: Array) -> Matrix:
    """Each column of X over its divisor. Sparse rows stay sparse."""
    if not sparse.issparse(X):
        return X / divisors
    return sparse.csr_array((X.data / divisors[X.indices], X.indices, X.indptr), X.shape)


def spread(X: Matrix, scaling: str) -> Array:
    """Each feature's standard deviation or range, with 1 for a constant feature."""
    if scaling == "none":
        return np.ones(X.shape[1])
    low, high = (_checks.dense(end).ravel() for end in (X.min(axis=0), X.max(axis=0)))
    if scaling == "range":
        result = high - low
    elif sparse.issparse(X):
        mean = X.mean(axis=0)
        stored = np.bincount(X.indices, (X.data - mean[X.indices]) ** 2, X.shape[1])
        n_zeros = X.shape[0] - np.bincount(X.indices, minlength=X.shape[1])
        result = np.sqrt((stored + n_zeros * mean**2) / X.shape[0])
    else:
        result = X.std(axis=0)
    varies = high - low > 1e-13 * np.maximum(abs(low), abs(high))  # more than rounding error
    return np.where(varies & (result > 0), result, 1.0)


def typical_distance(metric: Any, X: Matrix, pairs: Pairs) -> float:
    """The root mean square distance of the terms' near pairs, or of their far ones if that is 0."""
    distances = metric.powered_distances(X, pairs.first, pairs.second)
    for side in (pairs.near, pairs.far):
        own = distances[side][(pairs.first != pairs.second)[side]]  # a labelled pair has one side
        if own.any():
            return float(np.sqrt(own.mean()))
    return 1.0
