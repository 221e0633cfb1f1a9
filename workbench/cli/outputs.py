"""Files that commands write."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[-+]+|[-+](\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


class Kind(NamedTuple):
    """What a command writes, and a test of whether an existing file is one of those."""

    name: str
    describes: Callable[[Path], bool]


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(200)


PROOF = Kind(
    "a proof",
    lambda path: bool(re.match(rb'{\s*"format":\s*"metric-workbench-proof"', first_bytes(path))),
)


def checked_output(name: str, inputs: Iterable[Path], kind: Kind | None = None) -> Path:
    """The path to write, once it is known to be writable and none of the `inputs`.

    With a `kind`, a file that is already there must be of that kind, or empty.
    """
    from workbench._atomic import check_writable

    path = Path(name).expanduser()
    check_writable(path)
    for source in inputs:
        if path.exists() and source.expanduser().exists() and path.samefile(source.expanduser()):
            raise ValueError(f"Writing {name} would destroy the input {source}. Name another file.")
    if kind and path.exists() and path.stat().st_size and not kind.describes(path):
        raise ValueError(f"{path} exists and is not {kind.name}. Name another file, or delete it.")
    return path


def as_text_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe.

    >>> [as_text_cell(label) for label in ["=1+1", "-ve", "-1", "+1", "+"]]
    ["'=1+1", "'-ve", '-1', '+1', '+']
    """
    if isinstance(value, str) and _FORMULA_START.match(value) and not _HARMLESS.fullmatch(value):
        return f"'{value}"
    return value


def to_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A table as CSV, without a last line break."""
    lines = []
    for row in (header, *rows):
        cells = [as_text_cell(cell) for cell in row]
        # Many spreadsheets also split at these, which would start a new, unguarded cell.
        splits = any(isinstance(cell, str) and re.search(r"[;\t]", cell) for cell in cells)
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC if splits else csv.QUOTE_MINIMAL).writerow(
            cells
        )
        lines.append(line.getvalue().removesuffix("\r\n"))
    return "\n".join(lines)


def write_csv(path: Path, text: str) -> None:
    """Excel reads UTF-8 only after a byte-order mark, so one is added where it is needed."""
    from workbench._atomic import replacing

    with replacing(path) as file:
        file.write(f"{text}\n".encode("ascii" if text.isascii() else "utf-8-sig"))
