"""The metric of a sum of blocks, which measures any rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench import _checks
from workbench._threads import blocks as parts_of
from workbench._typing import Array, Matrix
from workbench.blocks.placement import seen_through
from workbench.metrics import Metric
from workbench.metrics.neighbours import Bounds, Measure

ENTRIES_PER_CALL = 1 << 20


class Measured(Metric):
    """d² = function(value, A, B). It has no cheap bound, so a search measures every pair."""

    def __init__(self, function: Callable[[Any, Array, Array], Array], value: Any) -> None:
        self._function, self._value = function, value

    def between(self, A: Matrix, B: Matrix) -> Array:
        """d² from each row of A to the same row of B."""
        name = f"The distances of {self._function.__qualname__}"
        found = _checks.finite(self._function(self._value, *map(_checks.dense, (A, B))), name)
        if found.shape != (A.shape[0],):
            raise ValueError(f"{name} must be one per pair of rows; their shape is {found.shape}.")
        return found

    def parameters(self) -> dict[Any, float]:
        return {at: float(x) for at, x in np.ndenumerate(self._value) if x}

    def _prepare(self, X: Matrix, region: int) -> Matrix:
        return X

    def _measure(self, A: Matrix, B: Matrix) -> Measure:
        def measure(rows: Array, columns: Array) -> Array:
            parts = parts_of(len(rows), ENTRIES_PER_CALL // A.shape[1])
            return np.concatenate([[], *(self.between(A[rows[q]], B[columns[q]]) for q in parts)])

        return measure

    def _bounds(self, A: Matrix, B: Matrix) -> Bounds:
        return Bounds(lambda part: np.zeros((part.stop - part.start, B.shape[0])))


@dataclass
class _Seen:
    """The same rows as each block sees them, by the block's position."""

    tables: dict[int, Any]
    shape: tuple[int, ...]

    def __getitem__(self, rows: Any) -> "_Seen":
        count = len(np.arange(self.shape[0])[rows])
        return _Seen({k: table[rows] for k, table in self.tables.items()}, (count,))


class BlockMetric(Metric):
    """d²(x, y) = Σ_b d_b(x, y), the metric of a `Problem`. Build one with `problem.metric`.

    Parameters
    ----------
    blocks : sequence of Block
        With each `on` as a problem's blocks have it.
    points : sequence
        Each block's point.
    n_features : int
    region_labels : array, optional
        The regions, if any block is confined to one.
    feature_names : sequence of str, optional

    Attributes
    ----------
    values : list
        One per block: the vector w, the matrix M, a `SetFunction`, or None for `Fixed`.
    """

    def __init__(
        self,
        blocks: Sequence[Any],
        points: Sequence[Any],
        n_features: int,
        region_labels: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        self.blocks, self.points, self.n_features = tuple(blocks), tuple(points), n_features
        self.region_labels = None if region_labels is None else np.asarray(region_labels)
        self.feature_names = self._given_names = feature_names

    @property
    def values(self) -> list[Any]:
        return [block.value(point) for block, point in zip(self.blocks, self.points, strict=True)]

    @property
    def n_regions(self) -> int:
        return 1 if self.region_labels is None else len(self.region_labels)

    @cached_property
    def parts(self) -> list[Metric]:
        """Each block's own metric, on the columns that it sees."""
        return [block.metric(point) for block, point in zip(self.blocks, self.points, strict=True)]

    def parameters(self) -> dict[Any, float]:
        """Each block's, under its position and their own names."""
        listed = enumerate(self.parts)
        return {(k, key): x for k, part in listed for key, x in part.parameters().items()}

    def _region_rows(self, regions: Any, n_rows: int) -> Iterator[tuple[Any, Any]]:
        if self.region_labels is None:
            yield from super()._region_rows(regions, n_rows)
            return
        known = self.region_labels.tolist()
        given = known[0] if regions is None and len(known) == 1 else regions
        groups: Any = [(given, slice(None))]
        if np.ndim(given):
            labels, codes = _checks.encode(given, n_rows, "regions")
            groups = [(one, np.flatnonzero(codes == k)) for k, one in enumerate(labels.tolist())]
        for label, rows in groups:
            if label not in known:
                raise ValueError(f"Name one of this metric's regions, {known}; got {label!r}.")
            yield label, rows

    def _centred(self, A: Matrix, B: Matrix) -> tuple[_Seen, _Seen]:
        left, right = _Seen({}, A.shape), _Seen({}, B.shape)
        for k, (block, part) in enumerate(zip(self.blocks, self.parts, strict=True)):
            first, second = (self._seen(block, one, other) for one, other in ((A, B), (B, A)))
            left.tables[k], right.tables[k] = part._centred(first, second)
        return left, right

    def _seen(self, block: Any, X: Matrix, other: Matrix) -> Matrix:
        if X.shape[0] or not other.shape[0]:
            return seen_through(block.on, X, self._given_names)
        return seen_through(block.on, other[:1], self._given_names)[:0]  # a transformer needs a row

    def _prepare(self, X: _Seen, region: Any) -> _Seen:
        used = (
            k for k, one in enumerate(self.blocks) if one.region is None or one.region == region
        )
        return _Seen({k: self.parts[k]._prepare(X.tables[k], 0) for k in used}, X.shape)

    def _measure(self, A: _Seen, B: _Seen) -> Measure:
        parts = [self.parts[k]._measure(A.tables[k], B.tables[k]) for k in A.tables]
        return lambda rows, columns: sum((one(rows, columns) for one in parts), np.zeros(len(rows)))

    def _bounds(self, A: _Seen, B: _Seen) -> Bounds:
        parts = [self.parts[k]._bounds(A.tables[k], B.tables[k]) for k in A.tables]

        def of(queries: slice) -> Array:
            zeros = np.zeros((queries.stop - queries.start, B.shape[0]))
            return sum((one.of(queries) / np.float64(one.scale) for one in parts), zeros)

        return Bounds(of, 1 + 1e-9)  # `_measure` adds the same numbers in another order

    def __repr__(self) -> str:
        kinds = " + ".join(type(block).__name__ for block in self.blocks)
        return f"BlockMetric({kinds} on {self.n_features} features)"
