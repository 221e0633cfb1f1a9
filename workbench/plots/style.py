"""The one style of every figure: sizes, fonts, a look for each method, and how files are written.

A figure made by `subplots`, or by a plot that was given no axes, is drawn in this style. Axes
that the caller made keep the caller's own settings. `matplotlib.rcParams` is left as it was.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from workbench import _checks

COLUMN_WIDTH = 3.5  # inches: one column of a two-column journal
PAGE_WIDTH = 7.2

# Okabe and Ito's palette without its pale yellow, then Paul Tol's muted one.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK, SKY, BLACK = "#CC79A7", "#56B4E9", "#000000"
INDIGO, WINE, OLIVE, TEAL, PURPLE = "#332288", "#882255", "#999933", "#44AA99", "#AA4499"
ROSE, GREY, LIGHT_GREY = "#CC6677", "#666666", "#DDDDDD"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, INDIGO, WINE, OLIVE, TEAL, PURPLE)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "h", "*")
DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (7, 2)))
DIVERGING = "RdBu_r"

RC: dict[str, Any] = {
    "font.family": "DejaVu Sans",  # ships with matplotlib, so every machine draws the same
    "font.size": 8,
    "mathtext.fontset": "dejavusans",
    "text.usetex": False,
    "text.parse_math": True,
    "axes.titlesize": "medium",
    "axes.labelsize": "medium",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": mpl.cycler(color=PALETTE),  # type: ignore[attr-defined]
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "grid.color": LIGHT_GREY,
    "grid.linewidth": 0.5,
    "legend.fontsize": "small",
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "legend.columnspacing": 1.2,
    "figure.dpi": 150,
    "figure.facecolor": "white",
}
_FILE_RC = {"pdf.fonttype": 42, "svg.hashsalt": "workbench", "savefig.bbox": "standard"}
_UNDATED: dict[str, Any] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
}


class Look(NamedTuple):
    """How one method is drawn. `ax.plot(x, y, **look._asdict())` applies all of it."""

    color: str
    marker: str
    linestyle: Any


LOOKS = {
    "LEML": Look(BLUE, "o", DASHES[0]),
    "LEML-ξ": Look(SKY, "s", DASHES[1]),
    "SCLM": Look(VERMILION, "D", DASHES[0]),
    "Hybrid": Look(ROSE, "H", DASHES[0]),
    "Euclidean": Look(GREY, "X", DASHES[1]),
    "LMNN": Look(GREEN, "^", DASHES[2]),
    "ITML": Look(ORANGE, "v", DASHES[3]),
    "LSML": Look(PINK, "<", DASHES[4]),
    "LFDA": Look(OLIVE, ">", DASHES[1]),
    "GMML": Look(WINE, "p", DASHES[2]),
    "GB-LMNN": Look(TEAL, "P", DASHES[4]),
    "NCA": Look(PURPLE, "h", DASHES[3]),
    "HDSL": Look(INDIGO, "*", DASHES[2]),
    "SVM": Look(BLACK, "d", DASHES[4]),
    "ecos": Look(ORANGE, "s", DASHES[1]),
    "scs": Look(PINK, "D", DASHES[2]),
    "clarabel": Look(INDIGO, "P", DASHES[3]),
    "highs": Look(OLIVE, "X", DASHES[4]),
    "fw": Look(SKY, "v", DASHES[4]),
    "away-fw": Look(GREEN, "^", DASHES[2]),
    "pairwise-fw": Look(BLUE, "<", DASHES[1]),
    "corrective-fw": Look(VERMILION, "o", DASHES[0]),
    "paper-fw": Look(WINE, ">", DASHES[3]),
    "splitting": Look(BLACK, "p", DASHES[0]),
    "blended-fw": Look(PURPLE, "h", DASHES[4]),
    "proximal": Look(TEAL, "d", DASHES[0]),
    "sgd": Look(GREY, "*", DASHES[0]),
}
# A lazy variant keeps its colour and marker, and is dotted.
LOOKS |= {
    f"lazy-{name}": found._replace(linestyle=":")
    for name, found in LOOKS.items()
    if name.endswith("fw") and name != "paper-fw"
}
_BY_FOLDED_NAME = {name.casefold(): found for name, found in LOOKS.items()}

_settings: ContextVar[Mapping[str, Any]] = ContextVar("settings", default=RC)
_figure_settings: WeakKeyDictionary[Any, Mapping[str, Any]] = WeakKeyDictionary()


def look(name: Any) -> Look:
    """The look of a method or solver. Any other name gets one that depends on that name alone.

    A variant such as "ecos/mobius" or "LEML (paper)" keeps the colour of what it varies.
    """
    folded = str(name).casefold()
    if folded in _BY_FOLDED_NAME:
        return _BY_FOLDED_NAME[folded]
    code = zlib.crc32(folded.encode())
    stem = _BY_FOLDED_NAME.get(re.split(r"[ /,(]", folded)[0])
    color = stem.color if stem else PALETTE[code % len(PALETTE)]
    return Look(color, MARKERS[(code >> 8) % len(MARKERS)], DASHES[(code >> 16) % len(DASHES)])


def looks(names: Iterable[Any]) -> dict[Any, Look]:
    """`look` for names that share a plot. One outside `LOOKS` gives way if its colour is taken."""
    found = {name: look(name) for name in names}
    fixed = [name for name in found if str(name).casefold() in _BY_FOLDED_NAME]
    taken = {found[name].color for name in fixed}
    for name in [name for name in found if name not in fixed]:
        free = [color for color in (found[name].color, *PALETTE) if color not in taken]
        if free:
            found[name] = found[name]._replace(color=free[0])
            taken.add(free[0])
    return found


def nth_look(position: int) -> Look:
    """The look of the class or region at this position."""
    color, marker = PALETTE[position % len(PALETTE)], MARKERS[position % len(MARKERS)]
    return Look(color, marker, DASHES[position % len(DASHES)])


def plain(text: Any) -> str:
    """Text that matplotlib shows as it is: `$` starts no formula, and `_` hides no legend entry."""
    escaped = str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{escaped}" if escaped.startswith("_") else escaped


@contextmanager
def _applied(settings: Mapping[str, Any]) -> Iterator[None]:
    # rc_context would also undo the settings that a notebook's back end makes on its first figure.
    params: Any = mpl.rcParams
    before = {key: params[key] for key in settings}
    try:
        params.update(settings)
        yield
    finally:
        params.update(before)


@contextmanager
def paper_style(overrides: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Apply the style within a `with` block, changed by these rcParams."""
    token = _settings.set({**_settings.get(), **(overrides or {})})
    try:
        with _applied(_settings.get()):
            yield
    finally:
        _settings.reset(token)


def subplots(
    nrows: int = 1,
    ncols: int = 1,
    *,
    width: float = COLUMN_WIDTH,
    height: float = 2.6,
    pyplot: bool = True,
    **options: Any,
) -> tuple[Figure, Any]:
    """`pyplot.subplots` in the style, in inches. With `pyplot=False` nothing shows or keeps it."""
    make: Any = Figure
    if pyplot:
        import matplotlib.pyplot as plt

        plt.get_backend()  # a back end sets rcParams as it loads
        make = plt.figure
    with paper_style():
        figure = make(figsize=(width, height), layout="constrained")
        axes = figure.subplots(nrows, ncols, **options)
        for ax in np.ravel(axes):  # ticks are made as late as the drawing, outside this block
            size = mpl.font_manager.FontProperties(size=mpl.rcParams["xtick.labelsize"]).get_size()
            ax.tick_params(
                which="both", labelsize=size, labelfontfamily=mpl.rcParams["font.family"]
            )
        _figure_settings[figure] = _settings.get()
    return figure, axes


@contextmanager
def drawing(ax: Any, **options: Any) -> Iterator[Any]:
    """These axes, or new ones from `subplots(**options)`, under their figure's settings."""
    if ax is None:
        ax = subplots(**options)[1]
    first = np.ravel(ax)[0]
    if not isinstance(first, mpl.axes.Axes):
        raise TypeError(f"ax must be matplotlib axes; got {type(first).__name__}.")
    with _applied(_figure_settings.get(first.figure, {})):
        yield ax


def legend_below(ax: Any, extra: Iterable[Any] = ()) -> None:
    """A legend under the x label, clear of the drawing and the title, in the columns that fit."""
    handles = [*ax.get_legend_handles_labels()[0], *extra]
    if not handles:
        return
    points = mpl.rcParams["font.size"]
    room = 72 * ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
    entry = points * (3.6 + 0.45 * max(len(handle.get_label()) for handle in handles))
    drop = ScaledTranslation(0, -(8 + 2.4 * points) / 72, ax.figure.dpi_scale_trans)
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + drop,
        borderaxespad=0,
        ncols=max(1, min(len(handles), int(1.1 * room / entry))),
    )


def save_figure(
    figure: Any, path: str | PathLike[str], formats: Iterable[str] = ("pdf", "png"), dpi: int = 300
) -> list[Path]:
    """Write a figure, or the figure of some axes, and return the files' paths.

    `path` gains each of `formats` as its suffix, unless it already ends in .pdf, .png or .svg.
    Fonts are embedded and no date is written, so a rebuilt figure has the same bytes.
    """
    figure = getattr(np.ravel(figure)[0], "figure", None)
    if not isinstance(figure, Figure):
        raise TypeError("save_figure takes a matplotlib figure or its axes, and then a path.")
    path = Path(path)
    if path.suffix[1:].lower() in _UNDATED:
        targets = {path.suffix[1:].lower(): path}
    else:
        kinds = [formats] if isinstance(formats, str) else formats
        targets = {_checks.choice(k, "format", _UNDATED): Path(f"{path}.{k}") for k in kinds}
    path.parent.mkdir(parents=True, exist_ok=True)
    with _applied({**_figure_settings.get(figure, {}), **_FILE_RC}):
        for kind, target in targets.items():
            figure.savefig(target, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    return list(targets.values())
