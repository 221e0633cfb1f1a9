"""The hybrid distance: a quadratic form, as in SCLM, plus an L1 distance, as in LEML at order 1.

    d²(x, y) = (x − y)ᵀM(x − y) + Σ_k v_k·|U_k(x) − U_k(y)|

Each part is the square of a metric, and so is their sum. `HybridMetric` takes rows that already
hold the columns U. `WarpedMetric` computes them, as a monotone warp of each feature.
"""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from workbench import _checks
from workbench._typing import Array, Matrix, Rows
from workbench.metrics import kernels
from workbench.metrics.base import Metric
from workbench.metrics.compositional import CompositionalMetric, LocalAtoms, non_negative
from workbench.metrics.neighbours import Bounds, Measure, euclidean_bounds, squared_euclidean
from workbench.metrics.origins import centred, shifted


class Parts(NamedTuple):
    """Rows in blocks of columns: some to compare in squares, and one in absolute values."""

    squared: list[Matrix]
    absolute: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.absolute.shape


class SumMetric(Metric):
    """d² is that of the metric `quadratic`, plus an L1 distance."""

    @property
    @abstractmethod
    def quadratic(self) -> CompositionalMetric:
        """The quadratic part alone, on the same rows."""

    @property
    def has_absolute_part(self) -> bool:
        return bool(self._absolute(np.empty((0, self.n_features))).shape[1])

    @abstractmethod
    def _absolute(self, X: Matrix) -> Array:
        """The columns whose plain L1 distance is the other part."""

    def embed(self, X: Rows) -> Matrix:
        """Rows whose Euclidean distances are those of the quadratic part."""
        X = self._rows(X)
        return _checks.side_by_side(self._squared(X) or [np.zeros((X.shape[0], 1))])

    @abstractmethod
    def moved(self, feature: int, steps: Array) -> Array:
        """What the L1 part gives when one feature of a typical row moves by these steps."""

    def _squared(self, X: Matrix) -> list[Matrix]:
        quadratic = self.quadratic
        diagonal, (atoms,) = quadratic.diagonal + quadratic.floor, quadratic.local
        # BLAS may round equal rows differently, and so part their tie. SciPy's products do not.
        images = X @ atoms.vectors.toarray().T if sparse.issparse(X) else (atoms.vectors @ X.T).T
        used = np.flatnonzero(diagonal)
        blocks = [X[:, used] * np.sqrt(diagonal[used]), images * np.sqrt(atoms.weights)]
        return [_checks.as_matrix(block) for block in blocks if block.shape[1]]

    def _prepare(self, X: Matrix, region: int) -> Parts:
        return Parts(self._squared(X), np.ascontiguousarray(self._absolute(X)))

    def _measure(self, A: Parts, B: Parts) -> Measure:
        squares, ones = list(map(squared_euclidean, A.squared, B.squared)), np.ones(A.shape[1])

        def measure(rows: Array, columns: Array) -> Array:
            total = kernels.cityblock_distances(A.absolute, B.absolute, rows, columns, ones)
            return sum((square(rows, columns) for square in squares), total)

        return measure

    def _bounds(self, A: Parts, B: Parts) -> Bounds:
        squares, by_column = list(map(euclidean_bounds, A.squared, B.squared)), B.absolute.T.copy()

        def of(part: slice) -> Array:
            block = np.zeros((part.stop - part.start, B.shape[0]))
            for square in squares:
                block += square.of(part) / np.float64(square.scale)
            kernels.add_cityblock(A.absolute[part], by_column, block)
            return block

        return Bounds(of, 1 + 1e-9)  # `measure` adds the same numbers in another order


class HybridMetric(SumMetric):
    """The metric of a `HybridProblem`, on rows that hold its X, U and `fixed` side by side.

    Parameters
    ----------
    factor : array of shape (rank, p)
        L, with M = LᵀL.
    weights : array of shape (k,), optional
        v, one for each column of U.
    n_fixed : int, default 0
        How many last columns add their plain squared distance.

    Examples
    --------
    >>> metric = HybridMetric([[2.0]], weights=[5.0])
    >>> metric.pairwise([[0, 0]], [[1, 1]]).tolist()
    [[3.0]]
    """

    def __init__(self, factor: ArrayLike, weights: ArrayLike = (), n_fixed: int = 0) -> None:
        self.factor = np.array(_checks.dense(_checks.as_matrix(factor, "factor")))
        self.weights = non_negative(weights, "weights")
        self.n_fixed = _checks.count(n_fixed, "n_fixed", minimum=0)
        self.n_features = self.factor.shape[1] + len(self.weights) + self.n_fixed

    def matrix(self) -> Array:
        """M."""
        return self.factor.T @ self.factor

    @property
    def quadratic(self) -> CompositionalMetric:
        rank, p = self.factor.shape
        vectors = np.hstack([self.factor, np.zeros((rank, self.n_features - p))])
        is_fixed = np.arange(self.n_features) >= self.n_features - self.n_fixed
        return CompositionalMetric(is_fixed, [LocalAtoms(vectors, np.ones(rank))])

    def parameters(self) -> dict[Any, float]:
        """M's upper triangle under (i, j), and v under ("weight", k)."""
        upper = sparse.coo_array(np.triu(self.matrix()))
        keys = zip(upper.row.tolist(), upper.col.tolist(), strict=True)
        weights = {("weight", k): v for k, v in enumerate(self.weights.tolist()) if v}
        return dict(zip(keys, upper.data.tolist(), strict=True)) | weights

    def moved(self, feature: int, steps: Array) -> Array:
        k = feature - self.factor.shape[1]
        return np.abs(steps) * (self.weights[k] if 0 <= k < len(self.weights) else 0.0)

    def _centred(self, A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
        return centred(A, B)

    def _absolute(self, X: Matrix) -> Array:
        start = self.factor.shape[1]
        return _checks.dense(X[:, start : start + len(self.weights)]) * self.weights

    def __repr__(self) -> str:
        rank, p = self.factor.shape
        used = f"{np.count_nonzero(self.weights)} of {len(self.weights)} weights above 0"
        return f"HybridMetric({p} × {p} matrix of rank {rank}, {used})"


@dataclass(frozen=True, eq=False)
class Warp:
    """A rising function of one feature: straight between its `knots`, and flat beyond them.

    Parameters
    ----------
    feature : int
        The column that it takes.
    knots : array
        Two or more rising values of the feature.
    heights : array
        The function at each knot.
    """

    feature: int
    knots: Array
    heights: Array

    def __post_init__(self) -> None:
        _checks.count(self.feature, "feature", minimum=0)
        knots, heights = (_checks.finite(one, "A warp") for one in (self.knots, self.heights))
        fits = knots.ndim == 1 and len(knots) > 1 and knots.shape == heights.shape
        if not fits or (np.diff(knots) <= 0).any() or (np.diff(heights) < 0).any():
            raise ValueError("A warp needs two or more rising knots, and heights that never fall.")
        object.__setattr__(self, "knots", knots)
        object.__setattr__(self, "heights", heights)

    def __call__(self, values: Any) -> Array:
        return np.interp(values, self.knots, self.heights)


class WarpedMetric(SumMetric):
    """d²(x, y) = d²_quadratic(x, y) + Σ |warp(x) − warp(y)|, the metric of a `HybridLearner`.

    It depends on where x and y are, and not only on x − y.

    Parameters
    ----------
    quadratic : CompositionalMetric
        The quadratic part, with one region.
    warps : sequence of Warp
        The other part.
    center : array of shape (p,)
        A typical row, around which the unit ball is drawn.
    """

    def __init__(
        self, quadratic: CompositionalMetric, warps: Sequence[Warp], center: ArrayLike
    ) -> None:
        self._quadratic, self.warps = quadratic, tuple(warps)
        self.n_features, self.center = quadratic.n_features, _checks.finite(center, "center")
        is_inside = all(warp.feature < self.n_features for warp in self.warps)
        if quadratic.n_regions > 1 or self.center.shape != (self.n_features,) or not is_inside:
            raise ValueError(f"All parts must be on one region of {self.n_features} features.")

    @property
    def quadratic(self) -> CompositionalMetric:
        named = copy.copy(self._quadratic)
        named.feature_names = self.feature_names
        return named

    def parameters(self) -> dict[Any, float]:
        """The quadratic part's, and each rise under ("warp", feature, position)."""
        return self.quadratic.parameters() | {
            ("warp", warp.feature, k): rise
            for warp in self.warps
            for k, rise in enumerate(np.diff(warp.heights).tolist())
            if rise
        }

    def moved(self, feature: int, steps: Array) -> Array:
        start, own = self.center[feature], (one for one in self.warps if one.feature == feature)
        return sum((np.abs(warp(start + steps) - warp(start)) for warp in own), 0 * steps)

    @cached_property
    def _warped(self) -> list[int]:
        return [warp.feature for warp in self.warps]

    def _squared(self, X: Matrix) -> list[Matrix]:
        return super()._squared(shifted(X, self.center))

    def _absolute(self, X: Matrix) -> Array:
        columns = np.array(_checks.dense(X[:, self._warped]))
        for warp, column in zip(self.warps, columns.T, strict=True):
            column[:] = warp(column)
        return columns

    def __repr__(self) -> str:
        return f"WarpedMetric({self.n_features} features, {len(self.warps)} warps)"
