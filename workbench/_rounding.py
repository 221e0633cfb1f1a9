"""What floating-point rounding can cost, so that bounds can be moved outwards by that much.

A sum of products that passes through at most n operations, in any order and with or without fused
multiply-adds, is off by at most γ_n times the same sum in absolute values (Higham, *Accuracy and
Stability of Numerical Algorithms*, §3.1). Everything here is that one fact.
"""

import math

import numpy as np

from workbench._typing import Array

UNIT_ROUNDOFF = 2.0**-53
# Underflow loses 5e-324 at a time. No input passes 1e60, so nothing magnifies that to this.
UNDERFLOW = 1e-100
# The operations that one call of exp, log or pow counts as. Libraries promise 4 ulps or better.
LIBRARY_CALL = 8
RUN = 64  # numbers per plain sum in `total`


def gamma(operations: float) -> float:
    """The relative error of so many operations, with room for those that apply the allowance."""
    return 1.01 * (operations + 4) * UNIT_ROUNDOFF


def lowered(values: Array, operations: float) -> Array:
    """Weights w' such that Σ w'·a, computed in so many operations, is at most Σ w·a for a ≥ 0."""
    return values - gamma(operations) * np.abs(values)


def total(values: Array) -> float:
    """A sum whose error is that of `RUN` operations, however many values there are."""
    if not len(values):
        return 0.0
    runs = np.add.reduceat(values, np.arange(0, len(values), RUN))
    return math.fsum(runs.tolist()) if np.isfinite(runs).all() else float(runs.sum())


def sum_below(*parts: float) -> float:
    """At most the sum of a few numbers, each of which may itself be a rounded product."""
    return sum(parts) - gamma(len(parts) + 4) * sum(map(abs, parts))


def sum_above(*parts: float) -> float:
    """The counterpart of `sum_below`."""
    return sum(parts) + gamma(len(parts) + 4) * sum(map(abs, parts))
