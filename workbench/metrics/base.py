"""What the metrics share: distances between rows, and exact neighbour search."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from workbench import _checks
from workbench._threads import map_blocks
from workbench._typing import Array, Matrix, Rows
from workbench.metrics.neighbours import Bounds, Measure, Nearest, Search

MAX_PAIRWISE_ENTRIES = 1 << 30


class Metric(ABC):
    """A distance d. Where it has regions, `regions` names the region of each first argument."""

    n_features: int
    power: float = 2.0

    @abstractmethod
    def _prepare(self, X: Matrix, region: int) -> Matrix:
        """The rows in the form that `_measure` and `_bounds` take."""

    @abstractmethod
    def _measure(self, A: Matrix, B: Matrix) -> Measure:
        """A function that gives d^power between chosen rows of A and B."""

    @abstractmethod
    def _bounds(self, A: Matrix, B: Matrix) -> Bounds:
        """Cheap lower bounds on d^power."""

    @abstractmethod
    def parameters(self) -> dict[Any, float]:
        """The non-zero parameters by name, in a form that is unique for the metric."""

    def _region_rows(self, regions: Any, n_rows: int) -> Iterator[tuple[int, Any]]:
        yield 0, slice(None)

    def _centred(self, A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
        return A, B

    def _groups(self, A: Matrix, B: Matrix, regions: Any) -> Iterator[tuple[Any, Matrix, Matrix]]:
        is_square, (A, B) = A is B, self._centred(A, B)
        for region, rows in self._region_rows(regions, A.shape[0]):
            right = self._prepare(B, region)
            is_shared = is_square and isinstance(rows, slice)
            yield rows, right if is_shared else self._prepare(A[rows], region), right

    def _search(self, queries: Matrix, points: Matrix, names: Array) -> Search:
        return Search(self._bounds(queries, points), self._measure(queries, points), names)

    def _check(self, A: Any, B: Any, names: str = "A B") -> tuple[Matrix, Matrix]:
        first, second = names.split()
        A = _checks.as_matrix(A, first, self.n_features)
        B = A if B is None else _checks.as_matrix(B, second, self.n_features)
        if sparse.issparse(A) != sparse.issparse(B):
            return sparse.csr_array(A), sparse.csr_array(B)
        return A, B

    def powered_distances(
        self, X: Matrix, first: Array, second: Array, regions: ArrayLike | None = None
    ) -> Array:
        """d^power between rows `first[t]` and `second[t]` of X; `regions` has one label per t."""
        X = _checks.as_matrix(X, "X", self.n_features)
        ends = np.concatenate([first, second])
        if len(first) != len(second) or ((ends < 0) | (ends >= X.shape[0]) | (ends % 1 != 0)).any():
            raise ValueError(f"first and second must pair up rows from 0 to {X.shape[0] - 1}.")
        first, second = np.split(ends.astype(np.int64), 2)
        result, X = np.empty(len(first)), self._centred(X[:0], X)[1]
        for region, chosen in self._region_rows(regions, len(first)):
            prepared = self._prepare(X, region)
            measure = self._measure(prepared, prepared)
            result[chosen] = _in_blocks(measure, first[chosen], second[chosen])
        return result

    def paired(self, A: Rows, B: Rows, regions: ArrayLike | None = None) -> Array:
        """The distance from each row of A to the same row of B.

        Parameters
        ----------
        A : array or sparse matrix of shape (n, features)
        B : array or sparse matrix of shape (n, features)
        regions : label or array, optional
            The region of each first argument, if the metric has several.

        Returns
        -------
        ndarray of shape (n,)
        """
        A, B = self._check(A, B)
        if A.shape != B.shape:
            raise ValueError(f"A has {A.shape[0]} rows and B has {B.shape[0]}; they must match.")
        both = sparse.vstack([A, B]) if sparse.issparse(A) else np.vstack([A, B])
        rows = np.arange(A.shape[0])
        return self.powered_distances(both, rows, rows + len(rows), regions) ** (1 / self.power)

    def pairwise(self, A: Rows, B: Rows | None = None, regions: ArrayLike | None = None) -> Array:
        """The distances, not squared, from each row of A to each row of B (by default, of A).

        Parameters
        ----------
        A : array or sparse matrix of shape (a, features)
        B : array or sparse matrix of shape (b, features), optional
        regions : label or array, optional
            The region of each first argument, if the metric has several.

        Returns
        -------
        ndarray of shape (a, b)
        """
        A, B = self._check(A, B)
        if A.shape[0] * B.shape[0] > MAX_PAIRWISE_ENTRIES:
            raise _checks.TooLargeError(
                f"A {A.shape[0]:,} × {B.shape[0]:,} distance matrix is past the limit of "
                f"{MAX_PAIRWISE_ENTRIES:,} entries. Use kneighbors, or pass fewer rows at a time."
            )
        result = np.empty((A.shape[0], B.shape[0]))
        for rows, left, right in self._groups(A, B, regions):
            _all_pairs(self._measure(left, right), np.arange(A.shape[0])[rows], result)
        return np.power(result, 1 / self.power, out=result)

    def kneighbors(
        self, queries: Rows, points: Rows, k: int, regions: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """The distances to each query's k nearest points, and their indices.

        The search is exact, nearest first, with ties going to the lower index.

        Parameters
        ----------
        queries : array or sparse matrix of shape (q, features)
        points : array or sparse matrix of shape (n, features)
        k : int
        regions : label or array, optional
            The region of each first argument, if the metric has several.

        Returns
        -------
        distances : ndarray of shape (q, k)
        indices : ndarray of shape (q, k)
        """
        queries, points = self._check(queries, points, "queries points")
        if _checks.count(k, "k") > points.shape[0]:
            raise ValueError(f"k={k} neighbours were asked for among {points.shape[0]} points.")
        found, names = Nearest.none(queries.shape[0], k), np.arange(points.shape[0])
        for rows, left, right in self._groups(queries, points, regions):
            found.put(rows, self._search(left, right, names).nearest(left.shape[0], k))
        return found.values ** (1 / self.power), found.indices

    def nearest_by_class(
        self, X: Matrix, classes: Array, anchors: Array, counts: tuple[int, int], region: Any = None
    ) -> tuple[Nearest, Nearest]:
        """For some distinct rows of X, the nearest other rows of their class and of other classes.

        One pass finds both, whatever the number of classes. The values are distances.
        """
        order = np.argsort(classes, kind="stable")  # so that each class is one span
        own, positions = np.sort(np.argsort(order)[anchors]), np.empty(len(order), int)
        points = _checks.as_matrix(X, "X", self.n_features)[order]
        queries = points if len(own) == len(order) else points[own]
        ends = (np.searchsorted(classes[order], classes[order[own]], s) for s in ("left", "right"))
        ((_, left, right),) = self._groups(queries, points, region)
        found = self._search(left, right, order).by_class(own, np.column_stack([*ends]), *counts)
        positions[order[own]] = np.arange(len(own))
        at = positions[anchors]
        inside, outside = (Nearest(d[at] ** (1 / self.power), rows[at]) for d, rows in found)
        return inside, outside


def _in_blocks(measure: Measure, first: Array, second: Array) -> Array:
    parts = map_blocks(lambda part: measure(first[part], second[part]), len(first), 8192)
    return np.concatenate(parts) if parts else np.empty(0)


def _all_pairs(measure: Measure, rows: Array, result: Array) -> None:
    """Fill these rows of the result."""

    def fill(part: slice) -> None:
        queries, columns = np.divmod(np.arange(part.start, part.stop), result.shape[1])
        result[rows[queries], columns] = measure(queries, columns)

    map_blocks(fill, len(rows) * result.shape[1], 1 << 15)
