"""Weka's ARFF, with dense or sparse rows."""

import re
from collections.abc import Sequence
from pathlib import Path

# liac-arff, as scikit-learn ships it. SciPy's parser has no sparse rows, strings or accents.
from sklearn.externals import _arff

from workbench.data.cells import StoredNumber, tidy
from workbench.data.columns import distinct_names
from workbench.data.errors import DataError, parsing
from workbench.data.files import read_text
from workbench.data.limits import check_cells
from workbench.data.options import Options
from workbench.data.table import Table

_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.IGNORECASE)


def read_arff(path: Path, options: Options) -> Table:
    lines = [tidy(line) for line in read_text(path, options.encoding).split("\n")]
    start = next((n for n, line in enumerate(lines, 1) if line.lower().startswith("@data")), None)
    if start is None:
        raise DataError("no @data line, so this is not an ARFF file. Pass another format=.")
    header = [_declaration(line) for line in lines[:start]]
    rows = [n for n, line in enumerate(lines[start:], start + 1) if line and line[0] != "%"]
    if not rows:
        raise DataError("no rows below @data. Export the file again.")
    check_cells(len(rows) * sum(bool(_ATTRIBUTE.match(line)) for line in header))
    with parsing("ARFF"):
        content = _arff.load(iter(header + lines[start:]))
    names, kinds = zip(*content["attributes"], strict=True)
    columns: list[Sequence[str]] = [
        [_cell(value) for value in column] for column in zip(*content["data"], strict=True)
    ]
    nominal = frozenset(at for at, kind in enumerate(kinds) if isinstance(kind, list))
    return Table(distinct_names(names), columns, rows, named=True, nominal=nominal)


def _declaration(line: str) -> str:
    """Respell a header line for the parser, which truncates integers and knows no dates."""
    match = _ATTRIBUTE.fullmatch(line)
    if not match:
        return " ".join(line.split())
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", match[2])
    kind = re.sub(r"(?i)^date\b.*", "string", kind)
    return f"@attribute {match[1]} {kind}"


def _cell(value: float | str | None) -> str:
    if value is None:
        return ""
    return tidy(value) if isinstance(value, str) else StoredNumber.of(value)
