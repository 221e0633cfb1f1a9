"""Step rules. A rule is any callable that takes a `Line` and returns a step along it."""

from dataclasses import KW_ONLY, dataclass
from typing import Protocol

import numpy as np

from workbench._typing import Array
from workbench.problems.losses import Hinge, Loss
from workbench.solvers.frank_wolfe.bend import Bend

MAX_BACKTRACKS = 200


@dataclass(frozen=True)
class Line:
    """The smooth objective φ(γ) along one direction, for γ from 0 to `max_step`.

    Parameters
    ----------
    iteration : int
    max_step : float
    residuals : ndarray of shape (T,)
        At γ = 0.
    direction : ndarray of shape (T,)
        What a unit step adds to them.
    cost : float
        What it adds to the linear terms.
    alpha : float
        The weight of the loss.
    smoothing : float
        One over the loss's curvature near 0.
    loss : Loss, optional
        By default the hinge of that width.
    weights : ndarray of shape (T,), optional
        Of the terms.
    bend : Bend, optional
        A smooth added penalty.
    """

    iteration: int
    max_step: float
    residuals: Array
    direction: Array
    cost: float
    alpha: float
    smoothing: float
    _: KW_ONLY
    loss: Loss = None  # type: ignore[assignment]
    weights: Array = None  # type: ignore[assignment]
    bend: Bend | None = None

    def __post_init__(self) -> None:
        if self.loss is None:
            object.__setattr__(self, "loss", Hinge(self.smoothing))
        if self.weights is None:
            object.__setattr__(self, "weights", np.ones(len(self.residuals)))

    def value(self, step: float) -> float:
        """φ(step), up to a constant."""
        moved = self.residuals + step * self.direction
        value = step * self.cost + self.alpha * float(self.weights @ self.loss.value(moved))
        return value + (self.bend.value(step) if self.bend else 0.0)

    def derivatives(self, step: float) -> tuple[float, float]:
        """φ′(step) and φ″(step)."""
        slope, curvature = self.loss.along(self.residuals, self.direction, self.weights, step)
        added = self.bend.derivatives(step, self.max_step) if self.bend else (0.0, 0.0)
        return self.cost + self.alpha * slope + added[0], self.alpha * curvature + added[1]


class Step(Protocol):
    def __call__(self, line: Line) -> float:
        """A step, which the engine clips to [0, line.max_step]."""


class OpenLoopStep:
    """γ = 2 / (k + 2) at iteration k."""

    def __call__(self, line: Line) -> float:
        return 2 / (line.iteration + 2)


class ExactStep:
    """The minimiser of φ. A guarded Newton iteration finds it, exactly for a hinge."""

    def __call__(self, line: Line) -> float:
        low, high = 0.0, line.max_step
        if line.derivatives(high)[0] <= 0:
            return high
        step = 0.0
        slope, curvature = line.derivatives(step)
        if slope >= 0:
            return 0.0
        flat = -1e-10 * slope
        for _ in range(100):
            newton = step - slope / curvature if curvature > 0 else high
            step = newton if low < newton < high else (low + high) / 2
            slope, curvature = line.derivatives(step)
            if abs(slope) <= flat or high - low <= 1e-13 * high:
                break
            low, high = (step, high) if slope < 0 else (low, step)
        return step


class AdaptiveStep:
    """Backtracking on an estimate of the local curvature (Pedregosa et al., AISTATS 2020).

    Parameters
    ----------
    relax : float, default 0.9
        The factor of the estimate at each new step.
    tighten : float, default 2
        Its factor at each backtrack.
    """

    def __init__(self, relax: float = 0.9, tighten: float = 2.0) -> None:
        self.relax, self.tighten = relax, tighten
        self._share = 1.0  # of the curvature α·‖direction‖²/μ, which no hinge exceeds

    def __call__(self, line: Line) -> float:
        slope = line.derivatives(0.0)[0]
        bound = line.alpha * float(line.weights @ line.direction**2) / line.smoothing
        if line.bend:
            bound += line.bend.derivatives(0.0, line.max_step)[1]
        if slope >= 0 or bound == 0:
            return line.max_step if slope < 0 else 0.0
        start = line.value(0.0)
        self._share = max(self._share * self.relax, 1e-12)
        for _ in range(MAX_BACKTRACKS):
            curvature = self._share * bound
            step = min(-slope / curvature, line.max_step)
            # A slope that is still downhill shows progress where rounding hides it in the values.
            is_enough = line.value(step) <= start + step * (slope + step * curvature / 2)
            if is_enough or (self._share >= 1 and line.derivatives(step)[0] <= 0):
                break
            self._share *= self.tighten
        return step


STEPS: dict[str, type[Step]] = {
    "exact": ExactStep,
    "adaptive": AdaptiveStep,
    "2/(k+2)": OpenLoopStep,
}
