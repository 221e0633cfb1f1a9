"""pandas labels, which say what a value is wherever it stands."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench import _checks
from workbench._typing import Array


def names_of(rows: Any) -> list[str] | None:
    """The features that a DataFrame's columns or a Series' index name, if they are text."""
    labels = getattr(rows, "columns", rows.index) if hasattr(rows, "iloc") else ()
    return list(labels) if len(labels) and all(isinstance(one, str) for one in labels) else None


def in_order(rows: Any, names: Sequence[str] | None) -> Any:
    """Labelled rows with their features in the order of `names`. Others are taken by position."""
    if names is not None and isinstance(rows, list) and rows and names_of(rows[0]):
        return [in_order(row, names) for row in rows]
    if names is None or (own := names_of(rows)) is None or own == list(names):
        return rows
    if sorted(own) == sorted(set(names)):
        return rows[list(names)]
    odd = [name for name in own if name not in set(names)] or sorted(set(names) - set(own)) or own
    raise ValueError(
        f"These rows' feature names are not the expected ones: see {odd[0]!r}. Rename them, or "
        "pass an array, which is read by position."
    )


def as_pair(u: Any, v: Any, model: Any) -> list[Array]:
    """Two vectors, in the order of a fitted model's features, or else both in that of the first."""
    names = getattr(model, "feature_names_in_", names_of(u))
    return [np.ravel(_checks.dense(in_order(row, names))) for row in (u, v)]


def sides(pairs: Any, model: Any) -> tuple[Array, Array]:
    """The first and the second rows of the pairs, for a fitted model."""
    if isinstance(pairs, list | tuple):  # a pair may be two Series, or a DataFrame of two rows
        pairs = [_pair(pair, model) for pair in pairs]
    return _checks.sides(pairs, model.n_features_in_)


def _pair(pair: Any, model: Any) -> Any:
    if isinstance(pair, list | tuple) and len(pair) == 2 and any(map(names_of, pair)):
        return as_pair(pair[0], pair[1], model)
    return in_order(pair, getattr(model, "feature_names_in_", None))


def require_aligned(X: Any, **columns: Any) -> None:
    """Refuse a Series whose labels are X's rows in another order, as it is read by position."""
    for name, column in columns.items():
        if hasattr(X, "iloc") and hasattr(column, "iloc") and not column.index.equals(X.index):
            is_reordered = len(column) == len(X) and set(column.index) == set(X.index)
            if is_reordered:
                raise ValueError(
                    f"{name} has the index of X in another order. Pass {name}.loc[X.index] to "
                    f"match rows by label, or {name}.to_numpy() to match them by position."
                )
