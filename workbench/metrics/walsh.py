"""The Walsh-Hadamard transform of a table with one entry per subset.

A function has order at most ξ exactly when its transform vanishes on the sets larger than ξ.
"""

import numpy as np

from workbench._threads import vector_kernel
from workbench._typing import Array


@vector_kernel
def walsh(values: Array) -> None:
    """The Walsh-Hadamard transform, in place. Applied twice, it multiplies by the length."""
    half = 1
    while half < values.size:
        if half < 8:
            for start in range(np.uint64(0), np.uint64(values.size), np.uint64(2 * half)):
                for k in range(start, start + np.uint64(half)):
                    a, b = values[k], values[k + np.uint64(half)]
                    values[k], values[k + np.uint64(half)] = a + b, a - b
        else:
            for start in range(0, values.size, 2 * half):
                low, high = values[start : start + half], values[start + half : start + 2 * half]
                for k in range(half):
                    low[k], high[k] = low[k] + high[k], low[k] - high[k]
        half *= 2


def transformed(values: Array) -> Array:
    """Σ_S (−1)^|S ∩ T|·values[S], for each T."""
    walsh(result := np.array(values, dtype=np.float64))
    return result


def filtered(values: Array, spectrum: Array) -> Array:
    """`values` with each Walsh coefficient multiplied by its entry of `spectrum`."""
    result = values / len(values)
    walsh(result)
    result *= spectrum
    walsh(result)
    return result
