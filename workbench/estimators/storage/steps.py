"""The steps ahead of a model: what each has learnt, and how it learns that again on loading.

Imputers, encoders and `ColumnTransformer` keep part of their fit in private attributes, which
change between releases of scikit-learn. So a file holds only what the fit means. On loading, a
fresh step is fitted on a small stand-in table that leads it to the same choices, and then gets the
stored parameters and documented attributes. The stand-in's fit takes no parameter from the file.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from workbench._typing import Array
from workbench.estimators.storage import estimators
from workbench.estimators.storage.estimators import Parts

# For a cell of a stand-in table, with the copies and lists of indices that a fit makes of it.
CELL_BYTES = 64
# Until 1.8, strategy="constant" kept every column, whatever keep_empty_features said.
CONSTANT_DROPS_COLUMNS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8)
UNKNOWN_CODE = -1


class Step(NamedTuple):
    """How a fitted step is rebuilt, the parts that this needs, and its stand-in table's cells."""

    rebuild: Callable[[type, Parts], Any]
    learnt: Callable[[Any], Parts] = lambda step: {}
    cells: Callable[[Parts], int] = lambda parts: parts["n_features_in_"]


def take_apart(step: Any) -> Parts:
    learnt = STEPS[type(step)].learnt(step) if hasattr(step, "n_features_in_") else {}
    return estimators.take_apart(step) | learnt


def build(cls: type, parts: Parts) -> Any:
    """A step may be unfitted, as are those among a `ColumnTransformer`'s parameters."""
    if "n_features_in_" not in parts:
        return estimators.build(cls, parts)
    with sklearn.config_context(transform_output="default"):
        return STEPS[cls].rebuild(cls, parts)


def bytes_to_build(cls: type, parts: Parts) -> int:
    if "n_features_in_" not in parts:
        return 0
    if type(width := parts["n_features_in_"]) is not int or width < 0:
        raise ValueError(f"its {cls.__name__} has no valid number of columns")
    return CELL_BYTES * STEPS[cls].cells(parts)


def _adopt(stand_in: Any, parts: Parts) -> Any:
    """A step that was fitted on a stand-in table, turned into the stored one."""
    cls = type(stand_in)
    stand_in.set_params(**cls(**estimators.parameters(cls, parts)).get_params(deep=False))
    return estimators.completed(stand_in, parts)


def _require(is_reproduced: bool, step: Any, what: str) -> None:
    if not is_reproduced:
        raise NotImplementedError(f"{type(step).__name__} does not reproduce its {what} here")


def _scaler(cls: type, parts: Parts) -> Any:
    """Its documented attributes are all of its fit. A trial shows that they still suffice."""
    bare = {n: value for n, value in parts.items() if n not in ("feature_names_in_", "@output")}
    estimators.build(cls, bare).transform(np.ones((1, parts["n_features_in_"])))
    return estimators.build(cls, parts)


def _row_with_gaps(width: int, gaps: Any, dtype: Any = float) -> Array:
    """0 stands for a missing value, since every dtype can hold it."""
    row = np.ones((1, width), dtype)
    row[0, gaps] = 0
    return row


def _indicator(cls: type, parts: Parts) -> MissingIndicator:
    step = cls(missing_values=0).fit(_row_with_gaps(parts["n_features_in_"], parts["features_"]))
    _require(np.array_equal(step.features_, parts["features_"]), step, "columns")
    return _adopt(step, parts)


def drops_columns(imputer: Parts, constant_drops: bool = CONSTANT_DROPS_COLUMNS) -> bool:
    """Whether an imputer with these attributes drops columns, which a NaN statistic marks."""
    if imputer["keep_empty_features"] or (imputer["strategy"] == "constant" and not constant_drops):
        return False
    return any(map(_is_nan, imputer["statistics_"]))


def _imputer_learnt(step: SimpleImputer) -> Parts:
    """The training table's dtype decides how later tables are read and filled."""
    return {"@dtype": step._fit_dtype, "@drops_columns": drops_columns(vars(step))}


def _imputer(cls: type, parts: Parts) -> SimpleImputer:
    width, stored, statistics = parts["n_features_in_"], parts["indicator_"], parts["statistics_"]
    if parts["@dtype"].kind not in "iufO" or statistics.shape != (width,):
        raise ValueError("its SimpleImputer does not fit its columns")
    gaps = [] if stored is None else stored.features_
    step = cls(
        missing_values=0,
        strategy="constant",
        keep_empty_features=True,
        add_indicator=stored is not None,
    ).fit(_row_with_gaps(width, gaps, parts["@dtype"]))
    if stored is not None:
        _require(np.array_equal(step.indicator_.features_, gaps), step, "indicator")
        step.indicator_.set_params(**stored.get_params())
    if drops_columns(parts) != parts["@drops_columns"]:
        _require(not parts["@drops_columns"], step, "dropping of empty columns")
        parts = parts | {"keep_empty_features": True}
    if parts["strategy"] == "constant":  # releases differ in the dtype that they expect of these
        statistics = statistics.astype(step.statistics_.dtype)
    return _adopt(step, parts | {"statistics_": statistics, "indicator_": step.indicator_})


def _encoder_learnt(step: Any) -> Parts:
    """Where the infrequent categories are in `categories_`, or None if none are grouped."""
    groups = getattr(step, "infrequent_categories_", None)
    if groups is None or not getattr(step, "_infrequent_enabled", True):  # left by an earlier fit
        return {"@infrequent": None}

    def positions(categories: Array, group: Array) -> Array:
        members = set(map(repr, group))  # NaN would not equal itself
        return np.flatnonzero([repr(category) in members for category in categories])

    pairs = zip(step.categories_, groups, strict=True)
    return {"@infrequent": [None if group is None else positions(c, group) for c, group in pairs]}


def _encoder_rows(parts: Parts) -> int:
    """One for each frequent category of the column that has the most."""
    if parts["@infrequent"] is None:
        return 1
    pairs = zip(parts["categories_"], parts["@infrequent"], strict=True)
    return max(1, *(c.size - (0 if rare is None else rare.size) for c, rare in pairs))


def _encoder_cells(parts: Parts) -> int:
    categories = parts["categories_"]
    return _encoder_rows(parts) * len(categories) + sum(one.size for one in categories)


def _encoder(cls: type, parts: Parts) -> Any:
    """Each category's position stands in for it. Those that the table lacks become infrequent."""
    codes = [np.arange(categories.size, dtype=float) for categories in parts["categories_"]]
    for column, categories in zip(codes, parts["categories_"], strict=True):
        if _is_nan(categories[-1]):
            column[-1] = np.nan
    infrequent = parts["@infrequent"]
    table = np.full((_encoder_rows(parts), len(codes)), UNKNOWN_CODE, float)
    for at, rare in enumerate(infrequent or ()):
        frequent = np.delete(codes[at], [] if rare is None else rare)
        table[: len(frequent), at] = frequent
    step = cls(categories=codes, min_frequency=None if infrequent is None else 1)
    if cls is OneHotEncoder:
        step.set_params(handle_unknown="ignore", drop=_drop(parts, codes)).fit(table)
        _require(np.array_equal(step.drop_idx_, parts["drop_idx_"]), step, "dropped categories")
    else:
        step.set_params(handle_unknown="use_encoded_value", unknown_value=UNKNOWN_CODE).fit(table)
    pairs = zip(_encoder_learnt(step)["@infrequent"] or (), infrequent or (), strict=True)
    _require(all(np.array_equal(*pair) for pair in pairs), step, "infrequent categories")
    return _adopt(step, parts)


def _drop(parts: Parts, codes: list[Array]) -> Any:
    """The `drop` that gives the stored `drop_idx_`."""
    if (dropped := parts["drop_idx_"]) is None:
        return None
    if any(at is None for at in dropped):
        return "if_binary"
    pairs = zip(dropped, parts["@infrequent"] or (), strict=False)
    if any(rare is not None and at in rare for at, rare in pairs):
        return "first"  # an infrequent category cannot be dropped by name
    return [column[at] for column, at in zip(codes, dropped, strict=True)]


def _columns_learnt(step: ColumnTransformer) -> Parts:
    """The remainder's columns follow from the others, and each release lists them in its way."""
    fitted = [(n, part, None if n == "remainder" else at) for n, part, at in step.transformers_]
    return {"transformers_": fitted}


def _columns_cells(parts: Parts) -> int:
    width = parts["n_features_in_"]
    chosen = (columns for _, _, columns in parts["transformers_"])
    return width + sum(len(one) if hasattr(one, "__len__") else width for one in chosen)


def _columns(cls: type, parts: Parts) -> ColumnTransformer:
    """The stand-in hands each part's columns through, and the fitted parts then take its place."""
    fitted = {name: part for name, part, _ in parts["transformers_"]}
    idle = {name: "drop" if part == "drop" else "passthrough" for name, part in fitted.items()}
    chosen = [(n, idle[n], columns) for n, _, columns in parts["transformers_"] if n != "remainder"]
    table: Any = np.zeros((1, parts["n_features_in_"]))
    if "feature_names_in_" in parts:
        table = pd.DataFrame(table, columns=parts["feature_names_in_"])
    step = cls(chosen, remainder=idle.get("remainder", "drop")).fit(table)
    _require([name for name, _, _ in step.transformers_] == list(fitted), step, "parts")
    transformers = [(name, fitted[name], columns) for name, _, columns in step.transformers_]
    return _adopt(step, parts | {"transformers_": transformers})


def _is_nan(value: Any) -> bool:
    return isinstance(value, float | np.floating) and bool(np.isnan(value))


SCALERS = (
    TfidfTransformer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.Normalizer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)
STEPS: dict[type, Step] = {
    **dict.fromkeys(SCALERS, Step(_scaler)),
    # Without a function, it is what a ColumnTransformer makes of "passthrough".
    preprocessing.FunctionTransformer: Step(estimators.build, cells=lambda parts: 0),
    MissingIndicator: Step(_indicator),
    SimpleImputer: Step(_imputer, _imputer_learnt),
    OneHotEncoder: Step(_encoder, _encoder_learnt, _encoder_cells),
    OrdinalEncoder: Step(_encoder, _encoder_learnt, _encoder_cells),
    ColumnTransformer: Step(_columns, _columns_learnt, _columns_cells),
}
