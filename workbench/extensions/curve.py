"""Additions as Frank-Wolfe sees them: a smooth function of a few numbers for each atom."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.blocks.bound import Tilt
from workbench.blocks.hull import ComputedRows, Curve, Hull
from workbench.extensions.additions import Additions
from workbench.extensions.multipliers import Multipliers
from workbench.problems import AdditionsWitness

FEW_PAIRS = 5000  # up to which computed distances are formed, and past which they are only summed


class Images:
    """matrix @ v for the coordinates v of the additions, atom by atom."""

    def __init__(self, additions: Additions, matrix: Matrix) -> None:
        by_column, self._height = sparse.csc_array(matrix), matrix.shape[0]
        both = zip(additions.quantities, additions.spans, strict=True)
        parts = [(used.quantity, by_column[:, span].T) for used, span in both]
        self._parts = [(one, part) for one, part in parts if part.nnz]
        self.uses_distances = any(one is None for one, _ in self._parts)

    def depends_on(self, block: Any) -> bool:
        return any(one is None or one.position == block.data.position for one, _ in self._parts)

    def of_offset(self, work: Any) -> Array:
        """What no atom gives."""
        own = ((one.of_offset() if one else work.offset[0]) @ part for one, part in self._parts)
        return sum(own, np.zeros(self._height))

    def of_atoms(self, hull: Hull, atoms: Sequence[Any], distances: Any) -> Matrix:
        """One row per atom. The last rows of `distances` are theirs."""
        total = sparse.csr_array((len(atoms), self._height))
        for one, part in self._parts:
            if one is None:
                total += sparse.csr_array(_times(distances, part[hull.span])[-len(atoms) :])
            elif one.position == hull.block.data.position:
                total += sparse.csr_array(one.of_atoms(hull, atoms)) @ part
        return total


def _times(distances: Any, weights: Matrix) -> Matrix:
    if not isinstance(distances, ComputedRows):
        return distances @ weights
    if len(pairs := np.flatnonzero(np.diff(weights.indptr))) <= FEW_PAIRS:
        return distances.columns(pairs).T @ weights[pairs]
    columns = weights.T.tocsr()
    return np.transpose([distances @ columns[[k]].toarray()[0] for k in range(columns.shape[0])])


class AddedCurve(Curve):
    """The penalty, plus the augmented Lagrangian of the rows.

    A point holds the penalty's value if that is linear, and else all coordinates of the additions.
    Then come the rows' values.
    """

    def __init__(self, additions: Additions, work: Any) -> None:
        self._additions, n = additions, additions.n_coordinates
        self._is_linear = not additions.nodes
        first, constant = additions.penalty
        if not self._is_linear:
            first, constant, self.n_probed = sparse.eye_array(n, format="csr"), np.zeros(n), n
        self._map = sparse.vstack([first, additions.rows.matrix[:, :n]], format="csr")
        self._images, self._start = Images(additions, self._map), len(constant)
        self.offset = self._images.of_offset(work) + np.r_[constant, additions.rows.constant]
        self.needs_stored_rows = self._images.uses_distances and not self._is_linear
        self.multipliers = Multipliers(work.problem)

    def of_atoms(self, hull: Hull, atoms: Sequence[Any], distances: Any) -> Matrix:
        return self._images.of_atoms(hull, atoms, distances)

    def rows(self, point: Array) -> Array:
        return point[self._start :]

    def penalty(self, point: Array) -> float:
        additions, own = self._additions, point[: self._start]
        return float((own if self._is_linear else additions.penalty(additions.forward(own)))[0])

    def value(self, point: Array) -> float:
        return self.penalty(point) + self.multipliers.value(self.rows(point))

    def gradient(self, point: Array) -> Array:
        own = [1.0] if self._is_linear else self._additions.gradient(point[: self._start])
        return np.concatenate([own, self.multipliers.slopes(self.rows(point))])

    def curvature(self, point: Array) -> Array:
        return np.concatenate([np.zeros(self._start), self.multipliers.curvature(self.rows(point))])

    def tilt(self, gradient: Array) -> Tilt:
        return self._additions.tilt(slopes := gradient @ self._map, np.zeros(len(slopes)))

    def witness(self, point: Array) -> AdditionsWitness:
        at = np.empty(0) if self._is_linear else point[: self._start]
        return AdditionsWitness(at, self.multipliers.slopes(self.rows(point)), np.empty(0))
