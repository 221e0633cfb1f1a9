"""LEML's linear program, over the values of f or over its Möbius coefficients."""

from math import comb
from typing import Any

import cvxpy as cp
import numpy as np

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.formulations.base import Formulation, check_entries, dual_of, value_of
from workbench.metrics import LovaszMetric, SetFunction, subsets
from workbench.problems import LEMLProblem
from workbench.problems import leml_matrices as matrices
from workbench.problems.leml_matrices import Rows

MAX_ALL_PAIRS_FEATURES = 9
MAX_ELEMENTARY_FEATURES = 14
USE_FRANK_WOLFE = "Use 'auto' or 'corrective-fw', or fewer triplets."


class _LinearFormulation(Formulation):
    """Remembers the matrix behind each constraint on `_variable`, for the certificate."""

    _variable: Any
    _box: tuple[Array, Array]

    def __init__(self, problem: LEMLProblem) -> None:
        super().__init__(problem)
        self._rows: list[tuple[Rows, Any]] = []

    def _minimise(self, design: Matrix, total: Array) -> None:
        """Set d² = design @ x and Σ_S f(S) = total @ x."""
        self._design, self._cost = design, self.problem.reg * total
        self._define_distances(slice(None), design @ self._variable)
        self.objective = self._cost @ self._variable + self.objective

    def _require(self, matrix: Matrix, relation: str, limit: float) -> None:
        if matrix.shape[0] == 0:
            return
        sign = -1 if relation == ">=" else 1
        rows = Rows(sign * matrix, sign * limit, equality=relation == "==")
        left = rows.matrix @ self._variable
        constraint = left == rows.limit if rows.equality else left <= rows.limit
        self._rows.append((rows, constraint))
        self.constraints.append(constraint)

    def dual_minimum(self, u: Array) -> float:
        weights = self.problem.alpha * self.problem.pairs.weights(u)
        duals = [(rows, dual_of(constraint)) for rows, constraint in self._rows]
        return matrices.box_minimum(self._cost + weights @ self._design, duals, *self._box)


class ValueFormulation(_LinearFormulation):
    """Eq. 17 in the variable `f`, which has one value per bit mask.

    Submodularity is asked of every pair of sets ("full", Table 3), or of the "elementary" squares
    f(S+i) + f(S+j) ≥ f(S+i+j) + f(S), which imply the rest.
    """

    def __init__(self, problem: LEMLProblem, name: str) -> None:
        self.name = _checks.choice(name, "constraints", ("full", "elementary", "mobius"))
        self._check_size(problem)
        super().__init__(problem)
        m, order = problem.n_features, problem.effective_order
        submodular = matrices.all_pairs_rows if name == "full" else matrices.elementary_rows

        self.f = self._variable = f = cp.Variable(1 << m, name="f")
        self._box = low, high = matrices.value_box(m, problem.normalized)
        self._minimise(matrices.value_design(problem.squared_differences()), np.ones(1 << m))

        self.constraints += [f[0] == 0, f[1:] <= high[1:], f[1:] >= 0]
        self._require(submodular(m), "<=", 0)  # Eq. 10
        if problem.monotone:
            self._require(matrices.last_gain_rows(m), ">=", problem.floor / m)
        if problem.normalized:
            self.constraints.append(f[-1] == low[-1])
        if order < m:
            self._require(matrices.order_rows(m, order), "==", 0)

    def _check_size(self, problem: LEMLProblem) -> None:
        m = problem.n_features
        if problem.family == "coverage":
            raise ValueError("family='coverage' needs constraints='mobius'.")
        if self.name == "full" and m > MAX_ALL_PAIRS_FEATURES:
            raise _checks.TooLargeError(
                f"constraints='full' on {m} features has about 4^{m}/2 rows; the limit is "
                f"{MAX_ALL_PAIRS_FEATURES} features. Use 'elementary' or 'mobius'."
            )
        if m > MAX_ELEMENTARY_FEATURES:
            raise _checks.TooLargeError(
                f"constraints='elementary' on {m} features has 2^{m} variables; the limit is "
                f"{MAX_ELEMENTARY_FEATURES} features. Use 'mobius' up to order 3, or 'auto'."
            )
        check_entries(len(problem.pairs) * m, "The distances", USE_FRANK_WOLFE)

    def value(self, subset: Any) -> Any:
        """f(subset), as a cvxpy expression."""
        return self.f[subsets.mask_of(subsets.as_subset(subset, self.problem.n_features))]

    def violation(self) -> float:
        return float(abs(value_of(self.f)[0]))

    def metric(self) -> LovaszMetric:
        values = value_of(self.f).copy()
        values[0] = 0.0
        return LovaszMetric(SetFunction.from_values(values))


class MobiusFormulation(_LinearFormulation):
    """Proposition 2 in the variable `mu`, which has one coefficient for each set in `sets`.

    Up to order 3 a monotone f has a short form. Otherwise rows join as they are violated, so the
    model is complete only once `add_violated_rows` finds none; `solve` sees to that.
    """

    name = "mobius"

    def __init__(self, problem: LEMLProblem) -> None:
        entries = len(problem.pairs) * problem.n_parameters
        check_entries(entries, "The Möbius formulation", USE_FRANK_WOLFE)
        if not problem.has_atoms and problem.n_features > MAX_ELEMENTARY_FEATURES:
            raise _checks.TooLargeError(
                f"Lazy Möbius rows are limited to {MAX_ELEMENTARY_FEATURES} features, and this "
                f"problem has {problem.n_features}. Use 'auto'."
            )
        super().__init__(problem)
        m, order = problem.n_features, problem.effective_order
        self.sets = list(subsets.subsets_up_to(range(m), order))
        self._sizes = sizes = np.array([len(subset) for subset in self.sets])

        self.mu = self._variable = cp.Variable(len(self.sets), name="mu")
        self._box = -(2.0 ** (sizes - 1)), 2.0 ** (sizes - 1)  # since 0 ≤ f ≤ 1
        design = matrices.mobius_design(problem.squared_differences(), self.sets)
        self._minimise(design, np.ldexp(1.0, m - sizes) if problem.reg else 0.0 * sizes)

        whole = np.ones((1, len(self.sets)))  # f(V) = Σ_T μ(T)
        self._require(whole, "==" if problem.normalized else "<=", 1)
        if problem.is_monotone:  # f(V) − f(V∖i) = Σ_{T ∋ i} μ(T)
            self._require(matrices.containment(self.sets[:m], self.sets), ">=", problem.floor / m)
        if problem.family == "coverage":
            self._require_coverage(order)
        elif problem.has_atoms:
            self._require_short_form(order)
        else:
            self._start_lazy_rows()

    def _of_size(self, size: int) -> tuple[list[subsets.Subset], Any]:
        at = np.flatnonzero(self._sizes == size)
        return [self.sets[k] for k in at], self.mu[at[0] : at[-1] + 1]

    def _require_short_form(self, order: int) -> None:
        if order == 2:
            self.constraints.append(self._of_size(2)[1] <= 0)
        if order == 3:  # μ(ij) + Σ_k max(0, μ(ijk)) ≤ 0
            (pairs, mu_pairs), (triples, mu_triples) = self._of_size(2), self._of_size(3)
            within = matrices.containment(pairs, triples)
            positive = cp.Variable(len(triples), name="positive")
            self.constraints += [positive >= 0, positive >= mu_triples]
            self.constraints.append(mu_pairs + within @ positive <= 0)

    def _require_coverage(self, order: int) -> None:
        for size in range(2, order + 1):  # a(T) = (−1)^(|T|+1)·Σ_{U ⊇ T} μ(U)
            above = matrices.containment(self._of_size(size)[0], self.sets)
            self._require((-1) ** (size + 1) * above, ">=", 0)

    def _start_lazy_rows(self) -> None:
        """Bound μ, and start from the rows at the bottom and top of the lattice of sets."""
        m = self.problem.n_features
        self._masks = np.array([subsets.mask_of(subset) for subset in self.sets])
        self._corners = matrices.elementary_corners(m)
        self._has_square = np.zeros(len(self._corners), bool)
        self._has_range = np.zeros(1 << m, bool)
        self.constraints += [self.mu >= self._box[0], self.mu <= self._box[1]]
        level = np.bitwise_count(self._corners[:, 0])
        self._add_squares(np.flatnonzero((level <= 1) | (level >= m - 3)))

    def _add_squares(self, chosen: Array) -> None:
        """Σ μ(T) ≤ 0 over {i, j} ⊆ T ⊆ S+i+j."""
        self._has_square[chosen] = True
        base, top = self._corners[chosen, 0], self._corners[chosen, 3]
        self._require(matrices.interval_rows(top ^ base, top, self._masks), "<=", 0)

    def add_violated_rows(self) -> bool:
        if self.problem.has_atoms:
            return False
        f = self.metric().f.values()
        excess = np.where(self._has_square, 0.0, f[self._corners] @ [1, -1, -1, 1])
        squares = _most_violated(excess, 4 * len(self.sets) + comb(self.problem.n_features, 2))
        self._add_squares(squares)

        outside = np.where(self._has_range, 0.0, np.maximum(-f, f - 1))
        ranges = _most_violated(outside, len(self.sets))
        self._has_range[ranges] = True
        values = matrices.interval_rows(0 * ranges, ranges, self._masks)
        self._require(values, ">=", 0)
        self._require(values, "<=", 1)
        return bool(len(squares) or len(ranges))

    def value(self, subset: Any) -> Any:
        """f(subset), as a cvxpy expression."""
        members = set(subsets.as_subset(subset, self.problem.n_features))
        return np.array([members.issuperset(T) for T in self.sets], dtype=np.float64) @ self.mu

    def metric(self) -> LovaszMetric:
        m, mu = self.problem.n_features, value_of(self.mu)
        if self.problem.has_atoms:
            return LovaszMetric(SetFunction.from_mobius(dict(zip(self.sets, mu, strict=True)), m))
        coefficients = np.zeros(1 << m)
        coefficients[self._masks] = mu
        return LovaszMetric(SetFunction.from_mobius(coefficients))


def _most_violated(excess: Array, count: int) -> Array:
    violated = np.flatnonzero(excess > 1e-10)
    return violated[np.argsort(-excess[violated], kind="stable")[:count]]
