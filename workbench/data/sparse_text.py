"""The two text formats for sparse matrices: svmlight and Matrix Market."""

import io
import re
from dataclasses import replace
from pathlib import Path

from scipy.io import mminfo, mmread
from sklearn.datasets import load_svmlight_file

from workbench.data.errors import DataError, parsing, quote
from workbench.data.files import plain_path, read_text
from workbench.data.labels import read_label_file, read_lines
from workbench.data.limits import check_matrix
from workbench.data.matrix import Stored, as_column
from workbench.data.options import Options

_NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf))"


def read_svmlight(path: Path, options: Options) -> Stored:
    """Feature `xN` is index N, so that files with different indices in use still agree."""
    if options.label not in (..., None, "label", 0, "0"):
        raise DataError("svmlight has its label first on each line. Leave out label=.")
    text = read_text(path, options.encoding)
    lines = [line.partition("#")[0].strip() for line in text.split("\n")]
    pattern = rf"{_NUMBER}(?:\s+qid:\d+)?(?:\s+\d+:{_NUMBER})*"
    _check_lines(lines, 1, pattern, "label index:value index:value ...")
    if not any(lines):
        raise DataError("the file has no rows. Export it again.")
    with parsing("svmlight"):
        X, y = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)

    wanted = options.recipe.layout if options.recipe else options.columns or []
    indices = [int(key[1:]) for key in map(str, wanted) if re.fullmatch(r"x\d+", key)]
    width = max(X.shape[1], max(indices, default=0) + 1)
    check_matrix(X.shape[0], width, X.nnz)
    X.resize(X.shape[0], width)
    first = 0 if 0 in indices or (X.indices == 0).any() else 1
    names = [f"x{index}" for index in range(first, width)]
    return Stored(X[:, first:], as_column("label", y), names, upright=True)


def read_matrix_market(path: Path, options: Options) -> Stored:
    lines = [line.strip() for line in read_text(path, options.encoding).split("\n")]
    entries = ["" if line.startswith("%") else line for line in lines]
    with parsing("Matrix Market"):
        content = "\n".join([lines[0], *filter(None, entries), ""]).encode()
        rows, columns, count, layout, field, _ = mminfo(io.BytesIO(content))
        check_matrix(rows, columns, count)
        if field == "complex":
            raise DataError("the matrix holds complex values. Save it with real numbers.")
        # The parser stops at the first strange character, and would read `1,5` as 1.
        parts = {"row column": r"\d+\s+\d+"} if layout == "coordinate" else {}
        if field != "pattern":
            is_real = field in ("real", "double")
            parts |= {"value": _NUMBER} if is_real else {"integer": r"[-+]?\d+"}
        start = next(number for number, line in enumerate(entries, 1) if line)
        _check_lines(entries[start:], start + 1, r"\s+".join(parts.values()), " ".join(parts))
        X = mmread(io.BytesIO(content), spmatrix=False)

    stored = Stored(X, label_key=None if options.label is ... else options.label, upright=False)
    label_file = _beside(path, ".classes") or _beside(path, ".labels")
    if label_file and not options.label_file and stored.label_key is None:
        stored = replace(stored, labels=read_label_file(label_file, options.encoding))
    names_file = _beside(path, ".terms")
    if names_file and not options.names_file:
        stored = replace(stored, names=read_lines(names_file, options.encoding))
    return stored


def _beside(path: Path, suffix: str) -> Path | None:
    plain = plain_path(path).with_suffix(suffix)
    return next((p for p in (plain, plain.with_name(plain.name + ".gz")) if p.is_file()), None)


def _check_lines(lines: list[str], first: int, pattern: str, form: str) -> None:
    valid = re.compile(pattern, re.ASCII)
    for number, line in enumerate(lines, first):
        if line and not valid.fullmatch(line):
            raise DataError(
                f"row {number} holds {quote(line)}. Write it as '{form}', with decimal points."
            )
