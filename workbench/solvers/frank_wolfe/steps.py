"""Step rules. A rule is any callable that takes a `Line` and returns a step along it."""

from dataclasses import dataclass
from typing import Protocol

from workbench._threads import vector_kernel
from workbench._typing import Array
from workbench.problems import losses


@dataclass(frozen=True)
class Line:
    """The smoothed objective φ(γ) along one direction, for γ from 0 to `max_step`.

    A unit step changes the residuals by `direction` and the penalty by `cost`.
    """

    iteration: int
    max_step: float
    residuals: Array
    direction: Array
    cost: float
    alpha: float
    smoothing: float

    def value(self, step: float) -> float:
        """φ(step), up to a constant."""
        moved = self.residuals + step * self.direction
        return step * self.cost + self.alpha * losses.total(moved, self.smoothing)

    def derivatives(self, step: float) -> tuple[float, float]:
        """φ′(step) and φ″(step)."""
        slope, curvature = loss_derivatives(self.residuals, self.direction, step, self.smoothing)
        return self.cost + self.alpha * slope, self.alpha * curvature


class Step(Protocol):
    def __call__(self, line: Line) -> float:
        """A step, which the engine clips to [0, line.max_step]."""


class OpenLoopStep:
    """γ = 2 / (k + 2) at iteration k."""

    def __call__(self, line: Line) -> float:
        return 2 / (line.iteration + 2)


class ExactStep:
    """The minimiser of φ. Its slope is piecewise linear, so a guarded Newton iteration ends."""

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
    """Backtracking on an estimate of the local curvature (Pedregosa et al., AISTATS 2020)."""

    def __init__(self, relax: float = 0.9, tighten: float = 2.0) -> None:
        self.relax, self.tighten = relax, tighten
        self._share = 1.0  # of the global bound α·‖direction‖²/μ on the curvature

    def __call__(self, line: Line) -> float:
        slope = line.derivatives(0.0)[0]
        bound = line.alpha * float(line.direction @ line.direction) / line.smoothing
        if slope >= 0 or bound == 0:
            return line.max_step if slope < 0 else 0.0
        start = line.value(0.0)
        self._share = max(self._share * self.relax, 1e-12)
        while True:
            curvature = self._share * bound
            step = min(-slope / curvature, line.max_step)
            if self._share >= 1 or line.value(step) <= start + step * (
                slope + step * curvature / 2
            ):
                return step
            self._share = min(1.0, self._share * self.tighten)


STEPS: dict[str, type[Step]] = {
    "exact": ExactStep,
    "adaptive": AdaptiveStep,
    "2/(k+2)": OpenLoopStep,
}


@vector_kernel
def loss_derivatives(
    residuals: Array, direction: Array, step: float, smoothing: float
) -> tuple[float, float]:
    slope = curvature = 0.0
    inverse = 1 / smoothing
    for t in range(residuals.size):
        u = (residuals[t] + step * direction[t]) * inverse
        inside = (u > 0) & (u <= 1)
        slope += direction[t] * (u if inside else (1.0 if u > 1 else 0.0))
        curvature += direction[t] ** 2 if inside else 0.0
    return slope, curvature * inverse
