"""The linear system of a splitting step: (D + EᵀE + Q)·f = v among functions of the allowed order.

D is diagonal in the Walsh basis and E is sparse, so Woodbury's identity leaves one dense system,
as large as E has rows or used columns. If both are many, only the heaviest columns H are kept and
the light ones L are bounded: EᵀE ⪯ 2·E_HᵀE_H + 2‖E_L‖²·I. The difference Q is a proximal term,
which costs some iterations but does not move the optimum. Otherwise Q = 0.
"""

import numpy as np
from scipy import linalg, sparse

from workbench._typing import Array, Matrix
from workbench.metrics.walsh import filtered

MAX_DENSE = 1024


class LeastSquares:
    def __init__(self, eigenvalues: Array, allowed: Array, E: Matrix) -> None:
        self._E, self._Et = E, E.T.tocsr()
        self._shift = 0.0
        n_rows, size = E.shape
        weights = E.power(2).sum(axis=0)
        heavy = np.flatnonzero(weights)
        if n_rows <= min(len(heavy), MAX_DENSE):
            self._spectrum = allowed / eigenvalues
            self._into, self._back = E, self._Et
            inner = [E @ filtered(row, self._spectrum) for row in map(self._row, range(n_rows))]
            self._middle = linalg.inv(np.eye(n_rows) + np.array(inner))
            return

        kept = E
        if len(heavy) > MAX_DENSE:
            heavy, light = np.split(np.argsort(-weights, kind="stable"), [MAX_DENSE])
            self._shift = 2 * _squared_norm_bound(self._Et[light])
            kept = sparse.csr_array(E * (np.sqrt(2) * np.isin(np.arange(size), heavy)))
            kept.eliminate_zeros()
            self._kept, self._kept_t = kept, kept.T.tocsr()
        self._spectrum = allowed / (eigenvalues + self._shift)
        self._into = sparse.eye_array(size, format="csr")[heavy]
        self._back = self._into.T.tocsr()
        gram = (self._into @ kept.T @ kept @ self._back).toarray()
        impulse = filtered(np.eye(1, size)[0], self._spectrum)  # D⁻¹[S, T] depends on S xor T
        inner = impulse[heavy[:, None] ^ heavy]
        self._middle = np.linalg.solve(np.eye(len(heavy)) + gram @ inner, gram)

    def _row(self, row: int) -> Array:
        return self._E[[row]].toarray()[0]

    def solve(self, v: Array) -> Array:
        x = filtered(v, self._spectrum)
        return x - filtered(self._back @ (self._middle @ (self._into @ x)), self._spectrum)

    def excess(self, f: Array) -> Array:
        """Q @ f."""
        if not self._shift:
            return np.zeros_like(f)
        return self._shift * f + self._kept_t @ (self._kept @ f) - self._Et @ (self._E @ f)


def _squared_norm_bound(A: Matrix) -> float:
    """At least ‖A‖²: for any x > 0, the largest ratio in |A||A|ᵀx / x is (Collatz-Wielandt)."""
    A, x = abs(A), np.ones(A.shape[0])
    for _ in range(20):
        image = A @ (x @ A)
        bound, x = float((image / x).max()), image / image.max() + 1e-9
    return bound
