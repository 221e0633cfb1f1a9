"""Validation of arguments, with errors that name the cause."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix

LARGEST_VALUE = 1e60  # fourth powers, which second derivatives hold, must stay finite


class TooLargeError(ValueError):
    """The request is past a stated size limit. Nothing large was allocated."""


def as_matrix(X: Any, name: str = "X", n_features: int | None = None) -> Matrix:
    """`X` as a finite float64 matrix: a C-ordered array, or a canonical CSR array."""
    try:
        X = _as_floats(X)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of numbers: {error}") from None
    if X.ndim != 2 or X.shape[1] == 0:
        raise ValueError(
            f"{name} must have one row per point and one column per feature; "
            f"its shape is {X.shape}."
        )
    if n_features is not None and X.shape[1] != n_features:
        raise ValueError(f"{name} has {X.shape[1]} features, but {n_features} are expected.")
    _check_finite(X, name)
    return X


def _as_floats(X: Any) -> Matrix:
    if np.iscomplexobj(X):
        raise ValueError("it holds complex ones, and features must be real.")
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    if not sparse.issparse(X):
        return np.asarray(X, dtype=np.float64, order="C")
    X = sparse.csr_array(X, dtype=np.float64)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _check_finite(X: Matrix, name: str) -> None:
    values = X.data if sparse.issparse(X) else X.ravel()
    if values.size == 0 or -LARGEST_VALUE < values.min() <= values.max() < LARGEST_VALUE:
        return
    at = int(np.argmin(np.abs(values) < LARGEST_VALUE))
    if sparse.issparse(X):
        row, column = np.searchsorted(X.indptr, at, side="right") - 1, X.indices[at]
    else:
        row, column = divmod(at, X.shape[1])
    value = "NaN" if np.isnan(values[at]) else f"{values[at]:g}"
    remedy = "Rescale the data" if np.isfinite(values[at]) else "Drop or impute such values"
    raise ValueError(f"{name} holds {value} at row {row}, column {column}. {remedy} first.")


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def one_per_row(labels: Any, n_rows: int, name: str) -> Array:
    labels = np.asarray(labels)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"{name} must hold one label for each of the {n_rows} rows; "
            f"its shape is {labels.shape}."
        )
    return labels


def encode(labels: Any, n_rows: int, name: str) -> tuple[Array, Array]:
    """The sorted distinct labels, and each row's position among them."""
    given, labels = labels, one_per_row(labels, n_rows, name)
    try:
        # NumPy turns a list's NaN or 1 into text if there is text beside it.
        is_cast = labels.dtype.kind == "U" and not isinstance(given, np.ndarray)
        if is_cast and not all(isinstance(label, str) for label in given):
            raise TypeError
        if (missing := np.flatnonzero(labels != labels)).size:
            raise ValueError(f"{name} is missing (NaN) at row {missing[0]}.")
        return np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} has missing labels, or mixes text and numbers.") from None


def number(value: Any, name: str, *, positive: bool = False) -> float:
    """A finite number that is at least 0, or above 0 if `positive`."""
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf or (positive and value == 0):
        kind = "above 0" if positive else "of at least 0"
        raise ValueError(f"{name} must be a finite number {kind}; got {value!r}.")
    return float(value)


def count(value: Any, name: str, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")
    return int(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
    return value


def limits(max_iter: Any, max_time: Any) -> None:
    """A solver's optional limits."""
    if max_iter is not None:
        count(max_iter, "max_iter", minimum=0)
    if max_time is not None:
        number(max_time, "max_time")
