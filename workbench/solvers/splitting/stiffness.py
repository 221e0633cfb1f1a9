"""Features of very different sizes, whose gains in a good f lie many orders apart.

The rows of a feature get a weight that makes up for its small gain. That weight also magnifies the
error of their multipliers, and the bound pays for this error as if the gain could be 1. So the
solver aims at a slightly lower cost of f({i}), and `settle` spends the surplus on the error.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from workbench._typing import Array
from workbench.blocks import Submodular
from workbench.metrics import subsets

EVEN = 3.0  # sizes within this factor of each other need no weights
CAUTION = 0.9  # a power of the weights, since too much slows a solve more than too little
STIFFEST = 1e7  # f's values hold such gains to about nine digits
SURPLUS_SHARE = 0.2  # of the gap aimed at


@dataclass(frozen=True)
class Stiffness:
    """Each feature's expected gain above the `floor`, and the weight of its rows."""

    gains: Array
    weights: Array
    floor: float
    least_gain: float

    @classmethod
    def of_data(cls, block: Submodular, z: Array) -> Self | None:
        """A guess from the features' sizes, or None where weights would not help."""
        if not block.is_monotone:  # a surplus ends in a gain row, and there are none
            return None
        typical, total = np.median(z, axis=1), block.set_cost.table().sum()
        # The largest f(V) that can pay for its regulariser
        top = 1.0 if block.normalized or not total else min(1.0, 2 * block.data.zero_loss / total)
        forced = block.floor * typical.mean(), typical.min() * block.normalized
        weights = _weights(typical / max(block.data.unit / top, *forced))
        if weights.max() < EVEN:
            return None
        return cls(top / weights, weights, block.floor / len(z), 0.1 * top / weights.max())

    def near(self, values: Array) -> Self:
        """A better guess, from a good function."""
        gains = np.maximum(self._gains_of(values), self.least_gain)
        return replace(self, gains=gains, weights=_weights(gains.max() / gains))

    def start(self, block: Submodular) -> Array:
        """An additive function with gains in these proportions."""
        size = 1.0 if block.normalized else self.gains.max()
        gains = (1 - block.floor) * size * self.gains / self.gains.sum()
        return subsets.modular_table(self.floor + gains)

    @property
    def slight(self) -> Array:
        """The features of small gains, the smallest first."""
        order = np.argsort(self.gains)
        return order[self.gains[order] < 0.5]

    def surplus(self, values: Array, target: float) -> Array:
        """A cost on f's values that is well below the target gap near these ones."""
        slight, cost = self.slight, np.zeros(len(values))
        gains = np.maximum(self._gains_of(values), 0.1 * self.gains)[slight]
        cost[1 << slight] = SURPLUS_SHARE * target / (len(slight) * gains)
        cost[0] = -cost.sum()
        return cost

    def _gains_of(self, values: Array) -> Array:
        return values[1 << np.arange(len(self.gains))] - self.floor


def _weights(sizes: Array) -> Array:
    return np.clip(sizes / EVEN, 1.0, STIFFEST) ** CAUTION


def settle(residual: Array, features: Array, squares: Array, gains: Array) -> None:
    """Raise the multipliers until a residual cost no longer depends on these features.

    The cost of a gain f(S + i) − f(S) moves between S and S + j through their square. What is
    negative moves down to the empty set, where the surplus is, and then all that is positive moves
    up to the last gain. All three arrays are changed.
    """
    m = len(gains)
    by_pair = squares.reshape(m * (m - 1) // 2, (1 << m) // 4)
    positions = np.zeros((m, m), np.int64)
    positions[np.triu_indices(m, 1)] = np.arange(len(by_pair))
    for i in features.tolist():
        without, costs = subsets.masks_without(m, i), np.zeros(1 << m)
        costs[without] = residual[without | 1 << i]
        residual[without] += costs[without]
        residual[without | 1 << i] = 0.0
        for is_down in (True, False):
            for j in sorted(set(range(m)) - {i}):
                low = subsets.masks_without(m, i, j)
                high = low | 1 << j
                flow = np.maximum(-costs[high] if is_down else costs[low], 0.0)
                by_pair[positions[min(i, j), max(i, j)]] += flow
                costs[low] -= flow
                costs[high] += flow
        gains[i] += max(costs[without[-1]], 0.0)
