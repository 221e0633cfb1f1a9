"""A smooth added penalty, along a line and in the atoms' weights.

Only its gradient is known. Differences of that give the curvature, exactly so for a quadratic.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array
from workbench.blocks.hull import Curve

PROBE = 1e-4  # the share of a step over which the gradient is differenced


@dataclass(frozen=True)
class Bend:
    """The penalty at point + step·direction."""

    curve: Curve
    point: Array
    direction: Array

    def value(self, step: float) -> float:
        return self.curve.value(self.point + step * self.direction)

    def derivatives(self, step: float, max_step: float) -> tuple[float, float]:
        probe = PROBE * max_step or PROBE
        here, there = (
            float(self.curve.gradient(self.point + at * self.direction) @ self.direction)
            for at in (step, step + probe)
        )
        return here, max(there - here, 0.0) / probe


def curve_hessian(curve: Curve, point: Array, sets: Sequence[Any]) -> Array:
    """The Hessian in the weights of all atoms, for changes that sum to 0 within each set."""
    gradient, rows = curve.gradient(point), sparse.vstack([one.coordinates for one in sets])
    columns = []
    for active in sets:
        centre = active.weights @ active.coordinates
        for k in range(len(active.atoms)):
            towards = active.coordinates[[k]].toarray()[0] - centre
            columns.append(rows @ (curve.gradient(point + PROBE * towards) - gradient) / PROBE)
    H, start = np.array(columns), 0
    for active in sets:  # the rows are centred too
        own = H[:, start : (start := start + len(active.atoms))]
        own -= (own @ active.weights)[:, None]
    return (H + H.T) / 2
