"""The diagonally dominant sets against SCLM's Eq. 6: the objective given up, and the accuracy."""

import pandas as pd
from matplotlib.figure import Figure

from workbench.experiments.figures.panels import panels, shared_legend, title
from workbench.experiments.reproduce.eq6 import EQ6, PAPERS, SUBSET, against_eq6
from workbench.plots import style

LABELS = {
    EQ6: "Eq. 6",
    SUBSET: "diagonally dominant, L1 (its subset)",
    PAPERS: "diagonally dominant, trace (the algorithm's set)",
}
DODGE = 0.2  # between sets, in steps of the x axis


def sets(rows: pd.DataFrame) -> Figure:
    """A column per data set. Above, the subset's certified excess; below, each set's accuracy."""
    pairs = against_eq6(rows)
    datasets = list(pairs["dataset"].unique()) if len(pairs) else []
    figure, axes = panels(2 * len(datasets), len(datasets), 1.7)
    for top, bottom, dataset in zip(axes, axes[len(datasets) :], datasets, strict=False):
        own = pairs[pairs["dataset"] == dataset]
        values = sorted(own["lambda"].unique())
        ends = own[own["method"] == SUBSET].groupby("lambda")[["least", "most"]].mean()
        x, color = ends.index.map(values.index), style.nth_look(1).color
        top.bar(x, ends["least"], 0.5, color=color, label="certainly given up")
        width = ends["most"] - ends["least"]
        top.bar(x, width, 0.5, ends["least"], color=color, alpha=0.3, label="possibly given up")
        top.set(title=title(dataset))
        top.sharey(axes[0])
        for position, (method, label) in enumerate(LABELS.items()):
            fits = rows[(rows["dataset"] == dataset) & (rows["method"] == method)]
            fits = fits[fits["lambda"].isin(values)]
            scores = (100 * fits["score"]).groupby(fits["lambda"].map(values.index))
            mean, (color, marker, _) = scores.mean(), style.nth_look(position)
            x = mean.index + DODGE * (position - 1)
            bottom.errorbar(
                x, mean, scores.std(), fmt=marker, color=color, lw=0.7, ms=3.5, label=label
            )
        bottom.set_xlabel("λ")
        for ax in (top, bottom):
            ax.set_xticks(range(len(values)), [f"{value:g}" for value in values])
            ax.set(xlim=(-0.5, len(values) - 0.5), axisbelow=True)
            ax.grid(axis="y")
    axes[0].set_ylabel("subset's optimum\nabove Eq. 6's (%)")
    axes[len(datasets)].set_ylabel("accuracy (%),\nmean ± s.d.")
    shared_legend(figure, axes, columns=3)
    return figure
