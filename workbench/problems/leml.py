"""LEML (Pan and Le Capitaine, Neurocomputing 2020): a submodular function learnt by an LP."""

from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks, _display
from workbench._typing import Array
from workbench.metrics import LovaszMetric, SetFunction, subsets
from workbench.problems import leml_feasibility
from workbench.problems.base import TripletProblem

MAX_TABULATED_FEATURES = 16
MAX_ATOMS = 25_000_000
MAX_PAIR_ENTRIES = 500_000_000
MAX_REGULARISED_FEATURES = 900  # Σ_S f(S) must fit in a float


class LEMLProblem(TripletProblem):
    """Minimise reg·Σ_S f(S) + alpha·Σ_t ℓ(margin_t + d²(i, j) − d²(i, k)) over set functions.

    Here d²(x, y) = L_f((x − y)²), and f is submodular with f(∅) = 0 and 0 ≤ f ≤ 1.
    `LEMLProblem(X, triplets, monotone=False)` is the paper's Eq. 17.

    Parameters
    ----------
    X : n × m matrix.
    triplets : T × 3 row indices: anchor, friend, impostor.
    order : Möbius coefficients vanish on larger sets. `None` is the full order.
    margin : one positive number, or one per triplet.
    loss : "hinge" or "smooth_hinge".
    monotone : f(V) ≥ f(V∖i) for each i. Without it the result may be no metric.
    normalized : f(V) = 1.
    floor : ρ in f(V) − f(V∖i) ≥ ρ/m. With ρ > 0 the result is always a true metric.
    family : "submodular", or "coverage" for the non-negative sums of coverage functions. From
        order 3 on that is a restriction, which the certificate then refers to, but it needs
        nothing of size 2^m.
    """

    option_names = (
        "order",
        "margin",
        "alpha",
        "reg",
        "loss",
        "monotone",
        "normalized",
        "floor",
        "family",
    )

    def __init__(
        self,
        X: Any,
        triplets: Any,
        order: int | None = None,
        margin: Any = 1.0,
        alpha: float = 1.0,
        reg: float = 1.0,
        loss: str = "hinge",
        monotone: bool = True,
        normalized: bool = False,
        floor: float = 0.0,
        family: str = "submodular",
    ) -> None:
        self._set_data(_checks.as_matrix(X), triplets)
        self._set_options(order, margin, alpha, reg, loss, monotone, normalized, floor, family)
        if sparse.issparse(self.X):
            self.X = self.X.toarray()

    def _set_options(
        self,
        order: int | None,
        margin: Any,
        alpha: float,
        reg: float,
        loss: str,
        monotone: bool,
        normalized: bool,
        floor: float,
        family: str,
    ) -> None:
        self._set_loss(margin, loss)
        self.order = None if order is None else _checks.count(order, "order")
        self.alpha = _checks.number(alpha, "alpha", positive=True)
        self.reg = _checks.number(reg, "reg")
        self.monotone, self.normalized = bool(monotone), bool(normalized)
        self.floor = _checks.number(floor, "floor")
        self.family = _checks.choice(family, "family", ("submodular", "coverage"))
        if self.floor > 1:
            raise ValueError(f"floor is a share of f(V) ≤ 1, so it is at most 1; got {floor}.")
        if not self.monotone and (self.floor > 0 or family == "coverage"):
            option = "floor > 0" if self.floor > 0 else "family='coverage'"
            raise ValueError(f"{option} needs monotone=True.")
        self._check_size()

    @property
    def effective_order(self) -> int:
        return min(self.order or self.n_features, self.n_features)

    @property
    def is_monotone(self) -> bool:
        """Whether every feasible f is monotone, as f(V) = 1 ≥ f and order 1 also imply."""
        return self.monotone or self.normalized or self.effective_order == 1

    @property
    def has_atoms(self) -> bool:
        """Whether the feasible set is the hull of `Coverage` atoms, so that no table is needed."""
        return self.family == "coverage" or (self.is_monotone and self.effective_order <= 3)

    @property
    def n_parameters(self) -> int:
        return subsets.count_subsets(self.n_features, self.effective_order)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.family == "coverage" and self.effective_order >= 3:
            return (
                "Restricted to coverage functions: the bound does not cover other submodular f.",
            )
        return ()

    def _check_size(self) -> None:
        m, order = self.n_features, self.effective_order
        if not self.has_atoms and m > MAX_TABULATED_FEATURES:
            reduce = f"reduce to at most {MAX_TABULATED_FEATURES} features"
            if order == m:
                cause = f"A full-order LEML problem on {m} features has 2^{m} variables."
            else:
                kind = f"An order-{order}" if self.is_monotone else "A non-monotone"
                cause = f"{kind} LEML problem on {m} features has over 2^{m} constraints."
            also = "" if self.is_monotone else " with monotone=True"
            raise _checks.TooLargeError(
                f"{cause} Use order=2 or order=3{also}, or family='coverage', or {reduce}."
            )
        if order > 24 or self.n_parameters > MAX_ATOMS:
            raise _checks.TooLargeError(
                f"Order {order} on {m} features has more than {MAX_ATOMS:,} coefficients. "
                "Lower the order, select features, or use SCLM."
            )
        if max(len(self.pairs), self.X.shape[0]) * m > MAX_PAIR_ENTRIES:
            raise _checks.TooLargeError(
                f"LEML keeps {m:,} differences for each of {len(self.pairs):,} pairs, past the "
                f"limit of {MAX_PAIR_ENTRIES:,} in all. Use fewer triplets or features, or SCLM."
            )
        if self.reg > 0 and m > MAX_REGULARISED_FEATURES:
            raise _checks.TooLargeError(
                f"The regulariser sums 2^{m} values, which overflows. Use reg=0, normalized=True."
            )

    def squared_differences(self) -> Array:
        """z = (x − y)² for each pair, as a features × pairs array."""
        columns = np.ascontiguousarray(self.X.T)
        z = columns.take(self.pairs.first, axis=1)
        z -= columns.take(self.pairs.second, axis=1)
        return np.square(z, out=z)

    def pair_distances(self, metric: LovaszMetric) -> Array:
        self._check_fits(metric)
        return metric.powered_distances(self.X, self.pairs.first, self.pairs.second)

    def penalty(self, metric: LovaszMetric) -> float:
        return self.reg * metric.f.total() if self.reg else 0.0

    def violation(self, metric: LovaszMetric) -> float:
        self._check_fits(metric)
        return leml_feasibility.violation(self, metric.f)

    def repair(self, metric: LovaszMetric) -> LovaszMetric:
        self._check_fits(metric)
        return LovaszMetric(leml_feasibility.repair(self, metric.f))

    def _repr_html_(self) -> str:
        return _display.leml_html(self)

    def _check_fits(self, metric: Any) -> None:
        fits = isinstance(metric, LovaszMetric) and metric.n_features == self.n_features
        if not fits or metric.power != 2:
            raise ValueError(
                f"This problem needs a LovaszMetric of power 2 on {self.n_features} features; "
                f"got {metric!r}."
            )

    def euclidean_function(self, scale: float = 1.0) -> SetFunction:
        """f(S) = scale·|S|/m. With the floor as its scale, it is the least that f can be."""
        m = self.n_features
        return SetFunction.from_coverage({(i,): scale / m for i in range(m)}, m)

    def collapse_reason(self, metric: LovaszMetric) -> str | None:
        if self.normalized or self.floor > 0:
            return None
        largest_sum = metric.f.extension(np.eye(self.n_features)).sum()  # f(S) ≤ Σ_i f({i})
        if largest_sum > 1e-4 or not self._is_negligible(metric):
            return None
        if self.reg > 0:
            return (
                f"the regulariser reg·Σ_S f(S) has 2^{self.n_features} terms and outweighs "
                "what any f gains on the triplets. Use reg=0 with normalized=True, or a "
                "smaller reg, or scale the features up."
            )
        return (
            "no allowed f puts impostors farther than friends on balance. Check that triplets "
            "are (anchor, friend, impostor), or use normalized=True or floor > 0."
        )
