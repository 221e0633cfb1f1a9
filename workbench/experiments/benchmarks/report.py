"""Runs benchmarks and lays out their results."""

import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from workbench._threads import thread_count
from workbench.experiments.benchmarks.catalogue import BENCHMARKS, Benchmark
from workbench.experiments.benchmarks.timing import SETUP_SECONDS, Setup, Timing, measure

HEADINGS = ("Work", "Time", "Peak memory", "Baseline", "Its time", "Ratio", "Target", "Met")


@dataclass(frozen=True)
class Result:
    """One benchmark's measurements. Each parameter is also an attribute.

    Parameters
    ----------
    name : str
        A key of `BENCHMARKS`.
    ours : Timing, optional
        Our time and peak memory, unless the run failed.
    baseline : Timing, optional
        The fastest baseline's, if there is one.
    error : str, default ""
        Why the benchmark did not run.

    Attributes
    ----------
    benchmark : Benchmark
        The work, its baseline and its targets.
    ratio : float or None
        Our time over the baseline's. It is an upper bound if the baseline was capped.
    met : bool or None
        Whether the work was certified within its targets, or None if that is not known.
    """

    name: str
    ours: Timing | None = None
    baseline: Timing | None = None
    error: str = ""

    @property
    def benchmark(self) -> Benchmark:
        return BENCHMARKS[self.name]

    @property
    def ratio(self) -> float | None:
        """Our time over the baseline's. It is an upper bound if the baseline was capped."""
        return self.ours.seconds / self.baseline.seconds if self.ours and self.baseline else None

    @property
    def met(self) -> bool | None:
        """Whether the work was certified within its targets, or None if that is not known."""
        most, most_bytes = self.benchmark.most, self.benchmark.most_bytes
        if self.ours is None or (most_bytes and self.ours.peak_bytes is None):
            return None
        if not self.ours.reached or (most_bytes and (self.ours.peak_bytes or 0) > most_bytes):
            return False
        if most is None or self.ratio is None or self.baseline is None:
            return True
        return True if self.ratio <= most else None if self.baseline.capped else False

    def to_json(self) -> dict[str, Any]:
        """The result as plain data.

        Returns
        -------
        dict
            The fields, with `work`, `ratio` and `met`.
        """
        return asdict(self) | {"work": self.benchmark.work, "ratio": self.ratio, "met": self.met}


def run(name: str, repeats: int = 5, cap: float = 90.0) -> Result:
    """One benchmark. A missing data set or a failure becomes the result's `error`.

    Parameters
    ----------
    name : str
        A key of `BENCHMARKS`.
    repeats : int, default 5
        The most timed runs, of which the median counts.
    cap : float, default 90
        Seconds after which the runs of one set-up are cut off.

    Returns
    -------
    Result
        Our timing beside the baseline's.
    """
    benchmark = BENCHMARKS[name]
    try:
        if benchmark.group == "limits":
            return Result(name, measure(benchmark.ours[0], 0, SETUP_SECONDS))
        ours = _fastest(benchmark.ours, repeats, cap, warm=len(benchmark.ours) == 1)
        return Result(name, ours, _fastest(benchmark.rivals, repeats, cap, warm=False))
    except RuntimeError as error:
        return Result(name, error=str(error))


def _fastest(setups: Sequence[Setup], repeats: int, cap: float, warm: bool) -> Timing | None:
    """The quickest to finish. Later set-ups are cut off once they cannot win, warm-up allowed."""
    best = None
    for setup in setups:
        limit = cap if best is None else min(cap, 3 + 1.2 * best.seconds)
        try:
            timing = measure(setup, repeats, limit, warm=warm)
        except RuntimeError:
            if best is None and setup is setups[-1]:
                raise
            continue
        if best is None or (timing.capped, timing.seconds) < (best.capped, best.seconds):
            best = timing
    return best


def describe_machine(threads: int | None = None) -> str:
    """One line on the machine, to print beside timings.

    Parameters
    ----------
    threads : int, optional
        The thread count to report. By default the one in use.

    Returns
    -------
    str
        The system, its cores and threads, and the versions of Python and the main libraries.
    """
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "scikit-learn", "cvxpy"))
    return (
        f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, "
        f"{threads or thread_count()} threads; Python {platform.python_version()}, {libraries}"
    )


def markdown(results: Sequence[Result]) -> str:
    """One table for the results with a baseline, and one for those without.

    Parameters
    ----------
    results : sequence of Result
        What `run` returned.

    Returns
    -------
    str
        The tables in Markdown.
    """
    tables = []
    for has_baseline, headings in ((True, HEADINGS), (False, (*HEADINGS[:3], "Result"))):
        rows = [_cells(r) for r in results if bool(r.benchmark.rivals) == has_baseline]
        if rows:
            lines = [headings, ["---"] * len(headings), *rows]
            tables.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return "\n\n".join(tables)


def _cells(result: Result) -> list[str]:
    benchmark, ours, rival = result.benchmark, result.ours, result.baseline
    if ours is None:
        return [benchmark.work, f"not run: {result.error}"]
    memory = f"{ours.peak_bytes / 1e6:,.0f} MB" if ours.peak_bytes else "–"
    cells = [benchmark.work, _seconds(ours), memory]
    if rival is None and benchmark.most_bytes:
        return [
            *cells,
            f"{'within' if result.met else 'NOT within'} {benchmark.most_bytes / 1e9:g} GB",
        ]
    if rival is None or result.ratio is None:
        return [*cells, (ours.note or "exact") + ("" if ours.reached else ", not certified")]
    if (benchmark.most or result.ratio) < 1:
        ratio = f"{'over ' if rival.capped else ''}{1 / result.ratio:,.1f}× faster"
        target = f"≥ {1 / benchmark.most:g}×" if benchmark.most else "none"
    else:
        ratio = f"{'under ' if rival.capped else ''}{result.ratio:.2f}× its time"
        target = f"≤ {benchmark.most:g}×" if benchmark.most else "none"
    if benchmark.most_bytes:
        target += f", {benchmark.most_bytes / 1e9:g} GB"
    baseline = benchmark.baseline + (f" ({rival.note})" if rival.note else "")
    met = {True: "yes", False: "no", None: "unknown"}[result.met] if benchmark.most else "–"
    return [*cells, baseline, _seconds(rival), ratio, target, met]


def _seconds(timing: Timing) -> str:
    return f"{'over ' if timing.capped else ''}{timing.seconds:.3g} s"
