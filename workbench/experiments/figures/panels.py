"""What the figures share: a grid of panels, titles, colours and one legend."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from workbench.data import list_datasets
from workbench.plots import style

# Variants share a plot with what they vary, so each has a look of its own throughout.
VARIANTS = {
    "LEML (normalised)": style.Look(style.INDIGO, "D", style.DASHES[1]),
    "LEML (unscaled)": style.Look(style.BLACK, "d", style.DASHES[2]),
    "SCLM (paper)": style.look("paper-fw"),
}


class NoResults(ValueError):
    """The tables hold nothing for this figure."""


def panels(count: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """`count` axes in rows of `height` inches. One fills a column, and more fill the page."""
    if count == 0:
        raise NoResults("The results hold nothing for this figure.")
    columns = min(columns, count)
    rows = -(-count // columns)
    width = style.COLUMN_WIDTH if columns == 1 else style.PAGE_WIDTH
    figure, axes = style.subplots(
        rows, columns, width=width, height=rows * height + 0.3, pyplot=False, **options
    )
    axes = list(np.ravel(axes))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def succeeded(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["status"] == "ok"]


def method_looks(names: Iterable[str]) -> dict[str, style.Look]:
    names = list(names)
    others = style.looks(name for name in names if name not in VARIANTS)
    return {name: VARIANTS.get(name) or others[name] for name in names}


def title(dataset: str) -> str:
    titles = {entry.name: entry.title.split(" (")[0] for entry in list_datasets()}
    return style.plain(titles.get(dataset, dataset))


def shared_legend(figure: Figure, axes: Sequence[Any], columns: int = 6) -> None:
    """Every label of these axes once, below the figure."""
    entries = {
        label: handle
        for ax in axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if figure.get_figwidth() <= style.COLUMN_WIDTH:
        columns = 2
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)
