"""Calls in a process of their own, which is the only way to stop a library that ignores Ctrl-C."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from functools import cache
from importlib import import_module
from multiprocessing.util import Finalize
from types import SimpleNamespace
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from workbench._interrupts import held_back

IDLE_SECONDS = 300  # after which a worker gives its memory back
POLL_SECONDS = 0.1


@cache
def _idle_pools(owner: int) -> list[ProcessPoolExecutor]:
    """Those of one process. They are shut before it waits for its children, as a child does."""
    pools: list[ProcessPoolExecutor] = []
    Finalize(None, lambda: [pool.shutdown(kill_workers=True) for pool in pools], exitpriority=20)
    return pools


def new_pool(**options: Any) -> ProcessPoolExecutor:
    """One process, which leaves Ctrl-C to its parent and does not outlive it."""
    return ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), **options)


def _serve(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a process keeps the id of a dead parent
        threading.Thread(target=watch, daemon=True).start()


def is_possible() -> bool:
    return not multiprocessing.current_process().daemon  # a daemon may have no children


def load(module: str) -> None:
    """Have a worker ready, with this module imported."""
    call(_load, module)


def _load(module: str) -> None:
    import_module(module)


def call(function: Callable[..., Any], *args: Any, is_overdue: Callable[[], bool] = bool) -> Any:
    """The function's result. Ctrl-C kills the call, and so does a delay, as a `TimeoutError`."""
    idle = _idle_pools(os.getpid())
    try:
        pool = idle.pop()
    except IndexError:
        pool = new_pool(timeout=IDLE_SECONDS)
    try:
        with held_back() as press:  # half a start would leave a pool that cannot be shut
            future = pool.submit(_portably, function, *args)
        if press:
            raise KeyboardInterrupt
        while not wait([future], POLL_SECONDS).done:
            if is_overdue():
                raise TimeoutError
        result = future.result()
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    idle.append(pool)
    return result


def _portably(function: Callable[..., Any], *args: Any) -> Any:
    return _portable(function(*args))


def _portable(value: Any) -> Any:
    """What cannot be pickled becomes a record of its attributes, or its name if it is an enum."""
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    try:
        pickle.dumps(value)
    except (TypeError, pickle.PicklingError):
        public = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
        if any(type(item) is type(value) for item in public.values()):
            return str(value)
        return SimpleNamespace(**_portable({n: v for n, v in public.items() if not callable(v)}))
    return value
