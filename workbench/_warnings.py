"""Our own warnings, which a step of ours can mute.

`warnings.catch_warnings` changes the filters of the whole process, and two threads that use it can
leave a warning switched off for good. What `muted` does ends with its own thread's block.
"""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PACKAGE = os.path.dirname(__file__) + os.sep
_muted: ContextVar[tuple[type[Warning], ...]] = ContextVar("muted", default=())


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the nearest line outside the package, which is the user's call."""
    if issubclass(category, _muted.get()):
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, level)


@contextmanager
def muted(category: type[Warning] = Warning) -> Iterator[None]:
    token = _muted.set((*_muted.get(), category))
    try:
        yield
    finally:
        _muted.reset(token)
