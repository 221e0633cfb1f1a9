"""The names that a set function has in cvxpy, for additions and on a formulation alike."""

from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property
from math import comb
from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array
from workbench.blocks.piece import check_entries
from workbench.metrics import subsets


class FunctionView(ABC):
    block: Any

    @abstractmethod
    def values_on(self, members: Array) -> Any:
        """f on the sets that the columns of `members` mark."""

    def __call__(self, subset: Any) -> Any:
        """f(subset)."""
        return self.values_on(self.members([subsets.as_subset(subset, self.block.n_features)]))[0]

    def members(self, sets: list[subsets.Subset]) -> Array:
        members = np.zeros((self.block.n_features, len(sets)))
        for k, subset in enumerate(sets):
            members[list(subset), k] = 1.0
        return members

    def extension(self, z: Array) -> Any:
        """The Lovász extension at z ≥ 0: Σ_k (z_(k) − z_(k+1))·f(the top k)."""
        levels = np.unique(np.r_[0.0, z])
        if len(levels) == 1:
            return 0.0
        return np.diff(levels) @ self.values_on(1.0 * (z[:, None] >= levels[1:]))

    @cached_property
    def shapley(self) -> Any:
        """Each feature's Shapley value, φ_i = Σ_{T ∋ i} μ(T)/|T|.

        As f(V) − f(V∖i) = Σ_{T ∋ i} μ(T), that gain stands in for the sets of the highest order ξ:
        φ_i = gain_i/ξ + Σ_{T ∋ i, |T| < ξ} μ(T)·(1/|T| − 1/ξ). At order 2 this reads 2m + 1 values.
        """
        m, order = self.block.n_features, self.block.effective_order
        check_entries(m * (subsets.count_subsets(m, order - 1) + m), "shapley", "Lower the order.")

        def factor(size: int, with_i: int) -> float:
            """Of f(S) in that sum, from the sizes of S and of S ∪ {i}."""
            return float(
                sum(
                    comb(m - with_i, t - with_i)
                    * (-1) ** (t - size)
                    * Fraction(order - t, t * order)
                    for t in range(with_i, order)
                )
            )

        small = self.members(list(subsets.subsets_up_to(range(m), order - 1)))
        table = np.array([[factor(size, size + 1), factor(size, size)] for size in range(1, order)])
        factors = table.reshape(-1, 2)[small.sum(axis=0).astype(int) - 1, small.astype(int)]
        ones, eye = np.ones((m, 1)), np.eye(m)
        values = self.values_on(np.hstack([small, ones, 1 - eye]))
        return sparse.csr_array(np.hstack([factors, ones / order, -eye / order])) @ values
