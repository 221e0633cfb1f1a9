"""Smooth additions, along a line and in the atoms' weights.

The constraints' term has an exact Hessian. Of a non-linear penalty only the gradient is known.
Differences of that give its curvature, exactly so for a quadratic.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.blocks.hull import Curve

PROBE = 1e-4  # the share of a step over which the gradient is differenced
EXACT_SHARE = 1e-6  # an exact Hessian needs only the damping that lets it be factored


@dataclass(frozen=True)
class Bend:
    """The penalty at point + step·direction."""

    curve: Curve
    point: Array
    direction: Array

    def value(self, step: float) -> float:
        return self.curve.value(self.point + step * self.direction)

    def derivatives(self, step: float, max_step: float) -> tuple[float, float]:
        curve, direction, here = self.curve, self.direction, self.point + step * self.direction
        gradient, curvature = curve.gradient(here), float(curve.curvature(here) @ direction**2)
        if n := curve.n_probed:
            probe = PROBE * max_step or PROBE
            change = curve.gradient(here + probe * direction) - gradient
            curvature += max(float(change[:n] @ direction[:n]), 0.0) / probe
        return float(gradient @ direction), curvature


class CurveHessian:
    """The Hessian in the weights of all atoms, for changes that sum to 0 within each set.

    The penalty's part is taken once, at this point. `scales` is a typical size of the diagonal.
    """

    def __init__(self, curve: Curve, point: Array, sets: Sequence[Any]) -> None:
        self._curve, rows = curve, sparse.vstack([one.coordinates for one in sets], format="csr")
        self._rows = rows[:, curve.n_probed :].tocsc()
        self._probed = _probed(curve, point, sets, rows) if curve.n_probed else None
        self.scales = EXACT_SHARE * (self._rows.power(2) @ curve.curvature(point)[curve.n_probed :])
        if self._probed is not None:
            self.scales += np.abs(self._probed.diagonal())

    def add_to(self, H: Array, point: Array) -> Array:
        curvature = self._curve.curvature(point)[self._curve.n_probed :]
        if (curved := np.flatnonzero(curvature)).size:
            roots = self._rows[:, curved].toarray() * np.sqrt(curvature[curved])
            H += roots @ roots.T
        return H if self._probed is None else H + self._probed


def _probed(curve: Curve, point: Array, sets: Sequence[Any], rows: Matrix) -> Array:
    gradient, columns = curve.gradient(point), []
    for active in sets:
        centre = active.weights @ active.coordinates
        for k in range(len(active.atoms)):
            towards = active.coordinates[[k]].toarray()[0] - centre
            towards[curve.n_probed :] = 0.0
            columns.append(rows @ (curve.gradient(point + PROBE * towards) - gradient) / PROBE)
    H, start = np.array(columns), 0
    for active in sets:  # the rows are centred too
        own = H[:, start : (start := start + len(active.atoms))]
        own -= (own @ active.weights)[:, None]
    return (H + H.T) / 2
