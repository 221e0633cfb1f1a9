"""LEML's regulariser, and any other linear function of a set function's values."""

from collections.abc import Sequence

import numpy as np

from workbench import _rounding
from workbench._readonly import ReadOnly
from workbench._typing import Array
from workbench.metrics import SetFunction, subsets
from workbench.metrics.subsets import Subset


class SetCost(ReadOnly):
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

    def value(self, f: SetFunction) -> float:
        listed = self.weights @ f.extension(self.members.T) if len(self.weights) else 0.0
        return float(listed + (self.uniform * f.total() if self.uniform else 0.0))

    def value_above(self, f: SetFunction) -> float:
        """At least the exact value, at any function whose parameters round to these."""
        if not self.uniform and not len(self.weights):
            return 0.0
        # In absolute values, the terms of a feasible f add up to at most four times its value.
        operations = 4 * (f.size + len(self.weights) + f.n_features + 16)
        return self.value(f) * (1 + _rounding.gamma(operations)) + _rounding.UNDERFLOW
