"""LEML's feasible set: the hull of coverage atoms where that is exact, and else LP vertices."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench import _rounding
from workbench._readonly import locked
from workbench._typing import Array
from workbench.domains.base import Block, Combination, Domain, Search, domain_of
from workbench.domains.gradients import LovaszGradient
from workbench.domains.oracles.coverage import CoverageOracle
from workbench.domains.oracles.linear_program import LinearProgramOracle
from workbench.domains.rows import COMPUTED_FROM_PAIRS, CoverageRows
from workbench.domains.table import Table
from workbench.domains.tilt import Tilt
from workbench.metrics import LovaszMetric, SetFunction
from workbench.problems import Coverage, LEMLProblem
from workbench.problems.atoms import coverage_terms


class _LEMLBlock(Block):
    def __init__(self, problem: LEMLProblem) -> None:
        self.problem = problem
        self.span = slice(0, len(problem.pairs))
        self.z = locked(problem.squared_differences())

    def gradient(self, u: Array, weights: Array) -> LovaszGradient:
        return LovaszGradient(self, u, weights)

    @abstractmethod
    def extensions(self, atoms: Sequence[Any], columns: Array) -> Array:
        """Each atom's Lovász extension at each column."""

    def tilt_costs(self, atoms: Sequence[Any], tilt: Tilt) -> Array:
        costs = [self.extensions(atoms, one.members) @ one.weights for one in tilt.sets]
        return sum(costs, np.zeros(len(atoms)))


class CoverageBlock(_LEMLBlock):
    """The atoms are `Coverage` functions, each scaled by the room 1 − floor."""

    def __init__(self, problem: LEMLProblem) -> None:
        super().__init__(problem)
        self.has_zero = not problem.normalized
        self.scale = 1 - problem.floor
        self.exact_oracle = CoverageOracle()

    def computed_rows(self, atoms: Sequence[Coverage]) -> CoverageRows | None:
        is_large = self.z.shape[1] >= COMPUTED_FROM_PAIRS
        return CoverageRows(self.z, self.scale, atoms) if is_large else None

    def distances(self, atoms: Sequence[Coverage]) -> Array:
        return self.extensions(atoms, self.z)

    def extensions(self, atoms: Sequence[Coverage], columns: Array) -> Array:
        return CoverageRows(locked(np.ascontiguousarray(columns)), self.scale, atoms).toarray()

    def costs(self, atoms: Sequence[Coverage]) -> Array:
        cost = self.problem.regulariser
        listed = self.extensions(atoms, cost.members) @ cost.weights if len(cost.weights) else 0.0
        return self.uniform_costs(atoms) + listed

    def uniform_costs(self, atoms: Sequence[Coverage]) -> Array:
        """The part of `costs` that depends only on an atom's size and rank."""
        if not (uniform := self.problem.regulariser.uniform):
            return np.zeros(len(atoms))
        # f_T is 1 on all but a share 2^−|T| of the sets.
        shares = [sum(a * (1 - 0.5 ** len(T)) for T, a in atom.terms().items()) for atom in atoms]
        return self.scale * uniform * np.ldexp(shares, self.problem.n_features)

    def admit(self, atom: Any) -> Coverage:
        m, order = self.problem.n_features, self.problem.effective_order
        if isinstance(atom, Coverage):
            features = tuple(sorted({int(i) for i in atom.features}))
            ranks = (1, 2) if len(features) == 3 and self.problem.family == "submodular" else (1,)
            if (
                0 < len(features) <= order
                and atom.rank in ranks
                and 0 <= features[0] <= features[-1] < m
            ):
                return Coverage(features, atom.rank)
        raise ValueError(
            f"The oracle returned {atom!r}. This problem's atoms are Coverage(features), with "
            f"1 to {order} features numbered below {m}."
        )


class FunctionBlock(_LEMLBlock):
    """The atoms are whole feasible set functions."""

    patience = 30  # each costs a linear program
    exact_oracle: LinearProgramOracle

    def __init__(self, problem: LEMLProblem) -> None:
        super().__init__(problem)
        self.has_zero = not problem.normalized and problem.floor == 0
        self.table = Table(problem, self.z)
        self.exact_oracle = LinearProgramOracle()

    def distances(self, atoms: Sequence[SetFunction]) -> Array:
        return np.array([self.table.design @ f.values() for f in atoms])

    def extensions(self, atoms: Sequence[SetFunction], columns: Array) -> Array:
        return np.array([f.extension(columns.T) for f in atoms])

    def costs(self, atoms: Sequence[SetFunction]) -> Array:
        return np.array([self.problem.penalty(self.problem.metric(f)) for f in atoms])

    def admit(self, atom: Any) -> SetFunction:
        if isinstance(atom, Coverage):
            m, floor = self.problem.n_features, self.problem.floor
            atom = SetFunction.from_coverage(coverage_terms({atom: 1 - floor}, m, floor), m)
        if not isinstance(atom, SetFunction):
            raise ValueError(f"The oracle returned {atom!r}, not a SetFunction or a Coverage.")
        if (violation := self.problem.violation(self.problem.metric(atom))) > 1e-6:
            raise ValueError(f"The oracle's function breaks a constraint by {violation:.3g}.")
        return atom


class CoverageDomain(Domain):
    def __init__(self, problem: LEMLProblem) -> None:
        self.problem = problem
        block = CoverageBlock(problem)
        self.blocks = [block]
        self.offset = problem.floor * block.z.mean(axis=0)
        self.offset_cost = problem.regulariser.of_euclidean(problem.floor)
        self.offset_floor = problem.floor

    def offset_tilt(self, tilt: Tilt | None) -> float:
        parts = [one.weights * one.members.mean(axis=0) for one in tilt.sets] if tilt else []
        sums = [_rounding.total(_rounding.lowered(part, _rounding.TOTAL + 4)) for part in parts]
        return self.offset_floor * _rounding.sum_below(*sums)

    def metric(self, combinations: Sequence[Combination]) -> LovaszMetric:
        m, floor = self.problem.n_features, self.problem.floor
        atoms = {atom: (1 - floor) * weight for atom, weight in combinations[0].items()}
        return self.problem.metric(SetFunction.from_coverage(coverage_terms(atoms, m, floor), m))

    def decompose(self, metric: LovaszMetric) -> list[Combination]:
        room = 1 - self.problem.floor
        weights = self.problem.functions.atom_weights(metric.f)
        return [{atom: weight / room for atom, weight in weights.items() if room and weight > 0}]


class FunctionDomain(Domain):
    offset_floor = 0.0  # its atoms hold the floor

    def __init__(self, problem: LEMLProblem) -> None:
        self.problem = problem
        self._block = FunctionBlock(problem)
        self.blocks = [self._block]
        self.offset = np.zeros(len(problem.pairs))

    def search(
        self,
        u: Array,
        weights: Array,
        counts: Sequence[int] | None = None,
        tilt: Tilt | None = None,
    ) -> Search:
        gradient = self._block.gradient(u, weights)
        gradient.tilt = tilt
        f, witness = self._block.exact_oracle.solve(gradient)
        return Search([[f]], self._block.table.minimum(weights, gradient.cost, witness), witness)

    def metric(self, combinations: Sequence[Combination]) -> LovaszMetric:
        values = np.zeros(1 << self.problem.n_features)
        for f, weight in combinations[0].items():
            values += weight * f.values()
        return self.problem.metric(SetFunction.from_values(values))

    def decompose(self, metric: LovaszMetric) -> list[Combination]:
        return [{metric.f: 1.0}]


@domain_of.register
def _(problem: LEMLProblem) -> Domain:
    return CoverageDomain(problem) if problem.has_atoms else FunctionDomain(problem)
