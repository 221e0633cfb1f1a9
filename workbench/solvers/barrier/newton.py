"""A Newton step over a product of simplices, where the Hessian is definite and far from diagonal.

Exchanges of weight crawl there. One Cholesky factor serves instead, and the weights that would turn
negative are held at 0 through its Schur complement, many at a time (Kunisch and Rendl, 2003).
"""

import numpy as np
from scipy import linalg

from workbench._typing import Array
from workbench.solvers.frank_wolfe.simplex_qp import solve_simplex_qp

FROM_ATOMS = 300  # below this the general method is as quick, and it needs no definite Hessian
MAX_GUESSES = 12


def newton_target(H: Array, g: Array, x: Array, starts: Array, tol: float) -> Array:
    """About what `solve_simplex_qp` gives. An atom without weight joins only if it is steep."""
    if len(x) >= FROM_ATOMS:
        simplex = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        at = np.flatnonzero((x > 0) | (g < np.bincount(simplex, x * g)[simplex]))
        own = H[np.ix_(at, at)]
        if (found := _by_guesses(own, g[at], x[at], simplex[at])) is not None:
            return np.bincount(at, found, len(x))
    return solve_simplex_qp(H, g, x, starts, tol)


def _by_guesses(H: Array, g: Array, x: Array, simplex: Array) -> Array | None:
    sums = 1.0 * (simplex[:, None] == np.unique(simplex))
    # The zero atom has no curvature. A penalty on the sums gives it one, and moves no solution.
    H += np.quantile(H.diagonal(), 0.1) * sums @ sums.T
    lower, failed = linalg.lapack.dpotrf(H.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        return None

    def solved(right: Array, trans: int = 0) -> Array:
        return linalg.solve_triangular(lower, right, trans, lower=True, check_finite=False)

    slopes, sum_images = solved(g), solved(sums)
    held, images = np.empty(0, np.int64), np.empty((len(x), 0))
    for _ in range(MAX_GUESSES):
        Y, wanted = np.hstack([sum_images, images]), np.r_[np.zeros(sums.shape[1]), -x[held]]
        _, forces, failed = linalg.lapack.dposv(Y.T @ Y, wanted + slopes @ Y)
        if failed:
            return None
        target = x + solved(Y @ forces - slopes, 1)
        target[held], is_pressed = 0.0, forces[sums.shape[1] :] > 0
        if not len(new := np.flatnonzero(target < 0)) and is_pressed.all():
            target /= sums @ (target @ sums)
            return target if g @ (target - x) < 0 else None
        units = 1.0 * (np.arange(len(x))[:, None] == new)
        held, images = (
            np.r_[held[is_pressed], new],
            np.hstack([images[:, is_pressed], solved(units)]),
        )
    return None
