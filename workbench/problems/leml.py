"""LEML (Pan and Le Capitaine, Neurocomputing 2020): a submodular function learnt by an LP."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from workbench import _checks, _display
from workbench._threads import map_blocks
from workbench._typing import Array, Rows
from workbench.metrics import LovaszMetric, Metric, SetFunction, kernels, subsets
from workbench.problems.base import Reading, TripletProblem
from workbench.problems.comparisons import PairTerms
from workbench.problems.leml_feasibility import FunctionSet
from workbench.problems.losses import Loss
from workbench.problems.regularisers import SetCost

MAX_TABULATED_FEATURES = 16
MAX_ATOMS = 25_000_000
MAX_PAIR_ENTRIES = 500_000_000
MAX_POWER = 64
MAX_REGULARISED_FEATURES = 900  # Σ_S f(S) must fit in a float


class LEMLProblem(TripletProblem):
    """Minimise reg·Σ_S f(S) + alpha·Σ_t ℓ(margin_t + d²(i, j) − d²(i, k)) over set functions.

    Here d²(x, y) = L_f((x − y)²), and f is submodular with f(∅) = 0 and 0 ≤ f ≤ 1.
    `LEMLProblem(X, triplets, monotone=False)` is the paper's Eq. 17.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, m)
    triplets : array of shape (T, 3) or (T, 4), or PairTerms
        Row indices: anchor, friend, impostor; or a near pair and a far pair; or `pair_terms`.
    order : int, optional
        Möbius coefficients vanish on larger sets. By default the order is full.
    margin : float or array of shape (T,), default 1
        Above 0, unless the loss at 0 is positive or the terms are labelled pairs.
    alpha, reg : float, default 1
        The weights of the loss and of the regulariser.
    loss : {"hinge", "smooth_hinge", "squared_hinge", "logistic"} or Loss, default "hinge"
    monotone : bool, default True
        f(V) ≥ f(V∖i) for each i. Without it the result may be no metric.
    normalized : bool, default False
        f(V) = 1.
    floor : float, default 0
        ρ in f(V) − f(V∖i) ≥ ρ/m. With ρ > 0 the result is always a true metric.
    family : {"submodular", "coverage"}, default "submodular"
        "coverage" allows only non-negative sums of coverage functions. From order 3 on that is a
        restriction, which the certificate then refers to, but it needs nothing of size 2^m.
    weights : array of shape (T,), optional
        Each term's weight w_t in the loss and in the pull.
    pull : float, default 0
        Adds pull·Σ_t w_t·d²(i, j), as LMNN does.
    power : float, default 2
        With p ≥ 1, L_f(|x − y|^p) takes the place of d² (§4.2).
    cost : array of shape (2^m,), optional
        The paper's vector r ≥ 0, by bit mask: the regulariser becomes reg·Σ_S cost[S]·f(S).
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
        "weights",
        "pull",
        "power",
        "cost",
    )
    regulariser: SetCost

    def __init__(
        self,
        X: Rows,
        triplets: ArrayLike | PairTerms,
        order: int | None = None,
        margin: ArrayLike = 1.0,
        alpha: float = 1.0,
        reg: float = 1.0,
        loss: str | Loss = "hinge",
        monotone: bool = True,
        normalized: bool = False,
        floor: float = 0.0,
        family: str = "submodular",
        *,
        weights: ArrayLike | None = None,
        pull: float = 0.0,
        power: float = 2.0,
        cost: ArrayLike | None = None,
    ) -> None:
        given = locals()
        self._set_data(_checks.as_matrix(X), triplets)
        self._construct({name: given[name] for name in LEMLProblem.option_names})

    def _set_options(self, **given: Any) -> None:
        self._set_loss(given["margin"], given["loss"], given["weights"], given["pull"])
        self.order = None if given["order"] is None else _checks.count(given["order"], "order")
        self.alpha = _checks.size(given["alpha"], "alpha", positive=True)
        self.reg = _checks.size(given["reg"], "reg")
        self.monotone = _checks.flag(given["monotone"], "monotone")
        self.normalized = _checks.flag(given["normalized"], "normalized")
        self.floor = floor = _checks.number(given["floor"], "floor")
        self.family = _checks.choice(given["family"], "family", ("submodular", "coverage"))
        if floor > 1:
            raise ValueError(f"floor is a share of f(V) ≤ 1, so it is at most 1; got {floor}.")
        if not self.monotone and (floor > 0 or self.family == "coverage"):
            option = "floor > 0" if floor > 0 else "family='coverage'"
            raise ValueError(f"{option} needs monotone=True.")
        m = self.n_features
        order = min(self.order or m, m)
        # f(V) = 1 ≥ f makes a submodular f monotone, and so does order 1.
        is_monotone = self.monotone or self.normalized or order == 1
        self.functions = FunctionSet(m, order, is_monotone, self.normalized, floor, self.family)
        self._check_size()
        if sparse.issparse(self.X):
            self.X = self.X.toarray()
        self.power = self._as_power(given["power"])
        self.cost = self._as_cost(given["cost"])
        self.regulariser = SetCost.of(m, self.reg, self.cost)

    def _as_power(self, power: Any) -> float:
        if _checks.number(power, "power") < 1:
            raise ValueError(f"power must be at least 1 to give a metric; got {power}.")
        reach = float(np.ptp(self.X, axis=0).max()) / 2
        if power > MAX_POWER or reach > _checks.LARGEST_VALUE ** min(2 / power, 1):
            raise ValueError(
                f"Differences to the power {power:g} leave the range of floats. "
                f"Rescale the data, and keep the power at most {MAX_POWER}."
            )
        return float(power)

    def _as_cost(self, cost: Any) -> Array | None:
        if cost is None:
            return None
        if self.n_features > MAX_TABULATED_FEATURES:
            raise _checks.TooLargeError(
                f"cost has one entry per set, so it is limited to {MAX_TABULATED_FEATURES} "
                f"features; this problem has {self.n_features}. Use reg alone."
            )
        return _checks.numbers(cost, 1 << self.n_features, "cost", "set")

    @property
    def effective_order(self) -> int:
        return self.functions.order

    @property
    def is_monotone(self) -> bool:
        """Whether every feasible f is monotone, be it asked for or implied."""
        return self.functions.is_monotone

    @property
    def has_atoms(self) -> bool:
        """Whether the feasible set is the hull of `Coverage` atoms, so that no table is needed."""
        return self.functions.has_atoms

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
        """z = |x − y|^power for each pair, as a features × pairs array."""
        X, first, second = self.X, self.pairs.first, self.pairs.second
        z = np.empty((self.n_features, len(first)))

        def fill(part: slice) -> None:
            z[:, part] = kernels.powered_gaps(X, X, first[part], second[part], self.power).T

        map_blocks(fill, len(first), max((1 << 16) // self.n_features, 64))
        return z

    def pair_distances(self, metric: LovaszMetric) -> Array:
        self._check_fits(metric)
        return metric.powered_distances(self.X, self.pairs.first, self.pairs.second)

    def violation(self, metric: LovaszMetric) -> float:
        self._check_fits(metric)
        return self.functions.violation(metric.f)

    def repair(self, metric: LovaszMetric) -> LovaszMetric:
        self._check_fits(metric)
        return self.metric(self.functions.repair(metric.f))

    def read(self, answer: Any) -> Reading:
        """A metric, a `SetFunction`, its 2^m values, or a mapping of Möbius coefficients."""
        m, at_empty = self.n_features, 0.0
        if isinstance(answer, Mapping):
            answer = SetFunction.from_mobius(answer, m)
        if not isinstance(answer, Metric | SetFunction):
            values = _checks.finite(answer, "A LEML answer, unless a metric or a SetFunction,")
            if values.size != 2**m or values.size not in values.shape:
                raise ValueError(
                    f"A LEML answer on {m} features has 2^{m} values, one per bit mask from the "
                    f"empty set on; got shape {values.shape}."
                )
            at_empty = abs(values.flat[0])
            answer = SetFunction.from_values(np.r_[0.0, values.ravel()[1:]])
        metric = self.metric(answer) if isinstance(answer, SetFunction) else answer
        self._check_fits(metric)
        if type(metric) is not LovaszMetric:
            raise ValueError(
                f"A {type(metric).__name__} measures more than its f. For a fitted model, pass "
                "model.solution_, which is in the units of model.problem_."
            )
        return Reading(metric, float(at_empty), metric.f.extension(self.squared_differences().T))

    def between(self, start: LovaszMetric, end: LovaszMetric, share: float) -> LovaszMetric:
        """The metric at this share of the way."""
        if not self.has_atoms:
            return self.metric(
                SetFunction.from_values((1 - share) * start.f.values() + share * end.f.values())
            )
        a, b = start.f.coverage(), end.f.coverage()
        terms = {T: (1 - share) * a.get(T, 0.0) + share * b.get(T, 0.0) for T in a | b}
        return self.metric(SetFunction.from_coverage(terms, self.n_features))

    def least_metric(self) -> LovaszMetric:
        """The feasible metric that is nearest to zero."""
        return self.repair(self.metric(self.euclidean_function(0.0)))

    def metric(self, f: SetFunction) -> LovaszMetric:
        """The metric of f at this problem's power."""
        return LovaszMetric(f, self.power)

    def _repr_html_(self) -> str:
        return _display.leml_html(self)

    def _check_fits(self, metric: Any) -> None:
        fits = isinstance(metric, LovaszMetric) and metric.n_features == self.n_features
        if not fits or metric.power != self.power:
            raise ValueError(
                f"This problem needs a LovaszMetric of power {self.power:g} on "
                f"{self.n_features} features; got {metric!r}."
            )

    def euclidean_function(self, scale: float = 1.0) -> SetFunction:
        """f(S) = scale·|S|/m. With the floor as its scale, it is the least that f can be."""
        return self.functions.euclidean(scale)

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
