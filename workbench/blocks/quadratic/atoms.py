"""Rank-one atoms, whose non-negative combinations make up the cones of matrices.

A matrix is diagonally dominant exactly when it is such a combination of e_i e_iᵀ and
(e_i ± e_j)(e_i ± e_j)ᵀ.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from workbench._typing import CSR, Array, Matrix
from workbench.metrics import LocalAtoms


class RankOne(NamedTuple):
    """The direction v vᵀ of a sparse vector v.

    Attributes
    ----------
    features : tuple of int
        Where v is not 0.
    coefficients : tuple of float
        Its entries there.
    """

    features: tuple[int, ...]
    coefficients: tuple[float, ...]

    @classmethod
    def diagonal(cls, i: int) -> "RankOne":
        return cls((int(i),), (1.0,))

    @classmethod
    def pair(cls, i: int, j: int, sign: float) -> "RankOne":
        """v = e_i + e_j if `sign` is positive, and e_i − e_j otherwise."""
        if i == j:
            return cls.diagonal(i)
        features = (int(i), int(j)) if i < j else (int(j), int(i))
        return cls(features, (1.0, 1.0) if sign > 0 else (1.0, -1.0))

    @classmethod
    def vector(cls, v: Array) -> "RankOne":
        features = np.flatnonzero(v)
        return cls(tuple(features.tolist()), tuple(np.asarray(v, float)[features].tolist()))

    @property
    def is_dominant(self) -> bool:
        return len(self.features) <= 2 and abs(self.coefficients[0]) == abs(self.coefficients[-1])


def stacked_parts(atoms: Sequence[RankOne]) -> CSR:
    """The atoms' vectors as rows, in the form that kernels take."""
    starts = np.cumsum([0, *(len(atom.features) for atom in atoms)], dtype=np.int64)
    features = np.array([i for atom in atoms for i in atom.features], dtype=np.int32)
    return starts, features, np.array([v for atom in atoms for v in atom.coefficients], np.float64)


def stack(atoms: Sequence[RankOne], n_features: int) -> Matrix:
    """The atoms' vectors as the rows of a CSR array."""
    return from_parts(stacked_parts(atoms), n_features)


def from_parts(parts: CSR, n_columns: int) -> Matrix:
    starts, columns, values = parts
    shape = len(starts) - 1, n_columns
    return sparse.csr_array((values, columns, starts.astype(np.int32)), shape=shape)


def unstack(vectors: Matrix) -> list[RankOne]:
    starts, features, values = (a.tolist() for a in (vectors.indptr, vectors.indices, vectors.data))
    rows = map(slice, starts[:-1], starts[1:])
    return [RankOne(tuple(features[row]), tuple(values[row])) for row in rows]


def dominant_atoms(M: Matrix) -> LocalAtoms:
    """A symmetric matrix as pair and diagonal atoms, its diagonal raised where not dominant."""
    M = sparse.csr_array(M)
    upper = sparse.triu(M, k=1, format="coo")
    spare = M.diagonal() - abs(upper).sum(axis=0) - abs(upper).sum(axis=1)
    kept = np.flatnonzero(spare > 0)
    atoms = [
        *map(RankOne.pair, upper.row, upper.col, upper.data),
        *map(RankOne.diagonal, kept.tolist()),
    ]
    return LocalAtoms(stack(atoms, M.shape[0]), np.concatenate([abs(upper.data), spare[kept]]))


def eigen_atoms(M: Array, units: Array | None = None) -> LocalAtoms:
    """The positive part of a symmetric matrix, as eigenvectors.

    An eigensolver resolves only what is within 1e-16 of the largest entry. With `units`, it works
    on M_ij / (units_i·units_j), so that a small weight on a large feature survives.
    """
    units = np.ones(len(M)) if units is None else units
    values, vectors = np.linalg.eigh(M / np.outer(units, units))
    vectors = vectors.T[values > 0] * units
    lengths = np.linalg.norm(vectors, axis=1)
    return LocalAtoms(vectors / lengths[:, None], values[values > 0] * lengths**2)


def cross_products(delta: Matrix) -> Matrix:
    """δ_i·δ_j for i < j, one row per pair."""
    p = delta.shape[1]
    if not sparse.issparse(delta) or p == 1:
        i, j = np.triu_indices(p, 1)
        return delta[:, i] * delta[:, j]
    delta = delta.tocsc()
    return sparse.hstack([delta[:, i + 1 :] * delta[:, [i]] for i in range(p - 1)], format="csr")


def joined(parts: Sequence[LocalAtoms]) -> LocalAtoms:
    """The sum of one or more matrices."""
    if len(parts) == 1:
        return parts[0]
    vectors = sparse.vstack([one.vectors for one in parts], format="csr")
    return LocalAtoms(vectors, np.concatenate([one.weights for one in parts]))


def factor_of(atoms: LocalAtoms) -> Array:
    """A dense L with LᵀL = the matrix."""
    return atoms.vectors.toarray() * np.sqrt(atoms.weights)[:, None]


def of_factor(factor: Array) -> LocalAtoms:
    return LocalAtoms(factor, np.ones(len(factor)))
