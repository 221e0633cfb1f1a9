"""The form that both problems take:

    minimise  F(θ) = penalty(θ) + α·Σ_t ℓ(margin_t + d²_θ(i, j) − d²_θ(i, k))   over θ in C

Both the penalty and d² are linear in θ, and C is convex and compact.
"""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from workbench import _checks, _display
from workbench._typing import Array, Matrix
from workbench.problems import losses
from workbench.problems.pairs import Pairs


class TripletProblem(ABC):
    """A triplet loss over a feasible set of metrics. Treat a problem as read-only."""

    option_names: ClassVar[tuple[str, ...]]
    X: Matrix
    triplets: Array
    pairs: Pairs
    alpha: float = 1.0

    def _set_data(self, X: Any, triplets: Any, region_codes: Array | None = None) -> None:
        self.X = X.copy()  # a later change to the caller's array must not void a certificate
        self.triplets = _as_triplets(triplets, X.shape[0])
        self.pairs = Pairs.of(self.triplets, X.shape[0], region_codes)

    def _set_loss(self, margin: Any, loss: str) -> None:
        self.loss = _checks.choice(loss, "loss", losses.SMOOTHING)
        self.smoothing = losses.SMOOTHING[loss]
        self.margins = _as_margins(margin, len(self.triplets))
        self.margin = float(self.margins[0]) if np.ndim(margin) == 0 else self.margins

    @abstractmethod
    def _set_options(self, *args: Any, **options: Any) -> None:
        """Check and store everything but the data."""

    @abstractmethod
    def pair_distances(self, metric: Any) -> Array:
        """The metric's own d² on each pair of rows."""

    @abstractmethod
    def repair(self, metric: Any) -> Any:
        """A nearby metric that lies in the feasible set."""

    @abstractmethod
    def violation(self, metric: Any) -> float:
        """The largest amount by which the metric breaks a constraint."""

    def penalty(self, metric: Any) -> float:
        return 0.0

    def collapse_reason(self, metric: Any) -> str | None:
        """If the metric is zero for all purposes, why that happens and what to change."""
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of any solution should know."""
        return ()

    @property
    def n_features(self) -> int:
        return int(self.X.shape[1])

    @property
    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.option_names}

    def replace(self, **changes: Any) -> Self:
        """The same data and triplets under other options."""
        if unknown := sorted(set(changes) - set(self.option_names)):
            raise ValueError(f"{unknown[0]!r} is not an option; choose from {self.option_names}.")
        other = copy.copy(self)
        other._set_options(**(self.options | changes))
        return other

    @property
    def zero_loss(self) -> float:
        """α·Σ_t ℓ(margin_t), the zero metric's loss. Gaps are relative to it."""
        return self.alpha * losses.total(self.margins, self.smoothing)

    def residuals(self, metric: Any) -> Array:
        """margin + d²(anchor, friend) − d²(anchor, impostor), for each triplet."""
        return self.margins + self.pairs.contrast(self.pair_distances(metric))

    def objective(self, metric: Any) -> float:
        """F at a metric, from the metric's own distances. Feasibility is not checked."""
        loss = losses.total(self.residuals(metric), self.smoothing)
        return self.penalty(metric) + self.alpha * loss

    def _is_negligible(self, metric: Any) -> bool:
        return bool(self.pair_distances(metric).max() <= 1e-4 * self.margins.min())

    def _repr_html_(self) -> str:
        return _display.problem_html(self)

    def __repr__(self) -> str:
        shown = ", ".join(
            f"{name}={'per triplet' if np.ndim(value) else repr(value)}"
            for name, value in self.options.items()
        )
        size = f"{self.X.shape[0]} × {self.n_features}, {len(self.triplets)} triplets"
        return f"{type(self).__name__}({size}, {shown})"


def _as_triplets(triplets: Any, n_rows: int) -> Array:
    triplets = np.asarray(triplets)
    if triplets.size == 0:
        raise ValueError(
            "There are no triplets. Each needs two rows of one class and a row of another, and "
            "neighbor_triplets looks for all three within one region."
        )
    if triplets.ndim != 2 or triplets.shape[1] != 3:
        raise ValueError(
            f"triplets must have shape (T, 3): anchor, friend, impostor. Got {triplets.shape}."
        )
    if triplets.dtype.kind not in "iuf" or (triplets != np.round(triplets)).any():
        raise ValueError("triplets must hold row indices, which are whole numbers.")
    outside = ((triplets < 0) | (triplets >= n_rows)).any(axis=1)
    if outside.any():
        t = int(np.argmax(outside))
        raise ValueError(
            f"Triplet {t}, {triplets[t].tolist()}, has an index out of range: "
            f"X has rows 0 to {n_rows - 1}."
        )
    return triplets.astype(np.int64)


def _as_margins(margin: Any, n_triplets: int) -> Array:
    if np.ndim(margin) == 0:
        return np.full(n_triplets, _checks.number(margin, "margin", positive=True))
    margins = np.array(margin, dtype=np.float64)
    if margins.shape != (n_triplets,):
        raise ValueError(
            f"margin must be one number, or one for each of the {n_triplets} triplets; "
            f"its shape is {margins.shape}."
        )
    if not (valid := np.isfinite(margins) & (margins > 0)).all():
        t = int(np.argmin(valid))
        raise ValueError(f"margin must be finite and above 0; triplet {t} has {margins[t]}.")
    return margins
