"""LEML's Figures 5 and 6: held-out rows in three dimensions, under each learnt metric."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from workbench.experiments.figures.panels import panels, shared_legend, succeeded
from workbench.plots import style


def embeddings(rows: pd.DataFrame, dataset: str) -> Figure:
    """The axes are the first three of classical scaling, on one scale within a panel."""
    groups = succeeded(rows[rows["dataset"] == dataset]).groupby("method", sort=False)
    figure, axes = panels(len(groups), 3, 2.0, subplot_kw={"projection": "3d"})
    for ax, (method, part) in zip(axes, groups, strict=True):
        for position, (label, points) in enumerate(part.groupby("label")):
            color, marker, _ = style.nth_look(position)
            dots = {"color": color, "marker": marker, "s": 7, "linewidths": 0, "depthshade": False}
            ax.scatter(points["x"], points["y"], points["z"], label=style.plain(label), **dots)
        reach = part[["x", "y", "z"]].abs().max(axis=None)
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach), zlim=(-reach, reach))
        ax.set(xticklabels=[], yticklabels=[], zticklabels=[])
        ax.set_title(style.plain(method), pad=0)
        frame_3d(ax, ("axis 1", "axis 2", "axis 3"), pad=-15, zoom=1.05)
    shared_legend(figure, axes)
    return figure


def frame_3d(ax: Any, labels: tuple[str, str, str], pad: float, zoom: float) -> None:
    """White panes, few ticks and close labels."""
    for axis, label in zip((ax.xaxis, ax.yaxis, ax.zaxis), labels, strict=True):
        axis.set_pane_color("white")
        axis.set_label_text(label, size="small")
        axis.labelpad = pad
    ax.locator_params(nbins=4)
    ax.tick_params(pad=-3)
    ax.set_box_aspect((1, 1, 0.85), zoom=zoom)
