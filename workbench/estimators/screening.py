"""Whether `HybridLearner` should keep all features, and how far to trust class scores."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from workbench._typing import Array, Matrix
from workbench.estimators import bases, neighbours
from workbench.estimators.learner import FitInterrupted
from workbench.estimators.sclm import SCLM
from workbench.metrics import CompositionalMetric, Metric

MAX_ROWS = 3000  # on which features are selected and candidates are tried
MAX_SELECTED = 50
LEAST_SHARE = 0.02  # of the heaviest feature's weight
# Selection has seen the rows that judge it, so it must win by many standard errors (McNemar's z).
LEAST_EVIDENCE = 3.5
GOOD_ENOUGH = 0.95  # an accuracy that leaves selection too little to gain
HELD_OUT = 4  # every so many rows judge the candidates for wide rows
SCORE_WEIGHTS = (10.0, 1.0, 0.1)  # of the class scores against the Euclidean distance


class Choice(NamedTuple):
    """A basis, with the `weight` of its class scores or the `emphasis` of its features."""

    basis: str
    weight: float = SCORE_WEIGHTS[0]
    emphasis: Any = None


def selection(X: Matrix, y: Array, seed: int, options: dict[str, Any]) -> Choice:
    """The features' weights in a diagonal SCLM, which sets those of noise to 0.

    `options` are the hybrid's `solver_options`, of which only some suit another solver.
    """
    rows, weights = _sample(y, seed), np.zeros(X.shape[1])
    if _can_mine(y[rows]):
        shared = {name: one for name, one in options.items() if name in ("max_time", "progress")}
        model = SCLM(
            scaling="none", lambda_local=0.0, tol=1e-3, solver_options=shared, random_state=seed
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            try:
                weights = model.fit(X[rows], y[rows]).solution_.metric.diagonal
            except FitInterrupted:
                raise KeyboardInterrupt from None  # its model is not the caller's
    shares = weights / weights.max() if weights.any() else np.ones(len(weights))
    shares[np.argsort(-shares, kind="stable")[MAX_SELECTED:]] = 0.0
    return Choice("selected", emphasis=shares * (shares >= LEAST_SHARE))


def is_text(X: Matrix) -> bool:
    """Whether sparse rows are all terms. Numbers beside one-hot columns fill their own."""
    if not sparse.issparse(X):
        return False
    lengths = (X * X).sum(axis=1)
    is_normalised = np.allclose(lengths[lengths > 0], lengths.max())
    return bool(is_normalised or np.bincount(X.indices).max() < X.shape[0] / 2)


def for_table(X: Matrix, y: Array, k: int, seed: int, options: dict[str, Any]) -> Choice:
    """All features, unless a selection is far better by leave-one-out."""
    rows = _sample(y, seed)
    plain = _hits(CompositionalMetric.euclidean(X.shape[1]), X, y, rows, None, k)
    if plain.mean() >= GOOD_ENOUGH:
        return Choice("features")
    selected = selection(X, y, seed, options)
    own = _hits(CompositionalMetric(selected.emphasis), X, y, rows, None, k)
    is_better = own.sum() - plain.sum() > LEAST_EVIDENCE * np.sqrt(np.sum(own != plain))
    return selected if is_better else Choice("features")


def for_wide_rows(
    X: Matrix, y: Array, k: int, seed: int, options: dict[str, Any], is_auto: bool
) -> Choice:
    """Class scores at their best weight, or a selection, by k-NN on rows that neither has seen.

    Scores that do best at their least weight are of no use, and give way to principal components.
    """
    rows = _sample(y, seed)
    rows = rows[np.argsort(y[rows], kind="stable")]
    test, train = rows[::HELD_OUT], np.delete(rows, np.s_[::HELD_OUT])
    if not _can_mine(y[train]):
        return Choice("scores")

    def hits(metric: Metric) -> int:
        return int(_hits(metric, X, y, train, test, k).sum())

    lift = bases.on_scores(X[train], y[train], np.ones(len(train)), seed)
    by_weight = {weight: hits(bases.emphasised(lift, weight).metric()) for weight in SCORE_WEIGHTS}
    best = max(by_weight, key=by_weight.__getitem__)
    if is_auto and by_weight[best] < GOOD_ENOUGH * len(test):
        rival = CompositionalMetric(selection(X[train], y[train], seed, options).emphasis)
        if hits(rival) > by_weight[best]:
            return selection(X, y, seed, options)
    return Choice("components" if is_auto and best == min(SCORE_WEIGHTS) else "scores", best)


def _hits(metric: Metric, X: Matrix, y: Array, train: Array, test: Array | None, k: int) -> Array:
    """Which test rows the training rows classify rightly; without any, by leave-one-out."""
    queries, k = None if test is None else X[test], min(k, len(train) - 1)
    distances, found = neighbours.search(metric, queries, X[train], k)
    shares = neighbours.vote(distances, y[train][found], int(y.max()) + 1, "uniform")
    return shares.argmax(axis=1) == y[train if test is None else test]


def _sample(y: Array, seed: int) -> Array:
    """All rows in their order, or a random `MAX_ROWS` of them."""
    return np.sort(np.random.default_rng(seed).permutation(len(y))[:MAX_ROWS])


def _can_mine(y: Array) -> bool:
    return 1 < len(np.unique(y)) < len(y)
