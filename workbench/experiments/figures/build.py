"""The list of figures, and how they become files."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from workbench import _checks
from workbench.experiments.figures import comparisons, concepts, embeddings, eq6, solvers, sweeps
from workbench.experiments.figures.panels import NoResults
from workbench.experiments.figures.ranks import critical_differences
from workbench.experiments.race import Race
from workbench.experiments.reproduce import PUBLISHED, read_results, summarise
from workbench.experiments.reproduce.sclm import DATASETS as SCLM_DATASETS
from workbench.experiments.reproduce.tables import write_tables
from workbench.plots import paper_style, save_figure

Folder = str | os.PathLike[str]

FIGURES: dict[str, tuple[Callable[..., Figure], str | None]] = {
    "leml-1-hasse": (concepts.hasse, None),
    "leml-2-unit-balls": (concepts.unit_balls, None),
    "leml-3-diminishing-returns": (concepts.diminishing_returns, None),
    "leml-4-constraints": (sweeps.constraints, "leml-constraints"),
    "leml-5-seeds": (partial(embeddings.embeddings, dataset="seeds"), "leml-embeddings"),
    "leml-6-balance": (partial(embeddings.embeddings, dataset="balance"), "leml-embeddings"),
    "leml-7-order": (sweeps.orders, "leml-orders"),
    "leml-accuracy-paper": (partial(comparisons.accuracy, protocol="paper"), "leml-scores"),
    "leml-accuracy-recommended": (
        partial(comparisons.accuracy, protocol="recommended"),
        "leml-scores",
    ),
    "leml-critical-difference": (critical_differences, "leml-scores"),
    "leml-shuffling": (comparisons.shuffling, "leml-scores"),
    **{
        f"sclm-{number}-{name}": (partial(comparisons.micro_f1, dataset=name), "sclm-scores")
        for number, name in enumerate(SCLM_DATASETS, start=1)
    },
    "sclm-all": (comparisons.micro_f1, "sclm-scores"),
    "eq6-sets": (eq6.sets, "eq6-scores"),
    "solvers-gaps": (solvers.gaps, "solvers-gaps"),
    "solvers-formulations": (solvers.formulations, "solvers-formulations"),
    "solvers-feasible-sets": (solvers.feasible_sets, "solvers-sets"),
    "solvers-sparsity": (solvers.sparsity, "solvers-sparsity"),
    "solvers-race": (solvers.race, None),
}
"""Each figure's name, with the function that draws it and the table that this takes, if any."""


class Built(NamedTuple):
    """What `build_figures` did.

    Attributes
    ----------
    files : list of Path
        The figures and tables that were written.
    skipped : list of str
        The names of the figures that had no results.
    """

    files: list[Path]
    skipped: list[str]


def draw_figure(
    name: str, results: Folder | None = None, style: Mapping[str, Any] | None = None
) -> Figure:
    """One figure, to change and save yourself. It shows as the last line of a notebook's cell.

    Parameters
    ----------
    name : str
        One of `FIGURES`.
    results : str or path, optional
        The folder of a run of `workbench reproduce`. By default, the published results.
    style : mapping, optional
        rcParams that change the style.

    Returns
    -------
    Figure
        A figure that pyplot does not keep.
    """
    _checks.choice(name, "name", FIGURES)
    with _styled(style):
        return _draw(name, _read(results) if FIGURES[name][1] else {})


def build_figures(
    out: Folder = "figures",
    results: Folder | None = None,
    *,
    only: Iterable[str] | None = None,
    formats: Iterable[str] = ("pdf", "png"),
    style: Mapping[str, Any] | None = None,
) -> Built:
    """Write the figures, and the Markdown and LaTeX tables.

    Parameters
    ----------
    out : str or path, default "figures"
        The folder for the figures. The tables go to its subfolder `tables`.
    results : str or path, optional
        The folder of a run of `workbench reproduce`. By default, the published results.
    only : iterable of str, optional
        Keeps the figures and tables whose names start with one of these texts.
    formats : iterable of str, default ("pdf", "png")
        As for `save_figure`.
    style : mapping, optional
        rcParams that change the style.

    Returns
    -------
    Built
        The files that were written, and the figures that had no results.
    """
    tables = _read(results)
    summaries = summarise(tables) | {"solvers-race": Race.load().table()}
    starts = ("",) if only is None else (only,) if isinstance(only, str) else tuple(only)
    for start in starts:
        if not any(name.startswith(start) for name in (*FIGURES, *summaries)):
            raise ValueError(
                f"No figure's name starts with {start!r}. They are {', '.join(FIGURES)}."
            )
    formats = [formats] if isinstance(formats, str) else list(formats)
    out, built = Path(out).expanduser(), Built([], [])
    for name in (name for name in FIGURES if name.startswith(starts)):
        with _styled(style):
            try:
                built.files.extend(save_figure(_draw(name, tables), out / name, formats))
            except NoResults:
                built.skipped.append(name)
    kept = {name: table for name, table in summaries.items() if name.startswith(starts)}
    built.files.extend(write_tables(kept, out / "tables"))
    return built


def _read(results: Folder | None) -> dict[str, pd.DataFrame]:
    return read_results(PUBLISHED if results is None else Path(results).expanduser())


def _draw(name: str, tables: Mapping[str, pd.DataFrame]) -> Figure:
    draw, study = FIGURES[name]
    if study is None:
        return draw()
    if study not in tables or not (tables[study]["status"] == "ok").any():
        raise NoResults(f"{name} needs the table {study}. 'workbench reproduce' makes it.")
    return draw(tables[study])


@contextmanager
def _styled(style: Mapping[str, Any] | None) -> Iterator[None]:
    """Our style over matplotlib's defaults, so that a user's matplotlibrc changes no byte."""
    with mpl.style.context("default"), paper_style(style):
        yield
