"""The elementary submodularity rows B, applied without a matrix.

B takes second differences on the cube of subsets, so the Walsh-Hadamard transform diagonalises
BᵀB, also when the rows of each pair of features have a weight w_ij of their own: the character of a
set T has the eigenvalue 4·Σ w_ij² over the pairs in T.
"""

import numpy as np

from workbench._threads import vector_kernel
from workbench._typing import Array


@vector_kernel
def sweep_squares(
    f: Array,
    corners: Array,
    weights: Array,
    state: Array,
    anchor: Array,
    keep: float,
    reflected: Array,
) -> float:
    """One step for the rows Bf ≤ 0, whose reflection of a state s is −|s|.

    Moves the state to keep·(2·Bf + |s|) + (1 − keep)·anchor, adds Bᵀ of the new reflection to
    `reflected`, and returns the squared length of the full step.
    """
    moved, per_pair = 0.0, np.uint64(state.size // max(weights.size, 1))
    for pair in range(np.uint64(weights.size)):
        weight = weights[pair]
        for r in range(pair * per_pair, pair * per_pair + per_pair):
            a, b, c, d = corners[r, 0], corners[r, 1], corners[r, 2], corners[r, 3]
            target = 2 * weight * (f[a] - f[b] - f[c] + f[d]) + abs(state[r])
            moved += (target - state[r]) ** 2
            state[r] = keep * target + (1 - keep) * anchor[r]
            size = weight * abs(state[r])
            reflected[a] -= size
            reflected[b] += size
            reflected[c] += size
            reflected[d] -= size
    return moved
