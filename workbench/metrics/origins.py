"""Moving rows to a typical one, so that a column's offset costs no digits. Sparse rows stay so."""

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix


def is_half_full(X: Matrix) -> Array:
    """Whether each column of sparse rows is stored in half of them. No other is far from 0."""
    return 2 * np.bincount(X.indices, minlength=X.shape[1]) >= X.shape[0]


def medians(X: Matrix) -> Array:
    """Each column's lower median, which is one of its values, and 0 if it is mostly 0."""
    if not sparse.issparse(X):
        return np.quantile(X, 0.5, axis=0, method="lower")
    centre = np.zeros(X.shape[1])
    if len(full := np.flatnonzero(is_half_full(X))):
        centre[full] = medians(X[:, full].toarray())
    return centre


def shifted(X: Matrix, centre: Array) -> Matrix:
    """Each row less the centre."""
    if not sparse.issparse(X):
        return X - centre
    if not centre.any():
        return X
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(centre[None])


def divide(X: Matrix, divisors: Array) -> Matrix:
    """Each column of X over its divisor. Sparse rows stay sparse."""
    if not sparse.issparse(X):
        return X / divisors
    return sparse.csr_array((X.data / divisors[X.indices], X.indices, X.indptr), X.shape)


def centred(A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
    """Both around B's medians. Scaling rounds each row, which would lose digits to an offset."""
    if not B.shape[0]:
        return A, B
    centre = medians(B)
    return shifted(A, centre), shifted(B, centre)
