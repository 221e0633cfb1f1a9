"""The hybrid problem, which is ours and in neither paper: the sum of their two metrics."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from workbench import _checks, _clock, _display, _rounding
from workbench._readonly import frozen_matrix
from workbench._threads import blocks
from workbench._typing import Array, Matrix, Rows
from workbench.metrics import CompositionalMetric, HybridMetric, Metric, kernels
from workbench.problems.atoms import eigen_atoms
from workbench.problems.base import Reading, TripletProblem
from workbench.problems.comparisons import PairTerms
from workbench.problems.losses import Loss
from workbench.problems.regularisers import Ridge

MAX_FEATURES = 2000
MAX_DENSE_ENTRIES = 100_000_000  # of X or U, if it is given sparse
PAIRS_PER_BLOCK = 2048


class HybridProblem(TripletProblem):
    """Learn a full matrix M ⪰ 0 on the features X, and weights v ≥ 0 on other columns U.

        minimise  reg_matrix/2·‖M − I‖² + reg_weights/2·‖v − 1‖²
                  + alpha·Σ_t ℓ(margin_t + d²(i, j) − d²(i, k))

        where     d²(x, y) = (x − y)ᵀM(x − y) + Σ_k v_k·|U_k(x) − U_k(y)|

    Parameters
    ----------
    X : array of shape (n, p)
        With at most 2,000 columns.
    triplets : array of shape (T, 3) or (T, 4), or PairTerms
        Row indices: anchor, friend, impostor; or a near pair and a far pair; or `pair_terms`.
    U : array of shape (n, k), optional
        Any columns, such as ramps of the features.
    margin : float or array of shape (T,), default 1
        Above 0, unless the loss at 0 is positive or the terms are labelled pairs.
    alpha : float, default 1
    loss : {"hinge", "smooth_hinge", "squared_hinge", "logistic"} or Loss, default "logistic"
    reg_matrix, reg_weights : float, default 1
        Above 0.
    fixed : array or sparse matrix of shape (n, any), optional
        Columns whose squared Euclidean distance is added to d² as it is, with nothing learnt.
    weights : array of shape (T,), optional
        Each term's weight w_t in the loss and in the pull.
    pull : float, default 0
        Adds pull·Σ_t w_t·d²(i, j), as LMNN does.

    Examples
    --------
    >>> problem = HybridProblem([[0], [1], [2]], [[0, 1, 2]], U=[[0], [0], [1]], loss="hinge")
    >>> problem.residuals(problem.read(([[1.0]], [0.5])).metric).tolist()
    [-2.5]
    """

    option_names = ("margin", "alpha", "loss", "reg_matrix", "reg_weights", "weights", "pull")
    has_atoms = False
    regulariser: Ridge

    def __init__(
        self,
        X: Rows,
        triplets: ArrayLike | PairTerms,
        U: Rows | None = None,
        margin: ArrayLike = 1.0,
        alpha: float = 1.0,
        loss: str | Loss = "logistic",
        reg_matrix: float = 1.0,
        reg_weights: float = 1.0,
        *,
        fixed: Rows | None = None,
        weights: ArrayLike | None = None,
        pull: float = 0.0,
    ) -> None:
        given, X = locals(), _checks.as_matrix(X)
        if X.shape[1] > MAX_FEATURES:
            raise _checks.TooLargeError(
                f"The hybrid problem has a full matrix on its {X.shape[1]:,} features, and the "
                f"limit is {MAX_FEATURES:,}. Pass a few directions as X and the rows as fixed, as "
                "HybridLearner does."
            )
        self._set_data(_densified(X, "X"), triplets)
        self.U = _densified(_columns(U, X.shape[0], "U"), "U")
        self._fixed = frozen_matrix(_columns(fixed, X.shape[0], "fixed"))
        self.fixed_distances, self.fixed_errors = np.zeros((2, len(self.pairs)))
        if width := self._fixed.shape[1]:
            plain, pairs = CompositionalMetric.euclidean(width), self.pairs
            found = plain.enclose(self.fixed, pairs.first, pairs.second, None)
            self.fixed_distances, self.fixed_errors = found
        self._construct({name: given[name] for name in HybridProblem.option_names})

    def _set_options(self, **given: Any) -> None:
        self._set_loss(given["margin"], given["loss"], given["weights"], given["pull"])
        self.alpha = _checks.size(given["alpha"], "alpha", positive=True)
        self.reg_matrix = _checks.size(given["reg_matrix"], "reg_matrix", positive=True)
        self.reg_weights = _checks.size(given["reg_weights"], "reg_weights", positive=True)
        self.regulariser = Ridge(self.reg_matrix, self.reg_weights)

    @property
    def fixed(self) -> Matrix:
        return frozen_matrix(self._fixed)

    @property
    def n_weights(self) -> int:
        return int(self.U.shape[1])

    @property
    def n_parameters(self) -> int:
        return self.n_features * (self.n_features + 1) // 2 + self.n_weights

    @property
    def rows(self) -> Matrix:
        """X, U and `fixed` side by side, as this problem's metrics take them."""
        parts = [self.X, self.U, self.fixed]
        if sparse.issparse(self._fixed):
            return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
        return np.hstack(parts)

    def metric(self, factor: ArrayLike, weights: ArrayLike) -> HybridMetric:
        """The metric with M = factorᵀ·factor and v = weights."""
        return HybridMetric(factor, weights, self._fixed.shape[1])

    def least_metric(self) -> HybridMetric:
        return self.metric(np.empty((0, self.n_features)), np.zeros(self.n_weights))

    def between(self, start: HybridMetric, end: HybridMetric, share: float) -> HybridMetric:
        """The metric at this share of the way."""
        factor = np.vstack([np.sqrt(1 - share) * start.factor, np.sqrt(share) * end.factor])
        return self.metric(factor, (1 - share) * start.weights + share * end.weights)

    def differences(self) -> Any:
        """Each block of pairs, with x − y for its pairs."""
        X, pairs = self.X, self.pairs
        for part in blocks(len(pairs), PAIRS_PER_BLOCK):
            _clock.checkpoint()
            yield part, X[pairs.first[part]] - X[pairs.second[part]]

    def weighted_distances(self, weights: Array) -> Array:
        """Σ_k v_k·|U_k(x) − U_k(y)| for each pair."""
        ends = self.pairs.first, self.pairs.second
        return kernels.cityblock_distances(self.U, self.U, *ends, weights)

    def weighted_sums(self, pair_weights: Array) -> Array:
        """The adjoint of `weighted_distances`."""
        return kernels.cityblock_sums(self.U, self.pairs.first, self.pairs.second, pair_weights)

    def typical_sizes(self) -> tuple[Array, Array]:
        """Entries of M's diagonal and of v, none above 1, that put pairs about a margin apart."""
        squares = sum((delta**2).sum(axis=0) for _, delta in self.differences())
        sums = self.weighted_sums(np.ones(len(self.pairs)))
        whole = self.terms.unit * len(self.pairs)
        return whole / np.maximum(squares, whole), whole / np.maximum(sums, whole)

    def read(self, answer: Any) -> Reading:
        """A metric, or the pair (M, v). Without U, v may be None."""
        if isinstance(answer, Metric):
            return super().read(answer)
        p, k, form = self.n_features, self.n_weights, "A hybrid answer is a metric, or (M, v)"
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise ValueError(f"{form}; got {type(answer).__name__}.")
        M = _checks.as_matrix(answer[0], "M")
        v = _checks.finite(() if answer[1] is None else answer[1], "v")
        if M.shape != (p, p) or v.size != k or (k and k not in v.shape):
            raise ValueError(f"{form}, of shapes {(p, p)} and {(k,)}; got {M.shape} and {v.shape}.")
        M, v = _checks.dense(M), v.ravel()
        quadratic = np.concatenate([(d @ M * d).sum(axis=1) for _, d in self.differences()])
        distances = quadratic + self.weighted_distances(v) + self.fixed_distances
        return Reading(*self.from_matrix(M, v), distances)

    def from_matrix(self, given: Array, v: Array) -> tuple[HybridMetric, float]:
        """The metric of M and v, and how far they were outside their cones."""
        M = (given + given.T) / 2
        atoms = eigen_atoms(M, np.sqrt(self.typical_sizes()[0]))
        factor = atoms.vectors.toarray() * np.sqrt(atoms.weights)[:, None]
        lost = max(0.0, np.abs(given - M).max(), -np.linalg.eigvalsh(M)[0], -v.min(initial=0))
        return self.metric(factor, np.maximum(v, 0.0)), float(lost)

    def pair_distances(self, metric: HybridMetric) -> Array:
        self._check_fits(metric)
        squares = [((delta @ metric.factor.T) ** 2).sum(axis=1) for _, delta in self.differences()]
        rest = self.weighted_distances(metric.weights)
        return np.concatenate(squares) + rest + self.fixed_distances

    def enclose(self, metric: HybridMetric) -> tuple[Array, Array]:
        """The metric's d² on each pair, and how far rounding can have moved it."""
        self._check_fits(metric)
        L, doubt = metric.factor.T, _rounding.gamma(self.n_features + 2)
        squares, errors = np.empty((2, len(self.pairs)))
        for part, delta in self.differences():
            images, slips = delta @ L, doubt * (np.abs(delta) @ np.abs(L))
            squares[part] = (images**2).sum(axis=1)
            errors[part] = (slips * (2 * np.abs(images) + slips)).sum(axis=1)
        distances = squares + self.weighted_distances(metric.weights) + self.fixed_distances
        sums = _rounding.gamma(len(metric.factor) + self.n_weights + 6) * distances
        return distances, 1.01 * (errors + self.fixed_errors) + sums

    def violation(self, metric: HybridMetric) -> float:
        self._check_fits(metric)
        return float(max(0.0, -metric.weights.min(initial=0)))

    def violation_scale(self, metric: HybridMetric) -> float:
        size = (metric.factor**2).sum() + metric.weights.sum()
        return float(max(size, self.typical_sizes()[0].min()))

    def repair(self, metric: HybridMetric) -> HybridMetric:
        """Any factor gives a PSD matrix. A new object checks what a caller may have changed."""
        self._check_fits(metric)
        return self.metric(metric.factor, np.maximum(metric.weights, 0.0))

    def _check_fits(self, metric: Any) -> None:
        widths = self.n_features, self.n_weights, self._fixed.shape[1]
        is_hybrid = isinstance(metric, HybridMetric)
        if not is_hybrid or (metric.factor.shape[1], len(metric.weights), metric.n_fixed) != widths:
            raise ValueError(
                f"This problem needs a HybridMetric with {widths[0]} features, {widths[1]} weights "
                f"and {widths[2]} fixed columns; got {metric!r}."
            )

    def _repr_html_(self) -> str:
        return _display.hybrid_html(self)


def _columns(given: Any, n_rows: int, name: str) -> Matrix:
    is_empty = given is None or getattr(given, "shape", None) == (n_rows, 0)
    columns = np.empty((n_rows, 0)) if is_empty else _checks.as_matrix(given, name)
    if columns.shape[0] != n_rows:
        raise ValueError(f"{name} has {columns.shape[0]} rows, and X has {n_rows}.")
    return columns


def _densified(columns: Matrix, name: str) -> Array:
    if sparse.issparse(columns) and columns.shape[0] * columns.shape[1] > MAX_DENSE_ENTRIES:
        raise _checks.TooLargeError(
            f"{name} is held dense, and would pass the limit of {MAX_DENSE_ENTRIES:,} entries. "
            "Pass sparse rows as fixed."
        )
    return _checks.dense(columns)
