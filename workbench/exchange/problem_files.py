"""`export` and `read_problem`. `docs/exchange.md` lists what each file holds."""

import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy import io, sparse

from workbench._atomic import check_writable, replacing
from workbench._checks import TooLargeError
from workbench._typing import Array, Matrix
from workbench._warnings import warn
from workbench.data.containers import read_arrays
from workbench.data.errors import DataError, parsing
from workbench.exchange.program import Program, not_exported, program_of
from workbench.exchange.text_formats import mps_lines, sdpa_lines
from workbench.problems import (
    HybridProblem,
    LEMLProblem,
    PairTerms,
    SCLMProblem,
    TripletProblem,
    pair_terms,
)
from workbench.problems.losses import name_of

FORMAT, VERSION = "metric-workbench-problem", 1
SUFFIXES = (".mps", ".dat-s", ".npz", ".mat")
KINDS: dict[str, Any] = {"leml": LEMLProblem, "sclm": SCLMProblem, "hybrid": HybridProblem}
TABLES = ("X", "U", "fixed")
SPARSE_PARTS = ("data", "indices", "indptr", "shape")
_KEYS = {
    *("format", "version", "kind", "terms", "similar", "threshold", "regions", *TABLES),
    *(f"{name}_{part}" for name in TABLES for part in SPARSE_PARTS),
    *(name for kind in KINDS.values() for name in kind.option_names),
}


def export(problem: TripletProblem, path: str | os.PathLike[str]) -> None:
    """Write a problem for another program to solve. The file's optimum is the problem's own.

    Parameters
    ----------
    problem : LEMLProblem, SCLMProblem or HybridProblem
    path : path-like
        Its ending picks the format. ".mps" takes linear and quadratic programs, and ".dat-s"
        (SDPA) also takes PSD cones. ".npz" and ".mat" take any built-in loss, and hold the data
        and options beside the matrices.
    """
    target = Path(path).expanduser()
    if (suffix := target.suffix.lower()) not in SUFFIXES:
        raise ValueError(f"{target.name} must end in one of {', '.join(SUFFIXES)}.")
    check_writable(target)
    if (kind := next((name for name, cls in KINDS.items() if type(problem) is cls), None)) is None:
        raise not_exported(problem)
    if name_of(problem.loss_function) is None:
        raise ValueError(f"No format can hold {problem.loss_function!r}, which is not built in.")
    if suffix in (".npz", ".mat"):
        arrays = _definition(problem, kind, suffix == ".mat") | _matrices(problem, suffix == ".mat")
        with replacing(target) as file:
            (_write_mat if suffix == ".mat" else _write_npz)(file, arrays)
        return

    program = program_of(problem)
    if program.columns["logistic"].any():
        raise ValueError(f"{suffix} cannot hold the logistic loss. Use .npz or .mat.")
    if program.psd and suffix == ".mps":
        raise ValueError("MPS has no PSD cone. Use .dat-s (SDPA), .npz or .mat.")
    with replacing(target) as file:
        lines = (mps_lines if suffix == ".mps" else sdpa_lines)(program)
        file.writelines(f"{line}\n".encode() for line in lines)


def read_problem(path: str | os.PathLike[str]) -> TripletProblem:
    """The problem in an .npz or .mat file that `export` wrote.

    Parameters
    ----------
    path : path-like

    Returns
    -------
    LEMLProblem, SCLMProblem or HybridProblem
    """
    source = Path(path).expanduser()
    try:
        if source.suffix.lower() not in (".npz", ".mat"):
            raise DataError("only an exported .npz or .mat file holds a problem's data.")
        arrays = read_arrays(source, _KEYS)
        with parsing("problem"):
            return _problem(arrays, source.suffix.lower() == ".mat")
    except DataError as error:
        raise DataError(f"{source}: {error}") from error


def _definition(problem: Any, kind: str, from_one: bool) -> dict[str, Any]:
    arrays = {"format": FORMAT, "version": VERSION, "kind": kind}
    tables = {name: getattr(problem, name) for name in TABLES if hasattr(problem, name)}
    arrays |= {name: table for name, table in tables.items() if table.shape[1]}
    terms = problem.triplets
    if isinstance(terms, PairTerms):
        arrays |= {"similar": terms.similar, "threshold": terms.threshold}
        terms = terms.pairs
    arrays["terms"] = terms + from_one
    if hasattr(problem, "regions"):
        is_plain = problem.regions.dtype.kind in "iuf"
        arrays["regions"] = problem.regions if is_plain else _as_text(problem)
    options = problem.options | {"loss": name_of(problem.loss_function)}
    return arrays | {name: value for name, value in options.items() if value is not None}


def _as_text(problem: SCLMProblem) -> Array:
    """Labels as text if that keeps their order, which numbers the regions; else as positions."""
    labels, codes = np.unique(problem.regions, return_inverse=True)
    text = [str(label) for label in labels.tolist()]
    return np.array(text)[codes] if text == sorted(set(text)) and all(text) else codes


def _matrices(problem: TripletProblem, from_one: bool) -> dict[str, Any]:
    try:
        program: Program = program_of(problem)
    except TooLargeError as error:
        warn(f"{error} This one holds no more than that.")
        return {}
    return program.columns | {
        "A": program.matrix(),
        "row_lower": program.row_lower,
        "row_upper": program.row_upper,
        "psd": np.array(program.psd, np.int64) + from_one,
        "column_names": np.array(program.column_names),
        "row_names": np.array(program.row_names),
    }


def _write_npz(file: BinaryIO, arrays: dict[str, Any]) -> None:
    for name in [name for name, value in arrays.items() if sparse.issparse(value)]:
        matrix = arrays.pop(name)
        arrays |= {f"{name}_{part}": getattr(matrix, part) for part in SPARSE_PARTS}
    np.savez_compressed(file, **arrays)


def _write_mat(file: BinaryIO, arrays: dict[str, Any]) -> None:
    def for_matlab(value: Any) -> Any:
        if sparse.issparse(value):
            return sparse.csc_array(value, copy=True)
        if isinstance(value, np.ndarray) and value.dtype.kind == "U":
            return value.astype(object)  # a cell array, since rows of characters would be padded
        return value

    converted = {name: for_matlab(value) for name, value in arrays.items()}
    io.savemat(file, converted, do_compression=True, oned_as="column")


def _problem(arrays: dict[str, Matrix], from_one: bool) -> TripletProblem:
    def plain(name: str) -> Any:
        values = (
            [np.ravel(one)[0] for one in arrays[name].ravel()]
            if arrays[name].dtype == object
            else arrays[name].ravel()
        )
        return np.array(values) if len(values) > 1 else values[0].item()

    if "format" not in arrays or plain("format") != FORMAT:
        raise DataError("this is no problem that export wrote.")
    if plain("version") > VERSION:
        raise DataError(f"it has format version {plain('version')}. Upgrade metric-workbench.")
    tables = {name: _table(arrays, name) for name in TABLES if {name, f"{name}_data"} & {*arrays}}
    terms = arrays["terms"] - from_one
    if "similar" in arrays:
        terms = pair_terms(terms, np.ravel(plain("similar")), plain("threshold"))
    kind = KINDS[plain("kind")]
    options = {name: plain(name) for name in kind.option_names if name in arrays}
    if "regions" in arrays:
        options["regions"] = np.ravel(plain("regions"))
    return kind(tables.pop("X"), terms, **tables, **options)


def _table(arrays: dict[str, Matrix], name: str) -> Matrix:
    if name in arrays:
        return arrays[name]
    *parts, shape = (arrays[f"{name}_{part}"] for part in SPARSE_PARTS)
    table = sparse.csr_array(tuple(parts), shape=tuple(shape))
    table.check_format(full_check=True)
    return table
