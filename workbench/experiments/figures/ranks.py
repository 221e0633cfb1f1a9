"""Critical-difference diagrams (Demšar, 2006)."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from workbench.experiments.figures.panels import method_looks, panels
from workbench.experiments.ranks import (
    critical_difference,
    friedman_test,
    indistinguishable_groups,
    mean_ranks,
)
from workbench.experiments.reproduce.printed import printed_accuracy
from workbench.experiments.reproduce.scores import by_protocol, pivot, rankable
from workbench.plots import style

TITLES = {
    "printed": "Printed in Table 5",
    "paper": "Rerun as the paper describes",
    "paper-stratified": "The same, on stratified folds in file order",
    "paper-consecutive": "The same, on consecutive folds",
    "recommended": "Rerun as recommended",
}


def critical_differences(rows: pd.DataFrame) -> Figure:
    """Mean ranks. A bar joins methods that Nemenyi's test cannot tell apart at 5%."""
    means = {name: pivot(part, "score") for name, part in by_protocol(rows).items()}
    means["printed"] = printed_accuracy().filter(rows["dataset"].unique(), axis="index")
    found = {name: rankable(means[name]) for name in TITLES if name in means}
    scores = {name: table for name, table in found.items() if table is not None}
    figure, axes = panels(len(scores), 2, 1.2 + 0.08 * rows["method"].nunique())
    looks = method_looks(dict.fromkeys(name for table in scores.values() for name in table))
    for ax, (name, table) in zip(axes, scores.items(), strict=True):
        _diagram(ax, table, looks)
        gap = critical_difference(table.shape[1], len(table))
        p = friedman_test(table).p_value
        facts = f"{len(table)} data sets, Friedman p = {p:.2g}, CD = {gap:.2f}"
        ax.set_title(f"{TITLES[name]}\n{facts}")
    return figure


def _diagram(ax: Any, scores: pd.DataFrame, looks: dict[str, style.Look]) -> None:
    ranks = mean_ranks(scores)
    k, half = len(ranks), (len(ranks) + 1) // 2
    groups = [group for group in indistinguishable_groups(scores) if len(group) > 1]
    for level, group in enumerate(groups):
        ends = [ranks[group[0]] - 0.06, ranks[group[-1]] + 0.06]
        ax.plot(
            ends, [0.5 + 0.4 * level] * 2, color=style.BLACK, lw=2, solid_capstyle="butt", zorder=3
        )
    top = 1 + 0.4 * len(groups)
    for position, (method, rank) in enumerate(ranks.items()):
        left = position < half
        edge, depth = (0.8, top + position) if left else (k + 0.2, top + k - 1 - position)
        color, marker, _ = looks[method]
        ax.plot([rank, rank, edge], [0, depth, depth], color=color, lw=0.9)
        ax.plot(rank, 0, color=color, marker=marker, clip_on=False, zorder=4)
        ax.annotate(
            f"{style.plain(method)} ({rank:.2f})",
            (edge, depth),
            (-2 if left else 2, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            size="small",
        )
    ax.set(xlim=(0.75, k + 0.25), ylim=(top + half - 0.4, 0), xticks=range(1, k + 1), yticks=[])
    ax.set_xlabel("mean rank (1 is best)", size="small")
    if k >= 10:  # numbers of two digits would touch
        ax.set_xticklabels([rank if rank % 2 else "" for rank in range(1, k + 1)])
    ax.xaxis.set(ticks_position="top", label_position="top")
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, bounds=(1, k))
