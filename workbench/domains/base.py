"""A feasible set as a fixed offset plus one convex hull of atoms per block.

A new kind of problem joins the Frank-Wolfe engine and the verifier by registering a `Domain` with
`domain_of`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from workbench import _rounding
from workbench._threads import map_blocks
from workbench._typing import Array, Matrix
from workbench.domains.oracles.base import ExactOracle, Gradient, Oracle
from workbench.domains.rows import ComputedRows
from workbench.domains.tilt import Tilt
from workbench.problems import TripletProblem

# Weights on a block's atoms. They sum to 1, or to less where the block has the zero atom.
Combination = dict[Any, float]
THREADED_FROM_FEATURES = 400


class Block(ABC):
    """One convex hull. Its atoms are hashable, and change the distances of the pairs in `span`."""

    problem: Any
    span: slice
    exact_oracle: ExactOracle
    # Where an exact call is costly: an oracle that serves for as long as it finds good atoms.
    quick_oracle: Oracle | None = None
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

    def computed_rows(self, atoms: Sequence[Any]) -> ComputedRows | None:
        """`distances` as they are needed, where that is cheaper than to store them.

        The atoms are those of an active set, and so start with any zero atom.
        """
        return None

    def costs(self, atoms: Sequence[Any]) -> Array:
        """Each atom's penalty."""
        return np.zeros(len(atoms))

    def tilt_costs(self, atoms: Sequence[Any], tilt: Tilt) -> Array:
        """What an extended problem's tilt adds for each atom."""
        raise NotImplementedError

    def tilted(self, u: Array, weights: Array, tilt: Tilt | None) -> Gradient:
        gradient = self.gradient(u, weights)
        if tilt is not None:
            gradient.tilt = tilt
        return gradient

    def admit(self, atom: Any) -> Any:
        """An oracle's proposal as an atom of this block, or an error if it is none."""
        return atom

    def least(self, minimum: float) -> float:
        """The minimum over the hull, from the minimum over its non-zero atoms."""
        return min(minimum, 0.0) if self.has_zero else minimum


class Curve(ABC):
    """A smooth penalty on coordinates that are linear in the atoms' weights."""

    offset: Array  # the coordinates that no atom gives

    @abstractmethod
    def of_atoms(self, block: Block, atoms: Sequence[Any], distances: Matrix) -> Matrix:
        """A sparse row of coordinates for each atom, whose rows of pair distances are given."""

    @abstractmethod
    def value(self, point: Array) -> float: ...

    @abstractmethod
    def gradient(self, point: Array) -> Array: ...

    @abstractmethod
    def tilt(self, gradient: Array) -> Tilt:
        """The gradient as oracles take it."""

    @abstractmethod
    def witness(self, point: Array) -> Any:
        """What lets the verifier bound the penalty by its tangent here."""


class Search(NamedTuple):
    """Each block's best atoms, a `minimum` that no feasible point goes below, and its witness."""

    atoms: list[list[Any]]
    minimum: float
    witness: Any = None


class Domain(ABC):
    """`offset` holds the pair distances that no atom gives, at a penalty of `offset_cost`.

    No feasible point has a pair distance below −`depth`, which is 0 unless it is a similarity.
    """

    problem: Any
    blocks: list[Block]
    offset: Array
    offset_cost = 0.0
    offset_sizes: Array | None = None  # what its rounding is relative to, if not to itself
    depth: Any = 0.0
    curve: Curve | None = None

    @abstractmethod
    def metric(self, combinations: Sequence[Combination]) -> Any:
        """The metric with these weights on each block's atoms."""

    @abstractmethod
    def decompose(self, metric: Any) -> list[Combination]:
        """The inverse of `metric`, for a feasible metric."""

    def pair_weights(self, u: Array) -> Array:
        return self.problem.terms.pair_weights(u, self.problem.alpha)

    def offset_value(self, weights: Array) -> float:
        return self.offset_cost + float(weights @ self.offset)

    def minimum(self, u: Array) -> float:
        """min over θ in C of R(θ) + ⟨g, d(θ)⟩, for the pair weights g of the multipliers u."""
        return self.search(u, self.pair_weights(u)).minimum

    def search(
        self,
        u: Array,
        weights: Array,
        counts: Sequence[int] | None = None,
        tilt: Tilt | None = None,
    ) -> Search:
        """One exact oracle call per block, for about `counts` atoms each."""
        wanted = counts or [1] * len(self.blocks)

        def ask(part: slice) -> list[Any]:
            asked = zip(self.blocks[part], wanted[part], strict=True)
            return [
                b.exact_oracle.minimise(b.tilted(u, weights, tilt), count) for b, count in asked
            ]

        size = len(self.blocks)
        is_wide = self.problem.n_features >= THREADED_FROM_FEATURES
        answers = [one for part in map_blocks(ask, size, 1 if is_wide else size) for one in part]
        minima = [b.least(one.minimum) for b, one in zip(self.blocks, answers, strict=True)]
        minimum = _rounding.sum_below(self.offset_below(weights), self.offset_tilt(tilt), *minima)
        return Search([one.atoms for one in answers], minimum)

    def offset_tilt(self, tilt: Tilt | None) -> float:
        """At most what a tilt adds for the offset."""
        return 0.0

    def offset_below(self, weights: Array) -> float:
        """At most the exact `offset_value`."""
        if self.offset_sizes is None and not self.offset_cost and not self.offset.any():
            return 0.0
        sizes = np.abs(self.offset) if self.offset_sizes is None else self.offset_sizes
        # An offset is a sum over the features, of powers that are at most 64.
        doubt = _rounding.gamma(4 * self.problem.n_features + _rounding.TOTAL + 80)
        size = abs(self.offset_cost) + float(np.abs(weights) @ sizes)
        return self.offset_cost + _rounding.total(weights * self.offset) - doubt * size


@singledispatch
def domain_of(problem: TripletProblem) -> Domain:
    """The feasible set of a problem, in blocks.

    Parameters
    ----------
    problem : TripletProblem

    Returns
    -------
    Domain
    """
    raise TypeError(f"Frank-Wolfe knows no feasible set for {type(problem).__name__}.")
