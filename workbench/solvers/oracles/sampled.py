"""Sampled gradients (SCLM's §5.2)."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from workbench import _checks
from workbench.blocks import Gradient, Oracle


class SampledOracle:
    """Asks `oracle` (by default the exact one) about a gradient from `size` active triplets.

    The sample is scaled so that the gradient is unbiased.

    Parameters
    ----------
    size : int
        How many triplets to sample.
    oracle : Oracle, optional
        What is asked.
    random_state : int or Generator, default 0
        The seed.
    """

    def __init__(self, size: int, oracle: Oracle | None = None, random_state: Any = 0) -> None:
        self.size = _checks.count(size, "size")
        self.oracle = oracle
        self._rng = np.random.default_rng(random_state)

    def __call__(self, gradient: Gradient, count: int) -> Iterable[Any]:
        hull, problem, u = gradient.hull, gradient.problem, gradient.multipliers
        ends = np.stack([problem.pairs.near, problem.pairs.far])
        in_block = ((ends >= hull.span.start) & (ends < hull.span.stop)).any(axis=0)
        active = np.flatnonzero((u > 0) & in_block)
        if len(active) > self.size:
            chosen = self._rng.choice(active, self.size, replace=False)
            sample = np.zeros_like(u)
            sample[chosen] = u[chosen] * (len(active) / self.size)
            weights = problem.terms.pair_weights(sample, problem.alpha)
            weights += gradient.tilt.pairs if gradient.tilt else 0.0
            gradient = hull.gradient(sample, weights, gradient.tilt)
        return (self.oracle or hull.exact_oracle)(gradient, count)
