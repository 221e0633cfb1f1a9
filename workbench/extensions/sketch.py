"""The `model` that a researcher's additions are written on. It has a formulation's names."""

from functools import cached_property, singledispatch
from itertools import combinations
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from workbench._checks import TooLargeError
from workbench.extensions.quantities import (
    Distances,
    HybridMatrix,
    HybridWeights,
    LocalMatrix,
    Quantity,
    SetValues,
    SharedDiagonal,
)
from workbench.formulations.base import Extensible, check_entries
from workbench.formulations.leml import MAX_ELEMENTARY_FEATURES
from workbench.metrics import subsets
from workbench.problems import HybridProblem, LEMLProblem, SCLMProblem, TripletProblem

MAX_LOCAL_FEATURES = 500


class Sketch(Extensible):
    """Each name is made when it is first used, so that what is not used costs nothing."""

    def __init__(self, problem: Any) -> None:
        super().__init__()
        self.problem = problem
        self.quantities: list[Quantity] = []

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("objective", "constraints"):
            getattr(self, name)
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"Additions have no model.{name}. Call model.add_constraint and model.add_penalty, on "
            "shared and local (SCLM), value, f and mu (LEML), M and v (hybrid), or distance."
        )

    def _use(self, quantity: Quantity) -> Any:
        self.quantities.append(quantity)
        return quantity.variable

    @cached_property
    def distance(self) -> Any:
        """d² on `problem.pairs`."""
        return self._use(Distances(self.problem))


class LEMLSketch(Sketch):
    def value(self, subset: Any) -> Any:
        """f(subset)."""
        return self._values([subsets.as_subset(subset, self.problem.n_features)], "f")[0]

    @cached_property
    def f(self) -> Any:
        """All values, by bit mask."""
        if (m := self.problem.n_features) > MAX_ELEMENTARY_FEATURES:
            raise TooLargeError(f"model.f has 2^{m} entries. Use model.value(subset).")
        return self._values(list(map(subsets.subset_of, range(1 << m))), "f")

    @cached_property
    def sets(self) -> list[subsets.Subset]:
        """The sets that have a Möbius coefficient."""
        problem = self.problem
        width = max(problem.n_features, 2**problem.effective_order / 4)
        check_entries(problem.n_parameters * width, "model.mu", "Use model.value(subset).")
        return list(subsets.subsets_up_to(range(problem.n_features), problem.effective_order))

    @cached_property
    def mu(self) -> Any:
        """The Möbius coefficients of `sets`."""
        position = {subset: k for k, subset in enumerate(self.sets)}
        entries = [
            ((-1.0) ** (len(T) - size), position[T], position[S])
            for T in self.sets
            for size in range(1, len(T) + 1)
            for S in combinations(T, size)
        ]
        signs, *at = zip(*entries, strict=True)
        return sparse.csr_array((signs, at)) @ self._values(self.sets, "f")

    def _values(self, sets: list[subsets.Subset], name: str) -> Any:
        members = np.zeros((self.problem.n_features, len(sets)))
        for k, subset in enumerate(sets):
            members[list(subset), k] = 1.0
        return self._use(SetValues(members, name))


class SCLMSketch(Sketch):
    @cached_property
    def shared(self) -> Any:
        """M_G's diagonal."""
        return self._use(SharedDiagonal(self.problem))

    @cached_property
    def local(self) -> list[Any]:
        """Each region's M_l."""
        if (p := self.problem.n_features) > MAX_LOCAL_FEATURES:
            raise TooLargeError(
                f"model.local holds {p:,} × {p:,} matrices; the limit is {MAX_LOCAL_FEATURES} "
                "features. model.shared and model.distance have none."
            )
        self.problem = self.problem.in_every_region()
        return [self._matrix(region, p) for region in range(self.problem.n_regions)]

    def _matrix(self, region: int, p: int) -> Any:
        if not self.problem.radii[region]:
            return cp.Constant(np.zeros((p, p)))
        self._use(matrix := LocalMatrix(self.problem, region))
        return matrix.as_matrix()


class HybridSketch(Sketch):
    @cached_property
    def M(self) -> Any:
        self._use(matrix := HybridMatrix(self.problem))
        return matrix.as_matrix()

    @cached_property
    def v(self) -> Any:
        if not self.problem.n_weights:
            raise ValueError("This problem has no U, and so no model.v.")
        return self._use(HybridWeights(self.problem))


@singledispatch
def sketch_of(problem: TripletProblem) -> Sketch:
    raise TypeError(f"extend takes a hybrid, LEML or SCLM problem; got {type(problem).__name__}.")


sketch_of.register(LEMLProblem, LEMLSketch)
sketch_of.register(SCLMProblem, SCLMSketch)
sketch_of.register(HybridProblem, HybridSketch)
