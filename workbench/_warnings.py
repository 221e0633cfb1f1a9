"""Our own warnings, which a step of ours can mute.

`warnings.catch_warnings` changes the filters of the whole process, and two threads that use it can
leave a warning switched off for good. What `muted` does ends with its own thread's block.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_muted: ContextVar[tuple[type[Warning], ...]] = ContextVar("muted", default=())


def warn(message: str, category: type[Warning] = UserWarning, stacklevel: int = 1) -> None:
    if not issubclass(category, _muted.get()):
        warnings.warn(message, category, stacklevel + 1)


@contextmanager
def muted(category: type[Warning] = Warning) -> Iterator[None]:
    token = _muted.set((*_muted.get(), category))
    try:
        yield
    finally:
        _muted.reset(token)
