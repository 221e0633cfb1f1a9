"""Minimise ⟨g, x − x₀⟩ + ½(x − x₀)ᵀH(x − x₀) over a product of simplices, for H ⪰ 0.

Two moves alternate. Exchanges of weight between two coordinates find the support cheaply, and are
enough when H is near diagonal. A Cholesky solve on the support finishes the rest.
Simplex b holds the coordinates starts[b]:starts[b + 1].
"""

import numpy as np
from scipy.linalg import lapack

from workbench import _clock
from workbench._threads import kernel, vector_kernel
from workbench._typing import Array

MAX_ROUNDS = 30
# With more atoms than curved terms H is singular in floats, and exchanges alone crawl. Then the
# factor's diagonal is raised by this share, which only shortens the step.
RIDGES = (0.0, 1e-10)


def solve_simplex_qp(H: Array, g: Array, x: Array, starts: Array, tol: float) -> Array:
    """A point whose Frank-Wolfe gap is at most `tol`, or the best one after a few rounds."""
    x, g = x.copy(), g.copy()  # from here on g is the gradient at x
    for _ in range(MAX_ROUNDS):
        _clock.checkpoint()
        if exchange_weights(H, g, x, starts, tol, len(x) * (2 + len(x) // 100)) <= tol:
            break
        for ridge in RIDGES:
            free, pivots, reduced = reduce_to_support(H, x, starts)
            reduced.flat[:: len(free) + 1] *= 1 + ridge
            # LAPACK's lower factor of the transposed view is our upper one, in place.
            if len(free) and lapack.dpotrf(reduced.T, lower=True, overwrite_a=True)[1] == 0:
                g += H @ minimise_on_support(reduced, g, x, free, pivots)
                break
    return x


@kernel
def frank_wolfe_gap(g: Array, x: Array, starts: Array) -> float:
    gap = 0.0
    for b in range(starts.size - 1):
        least = np.inf
        for i in range(starts[b], starts[b + 1]):
            least = min(least, g[i])
        for i in range(starts[b], starts[b + 1]):
            gap += x[i] * (g[i] - least)
    return gap


@vector_kernel
def exchange_weights(H: Array, g: Array, x: Array, starts: Array, tol: float, steps: int) -> float:
    """Update x and g in place by exact two-coordinate steps, and return the gap that is left."""
    diagonal, gains, amounts = np.empty(x.size), np.empty(x.size), np.empty(x.size)
    for i in range(x.size):
        diagonal[i] = H[i, i]
    n_blocks = starts.size - 1
    for step in range(steps):
        if step % 16 == 0 and frank_wolfe_gap(g, x, starts) <= tol:
            break
        low, high = starts[step % n_blocks], starts[step % n_blocks + 1]
        up, least = low, g[low]
        for i in range(low, high):
            if g[i] < least:
                up, least = i, g[i]
        # The giver is the coordinate whose exchange with `up` gains the most. The gains are found
        # on slices and without a branch, so that their loop vectorises.
        slopes, held, own, shared = g[low:high], x[low:high], diagonal[low:high], H[up, low:high]
        for i in range(high - low):
            slope = slopes[i] - least
            curvature = max(own[i] + diagonal[up] - 2 * shared[i], 1e-300)
            amounts[i] = moved = min(slope / curvature, held[i])
            gains[i] = moved * (slope - moved * curvature / 2)
        down, best = -1, 0.0
        for i in range(high - low):
            if gains[i] > best:
                down, best = low + i, gains[i]
        if down >= 0:
            amount, taker, giver = amounts[down - low], H[up], H[down]
            x[up] += amount
            x[down] -= amount
            for i in range(x.size):
                g[i] += amount * (taker[i] - giver[i])
    return frank_wolfe_gap(g, x, starts)


@kernel
def reduce_to_support(H: Array, x: Array, starts: Array) -> tuple[Array, Array, Array]:
    """Let each simplex's largest coordinate, its pivot, absorb the changes of the others.

    Returns the other positive coordinates, the pivot of each, and the Hessian in them.
    """
    free, pivots, n = np.empty(x.size, np.int64), np.empty(x.size, np.int64), 0
    for b in range(starts.size - 1):
        pivot = starts[b]
        for i in range(starts[b], starts[b + 1]):
            if x[i] > x[pivot]:
                pivot = i
        for i in range(starts[b], starts[b + 1]):
            if x[i] > 0 and i != pivot:
                free[n], pivots[n] = i, pivot
                n += 1
    reduced = np.zeros((n, n))
    for r in range(n):
        own, pivot_row = H[free[r]], H[pivots[r]]
        for c in range(r, n):
            reduced[r, c] = (
                own[free[c]] - own[pivots[c]] - pivot_row[free[c]] + pivot_row[pivots[c]]
            )
    return free[:n], pivots[:n], reduced


@vector_kernel
def minimise_on_support(U: Array, g: Array, x: Array, free: Array, pivots: Array) -> Array:
    """Newton steps in the free coordinates, whose Hessian is UᵀU. Updates x; returns its change.

    A coordinate that reaches 0 leaves, and the step is solved again without it.
    """
    n = free.size
    total, slope, direction = np.zeros(x.size), np.empty(n), np.empty(n)
    for r in range(n):
        slope[r] = g[free[r]] - g[pivots[r]]
    for _ in range(n + 1):
        _solve_negated(U, slope, direction)
        change = np.zeros(x.size)
        for r in range(n):
            change[free[r]] = direction[r]
            change[pivots[r]] -= direction[r]
        step, blocker = 1.0, -1
        for i in range(x.size):
            if x[i] + step * change[i] < 0:
                step, blocker = -x[i] / change[i], i
        for i in range(x.size):
            moved = -x[i] if i == blocker else max(step * change[i], -x[i])
            x[i] += moved
            total[i] += moved
        leaving = -1
        for r in range(n):
            slope[r] *= 1 - step
            if free[r] == blocker:
                leaving = r
        if leaving < 0:
            break
        slope[leaving] = 0.0
        _remove_from_factor(U, leaving)
    return total


@vector_kernel
def _solve_negated(U: Array, right: Array, out: Array) -> None:
    """out = −(UᵀU)⁻¹·right."""
    for r in range(out.size):
        out[r] = -right[r]
    for r in range(out.size):
        out[r] /= U[r, r]
        value, line, rest = out[r], U[r, r + 1 :], out[r + 1 :]
        for c in range(rest.size):
            rest[c] -= value * line[c]
    for r in range(out.size - 1, -1, -1):
        value, line, rest = out[r], U[r, r + 1 :], out[r + 1 :]
        for c in range(rest.size):
            value -= line[c] * rest[c]
        out[r] = value / U[r, r]


@vector_kernel
def _remove_from_factor(U: Array, k: int) -> None:
    """Make row and column k those of the identity, by rotating row k into the later rows."""
    for r in range(k + 1, len(U)):
        length = np.hypot(U[r, r], U[k, r])
        cosine, sine = U[r, r] / length, U[k, r] / length
        kept, spent = U[r, r:], U[k, r:]
        for c in range(kept.size):
            kept[c], spent[c] = (
                cosine * kept[c] + sine * spent[c],
                cosine * spent[c] - sine * kept[c],
            )
    for r in range(len(U)):
        U[r, k] = U[k, r] = 0.0
    U[k, k] = 1.0
