"""Units: the problems are solved on rescaled features, and users measure on their own.

Problems see X / (feature_scale · scale). LEML's and SCLM's distances are homogeneous, so the
single number `scale` changes no neighbour. The per-feature divisors do, and are folded into the
metric here.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks, _labels
from workbench._typing import Array, Matrix
from workbench.estimators import kinds
from workbench.metrics import (
    CompositionalMetric,
    LocalAtoms,
    LovaszMetric,
    SetFunction,
    WarpedMetric,
)
from workbench.metrics.origins import centred, medians, shifted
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
        x = np.asarray(_labels.in_order(x, self.feature_names), dtype=np.float64)
        return super().norm(x / self.feature_scale)

    def _centred(self, A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
        return centred(A, B)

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


def feature_scale(X: Matrix, scaling: str, kind: str) -> Array:
    """The divisors that a model's `scaling` asks for, on X of this kind."""
    _checks.choice(scaling, "scaling", ("auto", "standard", "range", "none"))
    return natural_units(X, kind) if scaling == "auto" else spread(X, scaling)


def spread(X: Matrix, scaling: str) -> Array:
    """Each feature's standard deviation or range, with 1 for a constant feature."""
    if scaling == "none":
        return np.ones(X.shape[1])
    result = np.ptp(kinds.extremes(X), axis=0) if scaling == "range" else deviations(X)
    return np.where(_varies(X) & (result > 0), result, 1.0)


def deviations(X: Matrix) -> Array:
    """Each column's standard deviation."""
    if not sparse.issparse(X):
        return X.std(axis=0)
    mean = X.mean(axis=0)
    stored = np.bincount(X.indices, (X.data - mean[X.indices]) ** 2, X.shape[1])
    n_zeros = X.shape[0] - np.bincount(X.indices, minlength=X.shape[1])
    return np.sqrt((stored + n_zeros * mean**2) / X.shape[0])


def _varies(X: Matrix) -> Array:
    """Whether each column varies by more than rounding error."""
    ends = kinds.extremes(X)
    return np.ptp(ends, axis=0) > 1e-13 * np.abs(ends).max(axis=0)


def natural_units(X: Matrix, kind: str) -> Array:
    """The divisors of `scaling="auto"`, for X of this kind. They follow each column's own unit.

    They are standard deviations. But where a column mostly has one value, its deviation shrinks as
    its departures from that value get rare, and a rare category would outweigh all else. So its
    divisor is at least a small departure, which is 1 for an indicator and for most counts of words.
    """
    X = sparse.csr_array(X) if kinds.is_mostly_zero(X) else X
    if kind == "text" or (kind == "table" and kinds.has_one_unit(X)):
        return spread(X, "none")
    units, departures = spread(X, "standard"), shifted(X, medians(X))
    counts = (departures != 0).sum(axis=0)
    rare = np.flatnonzero((2 * counts < X.shape[0]) & _varies(X))
    sizes = abs(sparse.csc_array(departures[:, rare]))
    sizes.eliminate_zeros()
    rising = sizes.data[np.lexsort((sizes.data, np.repeat(rare, counts[rare])))]
    small = rising[sizes.indptr[:-1] + counts[rare] // 4]  # the lower quartile
    if kind == "table":  # so that an indicator's divisor nears its deviation as it nears half
        small = small * (1 - counts[rare] / X.shape[0])
    units[rare] = np.maximum(units[rare], small)
    return units


def typical_distance(metric: Any, X: Matrix, pairs: Pairs) -> float:
    """The root mean square distance of the terms' near pairs, or of their far ones if that is 0."""
    distances = metric.powered_distances(X, pairs.first, pairs.second)
    for side in (pairs.near, pairs.far):
        own = distances[side][(pairs.first != pairs.second)[side]]  # a labelled pair has one side
        if own.any():
            return float(np.sqrt(own.mean()))
    return 1.0
