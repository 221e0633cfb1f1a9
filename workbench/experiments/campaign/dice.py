"""The random choices behind one case."""

from typing import Any

import numpy as np


class Dice:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def pick(self, *options: Any) -> Any:
        return options[self.rng.integers(len(options))]

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def size(self, low: float, high: float, shape: Any = None) -> Any:
        """Between 10^low and 10^high, evenly in the exponent."""
        return 10.0 ** self.rng.uniform(low, high, shape)
