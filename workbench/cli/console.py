"""What commands print: results on stdout, and one-line messages on stderr."""

import argparse
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from workbench._interrupts import Interrupted


class Report(NamedTuple):
    """A command's result as `text`, and as the `data` that `--json` prints in its place.

    With a `failure`, the result is still printed, followed by that error. So it is after
    Ctrl-C, which `is_interrupted` turns into the exit status.
    """

    text: str
    data: Any
    failure: str | None = None
    is_interrupted: bool = False


def so_far(call: Callable[..., Any], *args: Any, **options: Any) -> tuple[Any, bool]:
    """The call's result, or after Ctrl-C what there is of it; and whether it was interrupted."""
    try:
        return call(*args, **options), False
    except Interrupted as interrupt:
        if interrupt.result is None:
            raise
        return interrupt.result, True


class WithoutBars:
    """A stream that denies being a terminal, so that progress bars keep off it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def isatty(self) -> bool:
        return False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def one_line(text: Any) -> str:
    """Text without line breaks, and without characters that a terminal would obey."""
    joined = re.sub(r"\s*[\t\r\n]\s*", " ", str(text)).strip()
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], joined)


def say(message: str) -> None:
    print(one_line(message), file=sys.stderr, flush=True)


def progress(args: argparse.Namespace, message: str) -> None:
    if not args.quiet:
        say(message)


def to_json(data: Any) -> str:
    """Strict JSON, in which NaN and infinities are null."""
    return json.dumps(_plain(data), indent=2, allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns, with numbers on the right.

    >>> print(table(["name", "share"], [["area", 0.51234], ["length", 12]]))
    name     share
    area    0.5123
    length      12
    """
    body = list(rows)
    columns = []
    for position, heading in enumerate(header):
        values = [row[position] for row in body]
        cells = [heading, *(f"{v:.4g}" if isinstance(v, float) else one_line(v) for v in values)]
        align = str.rjust if all(isinstance(value, Real) for value in values) else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
