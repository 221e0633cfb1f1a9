"""A feasible set as a fixed offset plus one convex hull of atoms per block.

A new kind of problem joins the Frank-Wolfe engine by registering a `Domain` with `domain_of`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from workbench._typing import Array, Matrix
from workbench.problems import TripletProblem
from workbench.solvers.oracles.base import ExactOracle, Gradient

# Weights on a block's atoms. They sum to 1, or to less where the block has the zero atom.
Combination = dict[Any, float]


class Block(ABC):
    """One convex hull. Its atoms are hashable, and change the distances of the pairs in `span`."""

    problem: Any
    span: slice
    exact_oracle: ExactOracle
    has_zero = True
    # A shared block overlaps the blocks before it, and is always searched by its exact oracle.
    is_shared = False
    # The corrective variant keeps a useless atom for this many oracle calls.
    patience = 0

    @abstractmethod
    def gradient(self, u: Array, weights: Array) -> Gradient:
        """The gradient for multipliers u, whose weights on all of the problem's pairs are given."""

    @abstractmethod
    def distances(self, atoms: Sequence[Any]) -> Matrix:
        """One row per atom, dense or CSR, with its d² on each pair in `span`."""

    def costs(self, atoms: Sequence[Any]) -> Array:
        """Each atom's penalty."""
        return np.zeros(len(atoms))

    def admit(self, atom: Any) -> Any:
        """An oracle's proposal as an atom of this block, or an error if it is none."""
        return atom

    def least(self, minimum: float) -> float:
        """The minimum over the hull, from the minimum over its non-zero atoms."""
        return min(minimum, 0.0) if self.has_zero else minimum


class Domain(ABC):
    """`offset` holds the pair distances that no atom gives, at a penalty of `offset_cost`."""

    problem: Any
    blocks: list[Block]
    offset: Array
    offset_cost = 0.0

    @abstractmethod
    def metric(self, combinations: Sequence[Combination]) -> Any:
        """The metric with these weights on each block's atoms."""

    @abstractmethod
    def decompose(self, metric: Any) -> list[Combination]:
        """The inverse of `metric`, for a feasible metric."""

    def pair_weights(self, u: Array) -> Array:
        return self.problem.alpha * self.problem.pairs.weights(u)

    def offset_value(self, weights: Array) -> float:
        return self.offset_cost + float(weights @ self.offset)

    def minimum(self, u: Array) -> float:
        """min over θ in C of ⟨c + α·Aᵀu, θ⟩, by one exact oracle call per block."""
        weights = self.pair_weights(u)
        return self.offset_value(weights) + sum(
            block.least(block.exact_oracle.minimise(block.gradient(u, weights), 1).minimum)
            for block in self.blocks
        )


@singledispatch
def domain_of(problem: TripletProblem) -> Domain:
    """The feasible set of a problem, in blocks."""
    raise TypeError(f"Frank-Wolfe knows no feasible set for {type(problem).__name__}.")
