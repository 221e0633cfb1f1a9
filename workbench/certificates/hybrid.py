"""The hybrid problem for the verifier. Under its ridge, the minimum is a projection.

With G = Σ g·δδᵀ and any Z = FFᵀ, which is PSD as it stands, ⟨G, M⟩ ≥ ⟨H, M⟩ for H = G − Z. So

    r/2·‖M − I‖² + ⟨G, M⟩ ≥ tr H − ‖H‖²/(2r)   for every M ⪰ 0.

An eigensolver only suggests F, from the part of G above r·I, and so its errors need no analysis.
"""

from typing import Any

import numpy as np

from workbench import _rounding
from workbench._typing import Array
from workbench.certificates.feasible_set import FeasibleSet, as_defined, feasible_set_of
from workbench.domains.tilt import Tilt
from workbench.metrics import HybridMetric
from workbench.problems import HybridProblem
from workbench.problems.hybrid import PAIRS_PER_BLOCK

TOO_STEEP = 1e150  # a gradient past this would overflow when it is squared


class ConeSet(FeasibleSet):
    problem: HybridProblem

    def shortfall(self, errors: Array) -> float:
        return 0.0  # no distance is negative

    def enclose(self, metric: HybridMetric) -> tuple[Array, Array]:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.problem.enclose(metric)

    def penalty_above(self, metric: HybridMetric) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.problem.regulariser.value_above(metric)

    @np.errstate(over="ignore", invalid="ignore")
    def minimum(
        self, u: Array, weights: Array, witness: Any, tilt: Tilt | None = None
    ) -> tuple[float, Any]:
        problem, tilt = self.problem, tilt or Tilt()
        fixed = _rounding.lowered(weights, _rounding.TOTAL + 2) * problem.fixed_distances
        doubt = 1.01 * float(np.abs(weights) @ problem.fixed_errors)
        parts = self._over_matrices(weights, tilt), self._over_weights(weights, tilt)
        minimum = _rounding.sum_below(*parts, _rounding.total(fixed), -doubt)
        return (minimum if np.isfinite(minimum) else -np.inf), None

    def gradient(self, weights: Array) -> tuple[Array, Array]:
        """G, and numbers s such that rounding has moved G_ij by at most √(s_i·s_j)."""
        p, n_blocks = self.problem.n_features, len(weights) // PAIRS_PER_BLOCK + 1
        G, sizes = np.zeros((p, p)), np.zeros(p)
        for part, delta in self.problem.differences():
            G += delta.T * weights[part] @ delta
            sizes += np.abs(weights[part]) @ delta**2
        return G, _rounding.gamma(min(len(weights), PAIRS_PER_BLOCK) + n_blocks + 6) * sizes

    def factor(self, G: Array) -> Array:
        """The F that makes the bound tight."""
        if not np.abs(G).max() < TOO_STEEP:
            return np.empty((len(G), 0))
        values, vectors = np.linalg.eigh(G)
        excess = values - self.problem.reg_matrix
        return vectors[:, excess > 0] * np.sqrt(excess[excess > 0])

    def _over_matrices(self, weights: Array, tilt: Tilt) -> float:
        G, slips = self.gradient(weights)
        G = G + tilt.matrix
        F = self.factor(G)
        H = G - F @ F.T
        roots = np.sqrt(slips + _rounding.gamma(F.shape[1] + 2) * (F**2).sum(axis=1))
        errors = 1.01 * np.outer(roots, roots) + _rounding.gamma(2) * (np.abs(G) + np.abs(H))
        errors += tilt.matrix_errors + _rounding.UNDERFLOW
        doubt = _rounding.gamma(_rounding.TOTAL + 6)
        trace = _rounding.total(H.diagonal() - doubt * np.abs(H.diagonal()) - errors.diagonal())
        squares = _rounding.total((np.abs(H) + errors).ravel() ** 2) * (1 + doubt)
        return _rounding.sum_below(trace, -squares / (2 * self.problem.reg_matrix))

    def _over_weights(self, weights: Array, tilt: Tilt) -> float:
        """min over v ≥ 0 of s/2·(v − 1)² + h·v is c − c²/(2s) for c = min(h, s): it rises in h."""
        problem, s = self.problem, self.problem.reg_weights
        h = problem.weighted_sums(_rounding.lowered(weights, len(weights) + 2))
        c = np.minimum(_rounding.lowered(h + tilt.weights, 1) - _rounding.UNDERFLOW, s)
        squares = c * (c / (2 * s))
        doubt = _rounding.gamma(_rounding.TOTAL + 4) * (np.abs(c) + squares)
        return _rounding.total(c - squares - doubt)


@feasible_set_of.register
def _(problem: HybridProblem) -> FeasibleSet:
    return ConeSet(problem) if as_defined(problem, HybridProblem) else FeasibleSet(problem)
