"""The elementary submodularity rows B, applied without a matrix.

B takes second differences on the cube of subsets, so the Walsh-Hadamard transform diagonalises
BᵀB: the character of a set T has the eigenvalue 4·C(|T|, 2).
"""

from workbench._threads import vector_kernel
from workbench._typing import Array


@vector_kernel
def sweep_squares(
    f: Array,
    corners: Array,
    state: Array,
    anchor: Array,
    keep: float,
    reflected: Array,
) -> float:
    """One step for the rows Bf ≤ 0, whose reflection of a state s is −|s|.

    Moves the state to keep·(2·Bf + |s|) + (1 − keep)·anchor, adds Bᵀ of the new reflection to
    `reflected`, and returns the squared length of the full step.
    """
    moved = 0.0
    for r in range(state.size):
        a, b, c, d = corners[r, 0], corners[r, 1], corners[r, 2], corners[r, 3]
        target = 2 * (f[a] - f[b] - f[c] + f[d]) + abs(state[r])
        moved += (target - state[r]) ** 2
        state[r] = keep * target + (1 - keep) * anchor[r]
        size = abs(state[r])
        reflected[a] -= size
        reflected[b] += size
        reflected[c] += size
        reflected[d] -= size
    return moved
