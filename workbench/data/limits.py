"""The largest input that is read. Each limit is checked before the memory is taken."""

from workbench.data.errors import DataError

MAX_BYTES = 500_000_000  # of one file, after decompression
MAX_CELLS = 20_000_000  # of a table, whose cells are Python strings until they are parsed
MAX_VALUES = 100_000_000  # stored in a matrix
MAX_SIDE = 5_000_000  # rows, or columns
MAX_CATEGORIES = 100  # of one text column


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(
            f"the content is over the limit of {MAX_BYTES:,} bytes. Read a sample of the rows, "
            "or load it yourself and pass the arrays to the estimator."
        )


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise DataError(
            f"the table is over the limit of {MAX_CELLS:,} cells. Read a sample of the rows, "
            "or save it as .npz or svmlight."
        )


def check_matrix(rows: int, columns: int, stored: int) -> None:
    if max(rows, columns) > MAX_SIDE or stored > MAX_VALUES:
        raise DataError(
            f"a {rows:,} x {columns:,} matrix with {stored:,} stored values is over the limit of "
            f"{MAX_SIDE:,} rows or columns and {MAX_VALUES:,} values. Use a part of it."
        )
