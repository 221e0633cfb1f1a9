"""What goes wrong with data, and helpers to say so in one line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from workbench import _warnings


class DataError(ValueError):
    """A file cannot be read with certainty. The message names the place and the fix."""


class DataUnavailableError(DataError):
    """A catalogued data set is not on this machine and was not downloaded."""


class DataWarning(UserWarning):
    """A file was read, but something in it deserves a look."""


def warn(message: str) -> None:
    _warnings.warn(message, DataWarning)


def quote(value: object) -> str:
    """A cell or a name, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(values: Iterable[object], limit: int = 10) -> str:
    items = list(values)
    shown = ", ".join(quote(item) for item in items[:limit])
    return shown + (f" and {len(items) - limit} more" if len(items) > limit else "")


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turn a third-party parser's failure into a `DataError`.

    On a damaged file these parsers raise anything from `KeyError` to `zlib.error`.
    """
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise DataError(f"not a readable {kind} file ({reason}). Export it again.") from error
