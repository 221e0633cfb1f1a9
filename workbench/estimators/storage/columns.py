"""The kinds that let a pipeline on a DataFrame be saved: its column steps, and what they hold.

These steps keep part of their fit in private attributes, so all their attributes are stored.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import compose, impute, preprocessing

STEPS = (
    compose.ColumnTransformer,
    compose.make_column_selector,
    impute.MissingIndicator,
    impute.SimpleImputer,
    preprocessing.FunctionTransformer,  # without a function it stands for "passthrough"
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.RobustScaler,
)
# What a `dtype=` or a selector may name.
TYPES: dict[str, type] = {
    **{cls.__name__: cls for cls in (bool, int, float, str, object)},
    **{
        f"numpy.{cls.__name__}": cls
        for cls in (np.number, np.integer, np.floating, np.float32, np.float64, np.int32, np.int64)
    },
}
TYPE_NAMES = {cls: name for name, cls in TYPES.items()}


class Kind(NamedTuple):
    cls: type
    take_apart: Callable[[Any], Any]
    build: Callable[[Any], Any]


def _whole(cls: type) -> Kind:
    def build(parts: dict[str, Any]) -> Any:
        step: Any = object.__new__(cls)
        vars(step).update(parts)
        return step

    return Kind(cls, lambda step: dict(vars(step)), build)


KINDS: dict[str, Kind] = {
    **{cls.__name__: _whole(cls) for cls in STEPS},
    "slice": Kind(slice, lambda s: [s.start, s.stop, s.step], lambda parts: slice(*parts)),
    "type": Kind(type, TYPE_NAMES.__getitem__, TYPES.__getitem__),
    "dtype": Kind(np.dtype, str, np.dtype),
    "Index": Kind(pd.Index, pd.Index.tolist, pd.Index),
    "NA": Kind(type(pd.NA), lambda _: None, lambda _: pd.NA),
}
