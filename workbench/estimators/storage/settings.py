"""What `set_output` and `set_fit_request` leave on an estimator, beside its parameters.

scikit-learn has no public way to read these settings. They are read from its private attributes,
stored by their meaning, and put back through the public methods.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import sklearn
from sklearn.base import TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from workbench.estimators.storage.archive import StorageError


def read(estimator: Any) -> dict[str, Any]:
    """The settings that were made on this estimator itself, as parts of a file."""
    if vars(estimator).get("_skl_callbacks"):
        raise StorageError(
            f"This {type(estimator).__name__} has callbacks, which are code. Only fitting needs "
            "them, so remove them first: call its set_callbacks() without arguments."
        )
    parts = {"@output": _output(estimator), "@requests": _requests(estimator)}
    return {name: value for name, value in parts.items() if value}


def restore(estimator: Any, parts: dict[str, Any]) -> None:
    if "@output" in parts:
        _set_output(estimator, parts["@output"])
    with sklearn.config_context(enable_metadata_routing=True):
        for method, aliases in parts.get("@requests", {}).items():
            getattr(estimator, f"set_{method}_request")(**aliases)


def frame_library(pipeline: Pipeline) -> str:
    """Whose DataFrames the steps exchange, if they exchange any."""
    outputs = [sklearn.get_config()["transform_output"], *map(_output, _within(pipeline))]
    return "polars" if "polars" in outputs else "pandas"


def match_outputs(pipeline: Pipeline, library: str) -> None:
    """Have each step give a DataFrame or an array, whichever the next step was fitted on.

    A step without a `set_output` of its own follows `set_config`, which may differ between the
    fit and the load. The next step shows what the fit had: only a DataFrame gave it column names.
    """
    for step, following in pairwise(steps_of(pipeline)):
        if not hasattr(following, "n_features_in_"):
            continue
        unset = [one for one in _within(step) if hasattr(one, "set_output") and not _output(one)]
        if hasattr(following, "feature_names_in_"):
            if any(map(_is_sparse, unset)) or not _may_give(step, following.feature_names_in_):
                continue  # the two were fitted apart, and no DataFrame ever passed between them
            output = library
        elif sklearn.get_config()["transform_output"] != "default":
            output = "default"
        else:
            continue
        for one in unset:
            _set_output(one, _output(step) or output)


def steps_of(item: Any) -> list[Any]:
    """The estimators that rows pass in turn, without "passthrough" and with pipelines unfolded."""
    if isinstance(item, Pipeline):
        return [step for _, part in item.steps for step in steps_of(part)]
    return [] if item is None or isinstance(item, str) else [item]


def _within(item: Any) -> Iterator[Any]:
    """Every step, and those inside a `ColumnTransformer`, both as given and as fitted."""
    for step in steps_of(item):
        yield step
        if isinstance(step, ColumnTransformer):
            for _, part, _ in (*step.transformers, *getattr(step, "transformers_", ())):
                yield from _within(part)
            yield from _within(step.remainder)


def _is_sparse(step: Any) -> bool:
    flags = [getattr(step, name, None) for name in ("sparse", "sparse_output", "sparse_output_")]
    return hasattr(step, "n_features_in_") and True in flags


def _may_give(step: Any, names: Any) -> bool:
    """False if the step is known to call its columns otherwise."""
    if any(isinstance(vars(one).get("verbose_feature_names_out"), str) for one in _within(step)):
        return True  # a format string from a file is not applied: it could pad to any length
    try:
        return bool(np.array_equal(step.get_feature_names_out(), names))
    except AttributeError:  # a part of it has no names of its own, and hands on those it gets
        return isinstance(step, ColumnTransformer)
    except ValueError:  # its names clash
        return False


def _output(estimator: Any) -> str | None:
    return vars(estimator).get("_sklearn_output_config", {}).get("transform")


def _set_output(estimator: Any, output: str) -> None:
    if isinstance(estimator, ColumnTransformer):  # its own method would overrule its parts
        TransformerMixin.set_output(estimator, transform=output)
    else:
        estimator.set_output(transform=output)


def _requests(estimator: Any) -> dict[str, dict[str, Any]]:
    """For each method, the metadata that it asks for or declines."""
    if (requests := vars(estimator).get("_metadata_request")) is None:
        return {}
    found: dict[str, dict[str, Any]] = {}
    for method in re.findall(r"\bset_(\w+)_request\b", " ".join(dir(estimator))):
        for name, alias in getattr(requests, method).requests.items():
            if alias is not None:
                found.setdefault(method, {})[name] = alias
    return found
