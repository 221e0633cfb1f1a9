"""Sums over the differences δ_q = x_first[q] − x_second[q] of one region, without storing them."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import sparse

from workbench._threads import kernel, vector_kernel
from workbench._typing import Array, Matrix
from workbench.metrics.neighbours import csr_parts, squared_euclidean


class Differences(ABC):
    """`X` holds the rows that the pairs use, and `first` and `second` index into it."""

    def __init__(self, X: Matrix, first: Array, second: Array) -> None:
        self.X, self.first, self.second = X, first, second

    def squared_norms(self) -> Array:
        """‖δ_q‖² for each pair."""
        return squared_euclidean(self.X, self.X)(self.first, self.second)

    def laplacian_times(self, weights: Array, V: Array) -> Array:
        """L @ V, for the Laplacian L of the weighted pairs."""
        return laplacian_product(self.first, self.second, weights, np.ascontiguousarray(V))

    @abstractmethod
    def squares(self, vectors: Matrix, scales: Array) -> Matrix:
        """scales[a]·⟨v_a, δ_q⟩², vectors × pairs."""

    @abstractmethod
    def diagonal(self, weights: Array) -> Array:
        """The diagonal of G = Σ_q weights[q]·δ_q δ_qᵀ."""

    @abstractmethod
    def submatrix(self, weights: Array, rows: Array, columns: Array) -> Array:
        """G[rows][:, columns]."""


class DenseDifferences(Differences):
    def __init__(self, X: Array, first: Array, second: Array) -> None:
        super().__init__(X - X.mean(axis=0), first, second)
        self.Xt = np.ascontiguousarray(self.X.T)

    def squares(self, vectors: Matrix, scales: Array) -> Array:
        return squared_gaps(vectors @ self.Xt, scales, self.first, self.second)

    def diagonal(self, weights: Array) -> Array:
        return weighted_squares(self.X, self.first, self.second, weights)

    def submatrix(self, weights: Array, rows: Array, columns: Array) -> Array:
        return (self.Xt[columns] @ self.laplacian_times(weights, self.Xt[rows].T)).T


class SparseDifferences(Differences):
    def __init__(self, X: Matrix, first: Array, second: Array) -> None:
        super().__init__(X, first, second)
        self.Xt = X.T.tocsr()
        self._columns = csr_parts(self.Xt)
        self._squared = self.Xt.power(2)
        n_pairs = len(first)
        ends = np.column_stack([first, second]).ravel().astype(np.int32)
        starts = np.arange(n_pairs + 1, dtype=np.int32) * 2
        self._incidence = sparse.csr_array(
            (np.tile([1.0, -1.0], n_pairs), ends, starts), shape=(n_pairs, X.shape[0])
        ).T.tocsr()
        self._products = shared_products(csr_parts(X), X.shape[1], first, second)

    def squared_norms(self) -> Array:
        norms = self._squared.sum(axis=0)
        starts, _, products = self._products
        shared = np.bincount(self._owners, products, len(starts) - 1)
        return np.maximum(norms[self.first] + norms[self.second] - 2 * shared, 0.0)

    @cached_property
    def _owners(self) -> Array:
        return np.repeat(np.arange(len(self.first), dtype=np.int32), np.diff(self._products[0]))

    def squares(self, vectors: Matrix, scales: Array) -> Matrix:
        gaps = sparse.csr_array(vectors @ self.Xt @ self._incidence)
        gaps.data *= gaps.data * np.repeat(scales, np.diff(gaps.indptr))
        return gaps

    def diagonal(self, weights: Array) -> Array:
        n_rows = self.X.shape[0]
        degrees = np.bincount(self.first, weights, n_rows) + np.bincount(
            self.second, weights, n_rows
        )
        return self._squared @ degrees - 2 * weighted_rows(self._products, weights, self.X.shape[1])

    def submatrix(self, weights: Array, rows: Array, columns: Array) -> Array:
        V = self.laplacian_times(weights, dense_columns(self._columns, rows, self.X.shape[0]))
        return selected_product(self._columns, columns, V).T


def differences_of(X: Matrix, first: Array, second: Array) -> Differences:
    used = np.zeros(X.shape[0], bool)
    used[first] = used[second] = True
    position = np.cumsum(used) - 1
    X = X[np.flatnonzero(used)]
    if sparse.issparse(X) and X.nnz < X.shape[0] * X.shape[1] / 3:
        return SparseDifferences(_centre_full_columns(X), position[first], position[second])
    return DenseDifferences(
        X.toarray() if sparse.issparse(X) else X, position[first], position[second]
    )


def _centre_full_columns(X: Matrix) -> Matrix:
    """Products of rows would lose the digits of a column with a large offset, such as a date."""
    full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    if full.any():
        X.data -= np.where(full, X.mean(axis=0), 0.0)[X.indices]
    return X


CSR = tuple[Array, Array, Array]


@vector_kernel
def laplacian_product(first: Array, second: Array, weights: Array, V: Array) -> Array:
    result = np.zeros(V.shape)
    for q in range(weights.size):
        weight, a, b = weights[q], first[q], second[q]
        if weight != 0:
            for i in range(V.shape[1]):
                result[a, i] += weight * (V[a, i] - V[b, i])
            for i in range(V.shape[1]):
                result[b, i] -= weight * (V[a, i] - V[b, i])
    return result


@vector_kernel
def weighted_squares(X: Array, first: Array, second: Array, weights: Array) -> Array:
    result = np.zeros(X.shape[1])
    for q in range(weights.size):
        weight, a, b = weights[q], X[first[q]], X[second[q]]
        if weight != 0:
            for i in range(result.size):
                result[i] += weight * (a[i] - b[i]) ** 2
    return result


@kernel
def squared_gaps(projections: Array, scales: Array, first: Array, second: Array) -> Array:
    result = np.empty((scales.size, first.size))
    for a in range(scales.size):
        line = projections[a]
        for q in range(first.size):
            result[a, q] = scales[a] * (line[np.uint64(first[q])] - line[np.uint64(second[q])]) ** 2
    return result


@kernel
def shared_products(X: CSR, n_features: int, first: Array, second: Array) -> CSR:
    """The elementwise product of each pair's two rows, as CSR. `first` should be sorted."""
    starts, index, data = X
    room = 1
    for q in range(first.size):
        a, b = first[q], second[q]
        room += min(starts[a + 1] - starts[a], starts[b + 1] - starts[b])
    out_starts = np.zeros(first.size + 1, np.int64)
    out_index, out_data = np.empty(room, np.int32), np.empty(room)
    row, held, at = np.zeros(n_features), first[0], 0
    for q in range(first.size):
        if q == 0 or first[q] != held:
            for k in range(starts[held], starts[held + 1]):
                row[index[k]] = 0.0
            held = first[q]
            for k in range(starts[held], starts[held + 1]):
                row[index[k]] = data[k]
        for k in range(starts[second[q]], starts[second[q] + 1]):
            product = row[index[k]] * data[k]
            out_index[at], out_data[at] = index[k], product
            at += product != 0
        out_starts[q + 1] = at
    return out_starts, out_index[:at].copy(), out_data[:at].copy()


@kernel
def weighted_rows(A: CSR, weights: Array, n_columns: int) -> Array:
    """weights @ A."""
    starts, index, data = A
    result = np.zeros(n_columns)
    for row in range(weights.size):
        if weights[row] != 0:
            for k in range(starts[row], starts[row + 1]):
                result[index[k]] += weights[row] * data[k]
    return result


@kernel
def dense_columns(Xt: CSR, features: Array, n_rows: int) -> Array:
    """X[:, features], dense."""
    starts, index, data = Xt
    result = np.zeros((n_rows, features.size))
    for c in range(features.size):
        for k in range(starts[features[c]], starts[features[c] + 1]):
            result[index[k], c] = data[k]
    return result


@vector_kernel
def selected_product(Xt: CSR, features: Array, V: Array) -> Array:
    """X[:, features].T @ V."""
    starts, index, data = Xt
    result = np.zeros((features.size, V.shape[1]))
    if V.shape[1] == 1:
        for c in range(features.size):
            total = 0.0
            for k in range(starts[features[c]], starts[features[c] + 1]):
                total += data[k] * V[index[k], 0]
            result[c, 0] = total
        return result
    for c in range(features.size):
        line = result[c]
        for k in range(starts[features[c]], starts[features[c] + 1]):
            value, source = data[k], V[index[k]]
            for i in range(line.size):
                line[i] += value * source[i]
    return result
