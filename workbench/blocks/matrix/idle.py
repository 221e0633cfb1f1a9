"""Columns whose differences are exact combinations of the other columns', on every pair.

With no regulariser such a column makes each gradient singular, so that rounding hides whether it is
PSD. It is PSD if it is without that column. Floats only suggest a relation. It is then solved and
checked in fractions, since one that is off by a single bit is a direction that a metric can use.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from workbench import _checks
from workbench._typing import Array

DEPENDENT = 1e-11  # of a column's length: what may be left of it, beside the columns before it
UNUSED = 1e-7  # a smaller coefficient is taken for 0
LONGEST_RELATION = 64


class Idle(NamedTuple):
    """Σ_i relations[j][i]·δ_i = 0 on every pair. The columns in `nearly` miss that by rounding."""

    relations: dict[int, dict[int, int]]
    nearly: list[int]


def idle_columns(data: Any) -> Idle:
    R, idle = np.zeros((0, data.n_columns)), Idle({}, [])
    for _, delta in data.differences():
        R = linalg.qr(np.vstack([R, _checks.dense(delta)]), mode="r")[0][: data.n_columns]
    lengths = np.linalg.norm(R, axis=0)
    if not len(used := np.flatnonzero(lengths)):
        return idle
    R, order = linalg.qr(R[:, used] / lengths[used], mode="r", pivoting=True)
    rank, order = np.count_nonzero(np.abs(R.diagonal()) > DEPENDENT), used[order]
    shares = linalg.solve_triangular(R[:rank, :rank], R[:rank, rank:])
    for j, own in zip(order[rank:].tolist(), shares.T, strict=True):
        others = order[:rank][np.abs(own) > UNUSED].tolist()
        relation = _exact(data, j, others) if 0 < len(others) <= LONGEST_RELATION else None
        if relation is None:
            idle.nearly.append(j)
        else:
            idle.relations[j] = relation
    return idle


def _exact(data: Any, j: int, others: list[int]) -> dict[int, int] | None:
    X = _checks.dense(data.rows[:, [*others, j]])
    delta = X[data.first] - X[data.second]
    scaled = delta[:, :-1] / np.abs(delta[:, :-1]).max(axis=0)
    chosen = linalg.qr(scaled.T, mode="r", pivoting=True)[1][: len(others)]
    exact: Any = np.frompyfunc(Fraction, 1, 1)(X)
    if (solved := _null_vector(exact[data.first[chosen]] - exact[data.second[chosen]])) is None:
        return None
    sums = exact @ solved
    if (sums[data.first] != sums[data.second]).any():
        return None
    common = math.lcm(*(x.denominator for x in solved))
    return {i: int(x * common) for i, x in zip([*others, j], solved, strict=True) if x}


def _null_vector(A: Array) -> Array | None:
    """The c with Ac = 0 that ends in 1, for k × (k + 1) fractions, by Gauss-Jordan elimination."""
    for k in range(len(A)):
        if not len(able := np.flatnonzero(A[k:, k])):
            return None
        A[[k, k + able[0]]] = A[[k + able[0], k]]
        row = A[k] / A[k, k]
        A -= np.outer(A[:, k], row)
        A[k] = row
    return np.array([*-A[:, -1], Fraction(1)])
