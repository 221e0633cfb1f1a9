"""Matrix helpers of the linear baselines."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from workbench._typing import Array

# Square matrices held at once: by L-BFGS with its ten pairs of steps, and by a decomposition.
DESCENT_MATRICES, DECOMPOSITION_MATRICES = 50, 16


class Descent(NamedTuple):
    """Where L-BFGS ended. It has converged unless a limit stopped it."""

    map: Array
    value: float
    n_iter: int
    has_converged: bool


def squared_norms(rows: Array) -> Array:
    """Return the squared Euclidean norms along the last axis."""
    return np.einsum("...i,...i->...", rows, rows)


def feature_scales(X: Array) -> Array:
    """Return each feature's standard deviation, or 1 where that is 0."""
    scales = X.std(axis=0)
    return np.where(scales > 0, scales, 1.0)


def psd_power(matrix: Array, power: float) -> Array:
    """Raise a positive semidefinite matrix to a power ≥ 0, ignoring negative rounding errors."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 0) ** power) @ vectors.T


def minimize_over_maps(
    objective: Callable[[Array], tuple[float, Array]],
    start: Array,
    scales: Array,
    max_iter: int,
    tol: float,
) -> Descent:
    """Minimise a function of a matrix L by L-BFGS.

    `objective` returns a value and a gradient. The search runs over L·diag(scales), so that
    features in very different units do not slow it down. It stops when an iteration lowers the
    value by less than the fraction `tol`.
    """

    def rescaled(flat: Array) -> tuple[float, Array]:
        value, gradient = objective(flat.reshape(start.shape) / scales)
        return value, (gradient / scales).ravel()

    result = minimize(
        rescaled,
        (start * scales).ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": max_iter, "ftol": tol, "gtol": 1e-10, "maxls": 50},
    )
    found = result.x.reshape(start.shape) / scales
    return Descent(found, float(result.fun), max(int(result.nit), 1), result.status != 1)
