"""What an oracle is: one call, from a gradient to a few good atoms."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from workbench._readonly import locked
from workbench._typing import Array


class Gradient:
    """The linear function θ ↦ penalty(θ) + Σ_q weights[q]·d²_θ(pair q) on one block.

    `multipliers` are the u_t that the pair weights come from. An extended problem's penalty
    adds a `tilt`, which every method here includes.

    Parameters
    ----------
    block : Block
        The block whose atoms it prices.
    multipliers : ndarray of shape (T,)
        The loss's slopes.
    weights : ndarray
        What they make each of the block's pairs cost.
    """

    tilt: Any = None

    def __init__(self, block: Any, multipliers: Array, weights: Array) -> None:
        self.block, self.multipliers, self.weights = block, locked(multipliers), locked(weights)
        self.problem = block.problem
        self.n_features: int = block.problem.n_features

    def values(self, atoms: Sequence[Any]) -> Array:
        """⟨gradient, atom⟩ for each atom. Lower is better."""
        values = self.block.costs(atoms) + self.block.distances(atoms) @ self.weights
        return values if self.tilt is None else values + self.block.tilt_costs(atoms, self.tilt)


class Oracle(Protocol):
    """Any callable of this shape. It need not be exact: no certificate relies on it."""

    def __call__(self, gradient: Any, count: int) -> Iterable[Any]:
        """About `count` atoms with a low value under the gradient."""


class Answer(NamedTuple):
    """Atoms, best first, and a `minimum` that no atom of negative value goes below.

    In a block without the zero atom, no atom at all goes below it. The built-in oracles lower it
    by all that their rounding can hide.

    Attributes
    ----------
    atoms : list
    minimum : float
    """

    atoms: list[Any]
    minimum: float


class ExactOracle(ABC):
    """An oracle that also proves how low the gradient can go."""

    @abstractmethod
    def minimise(self, gradient: Any, count: int) -> Answer: ...

    def __call__(self, gradient: Any, count: int) -> list[Any]:
        return self.minimise(gradient, count).atoms


def lowest(values: Array, count: int) -> Array:
    """The positions of the `count` lowest values, lowest first."""
    if len(values) <= 8 * count + 256:
        return np.argsort(values, kind="stable")[:count]
    kept = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return kept[np.argsort(values[kept], kind="stable")[:count]]
