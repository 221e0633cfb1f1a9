"""`read_answer`: what another program wrote, in the form that `verify` takes."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks
from workbench._typing import Array
from workbench.data.containers import read_arrays
from workbench.data.errors import DataError, parsing, quote, warn
from workbench.data.files import read_text
from workbench.exchange.standard_form import StandardForm
from workbench.problems import Problem

KEYS = ("x", "f", "diagonal", "local", "M", "v")
# MOSEK and GLPK put one of these between a column's name and its value.
_BASIS_MARKS = frozenset(["B", "BS", "SB", "LL", "UL", "EQ", "UN", "NL", "NU", "NF", "NS"])
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_SEPARATORS = re.compile(r"""[\s,;=:{}\[\]"']+""")
_DECIMAL_COMMA = re.compile(r"\d,\d")
_SDPA_VECTOR = re.compile(r"xVec\s*=\s*\{([^}]*)\}")
_PAST_THE_COLUMNS = re.compile(r"^# (Rows|Dual|Basis)", re.MULTILINE)  # in HiGHS's files


def read_answer(problem: Problem, path: str | os.PathLike[str]) -> Any:
    """An outside solver's answer to an exported problem, ready for `verify`.

    Parameters
    ----------
    problem : Problem
    path : path-like
        An .npz, .mat or .json file with `x` (the exported columns), `f` (LEML's 2^m values),
        `diagonal` and `local` (SCLM's matrices), or `M` and `v` (the hybrid's, or `M` for a
        single matrix). Or a text file: columns by name, as HiGHS and Gurobi write them; the output
        of CSDP or SDPA; or only the numbers of `x` or `f`.

    Returns
    -------
    answer
    """
    source = Path(path).expanduser()
    try:
        if source.suffix.lower() in (".npz", ".mat"):
            return _from_arrays(problem, read_arrays(source, KEYS), source.suffix.lower() == ".mat")
        text = read_text(source)
        if source.suffix.lower() != ".json":
            return _from_text(problem, text)
        with parsing("JSON"):
            content = json.loads(text)
        if isinstance(content, dict):
            return _from_arrays(problem, content, False)
        return _from_numbers(problem, _checks.finite(content, "The list").ravel())
    except DataError as error:
        raise DataError(f"{source}: {error}") from error


def _from_arrays(problem: Problem, arrays: Mapping[str, Any], is_matlab: bool) -> Any:
    if "x" in arrays:
        return _from_columns(problem, _checks.finite(arrays["x"], "x").ravel())
    if "f" in arrays:
        return arrays["f"]
    if "M" in arrays:
        return (arrays["M"], arrays.get("v")) if "v" in problem.symbols else arrays["M"]
    if "diagonal" not in arrays or "local" not in arrays:
        raise DataError("it must hold x, or f, or diagonal and local, or M and v.")
    local = arrays["local"]
    if getattr(local, "dtype", None) == object:  # noqa: E721  (a cell array)
        return arrays["diagonal"], list(local.ravel())
    if not sparse.issparse(local):
        local = _checks.finite(local, "local")
    # MATLAB stacks matrices along the last axis.
    return arrays["diagonal"], np.moveaxis(local, -1, 0) if is_matlab and local.ndim == 3 else local


def _from_text(problem: Problem, text: str) -> Any:
    if found := _SDPA_VECTOR.search(text):
        return _from_columns(problem, _numbers(found[1]))
    if _DECIMAL_COMMA.search(text) and "." not in text and len(text.strip().splitlines()) > 1:
        raise DataError("its commas may be decimal commas. Write numbers with a point.")
    lines = [_tokens(line) for line in _PAST_THE_COLUMNS.split(text)[0].splitlines()]
    parameters = StandardForm(problem)
    names, values = set(parameters.names), {}
    for number, line in enumerate(lines, 1):
        for at, name in enumerate(line):
            if name in names:
                value = next((one for one in line[at + 1 :] if one not in _BASIS_MARKS), "")
                if not _NUMBER.fullmatch(value) or name in values:
                    fault = "comes twice" if name in values else "has no number after it"
                    raise DataError(f"in line {number}, {name} {fault}.")
                values[name] = float(value)
    if values:
        if missing := [name for name in parameters.names if name not in values]:
            warn(f"The answer leaves out {len(missing)} columns, such as {missing[0]}. They are 0.")
        return parameters.as_answer(np.array([values.get(name, 0.0) for name in parameters.names]))

    rows = [line for line in lines if line and not line[0].startswith(("#", "%"))]
    # CSDP writes x on the first line, and then the entries of two matrices.
    if len(rows) > 1 and all(
        len(row) == 5 and all(map(str.isdecimal, row[:4])) for row in rows[1:]
    ):
        return _from_columns(problem, _numbers(" ".join(rows[0])))
    if len(rows) > 1 and any(len(row) > 1 for row in rows):
        raise DataError(
            f"it names none of this problem's columns, such as {parameters.names[0]}, and is no "
            "single row or column of numbers."
        )
    return _from_numbers(problem, _numbers(" ".join(token for row in rows for token in row)))


def _tokens(text: str) -> list[str]:
    return [token for token in _SEPARATORS.split(text) if token]


def _numbers(text: str) -> Array:
    tokens = _tokens(text)
    if (
        wrong := next((token for token in tokens if not _NUMBER.fullmatch(token)), None)
    ) is not None:
        raise DataError(f"{quote(wrong)} is neither a number nor a column of this problem.")
    return np.array(tokens, dtype=np.float64)


def _from_numbers(problem: Problem, values: Array) -> Any:
    """Unnamed numbers are LEML's values if there are 2^m of them, and else the columns."""
    if "f" not in problem.symbols or len(values) != 2**problem.n_features:
        return _from_columns(problem, values)
    if len(values) in _lengths(StandardForm(problem)):
        raise DataError(f"its {len(values)} numbers could be x or f. Save them under that name.")
    return values


def _from_columns(problem: Problem, x: Array) -> Any:
    form = StandardForm(problem)
    if len(x) not in (lengths := _lengths(form)):
        raise DataError(
            f"it holds {len(x):,} numbers, and the exported problem has {lengths[1]:,} columns, "
            f"of which the first {lengths[0]:,} would do."
        )
    return form.as_answer(x[: lengths[0]])


def _lengths(form: StandardForm) -> tuple[int, int, int]:
    """Of the parameters, of all columns, and of those of the SDPA file."""
    program = form.program()
    size = len(program.column_names)
    squares = int(np.count_nonzero(program.columns["quadratic"]))
    return len(form.names), size, size + squares
