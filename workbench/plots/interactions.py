"""Heat maps of the pairs of features that a metric couples."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from scipy import sparse

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.metrics import CompositionalMetric, LovaszMetric
from workbench.metrics.hybrid import SumMetric
from workbench.plots import style
from workbench.plots._inputs import (
    Compared,
    FormLike,
    Quadratic,
    form_of,
    labelled_metrics,
    largest,
    names_of,
    positions_of,
    remarked,
    scaled_metric_of,
    shared_names,
    units_of,
)
from workbench.plots.labels import name_cells, plain

MAX_BLOCK = 1000  # features of a full matrix, among which the heaviest pairs are sought
FEW_FEATURES = 16  # whose names fit a third of a page


class _Pairs(NamedTuple):
    matrix: Matrix
    meaning: str


def plot_interactions(
    metric: FormLike,
    ax: Axes | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    region: Hashable = None,
    top: int = 15,
    features: Sequence[int | str] | None = None,
    limit: float | None = None,
) -> Axes:
    """A heat map of pairs: LEML's interaction indices, or a matrix's entries off the diagonal.

    The diagonal is grey. To compare several metrics, use `plot_interaction_maps`.

    Parameters
    ----------
    metric : metric, SetFunction, Solution, fitted model or array of shape (p, p)
        As for `plot_unit_ball`.
    ax : Axes, optional
        Where to draw. By default, a new figure in the style.
    feature_names : sequence of str, optional
        One name per feature. By default, those that a model was fitted with, or numbers.
    region : label, optional
        Which of an SCLM metric's regions, if it has several.
    top : int, default 15
        Beyond so many features, those that interact most are shown.
    features : sequence of int or str, optional
        The features to show, in this order, in place of the `top` ones.
    limit : float, optional
        The colour scale runs from −limit to limit. By default, the largest entry shown.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    pairs = _pairs(metric, region)
    names = names_of(feature_names, pairs.matrix.shape[0], metric)
    (cells,), names, limit = _cells([pairs], names, features, top, limit)
    width = style.COLUMN_WIDTH * (1 if len(names) <= FEW_FEATURES else 1.5)
    with style.drawing(ax, width=width, height=width - 0.5) as axes:
        _colour_bar(axes, _draw(axes, cells, names, limit), pairs.meaning)
    return axes


def plot_interaction_maps(
    metrics: Compared | Mapping[Any, FormLike] | FormLike,
    axes: Sequence[Axes] | Array | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    region: Hashable = None,
    top: int = 15,
    features: Sequence[int | str] | None = None,
    limit: float | None = None,
) -> Array:
    """Heat maps side by side, on the same features and one colour scale.

    If a fitted model among them scales its features, every matrix is shown in its units.

    Parameters
    ----------
    metrics : Comparison, mapping or metric
        A comparison, or titles with anything that `plot_interactions` takes. One SCLM metric or
        model gives a map for each region.
    axes : sequence of Axes, optional
        One per map. By default, a new figure in the style.
    feature_names : sequence of str, optional
        One name per feature. By default, those that a model was fitted with, or numbers.
    region : label, optional
        Which of an SCLM metric's regions, if it has several.
    top : int, default 15
        Beyond so many features, those that interact most over all the maps are shown.
    features : sequence of int or str, optional
        The features to show, in this order, in place of the `top` ones.
    limit : float, optional
        The colour scale runs from −limit to limit. By default, the largest entry shown.

    Returns
    -------
    ndarray of Axes
        The axes that were drawn on, in one dimension.
    """
    if isinstance(getattr(metrics, "solutions", metrics), Mapping):
        sources = labelled_metrics(metrics, "plot_interaction_maps")
        scales = [units_of(source) for source in sources.values()]
        common = next((one for one in scales if (one != 1).any()), scales[0])
        maps = {label: _in_units(one, region, common) for label, one in sources.items()}
    else:
        sources, metric = {"": metrics}, form_of(metrics)
        if isinstance(metric, CompositionalMetric) and metric.n_regions > 1 and region is None:
            maps = {f"region {r}": _pairs(metrics, r) for r in metric.region_labels.tolist()}
        else:
            maps = {"": _pairs(metrics, region)}
    names = shared_names(feature_names, sources)
    tables, names, limit = _cells(list(maps.values()), names, features, top, limit)
    count = len(maps)
    columns = min(count, 3 if len(names) <= FEW_FEATURES and count != 4 else 2)
    style.require_axes(axes, count, "map")
    rows, margin = -(-count // columns), 0.2 + 0.05 * min(max(map(len, names)), 30)
    side = min((style.PAGE_WIDTH - margin - 0.8) / columns, 3.2)
    size = {"width": columns * side + margin + 0.8, "height": rows * (side + 0.2) + margin}
    with style.drawing(axes, nrows=rows, ncols=columns, **size) as drawn:
        panels = np.ravel(drawn)
        for spare in panels[count:]:
            spare.remove()
        for position, (ax, label, cells) in enumerate(zip(panels, maps, tables, strict=False)):
            image = _draw(ax, cells, names, limit)
            ax.set_title(plain(label))
            if (place := ax.get_subplotspec()) is not None and position:
                ax.tick_params(labelleft=place.is_first_col())
            if axes is None:
                ax.tick_params(labelbottom=position + columns >= count)
        meaning = ", or ".join(dict.fromkeys(pairs.meaning for pairs in maps.values()))
        _colour_bar(panels[columns - 1 if axes is None else -1], image, meaning)
    return panels[:count]


def _in_units(source: Any, region: Hashable, common: Array) -> _Pairs:
    """A matrix on the features of the first scaled model, so that one colour scale serves all."""
    pairs, own = _pairs(source, region), units_of(source)
    if isinstance(form_of(source), LovaszMetric) or own.shape != common.shape:
        return pairs
    change = sparse.diags_array(common / own)
    return _Pairs(sparse.csr_array(change @ pairs.matrix @ change), pairs.meaning)


def _pairs(source: Any, region: Hashable) -> _Pairs:
    metric = form_of(source)
    if isinstance(metric, Quadratic):
        return _Pairs(sparse.csr_array(metric.matrix), "entry of M")
    metric = scaled_metric_of(source)
    if isinstance(metric, LovaszMetric):
        return _Pairs(sparse.csr_array(metric.f.interactions()), "interaction index")
    if isinstance(metric, SumMetric):
        at, block = metric.quadratic.heaviest_block(MAX_BLOCK)
        rows = sparse.eye_array(metric.n_features, format="csr")[at]
        matrix = sparse.csr_array(rows.T @ sparse.csr_array(block) @ rows)
        return _Pairs(matrix, remarked("entry of M", metric))
    return _Pairs(metric.local_matrix(region if metric.n_regions > 1 else None), "entry of M")


def _cells(
    maps: list[_Pairs],
    names: list[str],
    features: Sequence[int | str] | None,
    top: int,
    limit: float | None,
) -> tuple[list[Array], list[str], float]:
    """Each map on the same features, their names, and the end of the colour scale."""
    matrices = [pairs.matrix for pairs in maps]
    shown: Any
    if features is None:
        shown = np.sort(largest(sum(abs(M).sum(axis=0) - abs(M.diagonal()) for M in matrices), top))
    else:
        shown = positions_of(features, names, max(len(features), 1))
    diagonal = np.eye(len(shown), dtype=bool)
    tables: list[Any] = [
        np.ma.masked_array(M[shown][:, shown].toarray(), diagonal) for M in matrices
    ]
    if limit is None:
        limit = max(float(np.abs(cells.filled(0)).max()) for cells in tables) or 1.0
    return tables, [names[i] for i in shown], _checks.number(limit, "limit", positive=True)


def _draw(ax: Axes, cells: Array, names: list[str], limit: float) -> AxesImage:
    image = ax.imshow(cells, cmap=style.DIVERGING, vmin=-limit, vmax=limit, interpolation="nearest")
    ax.set_facecolor(style.LIGHT_GREY)
    name_cells(ax, names)
    style.compress(ax)
    ax.tick_params(length=0, pad=2)
    ax.spines[:].set_visible(False)
    return image


def _colour_bar(ax: Axes, image: AxesImage, meaning: str) -> None:
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05, 1)), label=meaning)
    bar.ax.spines[:].set_visible(False)
