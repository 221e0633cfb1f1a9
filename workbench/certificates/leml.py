"""LEML for the verifier: atoms are enumerated, and a table needs a witness."""

from functools import cached_property
from typing import Any

import numpy as np

from workbench import _rounding
from workbench._threads import blocks
from workbench._typing import Array
from workbench.certificates.feasible_set import FeasibleSet, as_defined, feasible_set_of
from workbench.domains.oracles.linear_program import MAX_FEATURES
from workbench.domains.table import NO_WITNESS, Table, TableWitness
from workbench.domains.tilt import Tilt
from workbench.metrics import LovaszMetric
from workbench.problems import LEMLProblem

QUICK_FEATURES = 7  # up to which the oracle's linear program finds a witness at once


class AtomSet(FeasibleSet):
    problem: LEMLProblem

    def shortfall(self, errors: Array) -> float:
        return 0.0  # no distance is negative

    def stand_in(self, metric: LovaszMetric) -> LovaszMetric:
        return self.problem.metric(self.problem.functions.exact(metric.f).rounded)

    def enclose(self, metric: LovaszMetric) -> tuple[Array, Array]:
        # In absolute values, the terms of a feasible f add up to at most four times a distance.
        distances = self.problem.pair_distances(metric)
        operations = 2 * metric.f.size + self.problem.power + _rounding.LIBRARY_CALL + 8
        return distances, 4 * _rounding.gamma(operations) * distances

    def penalty_above(self, metric: LovaszMetric) -> float:
        return self.problem.regulariser.value_above(metric)


class TableSet(AtomSet):
    @cached_property
    def table(self) -> Table:
        return Table(self.problem, self.problem.squared_differences())

    def _fits(self, witness: Any) -> bool:
        return type(witness) is TableWitness and witness.fits(self.problem.n_features)

    def needs(self, witness: Any) -> bool:
        return not self._fits(witness) and self.problem.n_features > QUICK_FEATURES

    def minimum(
        self, u: Array, weights: Array, witness: Any, tilt: Tilt | None = None
    ) -> tuple[float, Any]:
        if not self._fits(witness) and self.problem.n_features > MAX_FEATURES:
            witness = NO_WITNESS
        if not self._fits(witness):
            return super().minimum(u, weights, None, tilt)
        on_sets = self.problem.regulariser.plus(tilt.sets if tilt else ())
        return self.table.minimum(weights, on_sets, witness), witness

    def enclose(self, metric: LovaszMetric) -> tuple[Array, Array]:
        # Each z_i meets two values of f, and z_i·f(S) ≤ Σ_j z_j·f({j}) along its chain of sets.
        problem, m = self.problem, self.problem.n_features
        X, pairs, singles = problem.X, problem.pairs, np.abs(metric.f.extension(np.eye(m)))
        sizes = [
            np.abs(X[pairs.first[part]] - X[pairs.second[part]]) ** problem.power @ singles
            for part in blocks(len(pairs), 1 << 16)
        ]
        doubt = 2 * m * _rounding.gamma(m + problem.power + _rounding.LIBRARY_CALL + 8)
        return problem.pair_distances(metric), doubt * np.concatenate(sizes)


@feasible_set_of.register
def _(problem: LEMLProblem) -> FeasibleSet:
    if not as_defined(problem, LEMLProblem):
        return FeasibleSet(problem)
    return AtomSet(problem) if problem.has_atoms else TableSet(problem)
