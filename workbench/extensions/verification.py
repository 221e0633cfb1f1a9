"""An extended problem for the verifier and for Frank-Wolfe: the original set, under a tilt."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _rounding
from workbench._typing import Array, Matrix
from workbench.certificates import AdditionsWitness, FeasibleSet, feasible_set_of
from workbench.domains import Block, Domain, domain_of
from workbench.domains.base import Curve, Search
from workbench.domains.tilt import Tilt
from workbench.extensions.additions import Additions
from workbench.extensions.problem import ExtendedProblem


class ExtendedSet(FeasibleSet):
    problem: ExtendedProblem

    def __init__(self, problem: ExtendedProblem) -> None:
        super().__init__(problem)
        self._original, self._additions = feasible_set_of(problem.base), problem._additions

    @cached_property
    def domain(self) -> Domain:
        return _bent(self._original.domain, self.problem)

    def _fits(self, witness: Any) -> bool:
        additions = self._additions
        return (
            type(witness) is AdditionsWitness
            and len(witness.point) == additions.n_coordinates
            and len(witness.rows) in (0, len(additions.is_equality))
            and len(witness.slopes) in (0, sum(node.width for node in additions.nodes))
        )

    def needs(self, witness: Any) -> bool:
        return not self._fits(witness) or self._original.needs(witness.inner)

    def _below(self, weights: Array, witness: Any) -> tuple[AdditionsWitness, float, Array, Tilt]:
        if not self._fits(witness):
            witness = AdditionsWitness(np.zeros(self._additions.n_coordinates), *np.empty((2, 0)))
        constant, tilt = self._additions.below(witness, self.problem.allowances)
        return witness, constant, _rounding.lowered(weights + tilt.pairs, 1), tilt

    def minimum(
        self, u: Array, weights: Array, witness: Any, tilt: Any = None
    ) -> tuple[float, Any]:
        witness, constant, weights, tilt = self._below(weights, witness)
        minimum, inner = self._original.minimum(u, weights, witness.inner, tilt)
        return _rounding.sum_below(constant, minimum), replace(witness, inner=inner)

    def search(self, u: Array, weights: Array, counts: Sequence[int], witness: Any) -> Search:
        witness, constant, weights, tilt = self._below(weights, witness)
        atoms, minimum, inner = self._original.domain.search(u, weights, counts, tilt)
        return Search(atoms, _rounding.sum_below(constant, minimum), replace(witness, inner=inner))

    def shortfall(self, errors: Array) -> float:
        return self._original.shortfall(errors)

    def stand_in(self, metric: Any) -> Any:
        return self._original.stand_in(metric)

    def enclose(self, metric: Any) -> tuple[Array, Array]:
        return self._original.enclose(metric)

    def penalty_above(self, metric: Any) -> float:
        penalty, excess = self._additions.above(
            *self._additions.coordinates(self._original, metric)
        )
        if (excess > self.problem.allowances).any():
            return np.inf
        return _rounding.sum_above(self._original.penalty_above(metric), penalty)


class PenaltyCurve(Curve):
    def __init__(self, additions: Additions, domain: Domain) -> None:
        self._additions = additions
        self.offset = np.concatenate([[], *(one.of_offset(domain) for one in additions.quantities)])

    def of_atoms(self, block: Block, atoms: Sequence[Any], distances: Matrix) -> Matrix:
        parts = [sparse.csr_array((len(atoms), 0))]
        for one in self._additions.quantities:
            rows = one.of_atoms(block, atoms, distances)
            parts.append(sparse.csr_array((len(atoms), one.size) if rows is None else rows))
        return sparse.hstack(parts, format="csr")

    def value(self, point: Array) -> float:
        return float(self._additions.penalty(self._additions.forward(point))[0])

    def gradient(self, point: Array) -> Array:
        return self._additions.gradient(point)

    def tilt(self, gradient: Array) -> Tilt:
        return self._additions.tilt(gradient, np.zeros(len(gradient)))[0]

    def witness(self, point: Array) -> AdditionsWitness:
        return AdditionsWitness(point, np.empty(0), np.empty(0))


def _bent(domain: Domain, problem: ExtendedProblem) -> Domain:
    domain.curve = PenaltyCurve(problem._additions, domain)
    return domain


feasible_set_of.register(ExtendedProblem, ExtendedSet)
domain_of.register(ExtendedProblem, lambda problem: _bent(domain_of(problem.base), problem))
