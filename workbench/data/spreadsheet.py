"""Excel workbooks."""

import io
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from workbench.data.cells import StoredNumber, is_number, tidy
from workbench.data.errors import DataError, listing, parsing
from workbench.data.files import check_archive, read_bytes
from workbench.data.limits import check_cells
from workbench.data.options import Key, Options
from workbench.data.table import SAMPLE, RawTable, Row, to_table


def read_xlsx(path: Path, options: Options) -> RawTable:
    import openpyxl  # slow to import, and needed for this format alone

    content = read_bytes(path)
    with parsing("xlsx"):
        check_archive(content)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        with closing(book):
            rows = _read_rows(_choose_sheet(book.worksheets, options.sheet))
    width = max((len(row.cells) for row in rows), default=0)
    check_cells(width * len(rows))
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    return to_table(rows, options)


def _choose_sheet(sheets: list[Any], wanted: Key | None) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some writers declare a wrong size, which would cut the table
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        for keys in (titles, [str(position) for position in range(len(titles))]):
            if str(wanted) in keys:
                return sheets[keys.index(str(wanted))]
        raise DataError(f"no sheet {wanted!r}. The sheets are {listing(titles)}.")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    for test in (is_number, bool):  # a cover or a page of notes has no rows of numbers
        tables = [sheet for sheet in visible if _has_rows_of(test, sheet)]
        if len(tables) > 1:
            names = listing(sheet.title for sheet in tables)
            raise DataError(f"any of the sheets {names} may be meant. Choose one with sheet=.")
        if tables:
            return tables[0]
    return visible[0]


def _has_rows_of(test: Callable[[str], bool], sheet: Any) -> bool:
    """Whether one of the first rows has several cells, of which one passes the test."""
    rows = ([_cell(value) for value in values] for values in islice(sheet.values, SAMPLE))
    return any(sum(map(bool, cells)) > 1 and any(map(test, cells)) for cells in rows)


def _read_rows(sheet: Any) -> list[Row]:
    rows = []
    count = 0
    for number, values in enumerate(sheet.values, 1):
        count += len(values)
        check_cells(count)
        cells = [_cell(value) for value in values]
        if any(cells):
            rows.append(Row(number, cells))
    return rows


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()  # as the spreadsheet shows it, and writes it to CSV
    if isinstance(value, int | float):
        return StoredNumber.of(value)
    return "" if value is None else tidy(str(value))
