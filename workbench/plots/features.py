"""Which features, and which pairs of them, a metric uses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy import sparse

from workbench import _checks
from workbench._typing import Array
from workbench.metrics import CompositionalMetric, LovaszMetric
from workbench.metrics.hybrid import SumMetric
from workbench.plots import style
from workbench.plots._inputs import AnyMetric, names_of, scaled_metric_of
from workbench.plots.geometry import NOISE

MAX_NAMED_TICKS = 20
MAX_BLOCK = 1000  # features of a full matrix, among which the heaviest pairs are sought
SIGNS = {1: ("positive", style.VERMILION), -1: ("negative", style.BLUE)}


def plot_importances(
    metric: Any,
    ax: Axes | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    top: int = 15,
) -> Axes:
    """The `top` features: by Shapley value for LEML, by each region's diagonal for SCLM.

    For a `HybridLearner` they are what each adds to d², as in its `importances`.
    """
    source, metric = metric, scaled_metric_of(metric)
    names = names_of(feature_names, metric.n_features, source)
    method, meaning, series = _importances(source, metric)
    shown = _largest(sum(map(np.abs, series.values())), top)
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


def plot_interactions(
    metric: Any,
    ax: Axes | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    region: Any = None,
    top: int = 15,
) -> Axes:
    """A heat map of pairs: LEML's interaction indices, or a matrix's entries off the diagonal.

    Beyond `top` features, those that interact most are shown. The diagonal is grey.
    """
    source, metric = metric, scaled_metric_of(metric)
    names = names_of(feature_names, metric.n_features, source)
    if isinstance(metric, LovaszMetric):
        matrix, meaning = sparse.csr_array(metric.f.interactions()), "interaction index"
    elif isinstance(metric, SumMetric):
        at, block = metric.quadratic.heaviest_block(MAX_BLOCK)
        matrix, meaning, names = sparse.csr_array(block), "entry of M", [names[i] for i in at]
    else:
        matrix, meaning = metric.local_matrix(region), "entry of M"
    shown = np.sort(_largest(abs(matrix).sum(axis=0) - abs(matrix.diagonal()), top))
    cells = np.ma.masked_array(matrix[shown][:, shown].toarray(), np.eye(len(shown), dtype=bool))
    limit = float(np.abs(cells.filled(0)).max()) or 1.0
    labels = [style.plain(names[i]) for i in shown]
    with style.drawing(ax, height=3.0) as axes:
        image = axes.imshow(
            cells, cmap=style.DIVERGING, vmin=-limit, vmax=limit, interpolation="nearest"
        )
        axes.set_facecolor(style.LIGHT_GREY)
        axes.set_xticks(range(len(shown)), labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(shown)), labels)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.05, 1)), label=meaning)
        bar.outline.set_visible(False)
    return axes


def plot_sparsity(
    metric: Any, axes: Any = None, *, feature_names: Sequence[str] | None = None
) -> Array:
    """The non-zero entries of each region's local matrix, by sign, on one axes per region."""
    source, metric = metric, scaled_metric_of(metric)
    if not isinstance(metric, CompositionalMetric):
        raise TypeError(
            "Only an SCLM metric has matrices that are sparse. Otherwise use plot_interactions."
        )
    p, count = metric.n_features, metric.n_regions
    names = [style.plain(name) for name in names_of(feature_names, p, source)]
    if axes is not None and np.size(axes) != count:
        raise ValueError(f"axes must hold one axes per region, {count}; got {np.size(axes)}.")
    columns = min(count, 3)
    rows = -(-count // columns)
    width = style.COLUMN_WIDTH if count == 1 else style.PAGE_WIDTH * columns / 3
    with style.drawing(
        axes, nrows=rows, ncols=columns, width=width, height=rows * width / columns + 0.4
    ) as drawn:
        panels = np.ravel(drawn)
        for spare in panels[count:]:
            spare.remove()
        for ax, region in zip(panels, metric.region_labels.tolist(), strict=False):
            found = _draw_entries(ax, sparse.coo_array(metric.local_matrix(region)))
            ax.set_title(style.plain(f"region {region}: {found:,} non-zeros"))
            if feature_names is not None and p <= MAX_NAMED_TICKS:
                ax.set_xticks(range(p), names, rotation=90)
                ax.set_yticks(range(p), names if ax is panels[0] else [""] * p)
            else:
                ax.set(xlabel="feature", ylabel="feature")
                ax.locator_params(integer=True, nbins=5)
        keys = [Line2D([], [], marker="s", ls="none", color=c, label=s) for s, c in SIGNS.values()]
        panels[count - 1].legend(
            handles=keys, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1
        )
    return panels[:count]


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
    if isinstance(metric, LovaszMetric):
        return "LEML", "Shapley value", {"": metric.f.shapley()}
    if isinstance(metric, CompositionalMetric):
        series = {f"region {r}": metric.matrix_diagonal(r) for r in metric.region_labels.tolist()}
        return "SCLM", "diagonal entry of M", series
    if not hasattr(source, "importances"):
        return "Hybrid", "diagonal entry of M", {"": metric.quadratic.matrix_diagonal()}
    table = source.importances(feature_names=range(metric.n_features))
    table = table.iloc[np.argsort(table["feature"].astype(int).to_numpy())]
    parts = ("quadratic", "warp") if table["warp"].any() else ("quadratic",)
    return "Hybrid", "mean contribution to d²", {part: table[part].to_numpy() for part in parts}


def _largest(scores: Any, top: int) -> Array:
    return np.argsort(-scores, kind="stable")[: _checks.count(top, "top")]
