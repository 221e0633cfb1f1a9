"""Certified gaps along a solve."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from workbench import _checks
from workbench._typing import Array
from workbench.plots import style
from workbench.plots._inputs import Compared
from workbench.solvers.gaps import NEAR_ZERO, relative_gaps
from workbench.solvers.solution import Record, Solution

SMALLEST_GAP = 1e-12  # a log axis has no 0, and below this there is only rounding
FEW_RECORDS = 15  # so few, with iterations between them, are each marked
MANY_RECORDS = 100  # past this, a zigzag fills the space between its turns
STRETCHES = 40  # into which so long a history is cut, of equal width on a log axis
X_LABELS = {
    "time": "time (s)",
    "iteration": "iteration",
    "oracle_calls": "oracle calls",
    "gradient_evaluations": "gradient evaluations",
}
Solutions = Solution | Iterable[Solution] | Mapping[Any, Solution] | Compared


def plot_gaps(
    solutions: Solutions, x: str = "time", ax: Axes | None = None, claimed: bool = False
) -> Axes:
    """Each solver's certified relative gap along its solve.

    A curve is the best objective so far less the best bound, and its marker is the end of the
    solve. A conic solver has only that marker, unless it comes from `compare(..., curves=True)`.
    Gaps under 1e-12 are drawn at 1e-12. Where the optimum is 0 every relative gap is 1, so the gaps
    are then drawn as shares of the zero metric's loss.

    Parameters
    ----------
    solutions : Solution, list, mapping or Comparison
        One solution or several. A mapping gives each its label.
    x : {"time", "iteration", "oracle_calls", "gradient_evaluations"}, default "time"
        The horizontal axis. The last two leave out solvers that count neither.
    ax : Axes, optional
        Where to draw. By default, a new figure in the style.
    claimed : bool, default False
        Whether to add each solver's own gap, dotted and with a hollow marker. Past 100 records it
        is the median of neighbouring ones, with their range shaded.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    _checks.choice(x, "x", X_LABELS)
    labelled = _labelled(solutions)
    if x not in Record._fields:
        labelled = {name: one for name, one in labelled.items() if one.history.column(x).any()}
        if not labelled:
            raise ValueError(f"None of these solvers counts {X_LABELS[x]}. Use x='time'.")
    with style.drawing(ax, height=3.0) as axes:
        _draw(axes, labelled, x, claimed)
        own = Line2D([], [], color=style.GREY, marker="o", mfc="none", ls=":", label="claimed")
        style.legend_below(axes, [own] if claimed else [])
    return axes


def plot_comparison(comparison: Solutions, axes: Sequence[Axes] | Array | None = None) -> Array:
    """A comparison's certified gaps against time and against iteration.

    Parameters
    ----------
    comparison : Comparison
        Or anything else that `plot_gaps` takes.
    axes : pair of Axes, optional
        For time and for iteration. By default, a new figure in the style.

    Returns
    -------
    ndarray of Axes
        The axes that were drawn on, in one dimension.
    """
    labelled = _labelled(comparison)
    if axes is not None and (given := np.array(axes).size) != 2:
        raise ValueError(f"axes must be two axes, for time and iteration; got {given}.")
    with style.drawing(axes, ncols=2, width=style.PAGE_WIDTH, sharey=True) as drawn:
        pair = np.ravel(drawn)
        for ax, x in zip(pair, ("time", "iteration"), strict=True):
            _draw(ax, labelled, x, claimed=False)
        if pair[0].get_shared_y_axes().joined(*pair):
            pair[1].set_ylabel("")
        pair[1].legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
    return pair


def certified_gaps(solution: Solution, of_zero_loss: bool = False) -> Array:
    """The relative gap of the best point so far, at each record of the history."""
    best = np.minimum.accumulate(solution.history.column("objective"))
    sizes = solution.zero_loss if of_zero_loss else best
    return np.maximum(relative_gaps(best - solution.history.column("bound"), sizes), SMALLEST_GAP)


def _labelled(solutions: Any) -> dict[Any, Solution]:
    solutions = getattr(solutions, "solutions", solutions)
    if isinstance(solutions, Mapping):
        pairs = list(solutions.items())
    else:
        listed = solutions if np.iterable(solutions) else [solutions]
        pairs = [(getattr(solution, "solver", ""), solution) for solution in listed]
    if not pairs:
        raise ValueError("There is no solution to plot: none was given, or every solver failed.")
    labelled: dict[Any, Solution] = {}
    for position, (label, solution) in enumerate(pairs, start=1):
        if not isinstance(solution, Solution):
            raise TypeError(f"Gaps come from a Solution; got {type(solution).__name__}.")
        labelled[f"{label} ({position})" if label in labelled else label] = solution
    return labelled


def _draw(ax: Axes, labelled: dict[Any, Solution], x: str, claimed: bool) -> None:
    is_zero = any(abs(one.objective) <= NEAR_ZERO * one.zero_loss for one in labelled.values())
    for label, own in style.looks(labelled).items():
        solution = labelled[label]
        steps, gaps = solution.history.column(x), certified_gaps(solution, is_zero)
        line: dict[str, Any] = own._asdict() | {"markevery": [-1], "clip_on": False}
        if len(steps) == 1:
            line |= {"linestyle": "none", "zorder": 3}
        ax.plot(steps, gaps, label=style.plain(label), **line)
        if len(steps) < solution.iterations and 1 < len(steps) <= FEW_RECORDS:
            ax.scatter(steps, gaps, s=5, color=own.color, linewidths=0)
        if claimed:
            line |= {"linestyle": ":", "linewidth": 0.9, "markerfacecolor": "none", "ms": 6}
            sizes = solution.zero_loss if is_zero else solution.history.column("objective")
            _draw_claims(
                ax, steps, relative_gaps(solution.history.column("claimed_gap"), sizes), line
            )
    ylabel = "relative gap" if claimed else "certified relative gap"
    ylabel = "gap / zero metric's loss" if is_zero else ylabel
    ax.set(yscale="log", xlabel=X_LABELS[x], ylabel=ylabel)
    if x == "time":
        ax.set_xscale("log")
        ax.tick_params(axis="x", which="minor", labelbottom=False)
        times = ax.dataLim.intervalx
        ax.set_xlim(
            10 ** np.floor(np.log10(max(times[0], 1e-6))), 10 ** np.ceil(np.log10(times[1]))
        )
    elif (last := ax.dataLim.x1) > 100:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(0, 1.3 * last)
    else:
        ax.locator_params(axis="x", integer=True)
    ax.grid(axis="y")


def _draw_claims(ax: Axes, steps: Array, claims: Array, line: dict[str, Any]) -> None:
    """A claim rises and falls from step to step. Many become a median, with their range shaded."""
    gaps = np.maximum(claims, SMALLEST_GAP)
    steps, gaps = steps[np.isfinite(gaps)], gaps[np.isfinite(gaps)]
    if len(gaps) > MANY_RECORDS:
        cuts = np.unique(np.geomspace(1, len(gaps) - 1, STRETCHES).round().astype(int))
        steps = np.array([np.median(part) for part in np.split(steps, cuts)])
        low, gaps, high = np.transpose([np.quantile(g, [0, 0.5, 1]) for g in np.split(gaps, cuts)])
        ax.fill_between(steps, low, high, color=line["color"], alpha=0.15, linewidth=0)
    ax.plot(steps, gaps, **(line if len(gaps) else {}))
