"""Each space's set as the image of free unknowns y, so that no step needs a projection.

A y of 0 has a gradient of 0, and could never grow. So each starts a little inside its set.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench._typing import Array
from workbench.blocks.matrix.space import MatrixSpace

INSIDE = 1e-4  # of the mean entry or eigenvalue
DAMPING = 0.1  # of a typical slope in x, which is the curvature where y is near 0


class Root(ABC):
    """`start` is about the y of the x that it was made with."""

    start: Array

    @abstractmethod
    def square(self, y: Array) -> Array:
        """x"""

    @abstractmethod
    def pull_back(self, y: Array, gradient: Array) -> Array:
        """The gradient in y, from that in x. It includes any barrier."""

    def preconditioner(self, y: Array, gradient: Array) -> Callable[[Array], Array]:
        """About the inverse Hessian. The curvature in x is even, so that in y grows with y²."""
        curvatures = y * y + _damping(y, gradient, len(y))
        return lambda v: v / curvatures


class Squares(Root):
    """x = y², for a vector."""

    def __init__(self, x: Array, barrier: float) -> None:
        self.start, self._barrier = _roots(x), barrier

    def square(self, y: Array) -> Array:
        return y * y

    def pull_back(self, y: Array, gradient: Array) -> Array:
        return 2 * (y * gradient - (self._barrier and self._barrier / y))


class Shares(Root):
    """x in proportion to y², with ⟨sizes, x⟩ = 1. A last y may take what a bound leaves unused."""

    def __init__(self, x: Array, sizes: Array, has_rest: bool) -> None:
        self._size, rest = len(x), np.full(int(has_rest), sizes.max())
        self._sizes, self.start = np.r_[sizes, rest], np.r_[_roots(x), rest]
        self.start[len(x) :] = np.sqrt(max(1 - sizes @ x, INSIDE) / rest)

    def square(self, y: Array) -> Array:
        return (y * y / (self._sizes @ y**2))[: self._size]

    def pull_back(self, y: Array, gradient: Array) -> Array:
        gradient, total = np.r_[gradient, np.zeros(len(y) - self._size)], self._sizes @ y**2
        return 2 * y * (gradient - self._sizes * (gradient @ y**2) / total) / total


class Factor(Root):
    """x = LLᵀ, where L has `rank` columns, or is square."""

    def __init__(self, x: Array, p: int, barrier: float, rank: int | None) -> None:
        self._p, self._barrier = p, barrier
        values, vectors = np.linalg.eigh(x.reshape(p, p))
        roots = np.sqrt(values) if barrier and values[0] > 0 else _roots(values)
        self.start = (vectors * roots)[:, ::-1][:, :rank].ravel()

    def square(self, y: Array) -> Array:
        L = y.reshape(self._p, -1)
        return (L @ L.T).ravel()

    def pull_back(self, y: Array, gradient: Array) -> Array:
        L = y.reshape(self._p, -1)
        barrier = self._barrier and self._barrier * np.linalg.inv(L).T
        return 2 * (gradient.reshape(self._p, self._p) @ L - barrier).ravel()

    def preconditioner(self, y: Array, gradient: Array) -> Callable[[Array], Array]:
        L = y.reshape(self._p, -1)
        inverse = np.linalg.inv(L.T @ L + _damping(y, gradient, self._p) * np.eye(L.shape[1]))
        return lambda v: (v.reshape(L.shape) @ inverse).ravel()


def root_of(space: Any, x: Array, rank: int | None) -> Root:
    if isinstance(space, MatrixSpace):
        return Factor(x, space.block.width, space.barrier, rank)
    if hasattr(space, "hull"):
        return Shares(x, space.units, has_rest=False)
    if space.reg.bound is not None:
        return Shares(x, space.costs * space.units / space.reg.bound, has_rest=True)
    return Squares(x, space.barrier)


def _damping(y: Array, gradient: Array, size: int) -> float:
    return float(DAMPING * np.sqrt(gradient @ gradient / size) + 1e-12 * (y @ y)) or 1.0


def _roots(values: Array) -> Array:
    values = np.maximum(values, 0.0)
    return np.sqrt(np.maximum(values, INSIDE * (values.mean() or 1.0)))
