"""A set function as additions see it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _rounding
from workbench._checks import TooLargeError
from workbench._typing import Array, Matrix
from workbench.blocks.piece import Quantity, check_entries
from workbench.blocks.submodular.conic import MAX_ELEMENTARY_FEATURES
from workbench.blocks.submodular.cost import SetCost
from workbench.blocks.submodular.view import FunctionView
from workbench.metrics import SetFunction, subsets


class SketchedFunction(FunctionView):
    """Each name is made when it is first used, so that what is not used costs nothing."""

    def __init__(self, block: Any, use: Any) -> None:
        self.block, self._use = block, use

    @cached_property
    def f(self) -> Any:
        """All values, by bit mask."""
        if (m := self.block.n_features) > MAX_ELEMENTARY_FEATURES:
            raise TooLargeError(f"model.f has 2^{m} entries. Use model.value(subset).")
        return self.values_on(self.members(list(map(subsets.subset_of, range(1 << m)))))

    @cached_property
    def sets(self) -> list[subsets.Subset]:
        """The sets that have a Möbius coefficient."""
        block = self.block
        width = max(block.n_features, 2**block.effective_order / 4)
        check_entries(block.n_parameters * width, "model.mu", "Use model.value(subset).")
        return list(subsets.subsets_up_to(range(block.n_features), block.effective_order))

    @cached_property
    def mu(self) -> Any:
        """The Möbius coefficients of `sets`."""
        position = {subset: k for k, subset in enumerate(self.sets)}
        entries = [
            ((-1.0) ** (len(T) - size), position[T], position[S])
            for T in self.sets
            for size in range(1, len(T) + 1)
            for S in combinations(T, size)
        ]
        signs, *at = zip(*entries, strict=True)
        return sparse.csr_array((signs, at)) @ self.values_on(self.members(self.sets))

    def values_on(self, members: Array) -> Any:
        return self._use(SetValues(self.block, members))


class SetValues(Quantity):
    """f on the sets that the columns of `members` mark."""

    def __init__(self, block: Any, members: Array) -> None:
        super().__init__(block, np.ones(members.shape[1]))
        self.members = members

    def enclose(self, point: SetFunction) -> tuple[Array, Array]:
        m = len(self.members)
        operations = 2 * m * (m + 16) if point.is_tabulated else 8 * (point.size + 16)
        return point.extension(self.members.T), np.full(self.size, _rounding.gamma(operations))

    def within(self, piece: Any) -> Any:
        return piece.values_on(self.members)

    def of_atoms(self, hull: Any, atoms: Sequence[Any]) -> Matrix:
        return hull.extensions(atoms, self.members)

    def of_offset(self) -> Array:
        return self.block.floor * self.block.has_atoms * self.members.mean(axis=0)

    def tilted(self, added: Any, slopes: Array, errors: Array) -> list[SetCost]:
        used = np.flatnonzero(slopes - errors)
        return [*(added or ()), SetCost(0.0, self.members[:, used], (slopes - errors)[used])]
