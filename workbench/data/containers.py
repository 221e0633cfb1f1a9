"""Files of named arrays: MATLAB's .mat and NumPy's .npz. Nothing is ever unpickled."""

import io
import math
import zipfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from workbench._typing import Array, Matrix
from workbench.data.columns import LABEL_NAMES
from workbench.data.errors import DataError, listing, parsing, quote
from workbench.data.files import check_archive, read_bytes
from workbench.data.labels import check_default
from workbench.data.limits import check_matrix
from workbench.data.matrix import Stored, as_column
from workbench.data.npy import declared
from workbench.data.options import Options

Shapes = Mapping[str, tuple[int, ...]]

_MATRIX_NAMES = frozenset({"x", "fea", "data", "features"})
_LABEL_NAMES = LABEL_NAMES | {"y", "gnd"}


def read_mat(path: Path, options: Options) -> Stored:
    with parsing("MATLAB"):
        return _choose(*_open_mat(read_bytes(path)), options)


def read_npz(path: Path, options: Options) -> Stored:
    content = read_bytes(path)
    with parsing("npz"):
        shapes, load = _open_npz(content)
        if not {"format", "shape", "data"} <= shapes.keys():
            return _choose(shapes, load, options)
        _check_shape(tuple(load("shape").tolist()), dense=False)
        X = _checked(sparse.load_npz(io.BytesIO(content)))
    return Stored(X, label_key=None if options.label is ... else options.label)


def read_arrays(path: Path, names: Collection[str]) -> dict[str, Matrix]:
    """Those of the named arrays that a .mat or .npz file holds."""
    is_mat = path.suffix.lower() == ".mat"
    with parsing("MATLAB" if is_mat else "npz"):
        shapes, load = (_open_mat if is_mat else _open_npz)(read_bytes(path))
        return {name: _checked(load(name)) for name in shapes if name in names}


def _open_mat(content: bytes) -> tuple[Shapes, Callable[[str], Matrix]]:
    if matfile_version(io.BytesIO(content))[0] == 2:
        raise DataError("this is a MATLAB 7.3 file. Save it with save(..., '-v7').")
    variables = whosmat(io.BytesIO(content))
    shapes = {name: shape for name, shape, _ in variables}
    kinds = {name: kind for name, _, kind in variables}

    def load(name: str) -> Matrix:
        _check_shape(shapes[name], dense=kinds[name] != "sparse")
        return loadmat(io.BytesIO(content), variable_names=[name], spmatrix=False)[name]

    return shapes, load


def _open_npz(content: bytes) -> tuple[Shapes, Callable[[str], Matrix]]:
    check_archive(content)
    shapes = _npz_shapes(content)

    def load(name: str) -> Matrix:
        _check_shape(shapes[name], dense=True)
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            return archive[name]

    return shapes, load


def _npz_shapes(content: bytes) -> Shapes:
    """The shape of each array, from its header alone."""
    shapes = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.namelist():
            with archive.open(member) as stream:
                shapes[member.removesuffix(".npy")] = declared(stream)[0]
    return shapes


def _check_shape(shape: tuple[int, ...], dense: bool) -> None:
    if len(shape) >= 2:
        check_matrix(shape[0], shape[1], math.prod(shape) if dense else 0)
    elif shape:
        check_matrix(1, 1, shape[0])


def _checked(X: Matrix) -> Matrix:
    """SciPy's compiled code trusts a sparse matrix's indices, so check those from a file."""
    if hasattr(X, "check_format"):
        X.check_format(full_check=True)
    return X


def _choose(shapes: Shapes, load: Callable[[str], Matrix], options: Options) -> Stored:
    def only(candidates: list[str], usual: frozenset[str], option: str) -> str | None:
        names = [name for name in shapes if name.lower() in usual] or candidates
        if len(names) > 1:
            raise DataError(f"any of {listing(names)} may be meant. Choose one with {option}=.")
        return next(iter(names), None)

    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    variable = options.variable or only(matrices, _MATRIX_NAMES, "variable")
    if variable is None or len(shapes.get(variable, ())) != 2:
        found = ", ".join(f"{quote(name)} {shape}" for name, shape in shapes.items())
        raise DataError(f"name a two-dimensional array with variable=. The file has: {found}.")
    X = _checked(load(variable))
    names = None
    if "feature_names" in shapes:
        names = list(as_column("", _vector("feature_names", load)).cells)

    label = options.label
    if label is ... and not options.label_file:
        vectors = [
            name
            for name, shape in shapes.items()
            if name not in (variable, "feature_names")
            and math.prod(shape) == max(shape, default=0) in X.shape
        ]
        label = only(vectors, _LABEL_NAMES, "label")
    if isinstance(label, str) and label in shapes:
        labels = as_column(label, _vector(label, load))
        if options.label is ... and not options.recipe:
            check_default(labels, label.lower() in _LABEL_NAMES, options.missing_values)
        return Stored(X, labels, names)
    if isinstance(label, str) and label not in (names or ()) and not label.lstrip("x-").isdecimal():
        raise DataError(f"no variable {quote(label)}. The file has {listing(shapes)}.")
    return Stored(X, names=names, label_key=None if label is ... else label)


def _vector(name: str, load: Callable[[str], Matrix]) -> Array:
    values = load(name)
    if math.prod(values.shape) != max(values.shape, default=0):
        raise DataError(f"{quote(name)} has shape {values.shape}. Save it as a single vector.")
    values = np.ravel(_checked(values).toarray() if sparse.issparse(values) else values)
    if values.dtype == object:  # a MATLAB cell array
        return np.array([cell.item() if cell.size else "" for cell in values])
    return np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values
