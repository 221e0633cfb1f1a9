"""When a gap is small enough to be called optimal, and how it is reported."""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from workbench._typing import Array

NEAR_ZERO = 1e-9  # of the zero metric's loss; rounding alone costs up to a hundredth of this
HEADROOM = 0.999  # the share of the allowed gap that a solver aims at; the rest is for the repair


def relative_gaps(gaps: ArrayLike, objectives: ArrayLike) -> Array:
    """gap / |objective|. No gap is 0 whatever the objective, and an infinite gap is infinite.

    >>> relative_gaps([1, 0, np.inf], [-4, 0, np.inf]).tolist()
    [0.25, 0.0, inf]
    """
    gaps = np.asarray(gaps, np.float64)
    with np.errstate(all="ignore"):
        return np.where((gaps == 0) | np.isinf(gaps), gaps, gaps / np.abs(objectives))


def relative_gap(objective: float, bound: float) -> float:
    return float(relative_gaps(objective - bound, objective))


class Tolerance(NamedTuple):
    """A gap is optimal up to max(tol·|objective|, min(tol, 1e-9)·the zero metric's loss).

    The second part serves an optimum of 0, near which no relative gap can be small.

    >>> Tolerance(1e-4, zero_loss=600).is_met(objective=6e-4, bound=2e-4)
    False
    >>> Tolerance(1e-4, zero_loss=600).is_met(objective=6e-8, bound=0)
    True
    """

    tol: float
    zero_loss: float

    def allowed(self, objective: float) -> float:
        """The largest gap that is optimal at this objective."""
        size = abs(objective) if abs(objective) < inf else 0.0
        return max(self.tol * size, min(self.tol, NEAR_ZERO) * self.zero_loss)

    def target(self, objective: float) -> float:
        """The gap at which a solver can stop."""
        return HEADROOM * self.allowed(objective)

    def is_met(self, objective: float, bound: float) -> bool:
        return bool(objective - bound <= self.allowed(objective))
