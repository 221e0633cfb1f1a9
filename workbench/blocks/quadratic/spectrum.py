"""A proven bound on the least eigenvalue of a symmetric matrix that is known only approximately.

An eigensolver merely suggests a shift t. The proof is a Cholesky factor Q of G + t·I less a small
diagonal: if the factorisation ends, QQᵀ is within γ·√(a_ii·a_jj) of what was factored (Higham,
Theorem 10.3), so the rest G + t·I − QQᵀ is diagonally dominant once its rows are scaled. Unlike an
eigensolver's error, this does not depend on the scale of each feature.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from workbench import _rounding
from workbench._typing import Array

LEAST_SHIFT = _rounding.UNDERFLOW**2  # above 0, so that a row of zeros can be factored
REFINEMENTS = 12


class Shift(NamedTuple):
    """R = G + t·I − factor·factorᵀ has R_ii·scales_i ≥ Σ_{j≠i} |R_ij|·scales_j, so G + t·I ⪰ 0.

    The columns of `vectors` are estimates of the lowest eigenvectors.
    """

    t: float
    factor: Array
    scales: Array
    vectors: Array


def least_shift(G: Array, errors: Array, count: int, resolution: float) -> Shift:
    """A t ≥ 0 that is proven, and within about `resolution` of the least that could be.

    Only G's lower triangle is read. Entry i, j may be off by √(errors_i·errors_j).
    """
    p = len(G)
    doubt = _rounding.gamma(2 * p + 8)
    errors = errors + doubt * np.abs(G.diagonal())
    lowered = G - np.diag(2 * p * errors)

    def factor_at(t: float) -> Array | None:
        factor, failed = lapack.dpotrf(lowered + t * (1 - 2 * p * doubt) * np.eye(p), lower=True)
        return None if failed else factor

    values, vectors = _lowest(lowered, count)
    noise = doubt * np.abs(lowered).max() + LEAST_SHIFT
    t = LEAST_SHIFT if values[0] > 0 else noise - values[0] * (1 + 4 * p * doubt)
    while (factor := factor_at(t)) is None:
        noise *= 4
        t += noise

    # A large feature drowns the others in the eigensolver, but not in the inverse of the factor.
    for _ in range(REFINEMENTS if noise > resolution else 0):
        if (
            t == LEAST_SHIFT
            or not np.isfinite(inverse := lapack.dpotri(factor, lower=True)[0]).all()
        ):
            break
        values, vectors = _lowest(-inverse, count)
        spare = -1 / values[0]
        tries = [max(t - share * spare, LEAST_SHIFT) for share in (1.0, 1 - 1e-5, 0.5)]
        found = next(((s, Q) for s in tries if (Q := factor_at(s)) is not None), None)
        if spare <= resolution or found is None:
            break
        t, factor = found
    return Shift(t, factor, (errors + doubt * t) ** -0.5, vectors)


def _lowest(A: Array, count: int) -> tuple[Array, Array]:
    try:
        return linalg.eigh(A, subset_by_index=(0, min(count, len(A)) - 1))
    except linalg.LinAlgError:  # the quick driver can fail where entries differ by many orders
        values, vectors = linalg.eigh(A, driver="evd")
        return values[:count], vectors[:, :count]
