"""LEML's distances and constraints as matrices, over f's values or its Möbius coefficients."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.metrics import subsets
from workbench.metrics.subsets import Subset


def value_box(m: int, normalized: bool) -> tuple[Array, Array]:
    """0 ≤ f ≤ 1, with f(∅) = 0, and f(V) = 1 if `normalized`."""
    low, high = np.zeros(1 << m), np.ones(1 << m)
    high[0], low[-1] = 0.0, float(normalized)
    return low, high


def _signed_rows(columns: Array, signs: Sequence[float] | Array, width: int) -> Matrix:
    """One row for each row of `columns`, with signs[k] in column columns[row, k]."""
    n_rows, per_row = columns.shape
    starts = np.arange(n_rows + 1) * per_row
    data = np.tile(np.asarray(signs, dtype=np.float64), n_rows)
    return sparse.csr_array((data, columns.ravel(), starts), shape=(n_rows, width))


def value_design(z: Array) -> Matrix:
    """D with (D @ f)[q] = L_f(z[:, q]): the drops of the sorted z on its chain of sets (Eq. 11)."""
    m, n_pairs = z.shape
    order = np.argsort(-z.T, axis=1, kind="stable")
    drops = -np.diff(np.take_along_axis(z.T, order, axis=1), axis=1, append=0.0)
    chains = np.cumsum(1 << order, axis=1)
    design = sparse.csr_array(
        (drops.ravel(), chains.ravel(), np.arange(n_pairs + 1) * m), shape=(n_pairs, 1 << m)
    )
    design.eliminate_zeros()
    return design


def mobius_design(z: Array, sets: Sequence[Subset]) -> Array:
    """D with (D @ μ)[q] = Σ_T μ(T)·min_{i ∈ T} z[i, q]."""
    return np.array([z[list(subset)].min(axis=0) for subset in sets]).T


def _incomparable(m: int) -> tuple[Array, Array]:
    a, b = np.triu_indices(1 << m, 1)
    return a[a & b != a], b[a & b != a]


def all_pairs_rows(m: int) -> Matrix:
    """f(A ∪ B) + f(A ∩ B) − f(A) − f(B) for all sets with neither inside the other (Table 3)."""
    a, b = _incomparable(m)
    return _signed_rows(np.column_stack([a & b, a, b, a | b]), (1, -1, -1, 1), 1 << m)


def as_elementary(m: int, multipliers: Array) -> Array:
    """Multipliers of `all_pairs_rows` as multipliers of `elementary_rows`, to the same effect.

    The row of A and B is the sum of a grid of squares, one for each i in A∖B and j in B∖A.
    """
    a, b = _incomparable(m)
    only_a, only_b = a & ~b, b & ~a
    parts = [np.empty(0)]
    for pair in combinations(range(m), 2):
        by_base = np.zeros(1 << m)
        for i, j in (pair, pair[::-1]):
            at = np.flatnonzero(only_a >> i & only_b >> j & 1)
            base = a[at] & b[at] | only_a[at] & (1 << i) - 1 | only_b[at] & (1 << j) - 1
            by_base += np.bincount(base, multipliers[at], 1 << m)
        parts.append(by_base[subsets.masks_without(m, *pair)])
    return np.concatenate(parts)


def elementary_corners(m: int) -> Array:
    """The masks of S, S+i, S+j and S+i+j, for each i < j and each S without them."""
    squares = [
        subsets.masks_without(m, i, j)[:, None] + [0, 1 << i, 1 << j, 1 << i | 1 << j]
        for i, j in combinations(range(m), 2)
    ]
    return np.concatenate([np.empty((0, 4), np.int64), *squares])


def elementary_rows(m: int) -> Matrix:
    """f(S+i+j) + f(S) − f(S+i) − f(S+j): C(m, 2)·2^(m−2) rows."""
    return _signed_rows(elementary_corners(m), (1, -1, -1, 1), 1 << m)


def last_gain_rows(m: int) -> Matrix:
    """f(V) − f(V∖i) for each i."""
    whole = (1 << m) - 1
    columns = np.column_stack([whole - (1 << np.arange(m)), np.full(m, whole)])
    return _signed_rows(columns, (-1, 1), 1 << m)


def value_row(m: int, mask: int) -> Matrix:
    return _signed_rows(np.array([[mask]]), (1,), 1 << m)


def order_rows(m: int, order: int) -> Matrix:
    """Rows that vanish exactly when μ(T) = 0 for every |T| > order.

    The row of T is the difference of f along order + 1 of T's features, at the rest of T. That is
    μ(T) plus coefficients of smaller sets above the order, in far fewer entries than μ(T) alone.
    """
    large = np.flatnonzero(subsets.sizes(m) > order)
    if not len(large):
        return sparse.csr_array((0, 1 << m))
    along = np.array([subsets.subset_of(mask)[: order + 1] for mask in large])
    picks = np.arange(2 << order)[:, None] >> np.arange(order + 1) & 1
    removed = (1 << along) @ picks.T
    return _signed_rows(large[:, None] - removed, (-1.0) ** picks.sum(axis=1), 1 << m)


def containment(inner: Sequence[Subset], outer: Sequence[Subset]) -> Matrix:
    """The 0-1 matrix that marks where inner[r] ⊆ outer[c]. The inner sets have one size."""
    row_of = {subset: row for row, subset in enumerate(inner)}
    entries = [
        (row_of[part], column)
        for column, subset in enumerate(outer)
        for part in combinations(subset, len(inner[0]))
    ]
    rows, columns = np.array(entries, dtype=np.int64).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(inner), len(outer)))


def interval_rows(lower: Array, upper: Array, masks: Array) -> Matrix:
    """Row r sums the μ(T), T in `masks`, with lower[r] ⊆ T ⊆ upper[r] (Proposition 2)."""
    parts = [sparse.csr_array((0, len(masks)))]
    for start in range(0, len(lower), 512):
        low, high = lower[start : start + 512, None], upper[start : start + 512, None]
        parts.append(sparse.csr_array((masks & low == low) & (masks & high == masks), dtype=float))
    return sparse.vstack(parts, format="csr")
