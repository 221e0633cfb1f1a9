"""Checks of a user's loss. A slip in its derivative or conjugate would give a false certificate."""

import numpy as np

from workbench._typing import Array
from workbench.problems.losses.base import FAR, Loss

_SIZES = np.geomspace(1e-4, 1e2, 150)
PROBES = np.concatenate([-_SIZES[::-1], [0.0], _SIZES])
SLACK = 1e-11  # relative; far above rounding, and far below any slip in a formula


def vet(loss: Loss) -> None:
    """Raise a `ValueError` that names a residual at which the loss contradicts itself."""
    name, r = type(loss).__name__, PROBES

    def require(holds: Array, fault: str) -> None:
        if not holds.all():
            raise ValueError(f"{name} {fault}; see r = {r[np.argmin(holds)]:.4g}.")

    with np.errstate(all="ignore"):
        value, u = np.asarray(loss.value(r.copy())), np.asarray(loss.derivative(r.copy()))
        if value.shape != r.shape or u.shape != r.shape:
            raise ValueError(f"{name}.value and derivative must return one number per residual.")
        if value.dtype.kind != "f" or u.dtype.kind != "f":
            raise ValueError(f"{name}.value and derivative must return floats; multiply by 1.0.")
        far = np.array([-FAR, -1e3, 1e3, FAR])  # where the conjugate is searched
        if (lost := np.isnan(loss.value(far.copy()) + loss.derivative(far.copy()))).any():
            raise ValueError(f"{name} overflows to NaN at r = {far[np.argmax(lost)]:g}.")
        require(np.isfinite(value) & np.isfinite(u), "is not finite")
        require(value >= 0, "is negative, and a loss must be at least 0")
        require(u >= 0, "falls as the residual grows, which a loss may not")

        # Row k holds the tangent at r[k], which must stay below the loss.
        rise = u[:, None] * (r - r[:, None])
        slack = SLACK * (1 + value + value[:, None] + np.abs(rise))
        is_below = (value[:, None] + rise <= value + slack).all(axis=1)
        require(is_below, "is not convex, or its derivative does not belong to its value")

        touching = u * r - value
        excess = loss.conjugate(u) - touching
        size = 1 + np.abs(u * r) + value
        require(excess >= -SLACK * size, "has a conjugate below u·r − ℓ(r) at u = ℓ′(r)")

        # The verifier takes any slope up to max_slope, also one that the derivative never has.
        slopes = np.linspace(0, min(loss.max_slope, 2 * u.max() + 1), 50)[:, None]
        excess = loss.conjugate(slopes.ravel())[:, None] - (slopes * r - value)
        is_above = excess >= -SLACK * (1 + np.abs(slopes * r) + value)
        require(is_above.all(axis=0), "has a conjugate below u·r − ℓ(r) for some u up to max_slope")
