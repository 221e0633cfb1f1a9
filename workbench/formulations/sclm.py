"""SCLM's Eq. 6, and the three feasible sets beside it."""

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.formulations.base import Formulation, check_entries, dual_of, value_of
from workbench.metrics import CompositionalMetric, LocalAtoms
from workbench.problems import SCLMProblem
from workbench.problems.atoms import dominant_atoms, eigen_atoms

MAX_FEATURES = {"dd": 500, "psd": 120}


class SCLMFormulation(Formulation):
    """The unknowns are `shared`, M_G's diagonal, and `local`, the list of each region's M_l.

    `local` is empty if lambda_local is 0.
    """

    def __init__(self, problem: SCLMProblem) -> None:
        _check_size(problem)
        super().__init__(problem)
        p, pairs = problem.n_features, problem.pairs
        self.name = f"{problem.cone}-{problem.norm}"
        self.needs_psd = problem.cone == "psd" and problem.lambda_local > 0
        self._differences = problem.X[pairs.first] - problem.X[pairs.second]
        self._cones: list[Any] = []

        # Variables count in the weight that puts a typical pair one margin apart, or in their
        # budget if that is less. This frees the model of the data's units.
        spread = float((self._differences**2).sum()) / len(pairs)
        typical = self._unit / spread if spread > 0 else np.inf
        unit = min(typical, problem.lambda_global)
        self._local_unit = min(typical, problem.radius)

        scaled = cp.Variable(p, name="shared")
        self.shared = unit * scaled
        self.constraints += [
            scaled >= 0,
            cp.sum(scaled) <= (problem.lambda_global / unit if unit else 1),
        ]
        self.local: list[Any] = []
        if problem.lambda_local == 0:
            squared = self._differences**2 @ (self.shared + problem.floor)
            self._define_distances(slice(None), squared)
            return

        upper = np.triu_indices(p, 1)
        for region in range(problem.n_regions):
            S = cp.Variable((p, p), symmetric=True)
            if problem.cone == "psd":
                cone = S >> 0
            else:
                cone = _row_sums(p) @ cp.abs(S[upper]) <= _diagonal(S) if p > 1 else S >= 0
            size = cp.trace(S) if problem.norm == "trace" else cp.sum(cp.abs(S))
            self._cones.append(cone)
            self.constraints += [cone, size <= problem.radius / self._local_unit]
            M = self._local_unit * S
            self.local.append(M)

            span = pairs.span(region)
            if span.stop > span.start:
                # δᵀMδ = Σ_i M_ii·δ_i² + 2·Σ_{i<j} M_ij·δ_i·δ_j
                delta = self._differences[span]
                squared = delta**2 @ (_diagonal(M) + self.shared + problem.floor)
                crossed = 2 * _cross_products(delta) @ M[upper] if p > 1 else 0
                self._define_distances(span, squared + crossed)

    def metric(self) -> CompositionalMetric:
        problem = self.problem
        to_atoms = eigen_atoms if problem.cone == "psd" else dominant_atoms
        local = [to_atoms(value_of(M)) for M in self.local]
        empty = [LocalAtoms.empty(problem.n_features)] * problem.n_regions
        return problem.metric(np.maximum(value_of(self.shared), 0.0), local or empty)

    def violation(self) -> float:
        excess = [0.0, -value_of(self.shared).min()]
        for M in map(value_of, self.local):
            if self.problem.cone == "psd":
                excess.append(-np.linalg.eigvalsh(M)[0])
            else:
                excess.append((np.abs(M).sum(axis=1) - np.abs(M.diagonal()) - M.diagonal()).max())
        return float(max(excess))

    def dual_minimum(self, u: Array) -> float:
        """For any Z ⪰ 0 and feasible M, ⟨G, M⟩ ≥ ⟨G − Z, M⟩ ≥ −radius·‖G − Z‖.

        The norm is the largest entry for the L1 ball, and the spectral norm for the trace ball.
        """
        problem = self.problem
        weights = problem.alpha * problem.pairs.weights(u)
        diagonal = weights @ self._differences**2
        minimum = problem.floor * diagonal.sum() + problem.lambda_global * min(diagonal.min(), 0)
        for region, cone in enumerate(self._cones):
            span = problem.pairs.span(region)
            delta = self._differences[span]
            G = _checks.dense(delta.T @ (delta * weights[span, None]))
            dual = dual_of(cone) / self._local_unit if problem.cone == "psd" else G
            rest = G - eigen_atoms((dual + dual.T) / 2).matrix().toarray()
            size = np.abs(rest).max() if problem.norm == "l1" else np.linalg.norm(rest, 2)
            minimum -= problem.radius * size
        return float(minimum)


def _check_size(problem: SCLMProblem) -> None:
    X, p = problem.X, problem.n_features
    remedy = "Use 'corrective-fw', which needs no such matrix."
    if not problem.has_atoms:
        remedy = "Use fewer features, or norm='trace', which Frank-Wolfe solves."
    if problem.lambda_local > 0 and p > MAX_FEATURES[problem.cone]:
        raise _checks.TooLargeError(
            f"SCLM in cvxpy has a {p:,} × {p:,} variable per region; the limit for "
            f"cone={problem.cone!r} is {MAX_FEATURES[problem.cone]} features. {remedy}"
        )
    width = min(p, 2 * X.nnz / X.shape[0]) if sparse.issparse(X) else p
    per_pair = width * (width + 1) / 2 if problem.lambda_local > 0 else width
    check_entries(len(problem.pairs) * per_pair, "SCLM in cvxpy", remedy)


def _diagonal(M: Any) -> Any:
    return M[np.diag_indices(M.shape[0])]


def _row_sums(p: int) -> Matrix:
    """The matrix that adds each entry above the diagonal to its row and its column."""
    i, j = np.triu_indices(p, 1)
    entries = np.tile(np.arange(len(i)), 2)
    return sparse.csr_array((np.ones(len(entries)), (np.r_[i, j], entries)), shape=(p, len(i)))


def _cross_products(delta: Matrix) -> Matrix:
    """δ_i·δ_j for i < j, one row per pair."""
    p = delta.shape[1]
    if not sparse.issparse(delta):
        i, j = np.triu_indices(p, 1)
        return delta[:, i] * delta[:, j]
    delta = delta.tocsc()
    return sparse.hstack([delta[:, i + 1 :] * delta[:, [i]] for i in range(p - 1)], format="csr")
