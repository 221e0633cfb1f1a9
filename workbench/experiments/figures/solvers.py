"""Our own figures: gaps, formulation sizes, SCLM's feasible sets and its sparsity patterns."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LightSource
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy import sparse

from workbench.experiments.figures.embeddings import frame_3d
from workbench.experiments.figures.panels import panels, shared_legend, succeeded
from workbench.experiments.race import Race
from workbench.metrics import CompositionalMetric, LocalAtoms
from workbench.plots import plot_gap_bands, plot_sparsity, style
from workbench.plots.gaps import SMALLEST_GAP
from workbench.plots.races import MOST_PROFILES

PROBLEMS = {"LEML": "LEML on wine: ξ = 2, hinge", "SCLM": "SCLM on wine: two regions, smooth hinge"}
RACED = ("leml-wine-smooth", "sclm-wine-regions")
COSTS = {
    "variables": "variables",
    "constraints": "constraint rows, as modelled",
    "seconds": "time with HiGHS (s)",
}
SETS = {
    ("dd", "trace"): "diagonally dominant,\ntr M ≤ 2λ (§3.3)",
    ("dd", "l1"): "diagonally dominant,\nΣ|M$_{ij}$| ≤ λ",
    ("psd", "trace"): "semidefinite,\ntr M ≤ 2λ",
    ("psd", "l1"): "semidefinite,\nΣ|M$_{ij}$| ≤ λ (Eq. 6)",
}


def gaps(rows: pd.DataFrame) -> Figure:
    """A marker ends each solve. A conic solver is certified only there."""
    groups = succeeded(rows).groupby("problem", sort=False)
    figure, axes = panels(len(groups), 2, 2.7, sharey=True)
    for ax, (problem, part) in zip(axes, groups, strict=True):
        for solver, own in part.groupby("solver", sort=False):
            line = style.look(solver)._asdict() | {"markevery": [-1], "markersize": 5}
            if len(own) == 1:
                line |= {"linestyle": "none", "zorder": 3}
            ax.plot(own["time"], own["gap"].clip(lower=SMALLEST_GAP), label=solver, **line)
        ax.set(xscale="log", yscale="log", xlabel="time (s)", title=PROBLEMS[problem])
        ax.grid(axis="y")
    axes[0].set_ylabel("certified relative gap")
    shared_legend(figure, axes, columns=5)
    return figure


def race() -> Figure:
    """The published race: its best solvers' profile, and their gaps on a problem of each paper."""
    published = Race.load()
    figure, whole = style.subplots(width=style.PAGE_WIDTH, height=6.2, pyplot=False)
    whole.remove()
    layout: Any = [["profile"] * len(RACED), list(RACED)]
    axes: Any = figure.subplot_mosaic(layout)
    best, curves = published.summary().index[:MOST_PROFILES], published.curves
    published.plot_profile(axes["profile"], solvers=best)
    for name in RACED:
        own = curves[(curves["problem"] == name) & curves["solver"].isin(best)]
        plot_gap_bands(own, axes[name]).set_title(name)
    for ax in axes.values():
        ax.get_legend().remove()
    shared_legend(figure, [axes["profile"]], columns=3)
    return figure


def formulations(rows: pd.DataFrame) -> Figure:
    """Medians over random problems, with their range shaded."""
    figure, axes = panels(len(COSTS), 3, 2.1)
    groups = succeeded(rows).groupby("formulation", sort=False)
    for ax, (column, label) in zip(axes, COSTS.items(), strict=True):
        for position, (name, own) in enumerate(groups):
            values, look = own.groupby("features")[column], style.nth_look(position)
            ax.plot(values.median(), label=name, markersize=5.4 - 0.9 * position, **look._asdict())
            ends = values.min(), values.max()
            ax.fill_between(ends[0].index, *ends, color=look.color, alpha=0.2, linewidth=0)
        ax.set(xscale="log", yscale="log", xlabel="features m", ylabel=label)
        ticks = [m for m in (3, 5, 10, 20, 40) if m <= rows["features"].max()]
        ax.set_xticks(ticks, map(str, ticks))
        ax.set_xticks([], minor=True)
        ax.grid(axis="y")
    shared_legend(figure, axes)
    return figure


def feasible_sets(rows: pd.DataFrame) -> Figure:
    """The four sets of 2 × 2 matrices at λ = 1, each in front of the outline of the largest."""
    rows = succeeded(rows)
    rows = rows.assign(x=rows["m11"] - rows["m22"], y=2 * rows["m12"], z=rows["m11"] + rows["m22"])
    rims = {key: own[["x", "y", "z"]].to_numpy() for key, own in rows.groupby(["cone", "norm"])}
    figure, axes = panels(len(rims), 4, 1.9, subplot_kw={"projection": "3d"})
    figure.set_layout_engine("constrained", rect=(0, 0, 0.98, 1))  # it overlooks a z label
    color = style.look("SCLM").color
    for ax, key in zip(axes, [key for key in SETS if key in rims], strict=True):
        rim = rims[key]
        top = np.array([0, 0, rim[:, 2].max()])
        faces = [[a, b, top] for a, b in pairwise(rim)]
        faces += [[b, a, np.zeros(3)] for a, b in pairwise(rim)]
        light = LightSource(azdeg=200, altdeg=50)
        solid = {"facecolors": color, "edgecolors": color, "linewidths": 0.3}
        ax.add_collection3d(
            Poly3DCollection(np.array(faces), shade=True, lightsource=light, **solid)
        )
        ax.plot(*rims.get(("psd", "trace"), rim).T, color=style.GREY, lw=0.6, ls=":", zorder=5)
        ax.set(xlim=(-2, 2), ylim=(-2, 2), zlim=(0, 2))
        ax.set_title(SETS[key], y=0.92)
        ax.view_init(elev=18, azim=-62)
        frame_3d(ax, ("M$_{11}$ − M$_{22}$", "2M$_{12}$", "tr M"), pad=-4, zoom=0.8)
        ax.zaxis.set_rotate_label(False)
        ax.zaxis.label.set_rotation(90)
        ax.set(xticks=[-1, 1], yticks=[-1, 1], zticks=[1, 2], facecolor="none")
    return figure


def sparsity(rows: pd.DataFrame) -> Figure:
    """The local matrices of the first data set. The table holds places and signs, and no values."""
    rows = succeeded(rows)
    rows = rows[rows["dataset"] == rows["dataset"].iloc[0]]
    p = int(rows["features"].iloc[0])
    identity, local = sparse.eye_array(p, format="csr"), []
    for _, own in rows.groupby("region"):
        i, j, sign = (own[name].to_numpy(np.int64) for name in ("row", "column", "sign"))
        local.append(LocalAtoms(identity[i] + identity[j] * sign[:, None], np.ones(len(own))))
    figure, axes = panels(len(local), 3, 2.1)
    plot_sparsity(CompositionalMetric(np.zeros(p), local), axes)
    return figure
