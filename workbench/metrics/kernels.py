"""Compiled kernels for distances. Each has a slow twin in the tests."""

import numpy as np

from workbench._threads import kernel, vector_kernel
from workbench._typing import Array

CHUNK = 64


@kernel
def chain_masks(z: Array, masks: Array) -> None:
    """masks[i] = the features that come before i when z is sorted downwards, ties by index."""
    for i in range(z.size):
        before = np.int64(0)
        for j in range(i):  # counting needs no branch, so it beats a sort at these sizes
            before |= np.int64(z[j] >= z[i]) << j
        for j in range(i + 1, z.size):
            before |= np.int64(z[j] > z[i]) << j
        masks[i] = before


@kernel
def table_extension(Z: Array, values: Array) -> Array:
    """L_f of each row, from f's values."""
    result = np.zeros(Z.shape[0])
    masks = np.empty(Z.shape[1], np.int64)
    for row in range(Z.shape[0]):
        chain_masks(Z[row], masks)
        total = 0.0
        for i in range(Z.shape[1]):
            total += Z[row, i] * (values[masks[i] | 1 << i] - values[masks[i]])
        result[row] = total
    return result


@vector_kernel
def coverage_extension(Z: Array, starts: Array, members: Array, weights: Array) -> Array:
    """Σ_T a(T)·max_{i ∈ T} z_i of each row; term t holds members[starts[t]:starts[t+1]]."""
    result = np.zeros(Z.shape[0])
    tile, top = np.empty((Z.shape[1], CHUNK)), np.empty(CHUNK)
    for start in range(0, Z.shape[0], CHUNK):  # transposed, so that the inner loops run over rows
        totals = result[start : start + CHUNK]
        for row in range(totals.size):
            for i in range(Z.shape[1]):
                tile[i, row] = Z[start + row, i]
        for t in range(weights.size):
            held = tile[members[starts[t]]]
            for at in range(starts[t] + 1, starts[t + 1] - 1):
                z = tile[members[at]]
                for row in range(totals.size):
                    top[row] = held[row] if held[row] > z[row] else z[row]
                held = top
            weight, z = weights[t], tile[members[starts[t + 1] - 1]]
            for row in range(totals.size):
                totals[row] += weight * (held[row] if held[row] > z[row] else z[row])
    return result


@vector_kernel
def dense_squared_distances(A: Array, B: Array, rows: Array, columns: Array) -> Array:
    """‖A[rows[t]] − B[columns[t]]‖² for each t."""
    result = np.empty(rows.size)
    for t in range(rows.size):
        a, b = A[rows[t]], B[columns[t]]
        total = 0.0
        for i in range(a.size):
            total += (a[i] - b[i]) ** 2
        result[t] = total
    return result


@kernel
def sparse_squared_distances(
    A: tuple[Array, Array, Array], B: tuple[Array, Array, Array], rows: Array, columns: Array
) -> Array:
    """The same for CSR matrices with sorted indices, given as (indptr, indices, data)."""
    (a_starts, a_index, a_data), (b_starts, b_index, b_data) = A, B
    result = np.empty(rows.size)
    for t in range(rows.size):
        a, a_end = a_starts[rows[t]], a_starts[rows[t] + 1]
        b, b_end = b_starts[columns[t]], b_starts[columns[t] + 1]
        total = 0.0
        while a < a_end and b < b_end:
            take_a, take_b = a_index[a] <= b_index[b], b_index[b] <= a_index[a]
            total += (a_data[a] * take_a - b_data[b] * take_b) ** 2
            a += take_a
            b += take_b
        for rest in range(a, a_end):
            total += a_data[rest] ** 2
        for rest in range(b, b_end):
            total += b_data[rest] ** 2
        result[t] = total
    return result


@kernel
def add_sparse_products(
    A: tuple[Array, Array, Array], Bt: tuple[Array, Array, Array], start: int, out: Array
) -> None:
    """out[r] −= 2·A[start + r] @ Bt, for CSR matrices."""
    (a_starts, a_index, a_data), (b_starts, b_index, b_data) = A, Bt
    for r in range(out.shape[0]):
        line = out[r]
        for a in range(a_starts[start + r], a_starts[start + r + 1]):
            factor = 2.0 * a_data[a]
            for b in range(np.uint64(b_starts[a_index[a]]), np.uint64(b_starts[a_index[a] + 1])):
                line[np.uint64(b_index[b])] -= factor * b_data[b]


@vector_kernel
def _any_at_most(values: Array, limit: float) -> bool:
    found = np.int32(0)
    for i in range(values.size):
        found |= np.int32(values[i] <= limit)
    return bool(found)


@kernel
def smallest_columns(block: Array, k: int) -> Array:
    """The columns of each row's k smallest entries, in increasing order of value."""
    result = np.zeros((block.shape[0], k), np.int64)
    best = np.empty(k, block.dtype)
    for row in range(block.shape[0]):
        best[:] = np.inf
        for start in range(0, block.shape[1], CHUNK):
            chunk = block[row, start : start + CHUNK]
            if not _any_at_most(chunk, best[k - 1]):
                continue
            for i in range(chunk.size):
                if chunk[i] < best[k - 1]:
                    at = k - 1
                    while at > 0 and best[at - 1] > chunk[i]:
                        best[at], result[row, at] = best[at - 1], result[row, at - 1]
                        at -= 1
                    best[at], result[row, at] = chunk[i], start + i
    return result


@kernel
def entries_at_most(block: Array, limits: Array, found: Array) -> int:
    """Write the flat positions where block[r, c] ≤ limits[r] to `found`, and count them."""
    total = 0
    for row in range(block.shape[0]):
        for start in range(0, block.shape[1], CHUNK):
            chunk = block[row, start : start + CHUNK]
            if _any_at_most(chunk, limits[row]):
                for i in range(chunk.size):
                    found[total] = row * block.shape[1] + start + i
                    total += chunk[i] <= limits[row]
    return total


@vector_kernel
def cityblock_distances(A: Array, B: Array, rows: Array, columns: Array, weights: Array) -> Array:
    """Σ_i weights[i]·|A[rows[t], i] − B[columns[t], i]| for each t."""
    result = np.empty(rows.size)
    for t in range(rows.size):
        a, b = A[rows[t]], B[columns[t]]
        total = 0.0
        for i in range(a.size):
            total += weights[i] * abs(a[i] - b[i])
        result[t] = total
    return result


@vector_kernel
def cityblock_sums(A: Array, rows: Array, columns: Array, weights: Array) -> Array:
    """The adjoint: Σ_t weights[t]·|A[rows[t], i] − A[columns[t], i]| for each i."""
    result = np.zeros(A.shape[1])
    for t in range(rows.size):
        a, b, weight = A[rows[t]], A[columns[t]], weights[t]
        for i in range(a.size):
            result[i] += weight * abs(a[i] - b[i])
    return result


@vector_kernel
def add_cityblock(queries: Array, points_by_column: Array, block: Array) -> None:
    """Add the L1 distance from each query to each point."""
    for q in range(queries.shape[0]):
        totals = block[q]
        for i in range(queries.shape[1]):
            own, column = queries[q, i], points_by_column[i]
            for x in range(totals.size):
                totals[x] += abs(own - column[x])
