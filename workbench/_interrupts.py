"""Ctrl-C: the error that carries the result so far, and a way to hold a press back."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, or Stop in a notebook. It ends any loop around the call, and loses nothing.

    Parameters
    ----------
    result : object, optional
        What the call would have returned, as far as it got. None if it had nothing yet.

    Attributes
    ----------
    result : Solution, list of Solution, Comparison, Race, fitted model or None
        As given. A solution that was cut short has true bounds and the status "interrupted".
    """

    def __init__(self, result: Any = None) -> None:
        super().__init__()
        self.result = result

    def __str__(self) -> str:
        if self.result is None:
            return "Stopped before there was a result."
        return "Stopped. The result so far is this error's `result`."

    def _summary(self) -> str:
        listed = self.result if isinstance(self.result, list) else [self.result]
        return "\n".join(map(repr, listed))

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of the traceback."""
        if self.result is None:
            return [str(self)]
        way = "Stopped. To keep this, run: import sys; result = sys.last_value.result"
        return [self._summary(), way]


@contextmanager
def carrying(so_far: Callable[[Any], Any] = lambda inner: None) -> Iterator[None]:
    """Ctrl-C leaves this block as `Interrupted`, with the result of the block's own work.

    `so_far` gives that result, from the one that the call in hand had, or None. By default there is
    none, so that the result of an inner step does not pass for that of the whole.
    """
    try:
        yield
    except KeyboardInterrupt as interrupt:
        raise Interrupted(so_far(getattr(interrupt, "result", None))) from None


class Press:
    """A handler of Ctrl-C that only notes the `time` of the first press. A second one is raised."""

    time: float | None = None

    def __call__(self, *details: object) -> None:
        if self:
            raise KeyboardInterrupt
        self.time = time.perf_counter()

    def __bool__(self) -> bool:
        return self.time is not None


@contextmanager
def held_back() -> Iterator[Press]:
    """Let this block finish after one Ctrl-C. Its caller must then act on the press."""
    current = _handler()
    press = current if isinstance(current, Press) else Press()
    with _handling(press, current is signal.default_int_handler):
        yield press


@contextmanager
def at_once() -> Iterator[None]:
    """Undo `held_back`, for work that never looks at the press."""
    current = _handler()
    with _handling(signal.default_int_handler, is_held := isinstance(current, Press)):
        if is_held and current:
            raise KeyboardInterrupt
        yield


def _handler() -> Any:
    """Only the main thread hears Ctrl-C."""
    is_main = threading.current_thread() is threading.main_thread()
    return signal.getsignal(signal.SIGINT) if is_main else None


@contextmanager
def _handling(handler: Any, is_wanted: bool) -> Iterator[None]:
    usual = signal.signal(signal.SIGINT, handler) if is_wanted else None
    try:
        yield
    finally:
        if is_wanted:
            signal.signal(signal.SIGINT, usual)
