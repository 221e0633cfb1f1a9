"""The form that every problem takes:

    minimise  F(θ) = R(θ) + ⟨pull, d(θ)⟩ + α·Σ_t w_t·ℓ(b_t + (S·d(θ))_t)   over θ in C

d(θ) holds the distances of the distinct pairs and is linear in θ, and C is convex. A `Regulariser`
holds R, a `Loss` holds ℓ, and `Terms` hold the rest.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from workbench import _checks, _display, checker
from workbench._readonly import ReadOnly, frozen_matrix
from workbench._typing import Array, Matrix
from workbench.problems.losses import Loss, as_loss
from workbench.problems.pairs import Pairs
from workbench.problems.regularisers import NoRegulariser, Regulariser
from workbench.problems.terms import Terms

UNUSED = {"weights": None, "pull": 0.0, "power": 2.0, "cost": None}
PARTS = (
    "terms",
    "loss",
    "loss_function",
    "margin",
    "functions",
    "radii",
    "regions",
    "region_labels",
)


class Reading(NamedTuple):
    """An answer's metric, how far it broke what a metric cannot, and its own distances."""

    metric: Any
    lost: float
    distances: Array


class TripletProblem(ReadOnly, ABC):
    """A loss on comparisons of rows, over a feasible set of metrics.

    A problem is read-only, and keeps its own copy of the data. `replace` gives a changed one.

    Attributes
    ----------
    X : ndarray or sparse array
        The rows.
    triplets : ndarray or PairTerms
        The comparisons between them.
    terms : Terms
        Those comparisons, reduced to pairs.
    loss_function : Loss
        ℓ.
    regulariser : Regulariser
        R.
    zero_loss : float
        α·Σ_t w_t·ℓ(b_t), the zero metric's loss. Beside it a gap or an optimum counts as 0.
    """

    option_names: ClassVar[tuple[str, ...]]
    has_additions: ClassVar[bool] = False
    alpha: float = 1.0
    regulariser: Regulariser = NoRegulariser()

    def _set_data(self, X: Any, triplets: Any, region_codes: Array | None = None) -> None:
        self.X = X
        self.terms = Terms(triplets, X.shape[0], region_codes)

    def _set_loss(self, margin: Any, loss: Any, weights: Any = None, pull: float = 0.0) -> None:
        self.loss_function = function = as_loss(loss)
        self.loss = function if isinstance(loss, Loss) else loss
        self.pull = _checks.size(pull, "pull")
        # Without a margin, the zero metric would meet every triplet at no loss.
        zero_margin = function.value(np.zeros(1))[0] > 0 or self.terms.kind == "labelled pair"
        self.terms = terms = self.terms.weighted(margin, weights, pull, zero_margin=zero_margin)
        self.margin = float(terms.margins[0]) if np.ndim(margin) == 0 else terms.margins
        self.weights = None if weights is None else terms.weights
        self._unit_zero_loss = float(terms.weights @ function.value(terms.offsets))
        if not 0 < self._unit_zero_loss < np.inf:
            raise ValueError(
                f"The zero metric's loss is {self._unit_zero_loss:g}, so gaps have no scale. "
                "Change the margin, or give labelled pairs of both kinds."
            )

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

    def read(self, answer: Any) -> Reading:
        """An answer in any form that this kind of problem knows."""
        return Reading(answer, 0.0, self.pair_distances(answer))

    def violation_scale(self, metric: Any) -> float:
        """The size against which a violation counts as small."""
        return 1.0

    def relative_violation(self, metric: Any, lost: float = 0.0) -> float:
        """The violation, or what `read` lost if that is more, as a share of its scale."""
        return max(self.violation(metric), lost) / self.violation_scale(self.repair(metric))

    def least_metric(self) -> Any:
        """The feasible metric that is nearest to zero."""
        raise NotImplementedError

    def penalty(self, metric: Any) -> float:
        """R at a metric."""
        return self.regulariser.value(metric)

    def collapse_reason(self, metric: Any) -> str | None:
        """If the metric is zero for all purposes, why that happens and what to change."""
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of any solution should know."""
        return ()

    @property
    def X(self) -> Matrix:
        return frozen_matrix(self._X)  # a new wrapper, since SciPy's own can be changed

    @X.setter
    def X(self, rows: Matrix) -> None:
        self._X = frozen_matrix(rows)

    @property
    def n_features(self) -> int:
        return int(self._X.shape[1])

    @property
    def triplets(self) -> Any:
        return self.terms.comparisons

    @property
    def pairs(self) -> Pairs:
        return self.terms.pairs

    @property
    def margins(self) -> Array:
        return self.terms.margins

    @property
    def digest(self) -> str:
        """The SHA-256 of the rows, terms and options, which the checker prints for a proof of it.

        It is the same in every process, and for dense and sparse rows. A problem that no proof
        file can hold has none, and raises the error that `write_proof` would.
        """
        from workbench.exchange.proofs import statement_of

        return checker.digest(statement_of(self))

    @property
    def zero_loss(self) -> float:
        return self.alpha * self._unit_zero_loss

    @property
    def options(self) -> dict[str, Any]:
        """The options by name, without `weights`, `pull`, `power` and `cost` while unused."""
        return {
            name: value
            for name, value in self._all_options().items()
            if name not in UNUSED or np.ndim(value) or value != UNUSED[name]
        }

    def _all_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.option_names}

    def _construct(self, options: dict[str, Any]) -> None:
        """Set the options, and remember them in case a subclass's constructor changes one."""
        self._set_options(**options)
        self._constructed_with = {name: getattr(self, name) for name in options}

    def _seal(self) -> Self:
        before = vars(self).pop("_constructed_with", {})
        if any(getattr(self, name) is not value for name, value in before.items()):
            self._set_options(**{name: getattr(self, name) for name in before})
        return super()._seal()

    def _is_fixed(self, name: str) -> bool:
        """What a user's subclass keeps beside the problem, such as a cache, is its own affair."""
        is_ours = type(self).__module__.startswith("workbench.")
        return is_ours or name in (*self.option_names, *PARTS) or hasattr(type(self), name)

    def replace(self, **changes: Any) -> Self:
        """The same data and triplets under other options."""
        if unknown := sorted(set(changes) - set(self.option_names)):
            raise ValueError(f"{unknown[0]!r} is not an option; choose from {self.option_names}.")
        other = self._draft()
        other._set_options(**(self._all_options() | changes))
        return other._seal()

    def with_slopes(self, u: Array, margin: float) -> Self:
        """The problem with the loss u_t·max(r_t, 0) for each term, at this margin."""
        other = self.replace(loss="hinge", margin=margin, weights=self.terms.weights * u)._draft()
        terms = other.terms._draft()
        terms.pull = self.terms.pull
        other.terms = terms._seal()
        return other._seal()

    def residuals(self, metric: Any) -> Array:
        """margin + d²(anchor, friend) − d²(anchor, impostor) for each triplet, or its like."""
        return self.terms.residuals(self.pair_distances(metric))

    def total_loss(self, residuals: Array) -> float:
        """α·Σ_t w_t·ℓ(r_t)."""
        return self.alpha * float(self.terms.weights @ self.loss_function.value(residuals))

    def objective(self, metric: Any) -> float:
        """F at a metric, from the metric's own distances. Feasibility is not checked."""
        distances = self.pair_distances(metric)
        linear = self.penalty(metric) + float(self.terms.pull @ distances)
        return linear + self.total_loss(self.terms.residuals(distances))

    def _is_negligible(self, metric: Any) -> bool:
        scale = self.margins.min() or self.terms.unit
        return bool(self.pair_distances(metric).max() <= 1e-4 * scale)

    def _refusal(self, name: str) -> str:
        way_out = f"problem.replace({name}=...)" if name in self.option_names else "a new problem"
        return f"A problem is read-only, so {name} cannot change. Use {way_out}."

    def _repr_html_(self) -> str:
        return _display.problem_html(self)

    def __repr__(self) -> str:
        size = f"{self._X.shape[0]} × {self.n_features}, {len(self.terms)} {self.terms.kind}s"
        return f"{type(self).__name__}({size}, {_display.options_text(self, repr)})"
