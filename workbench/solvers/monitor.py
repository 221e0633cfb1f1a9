"""What every iterative solver needs around its loop: limits, history, progress and Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any, Self

from workbench.solvers.solution import History, Record, Status

QUIET_SECONDS = 2.0


@dataclass(frozen=True)
class State:
    """What a callback sees. `metric()` builds the current metric; call it in the callback."""

    record: Record
    relative_gap: float
    metric: Callable[[], Any]


# A callback that returns True stops the solve.
Callback = Callable[[State], Any]


class Monitor:
    """Watches one solve, as a context manager. `stopped_by` says which limit was met.

    The first Ctrl-C only asks the loop to stop, so that no update is cut in half. A second one
    ends it at once. A bar appears after two seconds: on a terminal or in a notebook if `progress`
    is None, and anywhere if it is true.
    """

    def __init__(
        self,
        name: str,
        zero_loss: float,
        max_iter: int,
        max_time: float | None,
        callback: Callback | None,
        progress: bool | None,
        started: float,
    ) -> None:
        self.started = started
        self.history = History()
        self.stopped_by: Status | None = None
        self._name, self._zero_loss, self._callback = name, zero_loss, callback
        self._max_iter, self._max_time, self._progress = max_iter, max_time, progress
        self._bar: Any = None
        self._handles_signal = False

    def __enter__(self) -> Self:
        self._handles_signal = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._handles_signal:
            signal.signal(signal.SIGINT, self._interrupt)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> bool:
        if self._handles_signal:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._bar is not None:
            self._bar.close()
        if kind is KeyboardInterrupt and self.history:
            self.stopped_by = Status.INTERRUPTED
            return True
        return False

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self.stopped_by == Status.INTERRUPTED:
            raise KeyboardInterrupt
        self.stopped_by = Status.INTERRUPTED

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    def should_stop(self) -> bool:
        if self.stopped_by is None and self._max_time is not None and self.elapsed > self._max_time:
            self.stopped_by = Status.TIME_LIMIT
        return self.stopped_by is not None

    def record(self, record: Record, metric: Callable[[], Any]) -> None:
        self.history.append(record)
        relative_gap = (record.objective - record.bound) / self._zero_loss
        if self._callback is not None and self._callback(State(record, relative_gap, metric)):
            self.stopped_by = self.stopped_by or Status.STOPPED
        if record.iteration >= self._max_iter:
            self.stopped_by = self.stopped_by or Status.ITERATION_LIMIT
        if self._progress is not False and record.time > QUIET_SECONDS:
            self._show(record.iteration, relative_gap)

    def _show(self, iteration: int, relative_gap: float) -> None:
        if self._bar is None:
            from tqdm.auto import tqdm

            hidden = False if self._progress else None
            self._bar = tqdm(desc=self._name, initial=iteration, leave=False, disable=hidden)
        self._bar.set_postfix_str(f"certified relative gap {relative_gap:.1e}", refresh=False)
        self._bar.update(iteration - self._bar.n)
