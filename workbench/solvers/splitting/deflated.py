"""The same linear system where D's entries lie many orders apart.

`LeastSquares` would lose all digits there, as it works on single values of f, whose differences are
tiny. This works on E's rows. Of many rows it keeps E′, their leading singular directions under D,
and bounds the rest by the next singular value: EᵀE ⪯ E′ᵀE′ + σ²·D. The difference joins the
proximal term Q.
"""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from workbench import _clock
from workbench._typing import Array, Matrix
from workbench.metrics.walsh import filtered

MAX_ROWS = 600
DIRECTIONS = 100


class DeflatedLeastSquares:
    """`damping` is a part of Q that is diagonal in the Walsh basis, as D is."""

    def __init__(self, eigenvalues: Array, allowed: Array, E: Matrix, damping: Array) -> None:
        self._E, self._Et, whole = E, E.T.tocsr(), eigenvalues + damping
        self._spectrum, self._kept, rest = allowed / whole, E, 0.0
        if E.shape[0] > MAX_ROWS:
            self._kept, rest = self._leading()
        self._spectrum /= 1 + rest
        self._damping = allowed * (damping + rest * whole)
        picks = np.eye(self._kept.shape[0])
        inner = [self._kept @ filtered(pick @ self._kept, self._spectrum) for pick in picks]
        self._middle = linalg.inv(picks + np.array(inner))

    def _leading(self) -> tuple[Array, float]:
        def times(y: Array) -> Array:
            _clock.checkpoint()
            return self._E @ filtered(self._Et @ y, self._spectrum)

        size = self._E.shape[0]
        count, start = min(DIRECTIONS, self._E.shape[1]), np.random.default_rng(0).random(size)
        values, vectors = eigsh(
            LinearOperator((size, size), times, dtype=float), count, v0=start, tol=1e-3
        )
        return np.ascontiguousarray((self._Et @ vectors).T), 1.05 * max(values[0], 0.0) + 1e-3

    def solve(self, v: Array) -> Array:
        x = filtered(v, self._spectrum)
        return x - filtered(self._middle @ (self._kept @ x) @ self._kept, self._spectrum)

    def excess(self, f: Array) -> Array:
        """Q @ f."""
        damped = filtered(f, self._damping)
        if self._kept is self._E:
            return damped
        return damped + self._kept @ f @ self._kept - self._Et @ (self._E @ f)
