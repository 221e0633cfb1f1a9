"""Times one piece of work in a process of its own, so that it can be capped and weighed."""

import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

SETUP_SECONDS = 600.0
# A first run this long counts as a sample, as warming up is a negligible part of it.
SLOW_SECONDS = 10.0


@dataclass(frozen=True)
class Report:
    """What a run may say about itself: `seconds` if it kept its own time, and if it got there."""

    note: str = ""
    reached: bool = True
    seconds: float | None = None


# A set-up loads the data and returns the work to time.
Setup = Callable[[], Callable[[], Report]]


@dataclass(frozen=True)
class Timing:
    """The median of `runs` runs. If `capped`, the work was cut off and `seconds` is a lower bound.

    `peak_bytes` is the process's peak resident memory, with its libraries and data.
    """

    seconds: float
    runs: int
    peak_bytes: int | None
    reached: bool
    capped: bool
    note: str


def measure(setup: Setup, repeats: int, cap: float, *, warm: bool = False) -> Timing:
    """Time the work `repeats` times after a warm-up, or until `cap` seconds are spent.

    With `warm`, the first run is not capped and never counts, since it may have to compile.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(setup, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        if _receive(ours, SETUP_SECONDS) is None:
            raise RuntimeError(f"The set-up took over {SETUP_SECONDS:.0f} s.")
        first = _receive(ours, SETUP_SECONDS if warm else cap)
        samples = [first] if first and not warm and first[0] > SLOW_SECONDS else []
        while first and len(samples) < repeats:
            spent = [seconds for seconds, *_ in samples]
            if spent and sum(spent) + max(spent) > cap:
                break
            if (sample := _receive(ours, SETUP_SECONDS if warm else cap)) is None:
                break
            samples.append(sample)
    finally:
        process.kill()
        process.join()
    if not samples and first and not warm:
        samples = [first]
    if not samples:
        return Timing(cap, 0, None, reached=False, capped=True, note="stopped at the cap")
    seconds, reports, peaks = zip(*samples, strict=True)
    reached = all(report.reached for report in reports)
    capped = not reached and reports[-1].seconds is not None
    return Timing(
        statistics.median(seconds), len(samples), peaks[-1], reached, capped, reports[-1].note
    )


def _receive(connection: Connection, timeout: float) -> Any:
    try:
        message = connection.recv() if connection.poll(timeout) else None
    except EOFError:
        raise RuntimeError("The benchmark's process died, perhaps out of memory.") from None
    if isinstance(message, Exception):
        raise message
    return message


def _serve(setup: Setup, connection: Connection) -> None:
    try:
        work = setup()
        connection.send("ready")
        while True:
            started = time.perf_counter()
            report = work()
            seconds = time.perf_counter() - started
            connection.send((report.seconds or seconds, report, _peak_bytes()))
    except Exception as error:
        connection.send(RuntimeError(str(error) or type(error).__name__))


def _peak_bytes() -> int | None:
    status = Path("/proc/self/status")  # getrusage would count the parent's peak on Linux
    if status.exists():
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None
