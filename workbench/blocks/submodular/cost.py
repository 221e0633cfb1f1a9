"""The regulariser R(θ) of an objective."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench import _rounding
from workbench._readonly import ReadOnly
from workbench._typing import Array
from workbench.metrics import HybridMetric, LovaszMetric, subsets
from workbench.metrics.subsets import Subset


class Regulariser(ReadOnly, ABC):
    """A convex function of the metric. No feasible metric has a value below `least`."""

    least: float = 0.0

    @abstractmethod
    def value(self, metric: Any) -> float: ...

    @abstractmethod
    def value_above(self, metric: Any) -> float:
        """At least the exact value, at any point whose parameters round to this metric's."""


class NoRegulariser(Regulariser):
    def value(self, metric: Any) -> float:
        return 0.0

    def value_above(self, metric: Any) -> float:
        return 0.0


class SetCost(Regulariser):
    """The linear cost uniform·Σ_S f(S) + Σ_k weights[k]·f(S_k) of a set function.

    Column k of `members` marks the set S_k. Since f(S) is the Lovász extension at that column,
    an oracle can take these sets as further pairs.
    """

    def __init__(self, uniform: float, members: Array, weights: Array) -> None:
        self.uniform, self.members, self.weights = uniform, members, weights

    @classmethod
    def of(cls, n_features: int, reg: float, cost: Array | None = None) -> "SetCost":
        """reg·⟨cost, f⟩, where `cost` is indexed by bit mask and is all ones by default."""
        if cost is None:
            return cls(reg, np.empty((n_features, 0)), np.empty(0))
        masks = np.flatnonzero(reg * cost)
        return cls(0.0, 1.0 * (masks >> np.arange(n_features)[:, None] & 1), reg * cost[masks])

    def plus(self, others: Sequence["SetCost"]) -> "SetCost":
        if not others:
            return self
        parts = [self, *others]
        members, weights = [one.members for one in parts], [one.weights for one in parts]
        return SetCost(sum(one.uniform for one in parts), np.hstack(members), np.hstack(weights))

    def table(self, operations: float | None = None) -> Array:
        """The cost of each of the 2^m values, if asked `lowered` for so many more operations."""
        uniform, weights = np.array(self.uniform), self.weights
        if operations is not None:
            uniform, weights = (
                _rounding.lowered(x, operations + len(weights)) for x in (uniform, weights)
            )
        m = len(self.members)
        masks = (2.0 ** np.arange(m) @ self.members).astype(np.int64)
        return uniform + np.bincount(masks, weights, 1 << m)

    def of_coefficients(self, sets: Sequence[Subset]) -> Array:
        """The cost of each Möbius coefficient μ(T): that of all the sets that hold T."""
        if not len(self.weights):
            return np.ldexp(self.uniform, [len(self.members) - len(T) for T in sets])
        held = subsets.zeta_transform(self.table()[::-1])[::-1]
        return held[[subsets.mask_of(T) for T in sets]]

    def of_euclidean(self, scale: float) -> float:
        """The value at f(S) = scale·|S|/m."""
        m = len(self.members)
        listed = _rounding.total(self.weights * self.members.sum(axis=0)) / m
        return scale * (listed + (float(np.ldexp(self.uniform, m - 1)) if self.uniform else 0.0))

    def value(self, metric: LovaszMetric) -> float:
        listed = self.weights @ metric.f.extension(self.members.T) if len(self.weights) else 0.0
        return float(listed + (self.uniform * metric.f.total() if self.uniform else 0.0))

    def value_above(self, metric: LovaszMetric) -> float:
        if not self.uniform and not len(self.weights):
            return 0.0
        # In absolute values, the terms of a feasible f add up to at most four times its value.
        operations = 4 * (metric.f.size + len(self.weights) + metric.n_features + 16)
        return self.value(metric) * (1 + _rounding.gamma(operations)) + _rounding.UNDERFLOW


class Ridge(Regulariser):
    """on_matrix/2·‖M − I‖² + on_weights/2·‖v − 1‖², for a hybrid metric."""

    def __init__(self, on_matrix: float, on_weights: float) -> None:
        self.on_matrix, self.on_weights = on_matrix, on_weights

    def value(self, metric: HybridMetric) -> float:
        M = metric.matrix()
        return self._of(M - np.eye(len(M)), metric.weights - 1)

    def value_above(self, metric: HybridMetric) -> float:
        M = metric.matrix()
        roots = np.sqrt(M.diagonal())
        errors = _rounding.gamma(len(metric.factor) + 2) * np.outer(roots, roots)
        value = self._of(np.abs(M - np.eye(len(M))) + errors, metric.weights - 1)
        return value * (1 + _rounding.gamma(_rounding.TOTAL + 8)) + _rounding.UNDERFLOW

    def _of(self, matrix: Array, weights: Array) -> float:
        on_matrix = self.on_matrix * _rounding.total(matrix.ravel() ** 2)
        return (on_matrix + self.on_weights * _rounding.total(weights**2)) / 2
