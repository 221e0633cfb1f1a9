"""What `HybridLearner` learns its matrix on: the features, a few of them, or a few directions."""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.utils.extmath import randomized_svd

from workbench import _checks
from workbench._threads import blocks
from workbench._typing import Array, Matrix
from workbench.estimators.lifts import Lift
from workbench.metrics import Warp
from workbench.metrics.origins import medians, shifted

MAX_DIRECTIONS = 100
RIDGE = 1.0  # of the class scores' regression, on rows of mean squared length 1
MAX_DIRECT = 4000  # rows or features, up to which that regression is solved by a factorisation
FOLDS = 5  # that stand in for leaving one out, beyond that size


def on_features(X: Matrix, n_ramps: int, emphasis: Array | None = None) -> Lift:
    """Each feature of some `emphasis`, with ramps of equal height between its quantiles."""
    emphasis = np.ones(X.shape[1]) if emphasis is None else emphasis
    used, center = np.flatnonzero(emphasis), np.zeros(X.shape[1])
    columns = _checks.dense(X[:, used])
    center[used] = np.median(columns, axis=0)
    roots = np.sqrt(emphasis[used])
    directions = sparse.csr_array((roots, used, np.arange(len(used) + 1)), (len(used), X.shape[1]))

    quantiles = np.quantile(columns, np.linspace(0, 1, n_ramps + 1), axis=0).T
    warps = [
        Warp(feature, knots, emphasis[feature] * np.arange(len(knots)))
        for feature, knots in zip(used.tolist(), map(np.unique, quantiles), strict=True)
        if len(knots) > 1
    ]
    return Lift(center, directions, tuple(warps))


def on_components(X: Matrix, seed: int) -> Lift:
    """The leading singular directions, beside the Euclidean distance. They need no labels."""
    center, rows, length = _unit_rows(X)
    directions = randomized_svd(rows, min(MAX_DIRECTIONS, *X.shape), random_state=seed)[2]
    return Lift(center, directions / length, floor=length**-2)


def on_scores(X: Matrix, y: Array, weights: Array, seed: int) -> Lift:
    """Each class's score by ridge regression, beside the Euclidean distance.

    A training row's own scores flatter it, so the lift also holds those that it gets when left out.
    """
    center, rows, length = _unit_rows(X)
    targets = _targets(y, seed)
    targets = targets - np.average(targets, axis=0, weights=weights)
    # A column of ones gives the regression its intercept.
    rows = (sparse.hstack if sparse.issparse(rows) else np.hstack)([rows, np.ones((len(y), 1))])
    rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
    if min(rows.shape) <= MAX_DIRECT:
        coefficients, held_out = _by_factorising(rows, targets, weights)
    else:
        by_class = np.lexsort([np.random.default_rng(seed).random(len(y)), y])
        coefficients, held_out = _by_iterating(rows, targets, weights, np.argsort(by_class) % FOLDS)
    return Lift(center, coefficients[:-1].T / length, (), length**-2, held_out - coefficients[-1])


def emphasised(lift: Lift, weight: float) -> Lift:
    """The lift with so much more weight on its directions, against its floor."""
    return replace(lift.scaled(weight, 1.0), floor=lift.floor)


def _unit_rows(X: Matrix) -> tuple[Array, Matrix, float]:
    """The centre, which keeps sparse rows sparse; the rows around it; and their divisor."""
    rows = shifted(X, center := medians(X))
    length = float(np.sqrt((rows * rows).sum() / X.shape[0])) or 1.0
    return center, rows / length, length


def _targets(y: Array, seed: int) -> Array:
    """A corner of a simplex for each class, or a random unit vector if there are too many."""
    n_classes = int(y.max()) + 1
    if n_classes <= MAX_DIRECTIONS:
        return np.eye(n_classes)[y]
    codes = np.random.default_rng(seed).normal(size=(n_classes, MAX_DIRECTIONS))
    return (codes / np.linalg.norm(codes, axis=1, keepdims=True))[y]


def _by_factorising(rows: Matrix, targets: Array, weights: Array) -> tuple[Array, Array]:
    """The coefficients, and each row's exact prediction by the other rows."""
    roots = np.sqrt(weights)[:, None]
    A, is_wide = sparse.diags_array(roots[:, 0]) @ rows, rows.shape[0] < rows.shape[1]
    gram = _checks.dense(A @ A.T if is_wide else A.T @ A)
    inverse = linalg.inv(gram + RIDGE * np.eye(len(gram)), overwrite_a=True)
    if is_wide:
        coefficients = A.T @ (inverse @ (roots * targets))
        unexplained = RIDGE * inverse.diagonal()
    else:
        coefficients = inverse @ (A.T @ (roots * targets))
        parts = (A[part] for part in blocks(len(targets), MAX_DIRECT))
        unexplained = 1 - np.concatenate([(one * (one @ inverse)).sum(axis=1) for one in parts])
    return coefficients, targets - (targets - rows @ coefficients) / unexplained[:, None]


def _by_iterating(
    rows: Matrix, targets: Array, weights: Array, folds: Array
) -> tuple[Array, Array]:
    """The coefficients, and each row's prediction by the other folds."""

    def regress(shares: Array) -> Array:
        def times(x: Array) -> Array:
            return rows.T @ (shares * (rows @ x)) + RIDGE * x

        normal = LinearOperator((rows.shape[1],) * 2, times, dtype=np.float64)
        return np.column_stack([cg(normal, rows.T @ (shares * t), rtol=1e-4)[0] for t in targets.T])

    held_out = np.empty_like(targets)
    for fold in range(FOLDS):
        held_out[folds == fold] = rows[folds == fold] @ regress(weights * (folds != fold))
    return regress(weights), held_out
