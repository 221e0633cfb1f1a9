"""What the plots accept: metrics inside results, and features by name or by number."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.utils.validation import check_is_fitted

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.metrics import CompositionalMetric, LovaszMetric, SetFunction
from workbench.metrics.hybrid import HybridMetric, SumMetric
from workbench.plots.labels import MathText
from workbench.solvers import Solution

AnyMetric = LovaszMetric | CompositionalMetric | SumMetric
MetricLike: TypeAlias = AnyMetric | SetFunction | Solution | BaseEstimator
FormLike: TypeAlias = MetricLike | ArrayLike | sparse.sparray

ASYMMETRY = 1e-6  # relative to the largest entry; a solver's matrix may have less
NO_MATRIX = {
    "GBLMNN": "GB-LMNN is not linear, so it has no one ball or matrix. Pass its linear_ part.",
    "HDSL": "HDSL learns a similarity and no distance, so it has no ball.",
}


@dataclass(frozen=True)
class Quadratic:
    """d²(x, y) = (x − y)ᵀM(x − y) for a symmetric M, which need not be semidefinite."""

    matrix: Matrix
    power = 2.0

    @property
    def n_features(self) -> int:
        return self.matrix.shape[0]


class QuadraticPart(HybridMetric):
    """What is left of a hybrid problem's metric without its columns U. A figure says so."""

    remark = "quadratic part"


def form_of(source: Any) -> AnyMetric | Quadratic:
    """As `metric_of`, but a plain matrix and a fitted linear baseline will also do."""
    if isinstance(source, list | tuple) or hasattr(source, "shape"):
        return _quadratic(source)
    if type(source).__name__ in NO_MATRIX:
        raise TypeError(NO_MATRIX[type(source).__name__])
    if isinstance(source, BaseEstimator) and not hasattr(source, "metric_"):
        check_is_fitted(source)
        if isinstance(source, NeighborhoodComponentsAnalysis):
            return Quadratic(source.components_.T @ source.components_)
        if hasattr(source, "get_mahalanobis_matrix"):
            return _quadratic(source.get_mahalanobis_matrix())
    return metric_of(source)


def _quadratic(values: Any) -> Quadratic:
    M = _checks.as_matrix(values, "The matrix M")
    if M.shape[0] != M.shape[1] or abs(M - M.T).max() > ASYMMETRY * abs(M).max():
        raise ValueError(
            "A matrix is the M of d² = (x − y)ᵀM(x − y), so it must be square and symmetric; this "
            f"{M.shape[0]} × {M.shape[1]} one is not. For a linear map L, pass L.T @ L."
        )
    return Quadratic((M + M.T) / 2)


class Compared(Protocol):
    """What the plots read of a `Comparison`, whose package imports this one."""

    @property
    def solutions(self) -> Mapping[str, Solution]: ...

    @property
    def best(self) -> Solution: ...


def labelled_metrics(metrics: Any, plot: str) -> Mapping[Any, Any]:
    metrics = getattr(metrics, "solutions", metrics)
    if not isinstance(metrics, Mapping) or not metrics:
        raise ValueError(
            f"{plot} needs a mapping of labels to metrics, or a Comparison in which a solver "
            "succeeded."
        )
    return metrics


def metric_of(source: Any) -> AnyMetric:
    """The metric of a solution or a fitted model. A set function is taken at power 2.

    A hybrid problem's is taken on its X alone, since its other columns are not features.
    """
    if isinstance(source, BaseEstimator) and hasattr(type(source), "metric_"):
        check_is_fitted(source)
    metric = getattr(source, "metric_", getattr(source, "metric", source))
    if isinstance(metric, SetFunction):
        return LovaszMetric(metric)
    if type(metric) is HybridMetric:
        return (QuadraticPart if len(metric.weights) else HybridMetric)(metric.factor)
    if not isinstance(metric, AnyMetric):
        raise TypeError(
            "Expected a metric, a set function, a solution or a fitted workbench model; "
            f"got {type(source).__name__}."
        )
    return metric


def remarked(meaning: str, metric: AnyMetric) -> str:
    """An axis label, which says so if the metric is only a part of what was given."""
    return f"{meaning} ({metric.remark})" if isinstance(metric, QuadraticPart) else meaning


def units_of(source: Any) -> Array:
    """What a fitted model divides each feature by before it learns. Otherwise, ones."""
    metric = form_of(source)
    own = getattr(metric, "feature_scale", np.ones(metric.n_features))
    return getattr(source, "feature_scale_", own)


def scaled_metric_of(source: Any) -> AnyMetric:
    """As `metric_of`, but a model's metric on its scaled features, whose weights compare."""
    return metric_of(source._scaled_metric() if hasattr(source, "_scaled_metric") else source)


def function_of(source: Any) -> SetFunction:
    metric = metric_of(source)
    if not isinstance(metric, LovaszMetric):
        raise TypeError("This plot needs a set function, and a hybrid or an SCLM metric has none.")
    return metric.f


def names_of(feature_names: Any, n_features: int, source: Any = None) -> list[str]:
    """The given names, or else those of the table that a model was fitted on, or else numbers."""
    if feature_names is None:
        feature_names = _own_names(source)
    if feature_names is None:
        return [f"feature {i}" for i in range(n_features)]
    names = [name if isinstance(name, MathText) else str(name) for name in feature_names]
    if len(names) != n_features:
        raise ValueError(f"feature_names has {len(names)} names for {n_features} features.")
    return names


def shared_names(feature_names: Any, sources: Mapping[Any, Any]) -> list[str]:
    """`names_of` for metrics in one plot, which must be on the same features."""
    counts = {label: form_of(source).n_features for label, source in sources.items()}
    if len(set(counts.values())) > 1:
        raise ValueError(f"These metrics have different numbers of features: {counts}.")
    known = {tuple(names) for names in map(_own_names, sources.values()) if names is not None}
    if feature_names is None and len(known) > 1:
        raise ValueError("These models name their features differently. Pass feature_names.")
    given = next(iter(known), None) if feature_names is None else feature_names
    return names_of(given, max(counts.values()))


def _own_names(source: Any) -> Iterable[Any] | None:
    return getattr(source, "feature_names_in_", getattr(source, "columns", None))


def largest(scores: Any, top: int) -> Array:
    return np.argsort(-scores, kind="stable")[: _checks.count(top, "top")]


def positions_of(features: Sequence[Any], names: list[str], count: int) -> list[int]:
    """The columns of `count` different features, each given by its name or number."""
    if len(names) < count:
        raise ValueError(f"This plot needs {count} features, and there are only {len(names)}.")
    found = [_position(feature, names) for feature in features]
    if len(found) != count or len(set(found)) != count:
        raise ValueError(f"features must name {count} different features; got {features!r}.")
    return found


def _position(feature: Any, names: list[str]) -> int:
    if isinstance(feature, Integral) and 0 <= int(feature) < len(names):
        return int(feature)
    if feature in names:
        return names.index(feature)
    shown = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
    raise ValueError(
        f"There is no feature {feature!r}. Give a number from 0 to {len(names) - 1}, "
        f"or one of feature_names: {shown}."
    )
