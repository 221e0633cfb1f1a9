"""Weights in a proof file. The checker finds their minimum itself, so they need no witness."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from workbench._typing import Array, Matrix
from workbench.blocks.proof import RegularisedProof, Work, stated_vector


class WeightsProof(RegularisedProof):
    def options(self) -> dict[str, Any]:
        return super().options() | {"power": self.block.power}

    def point(self, point: Array) -> Any:
        return stated_vector(point)

    def work(self, point: Any, witness: Any, g: Array, bits: int) -> Iterator[Work]:
        yield self.work_of_regulariser()
        yield self.work_of_pass(2000 if self.block.power % 1 else 4, self.block.power)


class MixtureProof(RegularisedProof):
    """The checker runs no user's functions, so the file states their values on the pairs."""

    @property
    def table(self) -> Matrix:
        return self.block.design

    def point(self, point: Array) -> Any:
        return stated_vector(point)

    def work(self, point: Any, witness: Any, g: Array, bits: int) -> Iterator[Work]:
        yield self.work_of_regulariser()
        yield Work(4 * int(np.count_nonzero(self.table)), self.raised_bits(1))
