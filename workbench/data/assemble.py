"""The last step for every format: missing values, labels, and a look for id columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.data.cells import Column
from workbench.data.columns import pick
from workbench.data.dataset import Dataset
from workbench.data.errors import DataError, quote, warn
from workbench.data.ids import check_doubtful
from workbench.data.labels import labelled_rows, to_labels
from workbench.data.options import Options
from workbench.data.recipe import Recipe


def assemble(
    X: Matrix, labels: Column | None, rows: Sequence[int], recipe: Recipe, options: Options
) -> Dataset:
    """Finish a data set from features in which NaN marks a missing value."""
    policy = "impute" if recipe.impute and options.missing == "error" else options.missing
    names = recipe.feature_names
    numbers = np.array(rows)
    keep = np.ones(len(numbers), dtype=bool)
    if labels is not None:
        keep = labelled_rows(labels, options.missing_values, policy)

    at_row, at_column = _where(X, np.isinf)
    if at_row.size:
        raise DataError(
            f"row {numbers[at_row[0]]}, column {quote(names[at_column[0]])} is infinite. "
            "Mend the value or drop= the column."
        )
    at_row, at_column = _where(X, np.isnan)
    can_impute = not sparse.issparse(X) and not (options.recipe and recipe.fill is None)
    if at_row.size and (policy == "error" or (policy == "impute" and not can_impute)):
        raise DataError(
            f"row {numbers[at_row[0]]}, column {quote(_sources(recipe)[at_column[0]])} has no "
            f"value (incomplete rows: {len(set(at_row))}). Fill it in, or pass missing='drop'"
            + (" or missing='impute'." if can_impute else ".")
        )
    if policy == "drop":
        keep[at_row] = False
    if not keep.any():
        raise DataError("every row has a missing value. Pass missing='impute', or drop= columns.")
    if not keep.all():
        warn(
            f"{np.sum(~keep)} of {len(keep)} rows were left out for missing values, "
            f"starting with row {numbers[keep.argmin()]}."
        )
        X, numbers = X[keep], numbers[keep]
        if labels is not None:
            labels = Column(
                labels.name, list(compress(labels.cells, keep)), list(compress(labels.rows, keep))
            )

    y = None if labels is None else to_labels(labels)
    if not sparse.issparse(X):
        if not options.recipe:
            recipe = replace(recipe, fill=_fill_values(X, recipe), impute=policy == "impute")
            kept = pick(recipe.layout, options.columns or options.keep)
            check_doubtful(X, y, names, {recipe.layout[position] for position in kept})
        if at_row.size and policy == "impute":
            X = np.where(np.isnan(X), np.array(recipe.fill), X)
        X = np.ascontiguousarray(X)
    return Dataset(
        X,
        y,
        names,
        label_name=None if labels is None else labels.name,
        rows=numbers,
        recipe=recipe.to_json(),
    )


def _where(X: Matrix, test: np.ufunc) -> tuple[Array, ...]:
    if not sparse.issparse(X):
        return np.nonzero(test(X))
    stored = np.flatnonzero(test(X.data))
    return np.searchsorted(X.indptr, stored, side="right") - 1, X.indices[stored]


def _sources(recipe: Recipe) -> list[str]:
    """For each feature, the column that it came from."""
    return [name for name in recipe.columns for _ in recipe.categories.get(name, [name])]


def _fill_values(X: Array, recipe: Recipe) -> list[float]:
    """The median of each numeric column, and the commonest category of each encoded one."""
    fill: list[float] = []
    for name in recipe.columns:
        categories = recipe.categories.get(name)
        block = X[:, len(fill) : len(fill) + len(categories or [name])]
        block = block[~np.isnan(block[:, 0])]
        if not block.size:
            raise DataError(f"column {quote(name)} has no values. Pass drop=[{name!r}].")
        if categories:
            fill += np.eye(len(categories))[block.sum(axis=0).argmax()].tolist()
        else:
            fill.append(float(np.median(block)))
    return fill
