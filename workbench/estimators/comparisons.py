"""Comparisons as data: as arrays of rows, in folds, and as a score."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.problems import PairTerms


def are_spelt_out(X: Any) -> bool:
    """Whether X holds each comparison's rows, as X[triplets] does, and not a table."""
    return getattr(np.asarray(X[:1]) if isinstance(X, list | tuple) else X, "ndim", 0) == 3


def indexed(tuples: Any, y: Any) -> tuple[Array, Array | PairTerms]:
    """The distinct rows of an array of shape (T, 2, 3 or 4, features), and its comparisons."""
    tuples = _checks.finite(tuples, "X")
    size = tuples.shape[1]
    if size not in (2, 3, 4) or not tuples.size:
        raise ValueError(
            "A three-dimensional X holds pairs, triplets or quadruplets of rows, and so has shape "
            f"(T, 2, 3 or 4, features); got {tuples.shape}."
        )
    if (y is None) == (size == 2):
        raise ValueError(
            "Pairs need a y that says which are similar, and triplets and quadruplets take none."
        )
    rows, positions = np.unique(tuples.reshape(-1, tuples.shape[2]), axis=0, return_inverse=True)
    positions = positions.reshape(-1, size)
    return rows, PairTerms(positions, y, threshold=1.0) if size == 2 else positions


def with_threshold(terms: PairTerms, metric: Any, X: Matrix) -> PairTerms:
    """The pairs, with a threshold halfway between the two kinds' mean d² under this metric."""
    if terms.similar.all() or not terms.similar.any():
        raise ValueError("Learning from pairs needs both similar and dissimilar ones.")
    d = metric.powered_distances(X, *terms.pairs.T)
    middle = (d[terms.similar].mean() + d[~terms.similar].mean()) / 2
    return PairTerms(terms.pairs, terms.similar, middle)


def members(comparisons: Array | PairTerms) -> Array:
    """The rows that each one names, with its anchor first."""
    return comparisons.pairs if isinstance(comparisons, PairTerms) else comparisons


def chosen(comparisons: Array | PairTerms, at: Array) -> Array | PairTerms:
    if not isinstance(comparisons, PairTerms):
        return comparisons[at]
    thresholds = np.broadcast_to(comparisons.threshold, len(comparisons))
    return PairTerms(comparisons.pairs[at], comparisons.similar[at], thresholds[at])


def agreement(comparisons: Array | PairTerms, distance: Any, weights: Array | None) -> float:
    """The share whose near pair is the nearer by `distance(first, second)`. A tie counts half.

    For labelled pairs it is that share over every similar pair against every dissimilar one.
    """
    rows = members(comparisons)
    near = distance(rows[:, 0], rows[:, 1])
    if isinstance(comparisons, PairTerms):
        if len(set(comparisons.similar.tolist())) < 2:
            raise ValueError("A score on pairs needs both similar and dissimilar ones.")
        return float(roc_auc_score(comparisons.similar, -near, sample_weight=weights))
    far = distance(rows[:, 0 if rows.shape[1] == 3 else 2], rows[:, -1])
    return float(np.average((np.sign(far - near) + 1) / 2, weights=weights))
