"""`export` and `read_problem`. `docs/exchange.md` lists what each file holds."""

import os
import re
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
from workbench.exchange.standard_form import StandardForm
from workbench.exchange.stated_blocks import blocks_in, stated
from workbench.exchange.text_formats import mps_lines, sdpa_lines
from workbench.problems import (
    HybridProblem,
    Impostors,
    LEMLProblem,
    PairTerms,
    Problem,
    SCLMProblem,
    pair_terms,
)
from workbench.problems.losses import name_of

FORMAT, VERSION = "metric-workbench-problem", 2
SUFFIXES = (".mps", ".dat-s", ".npz", ".mat")
KINDS: dict[str, Any] = {
    **{"leml": LEMLProblem, "sclm": SCLMProblem, "hybrid": HybridProblem},  # since version 1
    "blocks": Problem,
}
TABLES = ("X", "U", "fixed")
SPARSE_PARTS = ("data", "indices", "indptr", "shape")
_KEYS = {
    *("format", "version", "kind", "terms", "similar", "threshold", "regions", *TABLES),
    *(f"{name}_{part}" for name in TABLES for part in SPARSE_PARTS),
    *(name for kind in KINDS.values() for name in kind.option_names),
}


def export(problem: Problem, path: str | os.PathLike[str]) -> None:
    """Write a problem for another program to solve. The file's optimum is the problem's own.

    Parameters
    ----------
    problem : Problem
    path : path-like
        Its ending picks the format. ".mps" takes linear and quadratic programs, and ".dat-s"
        (SDPA) also takes PSD cones. ".npz" and ".mat" take any built-in loss, and hold the data
        and options beside the matrices.
    """
    target = Path(path).expanduser()
    if (suffix := target.suffix.lower()) not in SUFFIXES:
        raise ValueError(f"{target.name} must end in one of {', '.join(SUFFIXES)}.")
    check_writable(target)
    kind = next((name for name, cls in KINDS.items() if type(problem) is cls), "")
    if isinstance(getattr(problem, "triplets", None), Impostors):
        if suffix in (".npz", ".mat"):
            raise ValueError(f"{suffix} cannot hold all impostors. Use .dat-s (SDPA) or .mps.")
    elif not kind:
        raise TypeError(
            "Only a Problem, or a LEML, SCLM, hybrid or LMNN one, is exported; got "
            f"{type(problem).__name__}."
        )
    if name_of(problem.loss_function) is None:
        raise ValueError(f"No format can hold {problem.loss_function!r}, which is not built in.")
    if suffix in (".npz", ".mat"):
        matrices = _matrices(problem, suffix == ".mat")  # which refuses a user's block by name
        arrays = _definition(problem, kind, suffix == ".mat") | matrices
        with replacing(target) as file:
            (_write_mat if suffix == ".mat" else _write_npz)(file, arrays)
        return

    program = StandardForm(problem).program()
    if program.columns["logistic"].any():
        raise ValueError(f"{suffix} cannot hold the logistic loss. Use .npz or .mat.")
    if program.columns["log"].any() or any(program.logdet):
        raise ValueError(f"{suffix} cannot hold the regulariser LogDet. Use .npz or .mat.")
    if program.psd and suffix == ".mps":
        raise ValueError("MPS has no PSD cone. Use .dat-s (SDPA), .npz or .mat.")
    with replacing(target) as file:
        lines = (mps_lines if suffix == ".mps" else sdpa_lines)(program)
        file.writelines(f"{line}\n".encode() for line in lines)


def read_problem(path: str | os.PathLike[str]) -> Problem:
    """The problem in an .npz or .mat file that `export` wrote.

    Parameters
    ----------
    path : path-like

    Returns
    -------
    Problem
    """
    source = Path(path).expanduser()
    try:
        if source.suffix.lower() not in (".npz", ".mat"):
            raise DataError("only an exported .npz or .mat file holds a problem's data.")
        arrays = read_arrays(source, _KEYS)
        with parsing("problem"):
            if own := re.findall(r'"(array\d+)"', "".join(np.ravel(arrays.get("blocks", "")))):
                parts = {f"{name}_{part}" for name in own for part in SPARSE_PARTS}
                arrays |= read_arrays(source, {*own, *parts})
            return _problem(arrays, source.suffix.lower() == ".mat")
    except DataError as error:
        raise DataError(f"{source}: {error}") from error


def _definition(problem: Any, kind: str, from_one: bool) -> dict[str, Any]:
    arrays = {"format": FORMAT, "version": VERSION if kind == "blocks" else 1, "kind": kind}
    tables = {name: getattr(problem, name) for name in TABLES if hasattr(problem, name)}
    arrays |= {name: table for name, table in tables.items() if table.shape[1]}
    terms = problem.triplets
    if isinstance(terms, PairTerms):
        arrays |= {"similar": terms.similar, "threshold": terms.threshold}
        terms = terms.pairs
    arrays["terms"] = terms + from_one
    if kind == "sclm":
        is_plain = problem.regions.dtype.kind in "iuf"
        arrays["regions"] = problem.regions if is_plain else _as_text(problem)
    options = problem.options | {"loss": name_of(problem.loss_function)}
    arrays |= {name: value for name, value in options.items() if value is not None}
    return arrays | (stated(problem) if kind == "blocks" else {})


def _as_text(problem: SCLMProblem) -> Array:
    """Labels as text if that keeps their order, which numbers the regions; else as positions."""
    labels, codes = np.unique(problem.regions, return_inverse=True)
    text = [str(label) for label in labels.tolist()]
    return np.array(text)[codes] if text == sorted(set(text)) and all(text) else codes


def _matrices(problem: Problem, from_one: bool) -> dict[str, Any]:
    try:
        program = StandardForm(problem).program()
    except TooLargeError as error:
        warn(f"{error} This one holds no more than that.")
        return {}
    size = max(map(len, program.psd), default=0)
    padded = [np.pad(one, (0, size - len(one)), constant_values=-1) for one in program.psd]
    return program.columns | {
        "logdet": np.array(program.logdet),
        "A": program.matrix(),
        "row_lower": program.row_lower,
        "row_upper": program.row_upper,
        "psd": np.array(padded, np.int64) + from_one,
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


def _problem(arrays: dict[str, Matrix], from_one: bool) -> Problem:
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
    if "blocks" in options:
        own = {name.partition("_")[0] for name in arrays if name.startswith("array")}
        options["blocks"] = blocks_in(options["blocks"], {one: _table(arrays, one) for one in own})
    return kind(tables.pop("X"), terms, **tables, **options)


def _table(arrays: dict[str, Matrix], name: str) -> Matrix:
    if name in arrays:
        return arrays[name]
    *parts, shape = (arrays[f"{name}_{part}"] for part in SPARSE_PARTS)
    table = sparse.csr_array(tuple(parts), shape=tuple(shape))
    table.check_format(full_check=True)
    return table
