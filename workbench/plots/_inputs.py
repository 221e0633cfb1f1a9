"""What the plots accept: metrics inside results, and features by name or by number."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from workbench._typing import Array
from workbench.metrics import CompositionalMetric, LovaszMetric, SetFunction
from workbench.metrics.hybrid import SumMetric

AnyMetric = LovaszMetric | CompositionalMetric | SumMetric


def metric_of(source: Any) -> AnyMetric:
    """The metric of a solution or a fitted model. A set function is taken at power 2."""
    metric = getattr(source, "metric_", getattr(source, "metric", source))
    if isinstance(metric, SetFunction):
        return LovaszMetric(metric)
    if not isinstance(metric, AnyMetric):
        raise TypeError(
            "Expected a metric, a set function, a solution or a fitted workbench model; "
            f"got {type(source).__name__}."
        )
    return metric


def units_of(source: Any) -> Array:
    """What a fitted model divides each feature by before it learns. Otherwise, ones."""
    metric = metric_of(source)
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
        feature_names = getattr(source, "feature_names_in_", None)
    if feature_names is None:
        return [f"feature {i}" for i in range(n_features)]
    names = [str(name) for name in feature_names]
    if len(names) != n_features:
        raise ValueError(f"feature_names has {len(names)} names for {n_features} features.")
    return names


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
