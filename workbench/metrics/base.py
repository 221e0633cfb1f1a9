"""What the metrics share: distances between rows, and exact neighbour search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from workbench import _checks, _labels
from workbench._threads import map_blocks
from workbench._typing import Array, Matrix, Rows
from workbench.metrics.neighbours import Around, Bounds, Measure, Nearest, Search
from workbench.metrics.ties import content_order

MAX_PAIRWISE_ENTRIES = 1 << 30


class Metric(ABC):
    """A distance d. Where it has regions, `regions` names the region of each first argument.

    A DataFrame's columns are matched to `feature_names`, which a fitted model's metric has.
    """

    n_features: int
    feature_names: Sequence[str] | None = None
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
        if regions is not None:
            raise ValueError(f"A {type(self).__name__} is one metric, so it takes no regions.")
        yield 0, slice(None)

    def _centred(self, A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
        return A, B

    def _groups(self, A: Matrix, B: Matrix, regions: Any) -> Iterator[tuple[Any, Matrix, Matrix]]:
        is_square, (A, B) = A is B, self._centred(A, B)
        for region, rows in self._region_rows(regions, A.shape[0]):
            right = self._prepare(B, region)
            is_shared = is_square and isinstance(rows, slice)
            yield rows, right if is_shared else self._prepare(A[rows], region), right

    def _search(self, queries: Matrix, points: Matrix) -> Search:
        return Search(
            self._bounds(queries, points), self._measure(queries, points), points.shape[0]
        )

    def _rows(self, X: Any, name: str = "X", names: Sequence[str] | None = None) -> Matrix:
        X = _labels.in_order(X, self.feature_names or names)
        return _checks.as_matrix(X, name, self.n_features)

    def _check(self, A: Any, B: Any, names: str = "A B") -> tuple[Matrix, Matrix]:
        (first, second), columns = names.split(), _labels.names_of(A)
        A = self._rows(A, first)
        B = A if B is None else self._rows(B, second, columns)
        if sparse.issparse(A) != sparse.issparse(B):
            return sparse.csr_array(A), sparse.csr_array(B)
        return A, B

    def powered_distances(
        self, X: Matrix, first: Array, second: Array, regions: ArrayLike | None = None
    ) -> Array:
        """d^power between rows `first[t]` and `second[t]` of X; `regions` has one label per t."""
        X = self._rows(X)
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
        found = Nearest.none(queries.shape[0], k)
        for rows, left, right in self._groups(queries, points, regions):
            found.put(rows, self._search(left, right).nearest(left.shape[0], k))
        return found.values ** (1 / self.power), found.indices

    def tally_neighbours(
        self,
        queries: Matrix,
        points: Matrix,
        k: int,
        tally: Callable[[Around], Array],
        regions: ArrayLike | None = None,
        own: Array | None = None,
    ) -> Array:
        """A row for each query, which `tally` makes of its k nearest points and all that tie.

        It gets their distances a block of queries at a time, as there may be very many. A query
        leaves out the point that `own` names.
        """

        def of_distances(near: Around) -> Array:
            return tally(near._replace(values=near.values ** (1 / self.power)))

        queries, points = self._check(queries, points, "queries points")
        order, parts = [], []
        for rows, left, right in self._groups(queries, points, regions):
            order.append(np.arange(queries.shape[0])[rows])
            mine = None if own is None else own[rows]
            parts.append(self._search(left, right).tallied(left.shape[0], k, of_distances, mine))
        return np.concatenate(parts)[np.argsort(np.concatenate(order))]

    def nearest_by_class(
        self, X: Matrix, classes: Array, anchors: Array, counts: tuple[int, int], region: Any = None
    ) -> tuple[Nearest, Nearest]:
        """For some distinct rows of X, the nearest other rows of their class and of other classes.

        One pass finds both, whatever the number of classes. The values are distances. Ties are
        drawn by lots that depend on what the rows hold, and not on their order.
        """
        order = np.argsort(classes, kind="stable")  # so that each class is one span
        own, positions = np.sort(np.argsort(order)[anchors]), np.empty(len(order), int)
        points = self._rows(X)[order]
        queries = points if len(own) == len(order) else points[own]
        ends = (np.searchsorted(classes[order], classes[order[own]], s) for s in ("left", "right"))
        ((_, left, right),) = self._groups(queries, points, region)
        ranks = np.argsort(content_order(points, classes[order]))
        found = self._search(left, right).by_class(own, np.column_stack([*ends]), counts, ranks)
        positions[order[own]] = np.arange(len(own))
        at = positions[anchors]
        names = np.r_[order, -1]  # −1 stands for no row
        inside, outside = (Nearest(d[at] ** (1 / self.power), names[rows[at]]) for d, rows in found)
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
