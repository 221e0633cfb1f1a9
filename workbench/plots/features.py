"""Which features, and which entries of its matrices, a metric uses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy import sparse

from workbench._typing import Array
from workbench.blocks import BlockMetric
from workbench.metrics import CompositionalMetric, LovaszMetric
from workbench.plots import style
from workbench.plots._inputs import (
    AnyMetric,
    MetricLike,
    largest,
    names_of,
    remarked,
    scaled_metric_of,
)
from workbench.plots.geometry import NOISE
from workbench.plots.labels import name_cells

MAX_NAMED_TICKS = 30
SIGNS = {1: ("positive", style.VERMILION), -1: ("negative", style.BLUE)}


def plot_importances(
    metric: MetricLike,
    ax: Axes | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    top: int = 15,
) -> Axes:
    """The features that weigh most, as bars.

    They are Shapley values for LEML, each region's diagonal for SCLM, and for a `HybridLearner`
    what each feature adds to d², as in its `importances`. A sum of blocks has a bar for each
    block, from `BlockMetric.importances`.

    Parameters
    ----------
    metric : metric, SetFunction, Solution or fitted model
        A model's weights refer to its scaled features.
    ax : Axes, optional
        Where to draw. By default, a new figure in the style.
    feature_names : sequence of str, optional
        One name per feature. By default, those that a model was fitted with, or numbers.
    top : int, default 15
        How many features to show.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    source, metric = metric, scaled_metric_of(metric)
    names = names_of(feature_names, metric.n_features, source)
    method, meaning, series = _importances(source, metric)
    shown = largest(sum(map(np.abs, series.values())), top)
    height = 0.8 + len(shown) * (0.1 + 0.06 * len(series)) + 0.2 * (len(series) > 1)
    with style.drawing(ax, height=height) as axes:
        thickness = 0.75 / len(series)
        for k, (name, values) in enumerate(series.items()):
            own, label = style.look(method), ""
            if len(series) > 1:
                own, label = style.nth_look(k), style.plain(name)
            rows = np.arange(len(shown)) + (k - (len(series) - 1) / 2) * thickness
            axes.barh(rows, values[shown], thickness, color=own.color, label=label)
        axes.set_yticks(range(len(shown)), [style.plain(names[i]) for i in shown])
        axes.set_ylim(len(shown) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.set_xlabel(meaning)
        style.legend_below(axes)
    return axes


def plot_sparsity(
    metric: MetricLike,
    axes: Sequence[Axes] | Array | None = None,
    *,
    feature_names: Sequence[str] | None = None,
) -> Array:
    """The non-zero entries of each region's local matrix, by sign.

    Parameters
    ----------
    metric : CompositionalMetric, BlockMetric, Solution, or fitted SCLM or Learner
        An entry under 1e-6 of the largest counts as 0. A sum of blocks shows its whole M.
    axes : sequence of Axes, optional
        One per region. By default, a new figure in the style.
    feature_names : sequence of str, optional
        One name per feature, shown for up to 30 features.

    Returns
    -------
    ndarray of Axes
        The axes that were drawn on, in one dimension.
    """
    source, metric = metric, scaled_metric_of(metric)
    matrices = _matrices(metric)
    p, count = metric.n_features, len(matrices)
    names = names_of(feature_names, p, source)
    style.require_axes(axes, count, "region")
    columns = min(count, 3)
    rows = -(-count // columns)
    width = style.COLUMN_WIDTH if count == 1 else style.PAGE_WIDTH * columns / 3
    with style.drawing(
        axes, nrows=rows, ncols=columns, width=width, height=rows * width / columns + 0.4
    ) as drawn:
        panels = np.ravel(drawn)
        for spare in panels[count:]:
            spare.remove()
        for ax, (region, matrix) in zip(panels, matrices.items(), strict=False):
            found = _draw_entries(ax, sparse.coo_array(matrix))
            place = "" if region is None else f"region {region}: "
            ax.set_title(style.plain(f"{place}{found:,} non-zeros"))
            if feature_names is not None and p <= MAX_NAMED_TICKS:
                name_cells(ax, names)
                style.compress(ax)
                ax.tick_params(labelleft=ax in panels[::columns])
            else:
                ax.set(xlabel="feature", ylabel="feature")
                ax.locator_params(integer=True, nbins=5)
        keys = [Line2D([], [], marker="s", ls="none", color=c, label=s) for s, c in SIGNS.values()]
        panels[count - 1].legend(
            handles=keys, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1
        )
    return panels[:count]


def _matrices(metric: AnyMetric) -> dict[Any, Any]:
    if isinstance(metric, BlockMetric):
        return {region: metric.matrix(region) for region in metric.regions}
    if not isinstance(metric, CompositionalMetric):
        raise TypeError(
            "Only an SCLM metric has matrices that are sparse. Otherwise use plot_interactions."
        )
    return {region: metric.local_matrix(region) for region in metric.region_labels.tolist()}


def _draw_entries(ax: Axes, matrix: Any) -> int:
    p = matrix.shape[0]
    kept = np.abs(matrix.data) > NOISE * np.abs(matrix.data).max(initial=0)
    for sign, (_, color) in SIGNS.items():
        chosen = kept & (np.sign(matrix.data) == sign)
        ax.scatter(
            matrix.col[chosen],
            matrix.row[chosen],
            s=np.clip(70 / p, 1.3, 12) ** 2,
            color=color,
            marker="s",
            linewidths=0,
            rasterized=matrix.nnz > 5000,
        )
    ax.set(xlim=(-0.5, p - 0.5), ylim=(p - 0.5, -0.5), aspect="equal")
    ax.spines[:].set_visible(True)
    return int(kept.sum())


def _importances(source: Any, metric: AnyMetric) -> tuple[str, str, dict[str, Array]]:
    """The method, what its bars mean, and each series of them by its label."""
    if isinstance(metric, BlockMetric):
        return "Learner", "weight", metric.importances()
    if isinstance(metric, LovaszMetric):
        return "LEML", "Shapley value", {"": metric.f.shapley()}
    if isinstance(metric, CompositionalMetric):
        series = {f"region {r}": metric.matrix_diagonal(r) for r in metric.region_labels.tolist()}
        return "SCLM", "diagonal entry of M", series
    if not hasattr(source, "importances"):
        meaning = remarked("diagonal entry of M", metric)
        return "Hybrid", meaning, {"": metric.quadratic.matrix_diagonal()}
    table = source.importances(feature_names=range(metric.n_features))
    table = table.iloc[np.argsort(table["feature"].astype(int).to_numpy())]
    parts = ("quadratic", "warp") if table["warp"].any() else ("quadratic",)
    return "Hybrid", "mean contribution to d²", {part: table[part].to_numpy() for part in parts}
