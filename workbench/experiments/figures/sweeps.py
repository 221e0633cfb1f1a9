"""LEML's Figures 4 and 7: accuracy against the number of constraints, and against ξ."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from workbench.experiments.figures.panels import (
    method_looks,
    panels,
    shared_legend,
    succeeded,
    title,
)
from workbench.plots import plain

DODGE = 0.035  # between methods, in steps of the x axis


def constraints(rows: pd.DataFrame) -> Figure:
    return _sweep(rows, "constraints", "number of constraints", columns=3, height=2.3)


def orders(rows: pd.DataFrame) -> Figure:
    return _sweep(rows, "order", "order ξ", columns=4, height=2.0)


def _sweep(rows: pd.DataFrame, x: str, label: str, columns: int, height: float) -> Figure:
    """Means, with one standard deviation over folds. Hollow markers show a collapsed metric."""
    rows = succeeded(rows)
    groups = rows.groupby("dataset", sort=False)
    figure, axes = panels(len(groups), columns, height)
    looks = method_looks(rows["method"].unique())
    for ax, (dataset, part) in zip(axes, groups, strict=True):
        values = sorted(part[x].unique())
        for position, (method, look) in enumerate(looks.items()):
            own = part[part["method"] == method].assign(step=lambda t, v=values: t[x].map(v.index))
            shift = DODGE * (position - (len(looks) - 1) / 2)
            _curve(ax, own, shift, plain(method), look)
        ax.set_xticks(range(len(values)), [f"{value:g}" for value in values])
        ax.set(title=title(dataset), xlabel=label)
        ax.grid(axis="y")
    for ax in axes[::columns]:
        ax.set_ylabel("accuracy (%), mean ± s.d.")
    shared_legend(figure, axes, columns=7)
    return figure


def _curve(ax: Any, rows: pd.DataFrame, shift: float, label: str, look: Any) -> None:
    scores = (100 * rows["score"]).groupby(rows["step"])
    mean, x = scores.mean(), scores.mean().index.to_numpy() + shift
    ax.errorbar(x, mean, scores.std(), fmt="none", color=look.color, elinewidth=0.6, alpha=0.6)
    ax.plot(x, mean, label=label, markersize=3.5, linewidth=1, **look._asdict())
    if "collapsed" in rows:
        zero = (rows.groupby("step")["collapsed"].mean() > 0.5).to_numpy()
        if zero.any():
            hollow = {"mfc": "white", "color": look.color, "marker": look.marker, "ls": "none"}
            ax.plot(x[zero], mean[zero], ms=3.5, label="f = 0 in most folds", **hollow)
