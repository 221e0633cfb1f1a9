"""From a stored matrix to features and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.data.assemble import assemble
from workbench.data.cells import Column, StoredNumber, tidy
from workbench.data.columns import Grid, distinct_names, feature_positions, pick
from workbench.data.dataset import Dataset
from workbench.data.errors import DataError
from workbench.data.ids import without_ids
from workbench.data.labels import read_label_file, read_lines
from workbench.data.layout import align
from workbench.data.limits import check_matrix
from workbench.data.options import Key, Options
from workbench.data.recipe import Recipe


@dataclass(frozen=True)
class Stored:
    """What a matrix format holds."""

    X: Matrix
    labels: Column | None = None
    names: list[str] | None = None
    label_key: Key | None = None  # the column of X that holds the labels
    upright: bool | None = None  # are rows examples? True: always. None: usually. False: no telling


def as_column(name: str, values: Array) -> Column:
    cells = [
        StoredNumber.of(value) if isinstance(value, int | float) else tidy(str(value))
        for value in values.tolist()
    ]
    return Column(name, cells, range(1, len(cells) + 1))


def matrix_to_dataset(stored: Stored, options: Options) -> Dataset:
    if options.label_file and options.label is not None:
        stored = replace(stored, labels=read_label_file(options.label_file, options.encoding))
    if options.names_file:
        stored = replace(stored, names=read_lines(options.names_file, options.encoding))
    X = _as_float(stored.X.T if _is_transposed(stored, options) else stored.X)
    header = stored.names or [""] * X.shape[1]
    grid = align(Grid(header, distinct_names(header, options.recipe), partial(_cells, X)), options)
    names = grid.names

    labels, position, key = stored.labels, None, stored.label_key
    if labels is None and options.label is ... and options.recipe:
        key = options.recipe.label if options.recipe.label in names else None
    if key is not None:
        position = pick(names, [key])[0]
        labels = Column(names[position], grid.cells(position), range(1, X.shape[0] + 1))
    if options.label is None:
        labels = None
    elif labels is None and not options.recipe:
        raise DataError(
            "no labels were found. Name their variable or column with label=, give a "
            "label_file=, or pass label=None."
        )

    chosen = feature_positions(grid, position, options)
    if not sparse.issparse(X):  # among the terms of a text, "id" is just a word
        chosen = without_ids(grid, chosen, options)
    if options.recipe and options.recipe.categories:
        raise DataError("the training file had text columns, so this one must be a table too.")
    recipe = options.recipe or Recipe(
        layout=names,
        named=grid.named,
        label=None if position is None else names[position],
        columns=[names[at] for at in chosen],
        missing_values=sorted(options.missing_values),
    )
    if chosen != list(range(len(names))):
        X = X[:, chosen]
    return assemble(X, labels, range(1, X.shape[0] + 1), recipe, options)


def _cells(X: Matrix, position: int) -> Sequence[str]:
    values = X[:, [position]]
    return as_column("", np.ravel(values.toarray() if sparse.issparse(X) else values)).cells


def _as_float(X: Matrix) -> Matrix:
    if X.dtype.kind not in "biuf":
        raise DataError(f"the matrix holds {X.dtype} values. Save it with real numbers.")
    if 0 in X.shape:
        raise DataError(f"the matrix is empty ({X.shape[0]} x {X.shape[1]}). Export it again.")
    check_matrix(X.shape[0], X.shape[1], X.size)
    if not sparse.issparse(X):
        return np.asarray(X, dtype=np.float64)
    X = sparse.csr_matrix(X.astype(np.float64))
    X.sum_duplicates()
    X.eliminate_zeros()
    # Built from its parts, the matrix gets the 32-bit indices that scikit-learn needs.
    return sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape)


def _is_transposed(stored: Stored, options: Options) -> bool:
    """Whether the examples are the columns, judged by the numbers of labels and names."""
    shape = stored.X.shape
    n_labels = None if stored.labels is None else len(stored.labels.cells)
    n_names = None if stored.names is None else len(stored.names)
    given = False if options.transpose is None and stored.upright else options.transpose
    fitting = [
        flipped
        for flipped in ([False, True] if given is None else [given])
        if n_labels in (None, shape[flipped]) and n_names in (None, shape[not flipped])
    ]
    if not fitting:
        counts = {"labels": n_labels, "feature names": n_names}
        found = " and ".join(f"{n} {what}" for what, n in counts.items() if n is not None)
        raise DataError(
            f"the matrix is {shape[0]} x {shape[1]}, which does not fit {found}. "
            "Give one label per example and one name per feature."
        )
    if len(fitting) == 1:
        return fitting[0]
    if shape[0] == shape[1] > 1 and stored.upright is False:
        raise DataError(
            f"the matrix is {shape[0]} x {shape[1]}, so examples may be its rows or its columns. "
            "Pass transpose=False or transpose=True."
        )
    widths = {len(options.recipe.layout), len(options.recipe.columns)} if options.recipe else set()
    return shape[0] in widths and shape[1] not in widths
