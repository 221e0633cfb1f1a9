"""The logistic loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from workbench._typing import Array
from workbench.problems.losses.base import Loss

NEWTON_STEPS = 60


@dataclass(frozen=True)
class Logistic(Loss):
    """ℓ(r) = log(1 + eʳ). It is positive everywhere, so a margin of 0 is allowed."""

    @property
    def max_slope(self) -> float:
        return 1.0

    def value(self, r: Array) -> Array:
        return np.maximum(r, 0.0) + np.log1p(np.exp(-np.abs(r)))

    def derivative(self, r: Array) -> Array:
        return special.expit(r)

    def curvature(self, r: Array) -> Array:
        tail = special.expit(-np.abs(r))
        return tail * (1 - tail)

    def conjugate(self, u: Array) -> Array:
        return special.xlogy(u, u) + special.xlog1py(1 - u, -u)

    def prox_slope(self, r: Array, step: Any) -> Array:
        # x + step·ℓ′(x) = r is convex below 0 and concave above, so Newton from 0 never overshoots.
        x = np.zeros_like(r)
        for _ in range(NEWTON_STEPS):
            u = special.expit(x)
            change = (x + step * u - r) / (1 + step * u * (1 - u))
            x -= change
            if (np.abs(change) <= 1e-8 * (1 + np.abs(x))).all():
                break
        return special.expit(x)

    @property
    def latex(self) -> str:
        return r"\ell(r) = \log(1 + e^r)"
