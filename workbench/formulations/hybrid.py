"""The hybrid problem: a PSD matrix and non-negative weights, each under a ridge."""

from typing import Any

import cvxpy as cp
import numpy as np

from workbench import _checks
from workbench._typing import Array
from workbench.formulations.base import Formulation, check_entries, value_of
from workbench.metrics import HybridMetric
from workbench.problems import HybridProblem
from workbench.problems.atoms import cross_products

MAX_FEATURES = 120
REMEDY = "Use 'proximal', which needs no such matrix."


class HybridFormulation(Formulation):
    """The unknowns are the matrix `M` and the weights `v`, which are None if there is no U.

    Parameters
    ----------
    problem : HybridProblem
    """

    name = "hybrid"
    needs_psd = True

    def __init__(self, problem: HybridProblem) -> None:
        _check_size(problem)
        super().__init__(problem)
        margin, near, far = problem.terms.offsets, problem.pairs.near, problem.pairs.far
        self.M, self.v = M, v = self._unknowns()
        self._measure()

        ridge = problem.reg_matrix / 2 * cp.sum_squares(M - np.eye(problem.n_features))
        if v is not None:
            ridge += problem.reg_weights / 2 * cp.sum_squares(v - 1)
        residuals = margin + self.distance[near] - self.distance[far]
        self.objective = ridge + problem.alpha * self._loss(residuals) + self._pull()

    def _unknowns(self) -> tuple[Any, Any]:
        """M ⪰ 0 and v ≥ 0, from variables that hold each entry in its own units."""
        diagonal, self._weight_units = self.problem.typical_sizes()
        self._matrix_units = np.outer(np.sqrt(diagonal), np.sqrt(diagonal))
        S = cp.Variable(self._matrix_units.shape, symmetric=True, name="M")
        self.constraints.append(S >> 0)
        if not self.problem.n_weights:
            return cp.multiply(self._matrix_units, S), None
        w = cp.Variable(self.problem.n_weights, name="v")
        self.constraints.append(w >= 0)
        return cp.multiply(self._matrix_units, S), cp.multiply(self._weight_units, w)

    def _measure(self) -> None:
        problem, p, pairs = self.problem, self.problem.n_features, self.problem.pairs
        # δᵀMδ = Σ_i M_ii·δ_i² + 2·Σ_{i<j} M_ij·δ_i·δ_j
        delta = problem.X[pairs.first] - problem.X[pairs.second]
        distance = delta**2 @ self.M[np.diag_indices(p)] + problem.fixed_distances
        if p > 1:
            distance += 2 * cross_products(delta) @ self.M[np.triu_indices(p, 1)]
        if self.v is not None:
            distance += np.abs(problem.U[pairs.first] - problem.U[pairs.second]) @ self.v
        self._define_distances(distance)

    def _found(self) -> tuple[HybridMetric, float]:
        v = np.empty(0) if self.v is None else value_of(self.v)
        return self.problem.from_matrix(value_of(self.M), v)

    def metric(self) -> HybridMetric:
        return self._found()[0]

    def violation(self) -> float:
        return self._found()[1]

    def _values_at(self, metric: HybridMetric) -> list[tuple[Any, Array]]:
        values = [(self.M.variables()[0], metric.matrix() / self._matrix_units)]
        if self.v is not None:
            values.append((self.v.variables()[0], metric.weights / self._weight_units))
        return values


def _check_size(problem: HybridProblem) -> None:
    if (p := problem.n_features) > MAX_FEATURES:
        raise _checks.TooLargeError(
            f"The hybrid problem in cvxpy has a {p:,} × {p:,} variable; the limit is "
            f"{MAX_FEATURES} features. {REMEDY}"
        )
    check_entries(len(problem.pairs) * problem.n_parameters, "The hybrid problem in cvxpy", REMEDY)
