"""LEML's linear program, over the Möbius coefficients of f."""

from math import comb
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from workbench import _checks
from workbench._typing import Array
from workbench.certificates import TableWitness
from workbench.domains.table import Table
from workbench.formulations.base import Formulation, check_entries, dual_of, value_of
from workbench.formulations.leml import MAX_ELEMENTARY_FEATURES, USE_FRANK_WOLFE
from workbench.metrics import LovaszMetric, SetFunction, subsets
from workbench.problems import LEMLProblem, leml_matrices as matrices


class MobiusFormulation(Formulation):
    """Proposition 2 in the variable `mu`, which has one coefficient for each set in `sets`.

    Up to order 3 a monotone f has a short form. Otherwise rows join as they are violated, so the
    model is complete only once `add_violated_rows` finds none; `solve` sees to that.

    Parameters
    ----------
    problem : LEMLProblem
    """

    name = form = "mobius"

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
        self._sizes = np.array([len(subset) for subset in self.sets])
        margin, near, far = problem.terms.offsets, problem.pairs.near, problem.pairs.far
        lovasz = matrices.mobius_design(problem.squared_differences(), self.sets)
        r = problem.regulariser.of_coefficients(self.sets)
        self.mu = mu = cp.Variable(len(self.sets), name="mu")

        self._define_distances(lovasz @ mu)  # Eq. 20
        residuals = margin + self.distance[near] - self.distance[far]  # Eq. 13
        self.objective = r @ mu + problem.alpha * self._loss(residuals) + self._pull()

        self._whole = cp.sum(mu) == 1 if problem.normalized else cp.sum(mu) <= 1  # f(V)
        self.constraints.append(self._whole)
        if problem.is_monotone:  # f(V) − f(V∖i) = Σ_{T ∋ i} μ(T)
            self._gains = matrices.containment(self.sets[:m], self.sets) @ mu >= problem.floor / m
            self.constraints.append(self._gains)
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
            self.constraints.append((-1) ** (size + 1) * above @ self.mu >= 0)

    def _start_lazy_rows(self) -> None:
        """Bound μ, and start from the rows at the bottom and top of the lattice of sets."""
        m = self.problem.n_features
        self._masks = np.array([subsets.mask_of(subset) for subset in self.sets])
        self._corners = matrices.elementary_corners(m)
        self._has_square = np.zeros(len(self._corners), bool)
        self._has_range = np.zeros(1 << m, bool)
        self._squares: list[tuple[Array, Any]] = []
        self._ranges: list[tuple[Array, Any, Any]] = []
        reach = 2.0 ** (self._sizes - 1)  # since 0 ≤ f ≤ 1
        self._box = self.mu >= -reach, self.mu <= reach
        self.constraints += self._box
        level = np.bitwise_count(self._corners[:, 0])
        self._add_squares(np.flatnonzero((level <= 1) | (level >= m - 3)))

    def _add_squares(self, chosen: Array) -> None:
        """Σ μ(T) ≤ 0 over {i, j} ⊆ T ⊆ S+i+j."""
        if not len(chosen):
            return
        self._has_square[chosen] = True
        base, top = self._corners[chosen, 0], self._corners[chosen, 3]
        rows = matrices.interval_rows(top ^ base, top, self._masks) @ self.mu <= 0
        self._squares.append((chosen, rows))
        self.constraints.append(rows)

    def _add_ranges(self, chosen: Array) -> None:
        """0 ≤ f(S) ≤ 1."""
        if not len(chosen):
            return
        self._has_range[chosen] = True
        values = matrices.interval_rows(0 * chosen, chosen, self._masks) @ self.mu
        self._ranges.append((chosen, values >= 0, values <= 1))
        self.constraints += self._ranges[-1][1:]

    def add_violated_rows(self) -> bool:
        if self.problem.has_atoms:
            return False
        f, known = self.metric().f.values(), len(self.constraints)
        excess = np.where(self._has_square, 0.0, f[self._corners] @ [1, -1, -1, 1])
        squares = _most_violated(excess, 4 * len(self.sets) + comb(self.problem.n_features, 2))
        self._add_squares(squares)

        outside = np.where(self._has_range, 0.0, np.maximum(-f, f - 1))
        ranges = _most_violated(outside, len(self.sets))
        self._add_ranges(ranges)
        self.own_constraints += self.constraints[known:]
        return len(self.constraints) > known

    def value(self, subset: Any) -> Any:
        """f(subset), as a cvxpy expression."""
        members = set(subsets.as_subset(subset, self.problem.n_features))
        return np.array([members.issuperset(T) for T in self.sets], dtype=np.float64) @ self.mu

    def values_on(self, members: Array) -> Any:
        """f on the sets that the columns of `members` mark."""
        return sparse.csr_array(matrices.mobius_design(members, self.sets)) @ self.mu

    def metric(self) -> LovaszMetric:
        m, mu = self.problem.n_features, value_of(self.mu)
        if self.problem.has_atoms:
            terms = dict(zip(self.sets, mu, strict=True))
            return self.problem.metric(SetFunction.from_mobius(terms, m))
        coefficients = np.zeros(1 << m)
        coefficients[self._masks] = mu
        return self.problem.metric(SetFunction.from_mobius(coefficients))

    def _values_at(self, metric: LovaszMetric) -> list[tuple[Any, Array]]:
        terms = metric.f.mobius()
        return [(self.mu, np.array([terms.get(subset, 0.0) for subset in self.sets]))]

    def witness(self, u: Array, tilt: Any = None) -> TableWitness | None:
        problem, m = self.problem, self.problem.n_features
        if problem.has_atoms:
            return None
        squares = np.zeros(len(self._corners))
        for chosen, rows in self._squares:
            squares[chosen] = dual_of(rows)
        gains = dual_of(self._gains) if problem.is_monotone else np.empty(0)

        # With the multipliers of the range of f added, what is left of the cost is blind to μ.
        on_mu = np.zeros(1 << m)
        on_mu[self._masks] = dual_of(self._box[1]) - dual_of(self._box[0])
        left = subsets.mobius_transform(on_mu[::-1])[::-1]
        left[-1] += dual_of(self._whole)
        for chosen, low, high in self._ranges:
            left[chosen] += dual_of(high) - dual_of(low)
        table = Table(problem, problem.squared_differences())
        weights = problem.terms.pair_weights(u, problem.alpha) + (tilt.pairs if tilt else 0.0)
        left += table.cost(weights, problem.regulariser.plus(tilt.sets if tilt else ()))
        left += TableWitness(squares, gains, np.empty(0)).of_rows(m)
        left[0] = -left[1:].sum()  # f(∅) = 0 is a constraint too, whose multiplier is free
        return TableWitness.of(problem, squares, gains, -left)


def _most_violated(excess: Array, count: int) -> Array:
    violated = np.flatnonzero(excess > 1e-10)
    return violated[np.argsort(-excess[violated], kind="stable")[:count]]
