"""Many runs at once: performance profiles, and gap curves with their range over seeds."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from workbench import _checks
from workbench.plots import style
from workbench.plots.gaps import SMALLEST_GAP

GRID_POINTS = 200
MOST_PROFILES = 6  # more curves than this cannot be told apart


def plot_profile(
    times: pd.DataFrame,
    ax: Axes | None = None,
    *,
    solvers: Iterable[str] | str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Axes:
    """Dolan and Moré's profile: the share of runs solved within a factor of the fastest solver.

    Parameters
    ----------
    times : DataFrame
        One column per solver and one row per problem, with infinity where it is not solved.
    ax : Axes, optional
        Where to draw. By default, a new figure in the style.
    solvers : list of str, optional
        The columns to draw, at most six. By default the six with the most area under their curves.
        The factors are always of the fastest among all columns.
    labels : mapping, optional
        Entries for the legend in place of some solvers' names. They may be `mathtext`.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    ratios = times.div(times.min(axis=1), axis=0).fillna(np.inf)
    ratios = ratios[_drawn(ratios, solvers)]
    end = _end(ratios)
    with style.drawing(ax, height=2.7 + 0.08 * len(ratios.columns)) as axes:
        for k, (label, look) in enumerate(style.looks(ratios.columns).items()):
            factors = np.r_[1.0, np.sort(ratios[label][ratios[label] < np.inf]), end]
            shares = np.searchsorted(factors[1:-1], factors, side="right") / len(times)
            marks = (0.3 * k / MOST_PROFILES, 0.3)  # staggered, so that equal curves both show
            line = look._asdict() | {
                "markevery": marks,
                "label": style.plain((labels or {}).get(label, label)),
            }
            axes.step(factors, shares, where="post", clip_on=False, **line)
        axes.set(xscale="log", xlim=(1, end), ylim=(0, 1), ylabel="share of runs solved")
        axes.set_xlabel("within this factor of the fastest")
        axes.tick_params(axis="x", which="minor", labelbottom=bool(end < 10))
        axes.grid(axis="y")
        style.legend_below(axes)
    return axes


def _end(ratios: pd.DataFrame) -> float:
    """The right end of a profile, which is past its last step."""
    values = ratios.to_numpy(np.float64)
    return 2 * float(np.max(values, where=np.isfinite(values), initial=1.0))


def _drawn(ratios: pd.DataFrame, solvers: Iterable[str] | str | None) -> list[Any]:
    if solvers is None:
        above = ratios.clip(upper=_end(ratios)).map(np.log).sum()  # the area above each curve
        best = above.sort_values(kind="stable").index[:MOST_PROFILES]
        return [name for name in ratios if name in best]
    names = list(dict.fromkeys([solvers] if isinstance(solvers, str) else solvers))
    if not 1 <= len(names) <= MOST_PROFILES:
        raise ValueError(f"A profile draws 1 to {MOST_PROFILES} solvers; got {len(names)}.")
    return [_checks.choice(name, "A solver", list(ratios)) for name in names]


def plot_gap_bands(
    curves: pd.DataFrame, ax: Axes | None = None, *, labels: Mapping[str, str] | None = None
) -> Axes:
    """Each solver's median certified gap against time, with its range over the seeds shaded.

    A marker stands at the median end of the runs. A solver that is certified only at its end has
    just that marker, with bars for the range.

    Parameters
    ----------
    curves : DataFrame
        With the columns solver, seed, time and gap.
    ax : Axes, optional
        Where to draw. By default, a new figure in the style.
    labels : mapping, optional
        Entries for the legend in place of some solvers' names. They may be `mathtext`.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    if curves.empty:
        raise ValueError("There is no gap to plot: every solver failed or declined the problem.")
    curves = curves.assign(gap=curves["gap"].astype(float).fillna(np.inf).clip(SMALLEST_GAP, 1e300))
    solvers = curves["solver"].unique()
    with style.drawing(ax, height=2.7 + 0.08 * len(solvers)) as axes:
        for label, look in style.looks(solvers).items():
            runs = [run for _, run in curves[curves["solver"] == label].groupby("seed")]
            _draw_solver(axes, runs, look, style.plain((labels or {}).get(label, label)))
        axes.set(xscale="log", yscale="log", xlabel="time (s)", ylabel="certified relative gap")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.grid(axis="y")
        style.legend_below(axes)
    return axes


def _draw_solver(ax: Axes, runs: list[Any], look: style.Look, label: str) -> None:
    ends = np.array([run[["time", "gap"]].iloc[-1] for run in runs], dtype=np.float64)
    time, gap = np.median(ends, axis=0)
    if max(map(len, runs)) == 1:
        ax.plot([ends[:, 0].min(), ends[:, 0].max()], [gap, gap], color=look.color, lw=0.6)
        ax.plot([time, time], [ends[:, 1].min(), ends[:, 1].max()], color=look.color, lw=0.6)
        ax.plot([time], [gap], **look._replace(linestyle="none")._asdict(), label=label, zorder=3)
        return
    time = np.quantile(ends[:, 0], 0.5, method="higher")  # by then most runs have ended
    start = max(run["time"].iloc[0] for run in runs)  # before that, some run has no bound
    grid = np.geomspace(start, max(ends[:, 0].max(), start), GRID_POINTS)
    grid = np.sort(np.append(grid[:-1], [max(time, start), ends[:, 0].max()]))
    gaps = [
        run["gap"].to_numpy()[np.searchsorted(run["time"], grid * (1 + 1e-9)) - 1] for run in runs
    ]
    low, middle, high = np.quantile(gaps, [0, 0.5, 1], axis=0)
    ax.fill_between(grid, low, high, step="post", color=look.color, alpha=0.15, linewidth=0)
    shown = grid <= max(time, start)
    ax.step(grid[shown], middle[shown], where="post", markevery=[-1], label=label, **look._asdict())
