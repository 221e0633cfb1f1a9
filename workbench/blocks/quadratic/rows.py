"""The pair distances of rank-one atoms, computed from the rows each time."""

from functools import cached_property

import numpy as np

from workbench._readonly import locked
from workbench._threads import kernel, map_blocks, vector_kernel
from workbench._typing import CSR, Array, Matrix
from workbench.blocks.hull import ComputedRows
from workbench.blocks.quadratic.atoms import from_parts
from workbench.blocks.quadratic.differences import PAIRS_PER_TASK, row_totals
from workbench.metrics.neighbours import csr_parts
from workbench.metrics.quadratic_forms import laplacian_product, paired_products, subtract


class QuadraticRows(ComputedRows):
    """⟨v_a, x_first − x_second⟩² for the rows v_a of `vectors`. X should be centred."""

    def __init__(self, X: Array, first: Array, second: Array, vectors: Matrix) -> None:
        self._X, self._ends, self._vectors = X, (first, second), vectors.toarray()
        self.shape = vectors.shape[0], len(first)

    def columns(self, pairs: Array) -> Array:
        first, second = (self._X.take(end[pairs], axis=0) for end in self._ends)
        projections = (first - second) @ self._vectors.T
        return np.square(projections, out=projections)

    def __matmul__(self, pair_weights: Array) -> Array:
        G = self._X.T @ laplacian_product(*self._ends, locked(pair_weights), self._X)
        return (self._vectors @ G * self._vectors).sum(axis=1)

    def __rmatmul__(self, weights: Array) -> Array:
        M = self._vectors.T * weights @ self._vectors
        return paired_products(self._X, self._X @ M, *self._ends)


class SparseRows(ComputedRows):
    """The same for sparse rows, as a² + b² − 2ab of their projections. Give X by columns."""

    def __init__(self, X: Matrix, first: Array, second: Array, vectors: Matrix) -> None:
        self._columns, self._vectors = X.T.tocsr(), vectors
        self._first, self._second = locked(first), locked(second)
        self.shape = vectors.shape[0], len(first)

    @cached_property
    def _parts(self) -> tuple[CSR, Matrix]:
        """The rows' projections, and their squares."""
        projections = (self._vectors @ self._columns).T.tocsr()
        return csr_parts(projections), projections.power(2)

    def columns(self, pairs: Array) -> Matrix:
        ends, width = (self._first[pairs], self._second[pairs]), self.shape[0]
        return from_parts(squared_differences(self._parts[0], width, *ends), width)

    def __matmul__(self, pair_weights: Array) -> Array:
        (rows, squares), weights = self._parts, locked(pair_weights)

        def add(part: slice) -> Array:
            ends = self._first[part], self._second[part]
            return product_sums(rows, self.shape[0], *ends, weights[part])

        degrees = row_totals(self._first, self._second, weights, squares.shape[0])
        return degrees @ squares - 2 * sum(map_blocks(add, self.shape[1], PAIRS_PER_TASK))

    def __rmatmul__(self, weights: Array) -> Array:
        rows, squares = self._parts

        def multiply(part: slice) -> Array:
            return weighted_products(rows, locked(weights), self._first[part], self._second[part])

        products = np.concatenate(map_blocks(multiply, self.shape[1], PAIRS_PER_TASK))
        norms = squares @ weights
        return norms[self._first] + norms[self._second] - 2 * products


@kernel
def squared_differences(X: CSR, width: int, first: Array, second: Array) -> CSR:
    """(X[first] − X[second])², entry by entry."""
    lengths = np.diff(X[0])
    room = lengths[first].sum() + lengths[second].sum() + width + 1
    starts, index, data = (
        np.zeros(first.size + 1, np.int64),
        np.empty(room, np.uint32),
        np.empty(room),
    )
    for q in range(first.size):
        at = starts[q]
        starts[q + 1] = at + subtract(X, first[q], second[q], index[at:], data[at:])
    return starts, index[: starts[-1]].view(np.int32), data[: starts[-1]] ** 2


@vector_kernel
def weighted_products(X: CSR, weights: Array, first: Array, second: Array) -> Array:
    """Σ_a weights[a]·X[first, a]·X[second, a] for each pair. Quickest if `first` is sorted."""
    starts, index, data = X
    result, held = np.empty(first.size), np.zeros(weights.size)
    for q in range(first.size):
        if q == 0 or first[q] != first[q - 1]:
            held[:] = 0.0
            for k in range(starts[first[q]], starts[first[q] + 1]):
                held[index[k]] = weights[index[k]] * data[k]
        total = 0.0
        for k in range(np.uint64(starts[second[q]]), np.uint64(starts[second[q] + 1])):
            total += held[np.uint32(index[k])] * data[k]
        result[q] = total
    return result


@kernel
def product_sums(X: CSR, width: int, first: Array, second: Array, weights: Array) -> Array:
    """The adjoint: Σ_q weights[q]·X[first[q], a]·X[second[q], a] for each a."""
    starts, index, data = X
    result, partners = np.zeros(width), np.zeros(width)
    for q in range(first.size):
        if weights[q] != 0:
            for k in range(np.uint64(starts[second[q]]), np.uint64(starts[second[q] + 1])):
                partners[np.uint32(index[k])] += weights[q] * data[k]
        if q + 1 == first.size or first[q + 1] != first[q]:
            for k in range(starts[first[q]], starts[first[q] + 1]):
                result[index[k]] += data[k] * partners[index[k]]
            partners[:] = 0.0
    return result
