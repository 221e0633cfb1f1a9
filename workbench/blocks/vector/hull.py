"""The weights under a linear regulariser, as a simplex. Its oracle is SCLM's Eq. 10."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks, _rounding
from workbench._typing import Array, Matrix
from workbench.blocks.hull import Combination, ComputedRows, Gradient, Hull, lowest
from workbench.blocks.quadratic.shared import Shared


class VectorHull(Hull):
    """The atoms are positions k, which stand for e_k at the size `radius`."""

    is_listed = True

    def __init__(self, block: Any, work: Any) -> None:
        super().__init__(block, work.problem)
        if (reg := block.regulariser).is_absent:  # the pull term is then the size
            self.radius, sizes = work.ceiling, block.pulled
        else:
            self.radius, sizes = work.radius(reg), reg.cost(block.width, True)
        self.scales = self.radius / np.maximum(sizes, self.radius * _rounding.UNDERFLOW)

    def slopes(self, gradient: Gradient) -> Array:
        sums = self.block.sums(gradient.weights)
        return sums if gradient.added is None else sums + gradient.added

    def exact_oracle(self, gradient: Gradient, count: int) -> list[int]:
        return lowest(self.scales * self.slopes(gradient), count).tolist()

    def values(self, atoms: Sequence[int]) -> Matrix:
        """Each atom's weights."""
        at = np.array(atoms, np.int32)
        parts = self.scales[at], at, np.arange(len(at) + 1, dtype=np.int32)
        return sparse.csr_array(parts, (len(at), len(self.scales)))

    @cached_property
    def _by_atom(self) -> Matrix:
        design = self.block.design
        return design.T.tocsr() if sparse.issparse(design) else np.ascontiguousarray(design.T)

    def distances(self, atoms: Sequence[int]) -> Matrix:
        return self.values(atoms) @ self._by_atom

    def costs(self, atoms: Sequence[int]) -> Array:
        return np.full(len(atoms), self.block.regulariser.price * self.radius)

    def tilt_costs(self, atoms: Sequence[int], added: Array) -> Array:
        return self.values(atoms) @ added

    def point(self, combination: Combination) -> Array:
        shares = np.zeros(len(self.scales))
        shares[list(combination)] = list(combination.values())
        return self.scales * shares

    def decompose(self, point: Array) -> Combination:
        return {k: point[k] / self.scales[k] for k in np.flatnonzero(point).tolist()}


class DiagonalHull(VectorHull):
    """Weights on squared differences, which are never stored. Matrices share its passes."""

    def __init__(self, block: Any, work: Any) -> None:
        super().__init__(block, work)
        self._shared = Shared.of(block, work)
        self._parts = self._shared.parts(block.data)

    def slopes(self, gradient: Gradient) -> Array:
        """At most the exact ones."""
        added, parts = 0.0 if gradient.added is None else gradient.added, self._parts
        doubt = _rounding.gamma(len(parts) + 4)  # of adding up the regions and the tilt
        slopes = added - doubt * np.abs(added)
        for span, part in parts:
            weights = gradient.weights[span]
            slopes = slopes + (part.diagonal(weights) - (part.doubt + doubt) * part.sizes(weights))
        return slopes

    def distances(self, atoms: Sequence[int]) -> Matrix:
        vectors = np.arange(len(atoms) + 1), np.array(atoms, np.int32), np.ones(len(atoms))
        rows = [part.squares(vectors, self.scales[vectors[1]]) for _, part in self._parts]
        return rows[0] if len(rows) == 1 else _checks.side_by_side(rows)

    def computed_rows(self, atoms: Sequence[Any]) -> ComputedRows | None:
        if self._shared.rows is None:
            return None
        return self._shared.computed_rows(self.block.data, self.values(atoms[1:]).sqrt())
