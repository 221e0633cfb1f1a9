"""LEML's feasible set: the hull of coverage atoms where that is exact, and else of LP vertices."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench import _rounding
from workbench._readonly import locked
from workbench._typing import Array
from workbench.blocks.bound import Linear, Minimum
from workbench.blocks.hull import COMPUTED_FROM_PAIRS, Combination, Hull
from workbench.blocks.submodular.atoms import Coverage, coverage_terms
from workbench.blocks.submodular.cost import SetCost
from workbench.blocks.submodular.coverage import CoverageOracle
from workbench.blocks.submodular.gradient import LovaszGradient
from workbench.blocks.submodular.linear_program import LinearProgramOracle
from workbench.blocks.submodular.rows import CoverageRows
from workbench.metrics import SetFunction


class _LovaszHull(Hull):
    gradient_class = LovaszGradient

    def __init__(self, block: Any, work: Any) -> None:
        super().__init__(block, work.problem)
        self.z = block.kept_differences(work)

    @abstractmethod
    def extensions(self, atoms: Sequence[Any], columns: Array) -> Array:
        """Each atom's Lovász extension at each column."""

    def tilt_costs(self, atoms: Sequence[Any], added: list[SetCost]) -> Array:
        costs = [self.extensions(atoms, one.members) @ one.weights for one in added]
        return sum(costs, np.zeros(len(atoms)))


class CoverageHull(_LovaszHull):
    """The atoms are `Coverage` functions, each scaled by the room 1 − floor."""

    def __init__(self, block: Any, work: Any) -> None:
        super().__init__(block, work)
        self.scale = 1 - block.floor
        self.has_zero = not (block.normalized and self.scale)  # with no room, every atom is 0
        self.exact_oracle = CoverageOracle()
        self.offset = block.floor * self.z.mean(axis=0), block.set_cost.of_euclidean(block.floor)

    def search(self, linear: Linear, count: int) -> Minimum:
        found, block = super().search(linear, count), self.block
        if not block.floor:
            return found
        (distances, cost), weights = self.offset, linear.weights[self.span]
        # A distance is a sum over the features, of powers that are at most 64.
        doubt = _rounding.gamma(4 * block.n_features + _rounding.TOTAL + 80)
        parts = [cost, _rounding.total(weights * distances)]
        size = cost + float(np.abs(weights) @ distances)
        for one in linear.added_to(block) or ():
            added = block.floor * one.weights * one.members.mean(axis=0)
            parts, size = [*parts, _rounding.total(added)], size + np.abs(added).sum()
        return found._replace(value=_rounding.sum_below(found.value, *parts, -doubt * size))

    def point(self, combination: Combination) -> SetFunction:
        m, floor = self.block.n_features, self.block.floor
        atoms = {atom: self.scale * weight for atom, weight in combination.items()}
        return SetFunction.from_coverage(coverage_terms(atoms, m, floor), m)

    def decompose(self, point: SetFunction) -> Combination:
        weights = self.block.functions.atom_weights(point).items() if self.scale else ()
        return {atom: weight / self.scale for atom, weight in weights if weight > 0}

    def computed_rows(self, atoms: Sequence[Coverage]) -> CoverageRows | None:
        is_large = self.z.shape[1] >= COMPUTED_FROM_PAIRS
        return CoverageRows(self.z, self.scale, atoms) if is_large else None

    def distances(self, atoms: Sequence[Coverage]) -> Array:
        return self.extensions(atoms, self.z)

    def extensions(self, atoms: Sequence[Coverage], columns: Array) -> Array:
        return CoverageRows(locked(np.ascontiguousarray(columns)), self.scale, atoms).toarray()

    def costs(self, atoms: Sequence[Coverage]) -> Array:
        cost = self.block.set_cost
        listed = self.extensions(atoms, cost.members) @ cost.weights if len(cost.weights) else 0.0
        return self.uniform_costs(atoms) + listed

    def uniform_costs(self, atoms: Sequence[Coverage]) -> Array:
        """The part of `costs` that depends only on an atom's size and rank."""
        if not (uniform := self.block.set_cost.uniform):
            return np.zeros(len(atoms))
        # f_T is 1 on all but a share 2^−|T| of the sets.
        shares = [sum(a * (1 - 0.5 ** len(T)) for T, a in atom.terms().items()) for atom in atoms]
        return self.scale * uniform * np.ldexp(shares, self.block.n_features)

    def admit(self, atom: Any) -> Coverage:
        m, order = self.block.n_features, self.block.effective_order
        if isinstance(atom, Coverage):
            features = tuple(sorted({int(i) for i in atom.features}))
            ranks = (1, 2) if len(features) == 3 and self.block.family == "submodular" else (1,)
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


class FunctionHull(_LovaszHull):
    """The atoms are whole feasible set functions, floor and all."""

    patience = 30  # each costs a linear program

    def __init__(self, block: Any, work: Any) -> None:
        super().__init__(block, work)
        self.has_zero = not block.normalized and block.floor == 0
        self.table, self.exact_oracle = block.kept_table(work), LinearProgramOracle(block)

    def search(self, linear: Linear, count: int) -> Minimum:
        gradient = self.gradient(linear.u, linear.weights, linear.tilt)
        f, witness = self.exact_oracle.solve(gradient)
        value = self.table.minimum(gradient.weights, gradient.cost, witness)
        return Minimum(value, witness=witness, atoms=[f])

    def distances(self, atoms: Sequence[SetFunction]) -> Array:
        return np.array([self.table.design @ f.values() for f in atoms])

    def extensions(self, atoms: Sequence[SetFunction], columns: Array) -> Array:
        return np.array([f.extension(columns.T) for f in atoms])

    def costs(self, atoms: Sequence[SetFunction]) -> Array:
        return np.array([self.block.penalty(f) for f in atoms])

    def point(self, combination: Combination) -> SetFunction:
        values = np.zeros(1 << self.block.n_features)
        for f, weight in combination.items():
            values += weight * f.values()
        return SetFunction.from_values(values)

    def decompose(self, point: SetFunction) -> Combination:
        return {point: 1.0}

    def admit(self, atom: Any) -> SetFunction:
        if isinstance(atom, Coverage):
            m, floor = self.block.n_features, self.block.floor
            atom = SetFunction.from_coverage(coverage_terms({atom: 1 - floor}, m, floor), m)
        if not self.block.fits(atom):
            raise ValueError(f"The oracle returned {atom!r}, not a SetFunction or a Coverage.")
        if (violation := max(self.block.violations(atom).values())) > 1e-6:
            raise ValueError(f"The oracle's function breaks a constraint by {violation:.3g}.")
        return atom
