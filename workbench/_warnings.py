"""Our own warnings, which a step of ours can mute.

`warnings.catch_warnings` changes the filters of the whole process, and two threads that use it can
leave a warning switched off for good. What `muted` does ends with its own thread's block.
"""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PASSED = ("workbench", "sklearn", "joblib")  # a pipeline calls its steps through joblib
_muted: ContextVar[tuple[type[Warning], ...]] = ContextVar("muted", default=())


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's call: the nearest line outside this package and scikit-learn."""
    if issubclass(category, _muted.get()):
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _PASSED:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, level)


@contextmanager
def muted(category: type[Warning] = Warning) -> Iterator[None]:
    token = _muted.set((*_muted.get(), category))
    try:
        yield
    finally:
        _muted.reset(token)
