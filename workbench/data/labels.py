"""Class labels, from a column or from a file of their own."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from workbench._typing import Array
from workbench.data.cells import Column, is_number, tidy, warn_of_lookalikes
from workbench.data.columns import LABEL_NAMES
from workbench.data.errors import DataError, quote, warn
from workbench.data.files import read_text

# Not `007` or `1.000`, which are codes or have two readings.
_WHOLE = re.compile(r"[-+−]?(0|[1-9]\d{0,14})([.,](0{1,2}|0{4,}))?|[-+]?\d([.,]\d+)?[eE]\+?\d\d?")


def to_labels(column: Column) -> Array:
    """Integers where every label is a whole number, and otherwise the text as it stands."""
    cells = column.cells
    distinct = list(dict.fromkeys(cells))
    if len(distinct) == len(cells) >= 10:
        warn(f"Every row has its own label in {quote(column.name)}. If it is an id, pass label=.")
    if all(_WHOLE.fullmatch(cell) for cell in distinct):
        values = {cell: float(cell.replace(",", ".").replace("−", "-")) for cell in distinct}
        if all(value.is_integer() and abs(value) < 2**53 for value in values.values()):
            return np.array([values[cell] for cell in cells], dtype=np.int64)
    if fraction := measurement_in(cells):
        raise DataError(
            f"{column.at(cells.index(fraction))}, which is a measurement and not a class. "
            "Name the column of classes with label=, or pass label=None."
        )
    warn_of_lookalikes(column, distinct)
    return np.array(cells, dtype=str)


def measurement_in(cells: Sequence[str]) -> str | None:
    """A fraction among numbers that are too varied to be classes."""
    distinct = list(dict.fromkeys(cells))
    if len(distinct) <= min(len(cells) / 2, 20) or not all(map(is_number, distinct)):
        return None
    fractions = (cell for cell in distinct if re.search(r"[.,]\d*[1-9]", cell))
    return next((cell for cell in fractions if not _WHOLE.fullmatch(cell)), None)


def check_default(column: Column, is_called_label: bool, missing: Collection[str]) -> None:
    """Refuse to take as the label, unasked, a column that does not sort the rows into classes."""
    present = [cell for cell in column.cells if cell not in missing]
    distinct = set(present)
    if len(distinct) == 1 and len(column.cells) > 1:
        fault = f"holds only {quote(present[0])}"
    elif len(present) >= 10 and 2 * len(distinct) > len(present) and not is_called_label:
        fault = f"has {len(distinct)} different values in {len(present)} rows"
    elif is_called_label or len(column.cells) < 10 or not present:
        return
    elif 2 * len(present) < len(column.cells):
        fault = "is mostly empty"
    elif sum(count > 1 for count in Counter(present).values()) < 2:
        fault = "repeats only one of its values"
    else:
        return
    raise DataError(
        f"{quote(column.name)} {fault}, so it is not taken as the label. Which is the label? "
        "Name it with label=, and leave out any column of remarks with drop=."
    )


def labelled_rows(column: Column, missing: Collection[str], policy: str) -> Array:
    """A mask of the rows that have a label."""
    present = np.array([cell not in missing for cell in column.cells])
    if not present.any():
        raise DataError(f"the label column {quote(column.name)} is empty. Pass label=None.")
    if policy == "error" and not present.all():
        raise DataError(
            f"{column.at(int(present.argmin()))}, so the row has no label. Fill it in or pass "
            "missing='drop'. If that text is a class, list the missing_values= without it."
        )
    return present


def read_lines(path: Path, encoding: str | None) -> list[str]:
    try:
        return [tidy(line) for line in read_text(path, encoding).rstrip().split("\n")]
    except DataError as error:
        raise DataError(f"{path}: {error}") from error


def read_label_file(path: Path, encoding: str | None) -> Column:
    """One label a line, or the BBC sets' `%` header followed by `document class` lines."""
    lines = read_lines(path, encoding)
    entries = [(n, line) for n, line in enumerate(lines, 1) if line and line[0] != "%"]
    if entries and entries[0][1].casefold() in LABEL_NAMES:
        entries.pop(0)
    if not entries:
        raise DataError(f"{path} holds no labels. Write one label a line.")
    pairs = [re.fullmatch(r"(\d+)[\s,;]+(\S.*)", line) for _, line in entries]
    indices = [int(pair[1]) for pair in pairs if pair]
    if len(set(indices)) == len(entries) > 1:
        first = min(indices)
        if first > 1 or max(indices) - first >= len(indices):
            raise DataError(
                f"{path} numbers {len(indices)} rows from {first} to {max(indices)}. "
                "Number them from 0 or 1 without gaps."
            )
        labels = [pair[2] for pair in pairs if pair]
        entries = [(entries[at][0], labels[at]) for at in np.argsort(indices)]
    classes = {
        str(code): name
        for line in lines
        if (declared := re.fullmatch(r"%Clusters\s+\d+\s+(.+)", line))
        for code, name in enumerate(declared[1].split(","))
    }
    cells = [classes.get(label, label) for _, label in entries]
    return Column(path.name, cells, [number for number, _ in entries])
