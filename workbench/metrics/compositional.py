"""SCLM's distance: in region l, d²(x, y) = (x − y)ᵀ(M_G + M_l + floor·I)(x − y).

M_G is diagonal and shared. M_l = Σ_a w_a·v_a v_aᵀ is kept as its atoms v_a, so nothing of size
p × p is stored. The region is that of x, so d is symmetric only within a region.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from workbench import _checks, _rounding
from workbench._readonly import locked
from workbench._threads import map_blocks
from workbench._typing import Array, Matrix, Rows
from workbench.metrics import quadratic_forms
from workbench.metrics.base import Metric
from workbench.metrics.neighbours import (
    Bounds,
    Measure,
    csr_parts,
    euclidean_bounds,
    squared_euclidean,
)
from workbench.metrics.origins import centred

MAX_MATRIX_ENTRIES = 100_000_000


@dataclass(frozen=True, eq=False)
class LocalAtoms:
    """The matrix Σ_a weights_a·v_a v_aᵀ, kept as its atoms.

    Parameters
    ----------
    vectors : array or sparse matrix of shape (atoms, p)
        The v_a as rows. They are kept as a CSR array.
    weights : array of shape (atoms,)
        At least 0.
    """

    vectors: Matrix
    weights: Array

    def __post_init__(self) -> None:
        vectors = _checks.as_matrix(self.vectors, "vectors")
        if not sparse.issparse(vectors):
            vectors = sparse.csr_array(vectors)
        object.__setattr__(self, "vectors", vectors)
        object.__setattr__(self, "weights", non_negative(self.weights, "weights"))
        if self.vectors.shape[0] != len(self.weights):
            raise ValueError(f"{len(self.weights)} weights for {self.vectors.shape[0]} atoms.")

    @classmethod
    def empty(cls, n_features: int) -> "LocalAtoms":
        return cls(sparse.csr_array((0, n_features)), np.empty(0))

    def matrix(self) -> Matrix:
        """The sum as a sparse p × p array."""
        p = self.vectors.shape[1]
        if min(p * p, np.sum(np.diff(self.vectors.indptr) ** 2.0)) > MAX_MATRIX_ENTRIES:
            raise _checks.TooLargeError(
                f"These atoms fill a {p:,} × {p:,} matrix. Use the metric's embed method instead."
            )
        return sparse.csr_array(self.vectors.T @ (self.vectors * self.weights[:, None]).tocsr())

    def diagonal(self) -> Array:
        """The diagonal of `matrix`, without building it."""
        return self.vectors.power(2).T @ self.weights

    def __len__(self) -> int:
        return len(self.weights)


class CompositionalMetric(Metric):
    """SCLM's metric: in region l, d²(x, y) = (x − y)ᵀ(M_G + M_l + floor·I)(x − y).

    Parameters
    ----------
    diagonal : array of shape (p,)
        M_G's diagonal, which all regions share.
    local : sequence of LocalAtoms, optional
        Each region's M_l. By default one region, with M_l = 0.
    floor : float, default 0
        The weight of the Euclidean metric.
    region_labels : array, optional
        The regions' names, by default 0, 1, ...

    Examples
    --------
    >>> atoms = LocalAtoms(np.array([[1.0, -1.0]]), np.array([2.0]))
    >>> metric = CompositionalMetric([1.0, 0.0], [atoms])
    >>> metric.matrix().toarray().tolist()
    [[3.0, -2.0], [-2.0, 2.0]]
    >>> metric.pairwise([[0, 0]], [[1, 1]]).tolist()
    [[1.0]]
    """

    def __init__(
        self,
        diagonal: ArrayLike,
        local: Sequence[LocalAtoms] = (),
        floor: float = 0.0,
        region_labels: ArrayLike | None = None,
    ) -> None:
        self.diagonal = non_negative(diagonal, "diagonal")
        self.n_features = len(self.diagonal)
        self.local = tuple(local) or (LocalAtoms.empty(self.n_features),)
        self.floor = _checks.number(floor, "floor")
        labels = np.arange(len(self.local)) if region_labels is None else region_labels
        self.region_labels = np.asarray(labels)
        if len(set(self.region_labels.tolist())) != len(self.local):
            raise ValueError(f"region_labels must name each of the {len(self.local)} regions once.")
        if any(atoms.vectors.shape[1] != self.n_features for atoms in self.local):
            raise ValueError(f"Every atom must have {self.n_features} features, as the diagonal.")

    @classmethod
    def euclidean(cls, n_features: int) -> "CompositionalMetric":
        return cls(np.zeros(n_features), floor=1.0)

    @property
    def n_regions(self) -> int:
        return len(self.local)

    def local_matrix(self, region: Any = None) -> Matrix:
        """M_l of the region with this label, as a sparse array."""
        return self.local[self._position(region)].matrix()

    def matrix(self, region: Any = None) -> Matrix:
        """M_G + M_l + floor·I of the region with this label, as a sparse array."""
        shared = sparse.diags_array(self.diagonal + self.floor)
        return sparse.csr_array(shared + self.local_matrix(region))

    def matrix_diagonal(self, region: Any = None) -> Array:
        """The diagonal of `matrix`, without building it."""
        return self.diagonal + self.floor + self.local[self._position(region)].diagonal()

    def heaviest_block(self, size: int, region: Any = None) -> tuple[Array, Array]:
        """The features that weigh most in M_l, in their order, and M_l on them as an array."""
        atoms = self.local[self._position(region)]
        at = np.sort(np.argsort(-atoms.diagonal(), kind="stable")[:size])
        vectors = atoms.vectors[:, at].toarray()
        return at, vectors.T * atoms.weights @ vectors

    def embed(self, X: Rows, region: Any = None) -> Matrix:
        """Rows whose Euclidean distances are those of the region. Sparse rows stay sparse."""
        return self._prepare(self._rows(X), self._position(region))

    def parameters(self) -> dict[Any, float]:
        """M_G's diagonal under ("global", i), and M_l's upper triangle under (l, i, j)."""
        found: dict[Any, float] = {
            ("global", int(i)): float(self.diagonal[i]) for i in np.flatnonzero(self.diagonal)
        }
        for label, atoms in zip(self.region_labels.tolist(), self.local, strict=True):
            upper = sparse.triu(atoms.matrix(), format="coo")
            entries = zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True)
            found.update({(label, i, j): value for i, j, value in entries if value})
        return found

    def enclose(self, X: Matrix, first: Array, second: Array, region: Any) -> tuple[Array, Array]:
        """d² between rows of a checked X in the region with this label, and each one's error.

        The rows are subtracted before anything else, so that an offset costs no digits.
        """
        atoms, diagonal = self.local[self._position(region)], self.diagonal + self.floor
        longest = int(np.diff(atoms.vectors.indptr).max(initial=0))
        doubt = _rounding.gamma(longest + 2)  # of a projection, against its absolute values
        rows: Any
        if sparse.issparse(X):
            measure, rows, vectors = (
                quadratic_forms.of_sparse,
                csr_parts(X),
                atoms.vectors.T.tocsr(),
            )
            filled = 2 * int(np.diff(X.indptr).max())
        else:
            measure, rows, vectors = quadratic_forms.of_dense, locked(X), atoms.vectors
            filled = self.n_features
        vectors = csr_parts(vectors)
        values, errors = np.empty(len(first)), np.empty(len(first))

        def fill(part: slice) -> None:
            ends = locked(first[part]), locked(second[part])
            values[part], errors[part] = measure(
                rows, *ends, diagonal, vectors, atoms.weights, doubt
            )

        map_blocks(fill, len(first), 8192)
        return values, 1.01 * errors + _rounding.gamma(filled + len(atoms) + 6) * values

    def _position(self, region: Any) -> int:
        labels = self.region_labels.tolist()
        if region is None and len(labels) == 1:
            return 0
        if region not in labels:
            raise ValueError(f"Name one of this metric's regions, {labels}; got {region!r}.")
        return labels.index(region)

    def _region_rows(self, regions: Any, n_rows: int) -> Iterator[tuple[int, Any]]:
        if np.ndim(regions) == 0:
            yield self._position(regions), slice(None)
            return
        labels, codes = _checks.encode(regions, n_rows, "regions")
        for code, label in enumerate(labels.tolist()):
            yield self._position(label), np.flatnonzero(codes == code)

    def _centred(self, A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
        is_plain = self.floor == 1 and not self.diagonal.any() and not any(map(len, self.local))
        return (A, B) if is_plain else centred(A, B)

    def _prepare(self, X: Matrix, region: int) -> Matrix:
        atoms, scales = self.local[region], np.sqrt(self.diagonal + self.floor)
        if not sparse.issparse(X):
            projected = (atoms.vectors @ X.T).T * np.sqrt(atoms.weights)
            return np.ascontiguousarray(np.hstack([X * scales, projected]))
        parts = [(X, scales)]
        if len(atoms):
            parts.append((sparse.csr_array(X @ atoms.vectors.T), np.sqrt(atoms.weights)))
        scaled = [
            sparse.csr_array((Y.data * factors[Y.indices], Y.indices, Y.indptr), Y.shape, copy=True)
            for Y, factors in parts
        ]
        embedded = sparse.hstack(scaled, format="csr") if len(atoms) else scaled[0]
        embedded.eliminate_zeros()
        return embedded

    def _measure(self, A: Matrix, B: Matrix) -> Measure:
        return squared_euclidean(A, B)

    def _bounds(self, A: Matrix, B: Matrix) -> Bounds:
        is_redundant = not sparse.issparse(B) and B.shape[1] > 2 * self.n_features
        if is_redundant and min(len(A), len(B)) > 4 * B.shape[1]:
            # The rows span no more directions than there are features, and a projection only
            # shortens distances.
            centre = B.mean(axis=0)
            A, B = A - centre, B - centre
            axes = np.linalg.eigh(B.T @ B)[1][:, -self.n_features :]
            A, B = A @ axes, B @ axes
        return euclidean_bounds(A, B)

    def __repr__(self) -> str:
        return (
            f"CompositionalMetric({self.n_features} features, "
            f"{np.count_nonzero(self.diagonal)} shared weights, "
            f"atoms per region {[len(atoms) for atoms in self.local]}, floor={self.floor:g})"
        )


def non_negative(values: Any, name: str) -> Array:
    values = np.array(values, dtype=np.float64)
    if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{name} must be a vector of finite numbers of at least 0.")
    return values
