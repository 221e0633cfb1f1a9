"""LEML's feasible set as rows on the 2^m values of f, and the bound that their multipliers prove.

For a feasible f, each row times its multiplier is at most 0, so adding them can only lower a linear
cost. Over the box 0 ≤ f ≤ 1 alone, each value then goes to one end. This holds for any multipliers.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from workbench import _rounding
from workbench._readonly import frozen, locked
from workbench._threads import kernel
from workbench._typing import Array
from workbench.blocks.submodular import matrices
from workbench.blocks.submodular.cost import SetCost
from workbench.metrics import subsets
from workbench.metrics.walsh import transformed


@dataclass(frozen=True, eq=False)
class TableWitness:
    """Multipliers of LEML's rows. An empty array stands for zeros.

    Parameters
    ----------
    squares : array
        y ≥ 0 for f(S+i+j) + f(S) ≤ f(S+i) + f(S+j), by pair i < j and then by S's mask.
    gains : array
        y ≥ 0 for f(V) − f(V∖i) ≥ floor/m.
    walsh : array
        By mask, any number for Σ_S (−1)^|S ∩ T|·f(S) = 0, which holds for T above the
        order.
    """

    squares: Array
    gains: Array
    walsh: Array

    def __post_init__(self) -> None:
        for name, least in (("squares", 0.0), ("gains", 0.0), ("walsh", -np.inf)):
            values = np.asarray(getattr(self, name), dtype=np.float64).ravel()
            usable = (values > least) & (np.abs(values) < np.inf)
            object.__setattr__(self, name, frozen(np.where(usable, values, 0.0)))

    @classmethod
    def of(cls, block: Any, squares: Array, gains: Array, blind: Array) -> Self:
        """From a vector `blind` that should be orthogonal to every function of the order."""
        m, order = block.n_features, block.effective_order
        if order == m:
            return cls(squares, gains, np.empty(0))
        return cls(squares, gains, transformed(blind) / (1 << m) * (subsets.sizes(m) > order))

    def fits(self, m: int) -> bool:
        sizes = (m * (m - 1) << m) // 8, m, 1 << m
        parts = self.squares, self.gains, self.walsh
        return all(len(part) in (0, size) for part, size in zip(parts, sizes, strict=True))

    def of_rows(self, m: int) -> Array:
        """What the squares and gains add to the cost of each value."""
        added = np.zeros(1 << m)
        if len(self.squares):
            add_squares(self.squares, m, added)
        if len(self.gains):
            added[-1 - (1 << np.arange(m))] += self.gains
            added[-1] -= self.gains.sum()
        return added


NO_WITNESS = TableWitness(np.empty(0), np.empty(0), np.empty(0))


class ValueTable:
    """A block's distances as a matrix on f's values: d = design @ f."""

    def __init__(self, block: Any, z: Array) -> None:
        self.block, self.design = block, matrices.value_design(z)
        self.low, self.high = map(locked, matrices.value_box(len(z), block.normalized))
        self._sizes = z.sum(axis=0)

    def cost(self, weights: Array, on_sets: SetCost) -> Array:
        """c such that ⟨c, f⟩ = on_sets(f) + ⟨weights, d⟩."""
        return on_sets.table() + weights @ self.design

    def minimum(self, weights: Array, on_sets: SetCost, witness: TableWitness) -> float:
        """At most ⟨cost(weights, on_sets), f⟩ for every feasible f."""
        block, m = self.block, self.block.n_features
        if not block.is_monotone and witness.gains.any():
            witness = replace(witness, gains=np.empty(0))
        gains = witness.gains
        steps = m * m + _rounding.TOTAL + 8  # that any one number passes through from here on

        cost = on_sets.table(steps)
        cost += _rounding.lowered(weights, len(weights) + steps) @ self.design
        cost += witness.of_rows(m)
        size = 4 * witness.squares.sum() + 3 * gains.sum()
        if len(witness.walsh):
            above = witness.walsh * (subsets.sizes(m) > block.effective_order)
            cost += transformed(above)
            size += np.abs(above).sum() * (1 << m)
        # Each z is rounded, and each enters two values of its chain.
        drift = _rounding.gamma(block.power + _rounding.LIBRARY_CALL) * 2 * self._sizes
        return _rounding.sum_below(
            _rounding.total(np.minimum(cost * self.low, cost * self.high)),
            block.floor / m * gains.sum(),
            -_rounding.gamma(steps) * size,
            -float(np.abs(weights) @ drift),
        )


@kernel
def add_squares(y: Array, m: int, cost: Array) -> None:
    """cost += Bᵀy, for the rows B of `matrices.elementary_rows`."""
    row = 0
    for i in range(m):
        for j in range(i + 1, m):
            both, base = 1 << i | 1 << j, 0
            for _ in range(cost.size // 4):
                if y[row] != 0:
                    cost[base] += y[row]
                    cost[base | 1 << i] -= y[row]
                    cost[base | 1 << j] -= y[row]
                    cost[base | both] += y[row]
                row += 1
                base = ((base | both) + 1) & ~both  # the next mask without i and j
