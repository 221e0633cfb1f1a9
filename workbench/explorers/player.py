"""A play button and a wide slider for the iterations of a run."""

from bisect import bisect_right
from typing import Any

STRIDE_DIVISOR = 20  # strides of a twentieth: single steps up to 40, and 160 stops up to 10,000
FRAME_MILLISECONDS = 250  # a little over twice the time of a redraw


def stops_up_to(last: int) -> list[int]:
    """Every early iteration, where most happens, and then ever longer strides to the last."""
    stops = [0]
    while stops[-1] < last:
        stops.append(min(last, stops[-1] + max(1, stops[-1] // STRIDE_DIVISOR)))
    return stops


class Player:
    """The button and the slider move through `stops`. `number` takes any iteration."""

    def __init__(self, widgets: Any, number: Any) -> None:
        self.number, self.stops = number, stops_up_to(number.max)
        last = len(self.stops) - 1
        self.button = widgets.Play(max=last, interval=FRAME_MILLISECONDS, show_repeat=False)
        self.slider = widgets.IntSlider(max=last, readout=False, layout={"flex": "1 1 auto"})
        self.widget = widgets.HBox([self.button, self.slider, number])
        widgets.jslink((self.button, "value"), (self.slider, "value"))
        self.slider.observe(self._follow_slider, "value")
        number.observe(self._follow_number, "value")

    def _position(self) -> int:
        return bisect_right(self.stops, self.number.value) - 1

    def _follow_slider(self, change: Any) -> None:
        if self.slider.value != self._position():  # else a number between stops would be rounded
            self.number.value = self.stops[self.slider.value]

    def _follow_number(self, change: Any) -> None:
        if self.slider.value != self._position():
            self.slider.value = self.button.value = self._position()
