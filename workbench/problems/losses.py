"""The triplet losses: ℓ(r) = max over u in [0, 1] of u·r − (μ/2)·u².

A smoothing μ = 0 gives the hinge, and μ = 1 gives SCLM's Eq. 5.
"""

import numpy as np

from workbench._typing import Array

SMOOTHING = {"hinge": 0.0, "smooth_hinge": 1.0}


def multipliers(residuals: Array, smoothing: float) -> Array:
    """The maximising u, which is ℓ′(r)."""
    if smoothing == 0:
        return (residuals > 0).astype(np.float64)
    return np.minimum(np.maximum(residuals / smoothing, 0.0), 1.0)


def minorant(u: Array, residuals: Array, smoothing: float) -> float:
    """Σ_t u_t·r_t − (μ/2)·u_t², which is at most the total loss for any u in [0, 1]."""
    return float(u @ residuals - smoothing / 2 * (u @ u))


def total(residuals: Array, smoothing: float) -> float:
    """Σ_t ℓ(r_t).

    >>> total(np.array([-1.0, 0.5, 2.0]), smoothing=1.0)
    1.625
    """
    return minorant(multipliers(residuals, smoothing), residuals, smoothing)
