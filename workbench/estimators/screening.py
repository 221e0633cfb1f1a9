"""Whether `HybridLearner` should keep all features, and how far to trust class scores."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from workbench._typing import Array, Matrix
from workbench._warnings import muted
from workbench.estimators import bases, neighbours, scaling
from workbench.estimators.sclm import SCLM
from workbench.metrics import CompositionalMetric, Metric
from workbench.metrics.ties import heights

MAX_ROWS = 3000  # on which features are selected and candidates are tried
MAX_SELECTED = 50
LEAST_SHARE = 0.02  # of what the heaviest feature adds to d²
SELECTION_TOL = 0.01  # it only ranks and weights the features
GOOD_ENOUGH = 0.95  # an accuracy that leaves selection too little to gain
HELD_OUT = 4  # every so many rows judge the candidates
# Leads in standard errors (McNemar's z): over Euclidean distance on seen rows, for a selection to
# be worth a trial, and of either candidate on unseen rows, for the trial to end early.
PROMISING, CLEAR = 3.0, 2.0
ENOUGH_JUDGES = 300  # rows, after which a trial ends however close it is
ENOUGH_TO_SELECT = 2000  # rows, from which selecting again with the judges would gain little
SCORE_WEIGHTS = (10.0, 1.0, 0.1)  # of the class scores against the Euclidean distance


class Choice(NamedTuple):
    """A basis, with the `weight` of its class scores or the `emphasis` of its features."""

    basis: str
    weight: float = SCORE_WEIGHTS[0]
    emphasis: Any = None


# The hybrid on a choice, fitted to these rows and labels.
Fitter = Callable[[Choice, Matrix, Array], Any]


def selection(X: Matrix, y: Array, seed: int, options: dict[str, Any]) -> Choice:
    """The features' weights in a diagonal SCLM, which sets those of noise to 0."""
    rows, weights = _sample(X, y, seed), np.zeros(X.shape[1])
    if _can_mine(y[rows]):
        model = SCLM(
            scaling="none",
            lambda_local=0.0,
            tol=SELECTION_TOL,
            solver_options=options,
            random_state=seed,
        )
        with muted(ConvergenceWarning):
            weights = model.fit(X[rows], y[rows]).solution_.metric.diagonal
    weights = weights if weights.any() else np.ones(len(weights))
    # A rare category may get a large weight yet add little, so features rank by what they add.
    added = weights * scaling.deviations(X[rows]) ** 2
    added = added if added.any() else weights
    is_kept = added >= LEAST_SHARE * added.max()
    is_kept[np.argsort(-added, kind="stable")[MAX_SELECTED:]] = False
    return Choice("selected", emphasis=is_kept * np.minimum(weights / weights[added.argmax()], 1))


def for_table(
    X: Matrix, y: Array, k: int, seed: int, options: dict[str, Any], fitted: Fitter
) -> Choice:
    """All features, unless the model on a selection classifies unseen rows better."""
    rows, everything = _sample(X, y, seed), Choice("features")
    plain = _hits(CompositionalMetric.euclidean(X.shape[1]), X, y, rows, None, k)
    if plain.mean() >= GOOD_ENOUGH:
        return everything
    leads = np.empty(0, int)
    for train, test in _folds(rows):
        if not _can_mine(y[train]):
            return everything
        selected = selection(X[train], y[train], seed, options)
        if not len(leads):
            own = _hits(CompositionalMetric(selected.emphasis), X, y, rows, None, k)
            if _evidence(own - plain) < PROMISING:
                return everything
        models = (fitted(one, X[train], y[train]) for one in (selected, everything))
        own, other = (model.predict(X[test]) == y[test] for model in models)
        leads = np.r_[leads, own.astype(int) - other]
        is_moot = np.mean(leads != 0) <= 1 - GOOD_ENOUGH  # the two all but agree
        if is_moot or len(leads) >= ENOUGH_JUDGES or abs(_evidence(leads)) >= CLEAR:
            break
    if leads.sum() <= 0:
        return everything
    return selected if len(train) >= ENOUGH_TO_SELECT else selection(X, y, seed, options)


def _evidence(leads: Array) -> float:
    """McNemar's z, from 1 where only the first candidate is right and −1 where only the second."""
    return float(leads.sum() / np.sqrt(np.count_nonzero(leads) or 1))


def for_wide_rows(
    X: Matrix, y: Array, k: int, seed: int, options: dict[str, Any], is_auto: bool
) -> Choice:
    """Class scores at their best weight, or a selection, by k-NN on rows that neither has seen.

    Scores that do best at their least weight are of no use, and give way to principal components.
    """
    train, test = next(_folds(_sample(X, y, seed)))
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
    """1 for each test row that is classified rightly; without any, by leave-one-out."""
    vote = neighbours.Vote(y[train], int(y.max()) + 1, min(k, len(train) - 1))
    rows, own = (train, np.arange(len(train))) if test is None else (test, None)
    return (vote.shares(metric, X[rows], X[train], own=own).argmax(axis=1) == y[rows]).astype(int)


def _sample(X: Matrix, y: Array, seed: int) -> Array:
    """All rows or a random `MAX_ROWS`, by class and then by what they hold, never by position."""
    order = np.lexsort((heights(X), y))
    return order[np.sort(np.random.default_rng(seed).permutation(len(y))[:MAX_ROWS])]


def _folds(rows: Array) -> Iterator[tuple[Array, Array]]:
    """The training and the held-out rows of each fold."""
    for first in range(min(HELD_OUT, len(rows))):
        yield np.delete(rows, np.s_[first::HELD_OUT]), rows[first::HELD_OUT]


def _can_mine(y: Array) -> bool:
    return 1 < len(np.unique(y)) < len(y)
