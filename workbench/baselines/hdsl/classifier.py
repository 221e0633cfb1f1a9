"""The HDSL classifier."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench import _checks, _labels
from workbench._interrupts import Interrupted
from workbench._refit import FitInterrupted, all_or_nothing
from workbench._threads import blocks
from workbench._typing import Array, Matrix, Rows
from workbench._warnings import warn
from workbench.baselines.hdsl.problem import HDSLProblem
from workbench.blocks.hull import lowest
from workbench.estimators.neighbours import Vote
from workbench.metrics.neighbours import BLOCK_ENTRIES, Around
from workbench.metrics.ties import are_tied
from workbench.problems import neighbor_triplets, random_triplets
from workbench.solvers import Solver, Status, solve

# Past both, one oracle call takes tens of seconds.
MAX_ROW_LENGTH, MAX_PRODUCTS = 5000, 5e10


@dataclass(repr=False, eq=False)
class HDSL(ClassifierMixin, BaseEstimator):
    """A vote of the most similar rows under a sparse bilinear similarity xᵀMy.

    This is high-dimensional similarity learning (Liu, Bellet and Sha, AISTATS 2015).
    `HDSLProblem` states what is minimised. Rows are dense or sparse, and best of equal length.

    Parameters
    ----------
    n_neighbors : int, default 3
        How many rows vote.
    scale : float or "auto", default "auto"
        λ. "auto" is the number of features in use over the rows' mean squared length.
    n_friends : int, default 3
        The nearest rows of its own class that each row is compared with.
    n_impostors : int, default 5
        The nearest rows of other classes, each of which makes a triplet with each friend.
    n_random : int, default 15
        How many random triplets to add per row.
    tol : float, default 1e-3
        The certified relative gap at which to stop.
    max_iter : int, optional
        A limit on the solver's iterations.
    max_time : float, optional
        A limit on the solver's seconds.
    warm_start : bool, default False
        Whether `fit` starts from the last fit's M, rescaled to the new λ.
    solver : str or Solver, default "corrective-fw"
        A Frank-Wolfe variant, by name or as an object.
    random_state : int or RandomState, optional
        Seeds the random triplets.

    Attributes
    ----------
    solution_ : Solution
        The certified solution, whose `metric` is a `BilinearSimilarity`.
    dual_gap_ : float
        How far its objective can be above the optimum.
    scale_ : float
        The λ that was used.
    n_iter_ : int
        The length of the solver's history.
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    y_ : ndarray of shape (rows,)
        Each training row's position in `classes_`.
    embedding_ : ndarray or sparse matrix of shape (rows, atoms)
        The training rows, mapped to where dot products are similarities.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.
    """

    n_neighbors: int = 3
    _: KW_ONLY
    scale: float | str = "auto"
    n_friends: int = 3
    n_impostors: int = 5
    n_random: int = 15
    tol: float = 1e-3
    max_iter: int | None = None
    max_time: float | None = None
    warm_start: bool = False
    solver: str | Solver = "corrective-fw"
    random_state: int | np.random.RandomState | None = None

    @all_or_nothing
    def fit(self, X: Rows, y: Array) -> Self:
        """Learn the similarity from labelled rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Their classes.

        Returns
        -------
        Self
            This estimator, fitted.
        """
        _checks.count(self.n_neighbors, "n_neighbors")
        _labels.require_aligned(X, y=y)
        rows, y = validate_data(self, X, y, accept_sparse="csr", ensure_min_samples=2)
        check_classification_targets(y)
        rows = _checks.as_matrix(rows)
        _check_size(rows)
        classes, codes = _checks.encode(y, rows.shape[0], "y")
        scale: Any = _natural_scale(rows) if self.scale == "auto" else self.scale
        problem = HDSLProblem(rows, self._triplets(rows, codes), scale)

        start = getattr(self, "solution_", None) if self.warm_start else None
        if start is not None and start.metric.n_features != problem.n_features:
            start = None
        limits = {"max_iter": self.max_iter, "max_time": self.max_time}
        options = {name: limit for name, limit in limits.items() if limit is not None}
        try:
            solution = solve(problem, self.solver, self.tol, warm_start=start, **options)
        except Interrupted as interrupt:
            if (solution := interrupt.result) is None or not solution.iterations:
                raise

        self.classes_, self.y_, self.embedding_ = classes, codes, solution.metric.embed(rows)
        self.solution_, self.dual_gap_, self.scale_ = solution, solution.gap, problem.scale
        self.n_iter_ = len(solution.history)
        if solution.status == Status.INTERRUPTED:
            raise FitInterrupted(self)
        if solution.status != Status.OPTIMAL:
            warn(
                f"HDSL is not certified: it ended ({solution.status}) with a relative gap of "
                f"{solution.relative_gap:.2g}. Raise max_iter, max_time or tol.",
                ConvergenceWarning,
            )
        return self

    def _triplets(self, X: Matrix, y: Array) -> Array:
        near = neighbor_triplets(X, y, self.n_friends, self.n_impostors)
        if _checks.count(self.n_random, "n_random", minimum=0) == 0:
            return near
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        return np.vstack([near, random_triplets(y, self.n_random * len(y), seed)])

    def most_similar(self, X: Rows) -> Array:
        """Each row's `n_neighbors` training rows, most similar first; ties by lower index.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The queries.

        Returns
        -------
        ndarray of shape (rows, n_neighbors)
            Positions among the training rows.
        """
        blocked = self._similarities(X)
        return np.array([lowest(-row, self.n_neighbors) for block in blocked for row in block])

    def _similarities(self, X: Rows) -> Iterator[Array]:
        """The rows' similarities to the training rows, a block at a time."""
        check_is_fitted(self)
        if (k := self.n_neighbors) > len(self.y_):
            raise ValueError(f"n_neighbors={k}, but there are only {len(self.y_)} training rows.")
        rows = validate_data(self, X, accept_sparse="csr", reset=False)
        queries, points = self.solution_.metric.embed(rows), self.embedding_.T
        for part in blocks(rows.shape[0], BLOCK_ENTRIES // len(self.y_)):
            yield _checks.dense(queries[part] @ points)

    def predict(self, X: Rows) -> Array:
        """The class with the most votes. A tie goes to the class of the more similar row.

        Training rows that are tied for the last places share them.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The queries.

        Returns
        -------
        ndarray of shape (rows,)
            Labels from `classes_`.
        """
        winners = np.concatenate([self._winners(-block) for block in self._similarities(X)])
        return self.classes_[winners]

    def score(self, X: Rows, y: Array, sample_weight: Array | None = None) -> float:
        """The accuracy on these labelled rows."""
        _labels.require_aligned(X, y=y, sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))

    def _winners(self, values: Array) -> Array:
        """Each row's class, from values that are lowest for the most similar."""
        k = self.n_neighbors
        edge = np.partition(values, k - 1, axis=1)[:, [k - 1]]
        at = np.nonzero((values <= edge) | are_tied(values, edge))
        order = np.lexsort((values[at], at[0]))
        near = Around(at[0][order], at[1][order], values[at][order])
        shares = Vote(self.y_, len(self.classes_), k).tally(near)
        closest = np.full(shares.shape, np.inf)
        np.minimum.at(closest, (near.queries, self.y_[near.points]), near.values)
        return np.lexsort((closest, -shares))[:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _check_size(X: Matrix) -> None:
    lengths = np.diff(X.indptr) if sparse.issparse(X) else np.count_nonzero(X, axis=1)
    if lengths.max() > MAX_ROW_LENGTH and (products := np.sum(lengths**2.0)) > MAX_PRODUCTS:
        raise _checks.TooLargeError(
            f"HDSL's oracle would multiply {products:.1e} pairs of entries at each call, on rows "
            f"with up to {lengths.max():,} of them. Its limit for such long rows is "
            f"{MAX_PRODUCTS:.0e}. Reduce the features first, as by PCA."
        )


def _natural_scale(X: Matrix) -> float:
    """The λ at which a trace spread evenly over the features gives xᵀMx = 2 on average."""
    squares = (X * X).sum(axis=0)
    return float(np.count_nonzero(squares) * X.shape[0] / squares.sum()) if squares.any() else 1.0
