"""SCLM's Eq. 6, and the three feasible sets beside it."""

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.certificates import FactorWitness
from workbench.formulations.base import Formulation, check_entries, dual_of, value_of
from workbench.metrics import CompositionalMetric
from workbench.problems import SCLMProblem
from workbench.problems.atoms import cross_products

MAX_FEATURES = {"dd": 500, "psd": 120}


class SCLMFormulation(Formulation):
    """The unknowns are `shared`, M_G's diagonal, and `local`, the list of each region's M_l.

    `local` is empty if lambda_local is 0.

    Parameters
    ----------
    problem : SCLMProblem
    """

    def __init__(self, problem: SCLMProblem) -> None:
        _check_size(problem)
        super().__init__(problem)
        self.name = f"{problem.cone}-{problem.norm}"
        self.needs_psd = problem.cone == "psd" and problem.radius > 0
        margin, near, far = problem.terms.offsets, problem.pairs.near, problem.pairs.far
        self._differences = problem.X[problem.pairs.first] - problem.X[problem.pairs.second]
        self._cones: dict[int, Any] = {}

        self.shared = self._shared_diagonal()
        self.local = [
            self._local_matrix(region) for region in range(problem.n_regions) if problem.radius
        ]
        self._measure()  # Eq. 3
        residuals = margin + self.distance[near] - self.distance[far]
        self.objective = self._loss(residuals) + self._pull()  # Eq. 6

    def _shared_diagonal(self) -> Any:
        """M_G ≥ 0, with a trace of at most lambda_global."""
        budget = self.problem.lambda_global
        units = self.problem.typical_weights(budget)
        scaled = cp.Variable(len(units), name="shared")
        shares = units / units.max() if budget else np.ones(len(units))
        self.constraints += [
            scaled >= 0,
            shares @ scaled <= (budget / units.max() if budget else 1),
        ]
        return cp.multiply(units, scaled)

    def _local_matrix(self, region: int) -> Any:
        """M_l in its cone and ball. The variable S holds its entries in their own units."""
        problem, p, radius = self.problem, self.problem.n_features, self.problem.radii[region]
        if radius == 0:
            return cp.Constant(np.zeros((p, p)))
        S, units = cp.Variable((p, p), symmetric=True), self._units(region)
        upper, shares = np.triu_indices(p, 1), units / units.max()
        if problem.cone == "psd":
            cone = S >> 0
        elif p > 1:
            sums = sparse.diags_array(1 / units.diagonal()) @ _row_sums(p) * units[upper]
            cone = sums @ cp.abs(S[upper]) <= _diagonal(S)
        else:
            cone = S >= 0
        if problem.norm == "trace":
            size = shares.diagonal() @ _diagonal(S)
        else:
            size = cp.sum(cp.multiply(shares, cp.abs(S)))
        self._cones[region] = cone
        self.constraints += [cone, size <= radius / units.max()]
        return cp.multiply(units, S)

    def _units(self, region: int) -> Array:
        """How large each entry of M_l can be, if its diagonal is of a typical size."""
        weights = self.problem.typical_weights(self.problem.radii[region])
        if self.problem.cone == "psd":
            return np.outer(np.sqrt(weights), np.sqrt(weights))
        return np.minimum.outer(weights, weights)

    def _measure(self) -> None:
        problem, p = self.problem, self.problem.n_features
        if not self.local:
            self._define_distances(self._differences**2 @ (self.shared + problem.floor))
        for region, M in enumerate(self.local):
            span = problem.pairs.span(region)
            if span.stop > span.start:
                # δᵀMδ = Σ_i M_ii·δ_i² + 2·Σ_{i<j} M_ij·δ_i·δ_j
                delta = self._differences[span]
                squared = delta**2 @ (_diagonal(M) + self.shared + problem.floor)
                crossed = 2 * cross_products(delta) @ M[np.triu_indices(p, 1)] if p > 1 else 0
                self._define_distances(squared + crossed, span)

    def metric(self) -> CompositionalMetric:
        return self.problem.from_matrices(value_of(self.shared), map(value_of, self.local))[0]

    def violation(self) -> float:
        return self.problem.from_matrices(value_of(self.shared), map(value_of, self.local))[1]

    def _values_at(self, metric: CompositionalMetric) -> list[tuple[Any, Array]]:
        units = self.problem.typical_weights(self.problem.lambda_global)
        values = [(self.shared.variables()[0], metric.diagonal / np.where(units > 0, units, 1.0))]
        for region in self._cones:
            M = metric.local[region].matrix().toarray()
            values.append((self.local[region].variables()[0], (M + M.T) / 2 / self._units(region)))
        return values

    def witness(self, u: Array, tilt: Any = None) -> FactorWitness | None:
        if self.problem.has_atoms:
            return None
        factors = [np.empty((self.problem.n_features, 0))] * self.problem.n_regions
        for region, cone in self._cones.items():
            values, vectors = np.linalg.eigh((dual_of(cone) + dual_of(cone).T) / 2)
            roots = np.sqrt(self._units(region).diagonal())
            factors[region] = vectors[:, values > 0] * np.sqrt(values[values > 0]) / roots[:, None]
        return FactorWitness(factors)


def _check_size(problem: SCLMProblem) -> None:
    X, p = problem.X, problem.n_features
    remedy = "Use 'corrective-fw', which needs no such matrix."
    if not problem.has_atoms:
        remedy = "Use fewer features, or norm='trace', which Frank-Wolfe solves."
    if problem.radius > 0 and p > MAX_FEATURES[problem.cone]:
        raise _checks.TooLargeError(
            f"SCLM in cvxpy has a {p:,} × {p:,} variable per region; the limit for "
            f"cone={problem.cone!r} is {MAX_FEATURES[problem.cone]} features. {remedy}"
        )
    width = min(p, 2 * X.nnz / X.shape[0]) if sparse.issparse(X) else p
    per_pair = width * (width + 1) / 2 if problem.radius > 0 else width
    check_entries(len(problem.pairs) * per_pair, "SCLM in cvxpy", remedy)


def _diagonal(M: Any) -> Any:
    return M[np.diag_indices(M.shape[0])]


def _row_sums(p: int) -> Matrix:
    """The matrix that adds each entry above the diagonal to its row and its column."""
    i, j = np.triu_indices(p, 1)
    entries = np.tile(np.arange(len(i)), 2)
    return sparse.csr_array((np.ones(len(entries)), (np.r_[i, j], entries)), shape=(p, len(i)))
