"""SCLM for the verifier: three sets have exact oracles, and the PSD L1 ball needs a witness."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workbench import _rounding
from workbench._readonly import frozen
from workbench._typing import Array
from workbench.certificates.feasible_set import FeasibleSet, as_defined, feasible_set_of
from workbench.domains.sclm import SCLMDomain
from workbench.domains.tilt import Tilt
from workbench.metrics import CompositionalMetric
from workbench.problems import SCLMProblem


@dataclass(frozen=True, eq=False)
class FactorWitness:
    """For each region a matrix F with one row per feature, so that Z = FFᵀ is PSD as it stands.

    For M ⪰ 0 in the L1 ball, ⟨G, M⟩ ≥ ⟨G − Z, M⟩, which the worst entry of G − Z bounds.

    Parameters
    ----------
    factors : sequence of arrays
        Each region's F.
    """

    factors: Sequence[Array]

    def __post_init__(self) -> None:
        factors = [np.array(F, dtype=np.float64, ndmin=2) for F in self.factors]
        usable = tuple(frozen(np.where(np.abs(F) < 1e150, F, 0.0)) for F in factors)
        object.__setattr__(self, "factors", usable)


class HullSet(FeasibleSet):
    problem: SCLMProblem

    def shortfall(self, errors: Array) -> float:
        return 0.0  # no distance is negative

    def stand_in(self, metric: CompositionalMetric) -> CompositionalMetric:
        if type(self.problem).repair is SCLMProblem.repair:
            return metric  # that repair is exact
        return SCLMProblem.repair(self.problem, metric)

    def enclose(self, metric: CompositionalMetric) -> tuple[Array, Array]:
        return self.problem.enclose(metric)


class L1BallSet(HullSet):
    @cached_property
    def _parts(self) -> SCLMDomain:
        return SCLMDomain(self.problem)

    def needs(self, witness: Any) -> bool:
        return not (
            type(witness) is FactorWitness
            and len(witness.factors) == self.problem.n_regions
            and all(F.ndim == 2 and len(F) == self.problem.n_features for F in witness.factors)
        )

    def minimum(
        self, u: Array, weights: Array, witness: Any, tilt: Tilt | None = None
    ) -> tuple[float, Any]:
        problem, parts = self.problem, self._parts
        if self.needs(witness):
            witness = FactorWitness([np.empty((problem.n_features, 0))] * problem.n_regions)
        minima = [parts.offset_below(weights)]
        for block in parts.local:
            worst = _worst_entry(block.tilted(u, weights, tilt), witness.factors[block.region])
            minima.append(-block.radius * worst)
        for shared in parts.blocks[len(parts.local) :]:
            answer = shared.exact_oracle.minimise(shared.tilted(u, weights, tilt), 1)
            minima.append(shared.least(answer.minimum))
        return _rounding.sum_below(*minima), witness


def _worst_entry(gradient: Any, F: Array) -> float:
    """At least every |R_ij| off the diagonal, every −R_ii, and 0, for R = G − FFᵀ."""
    rest = gradient.toarray() - F @ F.T
    errors = 2 * gradient.errors + gradient.block.differences.sizes(gradient.weight_errors)
    roots = np.sqrt(errors + _rounding.gamma(F.shape[1] + 2) * (F**2).sum(axis=1))
    harm = np.abs(rest)
    np.fill_diagonal(harm, -rest.diagonal())
    return float((harm + 1.01 * np.outer(roots, roots)).max(initial=0.0))


@feasible_set_of.register
def _(problem: SCLMProblem) -> FeasibleSet:
    if not as_defined(problem, SCLMProblem):
        return FeasibleSet(problem)
    return HullSet(problem) if problem.has_atoms else L1BallSet(problem)
