"""Scores of several methods, fold by fold: LEML's Table 5 and SCLM's Figures 1 to 5."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from workbench.experiments.figures.panels import (
    method_looks,
    panels,
    shared_legend,
    succeeded,
    title,
)
from workbench.experiments.reproduce.printed import printed_accuracy
from workbench.experiments.reproduce.scores import pivot
from workbench.plots import style

FOLDS = {
    "shuffled": "shuffled, stratified",
    "stratified": "file order, stratified",
    "consecutive": "consecutive blocks",
}
PRINTED: dict[str, Any] = {"color": style.BLACK, "marker": "|", "ms": 8, "ls": "none", "zorder": 4}


def accuracy(rows: pd.DataFrame, protocol: str) -> Figure:
    rows = rows[(rows["protocol"] == protocol) & (rows["folds"] == "shuffled")]
    printed = printed_accuracy() if protocol == "paper" else pd.DataFrame()
    return _strips(rows, "accuracy (%)", 4, printed)


def micro_f1(rows: pd.DataFrame, dataset: str | None = None) -> Figure:
    rows = rows if dataset is None else rows[rows["dataset"] == dataset]
    return _strips(rows, "micro-F1 (%)", 3, pd.DataFrame())


def shuffling(rows: pd.DataFrame) -> Figure:
    """Euclidean 5-NN under each kind of fold, beside its printed accuracy."""
    rows = succeeded(rows[(rows["protocol"] == "paper") & (rows["method"] == "Euclidean")])
    datasets = list(rows["dataset"].unique())
    figure, (ax,) = panels(min(len(datasets), 1), 1, 0.9 + 0.36 * len(datasets))
    for position, (kind, label) in enumerate(FOLDS.items()):
        own = rows[rows["folds"] == kind]
        scores = (100 * own["score"]).groupby(own["dataset"].map(datasets.index))
        mean, (color, marker, _) = scores.mean(), style.nth_look(position)
        y = mean.index + 0.22 * (position - 1)
        ax.errorbar(
            mean, y, xerr=scores.std(), fmt=marker, color=color, lw=0.7, ms=3.5, label=label
        )
    printed = printed_accuracy()["Euclidean"].reindex(datasets)
    ax.plot(printed, range(len(datasets)), label="printed", **PRINTED | {"ms": 16})
    _name_rows(ax, [title(name) for name in datasets])
    ax.set_xlabel("Euclidean 5-NN accuracy (%), mean ± s.d.")
    ax.set_xlim(right=min(ax.get_xlim()[1], 101))
    shared_legend(figure, [ax])
    return figure


def _strips(rows: pd.DataFrame, label: str, columns: int, printed: pd.DataFrame) -> Figure:
    """A panel per data set and a row per method: a dot for each fold, and a marker at the mean."""
    means = (100 * pivot(rows, "score")).dropna(how="all")
    looks = method_looks(means.columns)
    figure, axes = panels(len(means), columns, 0.7 + 0.17 * len(looks))
    for index, (ax, dataset) in enumerate(zip(axes, means.index, strict=True)):
        for y, (method, look) in enumerate(looks.items()):
            if pd.isna(mean := means.at[dataset, method]):
                ax.text(
                    0.5, y, "failed", transform=ax.get_yaxis_transform(), ha="center", va="center"
                )
                continue
            own = rows[(rows["dataset"] == dataset) & (rows["method"] == method)]
            spread = y + np.linspace(-0.22, 0.22, len(own))
            ax.scatter(100 * own["score"], spread, s=6, color=look.color, alpha=0.45, linewidths=0)
            zero = "collapsed" in own and own["collapsed"].mean() > 0.5
            face = "white" if zero else look.color
            ax.plot(mean, y, color=look.color, marker=look.marker, ms=5, mfc=face)
            if zero:
                ax.plot([], [], "o", color=style.GREY, mfc="white", label="f = 0 in most folds")
        ax.plot([], [], "o", color=style.GREY, alpha=0.45, ms=2.5, mew=0, label="one fold")
        ax.plot([], [], "o", color=style.GREY, label="mean")
        if dataset in printed.index:
            beside = printed.loc[dataset].reindex(list(looks))
            ax.plot(beside, range(len(looks)), label="printed", **PRINTED)
        _name_rows(ax, [style.plain(name) if index % columns == 0 else "" for name in looks])
        ax.set(title=title(dataset), xlabel=label)
        ax.locator_params(axis="x", nbins=5)
    shared_legend(figure, axes)
    return figure


def _name_rows(ax: Any, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.set_axisbelow(True)
    ax.grid(axis="x")
