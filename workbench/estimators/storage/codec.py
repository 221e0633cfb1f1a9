"""Objects to JSON and arrays, and back.

Text, finite numbers, booleans, None and lists stand for themselves. Anything else is a JSON object
{"type": name, "value": ...}, where the name is "dict", "array", "float", or one of `KINDS`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench._typing import Array
from workbench.estimators.storage.archive import StorageError
from workbench.estimators.storage.kinds import KINDS, kind_of
from workbench.problems import Loss

PLAIN_DTYPES = "biufSUMm"


def encode(value: Any, arrays: list[Array], where: str) -> Any:
    """`value` as JSON data, with its arrays appended to `arrays`. `where` names it in errors."""
    if type(value) is float and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is list:
        return [encode(item, arrays, where) for item in value]
    if type(value) is np.ndarray and value.dtype.kind in PLAIN_DTYPES:
        arrays.append(value)
        return {"type": "array", "value": len(arrays) - 1}
    if isinstance(value, Mapping):
        items = [
            [encode(key, arrays, where), encode(item, arrays, f"{where}.{key}")]
            for key, item in value.items()
        ]
        return {"type": "dict", "value": items}
    if isinstance(value, Loss):
        raise StorageError(
            f"{where} is a loss of your own, which is code. Pickle the model instead."
        )
    if (name := kind_of(value)) is None:
        raise StorageError(
            f"{where} holds an object of type {type(value).__name__}, which cannot be saved "
            "without pickle. If it is a parameter that only fitting needs, such as a callback or "
            "a clusterer, reset it with set_params first."
        )
    return {"type": name, "value": encode(KINDS[name].take_apart(value), arrays, where)}


def decode(data: Any, arrays: Sequence[Array]) -> Any:
    """The inverse of `encode`. It builds nothing but what `KINDS` lists."""
    if isinstance(data, list):
        return [decode(item, arrays) for item in data]
    if not isinstance(data, dict):
        return data
    name, value = data["type"], data["value"]
    if name == "float":
        return float(value)
    if name == "array":
        return arrays[value]
    if name == "dict":
        return {decode(key, arrays): decode(item, arrays) for key, item in value}
    if name not in KINDS:
        raise ValueError(f"it holds the unknown type {name!r}")
    return KINDS[name].build(decode(value, arrays))
