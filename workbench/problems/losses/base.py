"""What a loss is. Only its value and derivative are needed; the rest follows numerically.

Every convex ℓ is the largest of its tangents, ℓ(r) = max over u of u·r − ℓ*(u). A certificate
picks one slope u for each term, and so bounds the loss from below by a linear function.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import _rounding
from workbench._typing import Array

FAR = 1e30  # residuals are searched from −FAR to FAR
HALVINGS = 64


class Loss(ABC):
    """A convex loss ℓ(r) ≥ 0 of a term's residual r, which never falls as r grows.

    Subclass it with `value` and `derivative`, which take and return arrays. Add `expression` for
    the cvxpy solvers. Overriding the other methods with closed forms only makes solves faster.

    Attributes
    ----------
    is_smooth : bool
        Whether ℓ′ is continuous. If not, Frank-Wolfe smooths the loss.
    """

    is_smooth: bool = True

    @abstractmethod
    def value(self, r: Array) -> Array:
        """ℓ(r), right to a few units in the last place."""

    @abstractmethod
    def derivative(self, r: Array) -> Array:
        """ℓ′(r), or at a kink any slope between its two sides."""

    def expression(self, r: Any) -> Any:
        """ℓ of each entry of the cvxpy vector r."""
        raise NotImplementedError

    def curvature(self, r: Array) -> Array:
        """ℓ″(r). It only steers Newton steps, so an estimate will do."""
        h = 1e-6 * (1 + np.abs(r))
        return np.maximum(self.derivative(r + h) - self.derivative(r - h), 0.0) / (2 * h)

    def conjugate(self, u: Array) -> Array:
        """At least ℓ*(u) = sup over r of u·r − ℓ(r), and infinity if no tangent is so steep."""
        low, high = _crossing(lambda r: self.derivative(r) >= u, np.shape(u))
        with np.errstate(over="ignore", invalid="ignore"):
            height, slope = self.value(low), self.derivative(low)
            # Between low and high, ℓ lies above its tangent at low.
            result = u * low - height + (u - slope) * (high - low)
            result += _rounding.gamma(4 * _rounding.LIBRARY_CALL) * (np.abs(u * low) + height)
        is_bracketed = (slope <= u) & (self.derivative(high) >= u)
        # A loss may flatten out only in the limit, as the logistic does. Then ℓ ≥ 0 serves.
        return np.where(is_bracketed, result, np.where(u == 0, 0.0, np.inf))

    def prox_slope(self, r: Array, step: Any) -> Array:
        """The u with u = ℓ′(r − step·u). The proximal point of step·ℓ at r is r − step·u."""
        low, high = _crossing(lambda x: x + step * self.derivative(x) > r, np.shape(r))
        return np.clip((r - low) / step, self.derivative(low), self.derivative(high))

    def smoothed(self, width: float) -> "Loss":
        """The Moreau envelope, whose curvature is at most 1/width and whose slopes are ℓ's."""
        return Envelope(self, width)

    def along(self, r: Array, direction: Array, weights: Array, step: float) -> tuple[float, float]:
        """The first two derivatives of Σ_t w_t·ℓ(r_t + step·direction_t) in the step."""
        moved, scaled = r + step * direction, weights * direction
        slope, curvature = self.derivative(moved), self.curvature(moved)
        return float(scaled @ slope), float((scaled * direction) @ curvature)

    @property
    def max_slope(self) -> float:
        """The multipliers u = ℓ′(r) lie from 0 to this."""
        with np.errstate(all="ignore"):
            slope = float(self.derivative(np.array([FAR]))[0])
        return slope if slope < np.sqrt(FAR) else np.inf

    @property
    def is_piecewise_linear(self) -> bool:
        """Whether a problem with linear constraints is known to be a linear program."""
        return False

    @property
    def latex(self) -> str:
        return r"\ell \text{ is the user's own}"

    def __setattr__(self, name: str, value: Any) -> None:
        if vars(self).get("_in_use") and not name.startswith("_"):
            raise AttributeError(f"A problem's loss is read-only, so {name} cannot change.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@dataclass(frozen=True)
class Envelope(Loss):
    """min over x of ℓ(x) + (r − x)²/(2·width)."""

    loss: Loss
    width: float

    def value(self, r: Array) -> Array:
        u = self.derivative(r)
        return self.loss.value(r - self.width * u) + self.width / 2 * u**2

    def derivative(self, r: Array) -> Array:
        return self.loss.prox_slope(r, self.width)


def _crossing(is_past: Callable[[Array], Array], shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Close numbers on either side of where a monotone test turns true, entry by entry."""
    low, high = np.full(shape, -np.arcsinh(FAR)), np.full(shape, np.arcsinh(FAR))
    with np.errstate(over="ignore"):
        for _ in range(HALVINGS):  # on a scale that is linear near 0 and logarithmic beyond
            middle = (low + high) / 2
            past = is_past(np.sinh(middle))
            low, high = np.where(past, low, middle), np.where(past, middle, high)
    return np.sinh(low), np.sinh(high)
