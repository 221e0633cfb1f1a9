"""An estimator as the parts of a file: its parameters, public attributes and settings.

A fitted attribute's name ends in an underscore, a part of our own starts with "@", and any other
part is a parameter. "@defaults" names the parameters that were left at their defaults, and "@notes"
holds public attributes that a user added.
"""

import inspect
from typing import Any

from sklearn.pipeline import Pipeline

from workbench.estimators.storage import settings

Parts = dict[str, Any]
# This only chose how `ColumnTransformer.transformers_` lists the remaining columns.
WITHOUT_EFFECT = ("force_int_remainder_cols",)


def take_apart(estimator: Any, *, fitted: bool = True) -> Parts:
    """The parts, without the fitted attributes unless `fitted`."""
    signature = inspect.signature(type(estimator)).parameters
    parts = {name: getattr(estimator, name) for name in signature}
    defaults = [name for name in signature if _is_same(parts[name], signature[name].default)]
    public = {n: v for n, v in vars(estimator).items() if n not in parts and not n.startswith("_")}
    if notes := {name: value for name, value in public.items() if not name.endswith("_")}:
        parts["@notes"] = notes
    if fitted:
        parts |= attributes(public)
    return parts | {"@defaults": defaults} | settings.read(estimator)


def build(cls: type, parts: Parts) -> Any:
    return completed(cls(**parameters(cls, parts)), parts)


def completed(estimator: Any, parts: Parts) -> Any:
    """The estimator, given the attributes and settings among these parts."""
    vars(estimator).update(attributes(parts) | parts.get("@notes", {}))
    settings.restore(estimator, parts)
    return estimator


def attributes(parts: Parts) -> Parts:
    return {n: value for n, value in parts.items() if n.endswith("_") and not n.startswith("_")}


def parameters(cls: type, parts: Parts) -> Parts:
    """The parameters that `cls` takes. One that it lacks is left out only if it was not in use."""
    known, unused = (
        inspect.signature(cls).parameters,
        (*parts.get("@defaults", ()), *WITHOUT_EFFECT),
    )
    given = {n: value for n, value in parts.items() if not (n.startswith("@") or n.endswith("_"))}
    for name, value in given.items():
        if name not in known and name not in unused:
            raise NotImplementedError(f"{cls.__name__} takes no {name}={value!r} here")
    return {name: value for name, value in given.items() if name in known}


def pipeline_parts(pipeline: Pipeline) -> Parts:
    """A `joblib.Memory` is stored as its folder, which `Pipeline` takes in its place."""
    folder = getattr(pipeline.memory, "location", pipeline.memory)
    memory = folder if folder is None or folder is pipeline.memory else str(folder)
    own = {"steps": dict(pipeline.steps), "memory": memory}
    return take_apart(pipeline) | own | {"@frames": settings.frame_library(pipeline)}


def build_pipeline(parts: Parts) -> Pipeline:
    pipeline = build(Pipeline, parts | {"steps": list(parts["steps"].items())})
    settings.match_outputs(pipeline, parts.get("@frames") or settings.frame_library(pipeline))
    return pipeline


def _is_same(value: Any, default: Any) -> bool:
    return value is default or (
        type(value) is type(default) and isinstance(value, int | float | str) and value == default
    )
