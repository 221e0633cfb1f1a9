"""Labels: text that stays text, mathematics on request, and names that fit along an axis."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import is_math_text
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import FuncFormatter, Locator

SMALLEST_POINTS = 4.0  # of type that can still be read in print
LEADING = 1.25  # the room that a label needs, in font sizes


class MathText(str):
    """A label whose `$...$` parts are formulas."""

    __slots__ = ()


def mathtext(text: str) -> str:
    r"""Mark a label or a feature's name as mathematics, so that its `$...$` parts are typeset.

    The result equals `text`, so it serves as a key or in `features`. Joining it to other text, or
    storing it in an array or a table, makes it plain text again.

    Parameters
    ----------
    text : str
        In matplotlib's notation, such as `r"LEML, $\xi = 2$"`.

    Returns
    -------
    str
        The same text, which `plain` and the plots leave unescaped.
    """
    if not isinstance(text, str):
        raise TypeError(f"mathtext takes a string; got {type(text).__name__}.")
    for line in filter(is_math_text, text.split("\n")):
        try:  # matplotlib would object only on drawing, far from the cause
            MathTextParser("path").parse(line)
        except ValueError as error:
            raise ValueError(f"matplotlib cannot typeset {text!r}:{error}") from None
    return MathText(text)


def plain(text: object) -> str:
    """Text that matplotlib shows as it is: `$` starts no formula, and `_` hides no legend entry.

    Parameters
    ----------
    text : object
        Anything that prints. What `mathtext` returned keeps its formulas.

    Returns
    -------
    str
        The escaped text.
    """
    escaped = str(text) if isinstance(text, MathText) else str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{escaped}" if escaped.startswith("_") else escaped


def name_cells(ax: Axes, names: Sequence[str]) -> None:
    """Name the rows and columns of a square map, so that no two names overlap at any size."""
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(_Cells(len(names)))
        axis.set_major_formatter(FuncFormatter(_Names(map(plain, names)).at))
    ax.tick_params(axis="x", labelrotation=90)


class _Names(list[str]):
    def at(self, value: float, position: int | None = None) -> str:
        return self[round(value)] if 0 <= round(value) < len(self) else ""


class _Cells(Locator):
    """A tick for each cell, in type that fits it. Under the smallest type, some are left out.

    The room is known only at the drawing, after the layout, which is when a locator is asked.
    The type never grows again in a figure of the same size, or it would outgrow that layout.
    """

    axis: Any

    def __init__(self, count: int) -> None:
        self._count, self._wanted, self._given = count, 0.0, 0.0
        self._page: tuple[float, ...] = ()

    def __call__(self) -> list[float]:
        ax, name = self.axis.axes, self.axis.axis_name
        low, high = self.axis.get_view_interval()
        pixels = ax.bbox.width if name == "x" else ax.bbox.height
        room = max(72 * pixels / ax.figure.dpi / abs(high - low) / LEADING, 1e-3)
        current = self.axis.majorTicks[0].label1.get_size()
        page = ax.figure.bbox.size / ax.figure.dpi
        if current != self._given:  # the style's size, or one that the caller has set since
            self._wanted = self._given = current
        if not self._page or not np.allclose(page, self._page):
            self._page, self._given = tuple(page), self._wanted
        self._given = min(self._given, max(int(2 * room) / 2, SMALLEST_POINTS))
        if self._given != current:
            for sharer in getattr(ax, f"get_shared_{name}_axes")().get_siblings(ax):
                sharer.tick_params(axis=name, labelsize=self._given)
        return list(range(0, self._count, ceil(self._given / room)))
