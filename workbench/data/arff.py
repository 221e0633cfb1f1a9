"""Weka's ARFF, with dense or sparse rows.

Commas or whitespace separate values, `%` starts a comment, and only an unquoted `?` is missing.
SciPy's parser has no sparse rows or strings, and liac-arff no weights, dates or escaped names.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from workbench.data.cells import StoredNumber, tidy
from workbench.data.errors import DataError, listing, quote, warn
from workbench.data.files import read_text
from workbench.data.limits import check_cells
from workbench.data.options import Options
from workbench.data.table import RawTable

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# A word may hold a `%`, as `10%` does, unless a remark follows it. It may start with one where a
# value is due, as in `{%a, %b}`.
_PERCENT = r"%(?!\s+[^\s,}])"
_IS_DUE = r"(?:(?<=[{,])|(?<=[{,]\s))"
_WORD = rf"""(?:[^\s,{{}}%'"]|{_IS_DUE}{_PERCENT})(?:[^\s,{{}}%]|{_PERCENT})*"""
_TOKEN = re.compile(rf"({_QUOTED}|{_WORD}|[^\s%])|%.*")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-7]{1,3}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    categories: dict[str, None] | None = None  # in their declared order

    @property
    def zero(self) -> str:
        """The cell that a sparse row leaves out."""
        return StoredNumber("0") if self.is_numeric else next(iter(self.categories or ["0"]))

    def cell(self, token: str) -> str:
        if token in ("?", ""):
            return ""
        text = _text(token)
        if self.is_numeric:
            try:
                return "" if math.isnan(value := float(text)) else StoredNumber.of(value)
            except ValueError:
                wanted = "a number with a decimal point"
        elif self.categories is None or text in self.categories:
            return text
        else:
            wanted = f"one of the declared {listing(self.categories)}"
        raise DataError(
            f"column {quote(self.name)} holds {quote(text)}, which is not {wanted}. "
            "Mend it, or write ? for a missing value."
        )


def read_arff(path: Path, options: Options) -> RawTable:
    lines = [tidy(line) for line in read_text(path, options.encoding).split("\n")]
    start = next((n for n, line in enumerate(lines, 1) if line.lower().startswith("@data")), None)
    if start is None:
        raise DataError("no @data line, so this is not an ARFF file. Pass another format=.")
    attributes = []
    for number, line in enumerate(lines[:start], 1):
        if line.lower().startswith("@attribute"):
            with _on_line(number):
                attributes.append(_attribute(_tokens(line)[1:]))
    if not attributes:
        raise DataError("no @attribute line above @data. Declare each column.")
    numbers = [n for n, line in enumerate(lines[start:], start + 1) if line and line[0] != "%"]
    if not numbers:
        raise DataError("no rows below @data. Export the file again.")
    check_cells(len(numbers) * len(attributes))

    rows, weighted = [], []
    zeros = [attribute.zero for attribute in attributes]
    for number in numbers:
        with _on_line(number):
            tokens, weight = _without_weight(_tokens(lines[number - 1]))
            is_sparse = tokens[0] == "{"
            rows.append(
                _sparse(tokens, attributes, zeros) if is_sparse else _dense(tokens, attributes)
            )
        if weight != 1:
            weighted.append(number)
    if weighted:
        warn(
            f"The weights of {len(weighted)} rows were dropped, starting with row {weighted[0]}. "
            "Every row counts once."
        )

    columns: list[Sequence[str]] = list(zip(*rows, strict=True))
    nominal = frozenset(at for at, attribute in enumerate(attributes) if not attribute.is_numeric)
    texts = frozenset(text for at in nominal for text in attributes[at].categories or columns[at])
    header = [attribute.name for attribute in attributes]
    return RawTable(header, columns, numbers, nominal=nominal, texts=texts - {""})


@contextmanager
def _on_line(number: int) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"line {number}: {error}") from None


def _tokens(line: str) -> list[str]:
    """A line's words, quoted texts, commas and braces, without its comment."""
    tokens = _TOKEN.findall(line)
    if "'" in tokens or '"' in tokens:
        raise DataError("a quotation mark is not closed. Close it, or put a backslash before it.")
    return tokens if tokens[-1] else tokens[:-1]


def _text(token: str) -> str:
    """What a token says. The empty string stays `''`, because an empty cell is a missing one."""

    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        return chr(int(code[1:], 16)) if len(code) == 5 else _CONTROLS.get(code, code)

    return tidy(_ESCAPE.sub(unescape, token[1:-1]) if token[0] in "'\"" else token) or "''"


def _values(tokens: list[str]) -> list[str]:
    """The tokens between commas, with an empty one where a comma has no value beside it."""
    if "{" in tokens or "}" in tokens:
        raise DataError("a brace is out of place. Put quotes around a value that holds one.")
    values = []
    for before, token in zip([",", *tokens], [*tokens, ","], strict=True):
        if token != ",":
            values.append(token)
        elif before == ",":
            values.append("")
    return values


def _attribute(tokens: list[str]) -> _Attribute:
    if len(tokens) < 2:
        raise DataError("write an attribute as '@attribute name type'.")
    name, kind = _text(tokens[0]), tokens[1].lower()
    if kind == "{":
        if tokens[-1] != "}":
            raise DataError(f"the categories of {quote(name)} must end in }} on the same line.")
        return _Attribute(
            name, False, dict.fromkeys(map(_text, filter(None, _values(tokens[2:-1]))))
        )
    if re.match(r"(numeric|real|integer)\b", kind):  # a range may follow
        return _Attribute(name, True)
    if kind in ("string", "date"):
        return _Attribute(name, False)
    raise DataError(
        f"attribute {quote(name)} has the type {quote(tokens[1])}, which is not read. Use numeric, "
        "string, date or {categories}, and put quotes around a name with spaces."
    )


def _without_weight(tokens: list[str]) -> tuple[list[str], float]:
    """A row may end in `{weight}`."""
    if len(tokens) < 4 or tokens[-3] != "{" or tokens[-1] != "}":
        return tokens, 1.0
    try:
        return tokens[: -4 if tokens[-4] == "," and len(tokens) > 4 else -3], float(tokens[-2])
    except ValueError:
        raise DataError(f"the row's weight {quote(tokens[-2])} is not a number.") from None


def _dense(tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    values = _values(tokens)
    while len(values) > len(attributes) and not values[-1]:
        values.pop()
    if len(values) != len(attributes):
        raise DataError(
            f"the row has {len(values)} values ({listing(values, 4)}) for {len(attributes)} "
            "attributes. Use decimal points, and put quotes around a value with spaces or commas."
        )
    return [attribute.cell(value) for attribute, value in zip(attributes, values, strict=True)]


def _sparse(tokens: list[str], attributes: list[_Attribute], zeros: list[str]) -> list[str]:
    values = list(filter(None, _values(tokens[1:-1])))
    if tokens[-1] != "}" or len(values) % 2:
        raise DataError("write a sparse row as {index value, index value, ...}.")
    row, seen = zeros.copy(), set()
    for index, value in zip(values[::2], values[1::2], strict=True):
        if not re.fullmatch(r"\d{1,9}", index) or (at := int(index)) >= len(row) or at in seen:
            raise DataError(
                f"the index {quote(index)} is repeated or is not one of 0 to {len(row) - 1}."
            )
        seen.add(at)
        row[at] = attributes[at].cell(value)
    return row
