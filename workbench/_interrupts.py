"""Ctrl-C: the error that carries the result so far, and a way to hold a press back."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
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
        with listening():
            yield
    except KeyboardInterrupt as interrupt:
        raise Interrupted(so_far(getattr(interrupt, "result", None))) from None


class Press:
    """A handler of Ctrl-C that notes the `time` of the first press, and raises unless it `is_held`.

    The note outlives an error that some library drops, or turns into another.
    """

    time: float | None = None
    is_held = False

    def __call__(self, *details: object) -> None:
        is_first = self.time is None
        self.time = self.time or time.perf_counter()
        if not (is_first and self.is_held):
            raise KeyboardInterrupt

    def __bool__(self) -> bool:
        return self.time is not None


@contextmanager
def listening(is_held: bool | None = None) -> Iterator[Press]:
    """Have a `Press` note Ctrl-C in this block. Blocks within it share that press.

    Only the main thread hears Ctrl-C, and a handler of the user's own is left in place.
    """
    is_main = threading.current_thread() is threading.main_thread()
    usual = signal.getsignal(signal.SIGINT) if is_main else None
    press = usual if isinstance(usual, Press) else Press()
    was_held = press.is_held
    try:
        press.is_held = was_held if is_held is None else is_held
        if usual is signal.default_int_handler:
            signal.signal(signal.SIGINT, press)
        yield press
    except Exception as error:
        if press and not press.is_held:  # it is what some library made of the interrupt
            raise KeyboardInterrupt from error
        raise
    finally:
        press.is_held = was_held
        if usual is signal.default_int_handler:
            signal.signal(signal.SIGINT, usual)


def held_back() -> AbstractContextManager[Press]:
    """Let this block finish after one Ctrl-C. Its caller must then act on the press."""
    return listening(is_held=True)


@contextmanager
def at_once() -> Iterator[None]:
    """Undo `held_back`, for work that never looks at the press."""
    with listening(is_held=False) as press:
        if press:
            raise KeyboardInterrupt
        yield
