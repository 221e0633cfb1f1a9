"""The copy of an explorer that a saved notebook keeps.

A widget dies with its kernel, and JupyterLab then shows an error in its place even if the same
output has a picture. So an explorer has two outputs, and each carries a style that hides the other:
the widget hides the still for as long as it lives, and the still hides a widget that is dead.
A viewer that drops styles runs no widgets either, and shows the still.
"""

import base64
import uuid
from typing import Any

from workbench import _display

LIVE_CLASS = "workbench-live"
STILL_CLASS = "workbench-still"
OUTPUT = ".jp-OutputArea-child"
HIDE_DEAD_WIDGET = (
    f"<style>{OUTPUT}:not(:has(.{LIVE_CLASS}))"
    f":has(+ {OUTPUT} > * > .{STILL_CLASS}) {{display: none}}</style>"
)


class Still:
    """A picture and its report, as ordinary output that follows each redraw."""

    def __init__(self, width: int) -> None:
        self._width, self._name = width, f"{STILL_CLASS}-{uuid.uuid4().hex}"
        self._bundle: dict[str, str] = {}
        self._handle: Any = None

    @property
    def hider(self) -> str:
        """The style for the live widget to carry."""
        return f"<style>.{self._name}, {OUTPUT}:has(> * > .{self._name}) {{display: none}}</style>"

    def update(self, png: bytes, rows: list[tuple[str, str]]) -> None:
        encoded = base64.b64encode(png).decode()
        picture = (
            f'<img src="data:image/png;base64,{encoded}" alt="The explorer as last drawn" '
            f'width="{self._width}" style="max-width:100%">'
        )
        self._bundle = {
            "text/html": f'{HIDE_DEAD_WIDGET}<div class="{STILL_CLASS} {self._name}">'
            f"{picture}{_display.table(rows)}</div>",
            "image/png": encoded,  # with the text, for exports that take no HTML
            "text/plain": "\n".join(f"{name}: {value}" for name, value in rows),
        }
        if self._handle is not None:
            self._handle.update(self._bundle, raw=True)

    def display(self) -> None:
        from IPython.display import display

        self._handle = display(self._bundle, raw=True, display_id=self._name)
