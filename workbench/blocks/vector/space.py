"""Proximal steps on a vector of weights. Each is scaled by its own curvature."""

from typing import Any

import numpy as np

from workbench._typing import Array
from workbench.blocks.bound import Minimum
from workbench.blocks.regularised import RegularisedSpace
from workbench.blocks.space import STIFFEST, into_ball, lifted


class VectorSpace(RegularisedSpace):
    def __init__(self, block: Any, stiffness: Array, point: Array) -> None:
        super().__init__(block)
        self.costs, self.identity = self.reg.cost(block.width, True), np.ones(block.width)
        curvature = self.reg.curvature(self.costs, point, block.data.zero_loss)
        curvature = curvature + block.squared_sums(stiffness)
        self.units = np.where(curvature > 0, np.minimum(curvature, STIFFEST), 1.0) ** -0.5

    def coordinates(self, point: Array) -> Array:
        return point / self.units

    def point(self, x: Array) -> Array:
        return self.units * np.maximum(x, 0.0)

    def distances(self, x: Array) -> Array:
        return self.block.pair_distances(self.units * x)

    def slopes(self, pair_weights: Array) -> Array:
        return self.units * self.block.sums(pair_weights)

    def tilted(self, added: Array) -> Array:
        return self.units * added

    def prox(self, x: Array, step: float) -> Array:
        if self.reg.bound is None:
            return lifted(x, step * self.barrier)
        sizes = self.costs * self.units
        return into_ball(sizes * x, sizes**2, self.reg.bound) / sizes

    def log_volume(self, x: Array) -> float:
        return float(np.sum(np.log(self.units * x) + 1))

    def estimate(self, x: Array, pair_weights: Array, slopes: Array) -> Minimum:
        return self.reg.over_vectors(slopes / self.units, self.block.pulled)
