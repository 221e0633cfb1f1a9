"""CSV, TSV and whitespace tables."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

from workbench.data.cells import is_number, tidy
from workbench.data.errors import DataError, warn
from workbench.data.files import read_text
from workbench.data.limits import check_cells
from workbench.data.options import Options
from workbench.data.table import Row, Table, to_table, usual_length

DELIMITERS = "\t;|, "  # ties go to the earlier; a space stands for any run of spaces and tabs
SAMPLE_CHARACTERS = 100_000


def read_delimited(path: Path, options: Options) -> Table:
    lines = read_text(path, options.encoding).split("\n")
    delimiter = options.delimiter
    if declared := re.fullmatch(r'"?sep=([^"])"?', lines[0], re.IGNORECASE):  # Excel's hint
        delimiter, lines[0] = delimiter or declared[1], ""
    lines = ["" if n in options.skip_rows else line for n, line in enumerate(lines, 1)]
    delimiter = delimiter or _find_delimiter(lines)
    if delimiter != " ":
        check_cells(sum(line.count(delimiter) + 1 for line in lines if line))
    else:
        check_cells(sum(len(line.split()) for line in lines))
    rows = list(_split(lines, delimiter))
    filled = [row for row in rows if any(row.cells)]
    if options.header is not False and _has_row_names(filled):
        is_quoted = all(lines[row.number - 1].lstrip().startswith('"') for row in filled)
        # Without R's quotes, a short first line may be a title, or the commas decimal ones.
        if is_quoted or delimiter == "\t" or (options.header and delimiter != ","):
            if not is_quoted:
                warn("The header is one name short, so each row's first cell was left out.")
            for row in filled[1:]:
                del row.cells[0]
            options = replace(options, header=True)
    return to_table(rows, options, expect_point=delimiter != ";")


def _has_row_names(rows: list[Row]) -> bool:
    """Whether each row starts with a name of its own that the header has no cell for, as in R."""
    if len(rows) < 2:
        return False
    header, *body = (row.cells for row in rows)
    return (
        len(header) > 1
        and all(header)
        and not any(map(is_number, header))
        and all(len(cells) == len(header) + 1 for cells in body)
        and any(cells[-1] for cells in body)
        and any(map(is_number, body[0][1:]))  # else the header is a title, and this the header
        and len({cells[0] for cells in body}) == len(body)
        and all(cells[0].isdecimal() or not is_number(cells[0]) for cells in body)
    )


def _split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":  # numpy.savetxt puts "# " before its header
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    # An unclosed quote would swallow the rows below it, so the parser has to be strict.
    padding = re.compile(rf'" +(?={re.escape(delimiter)}|$)')
    if delimiter != " ":
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = 1
    try:
        for cells in reader:
            yield Row(number, [tidy(cell) for cell in cells])
            number = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"row {number} cannot be split into cells ({error}). Check its quotation marks."
        ) from error


def _find_delimiter(lines: list[str]) -> str:
    """The delimiter that gives the most numbers in rows of equal length."""
    sample: list[str] = []
    size = 0
    for line in lines:
        if size > SAMPLE_CHARACTERS and len(sample) >= 20:
            break
        if line.strip():
            sample.append(line)
            size += len(line)

    scores = {}
    for delimiter in DELIMITERS:
        rows = _sample_rows(sample, delimiter)
        length = usual_length(rows) if rows else 0
        if length < 2:
            continue
        regular = [row for row in rows if len(row) == length]
        if delimiter in "\t;" and _is_whole_table(rows, length):
            return delimiter  # any commas and spaces are inside its cells
        numbers = sum(is_number(cell) for row in regular for cell in row)
        scores[delimiter] = (numbers, len(regular))
    return max(scores, key=lambda delimiter: scores[delimiter], default=",")


def _sample_rows(sample: list[str], delimiter: str) -> list[list[str]]:
    """The rows before the first that this delimiter cannot split."""
    rows = []
    try:
        for row in _split(sample, delimiter):
            rows.append(row.cells)
    except DataError:
        pass  # the wrong delimiter, or a flaw that the full reading reports
    return rows


def _is_whole_table(rows: list[list[str]], length: int) -> bool:
    """Whether, below any titles, every row has this length and some cell is a number."""
    body = list(dropwhile(lambda row: len(row) == 1, rows))
    if any(cell.endswith(",") for cell in body[-1]):  # commas, aligned with tabs
        return False
    return all(len(row) == length for row in body) and any(map(is_number, body[-1]))
