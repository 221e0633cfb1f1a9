"""Objects to JSON and arrays, and back.

Text, finite numbers, booleans, None and lists stand for themselves. Anything else is a JSON object
{"type": name, "value": ...}, where the name is "dict", "array", "float", or one of `KINDS`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench._typing import Array
from workbench.blocks import Block
from workbench.blocks.placement import name_at
from workbench.estimators.storage import migration
from workbench.estimators.storage.archive import FORMAT_VERSION, StorageError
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
        for position, item in enumerate(value):
            if isinstance(item, Block):
                _refuse_code(item, name_at(item, position))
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
            "a clusterer, reset it with set_params first. If it is an attribute of yours, "
            "delete it."
        )
    return {"type": name, "value": encode(KINDS[name].take_apart(value), arrays, where)}


def _refuse_code(block: Block, name: str) -> None:
    """Predictions need all of a block, so unlike a solver it cannot be reset before saving."""
    way_out = "A saved file holds no code, so use pickle instead."
    if kind_of(block) is None:
        raise StorageError(f"{name} is a block of your own, which is code. {way_out}")
    for option, value in block.options.items():
        listed = value if option == "distances" else [value]
        for k, item in enumerate(listed):
            try:
                encode(item, [], option)
            except StorageError:
                what = f"Distance {k}" if option == "distances" else f"The `{option}`"
                raise StorageError(
                    f"{what} of {name} is a {type(item).__name__}, which cannot be stored as "
                    f"plain data. {way_out}"
                ) from None


@dataclass
class Decoder:
    """The inverse of `encode`. It builds nothing but what `KINDS` lists.

    `reserve` is told how many bytes an object needs, before it is built, and may refuse them.
    """

    arrays: Sequence[Array]
    version: int = FORMAT_VERSION
    reserve: Callable[[int], None] = lambda size: None

    def decode(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self.decode(item) for item in data]
        if not isinstance(data, dict):
            return data
        name, value = data["type"], data["value"]
        if name == "float":
            return float(value)
        if name == "array":
            return self.arrays[value]
        if name == "dict":
            return {self.decode(key): self.decode(item) for key, item in value}
        if name not in KINDS:
            raise ValueError(f"it holds the unknown type {name!r}")
        kind = KINDS[name]
        parts = migration.upgraded(kind.cls, self.decode(value), self.version)
        self.reserve(kind.bytes_to_build(parts))
        return kind.build(parts)
