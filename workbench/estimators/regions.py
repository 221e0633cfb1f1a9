"""A model's regions, kept as arrays: a label per training row, and a rule for new rows.

A new row goes to the nearest centre under feature weights. Where centres cannot describe the
regions, it goes to the region of the nearest training row.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.estimators.clustering import RSKC, centre_distances, kmeans, lloyd, means
from workbench.estimators.neighbours import Vote
from workbench.metrics import CompositionalMetric


class Partition(NamedTuple):
    """`centres` has one row for each distinct label, in sorted order, or is None."""

    labels: Array
    centres: Array | None
    weights: Array

    def assign(self, queries: Matrix, training_rows: Matrix) -> Array:
        if self.centres is None:
            names, codes = np.unique(self.labels, return_inverse=True)
            metric = CompositionalMetric(self.weights)
            return names[
                Vote(codes, len(names), 1).shares(metric, queries, training_rows).argmax(1)
            ]
        nearest = centre_distances(queries, self.centres, self.weights).argmin(axis=1)
        return np.unique(self.labels)[nearest]

    def of(self, queries: Matrix | None, training_rows: Matrix, given: Any) -> Array:
        """The region of each query, or else of each training row. `given` ones come first."""
        if given is not None:
            n_rows = (training_rows if queries is None else queries).shape[0]
            labels = np.full(n_rows, given) if np.ndim(given) == 0 else given
            return _checks.one_per_row(labels, n_rows, "regions")
        return self.labels if queries is None else self.assign(queries, training_rows)

    def attributes(self) -> dict[str, Any]:
        """What a fitted model shows of it."""
        return dict(zip(("regions_", "region_centers_", "region_weights_"), self, strict=True))

    def rescaled(self, factors: Array) -> "Partition":
        """The same regions, for rows that are multiplied by `factors`."""
        centres = None if self.centres is None else self.centres * factors
        return Partition(self.labels, centres, self.weights / factors**2)


def from_centres(X: Matrix, centres: Array, weights: Array) -> Partition:
    """The regions of these centres, less those that hold no row."""
    nearest = centre_distances(X, centres, weights).argmin(axis=1)
    used, labels = np.unique(nearest, return_inverse=True)
    return Partition(labels, centres[used], weights)


def from_labels(X: Matrix, labels: Any, centres: Any = None, weights: Any = None) -> Partition:
    """Given regions. The centres, by default the means, serve only if they reproduce them."""
    names, codes = _checks.encode(labels, X.shape[0], "regions")
    weights = np.ones(X.shape[1]) if weights is None else weights
    if np.shape(centres) != (len(names), X.shape[1]):
        centres = means(X, codes, np.zeros((len(names), X.shape[1])))
    centres = np.asarray(_checks.dense(centres), np.float64)
    agree = np.array_equal(centre_distances(X, centres, weights).argmin(axis=1), codes)
    return Partition(names[codes], centres if agree else None, weights)


def cluster(X: Matrix, clusterer: Any, n_regions: Any, seed: int) -> Partition:
    """Regions from the name of a method, or from any object with `fit_predict`."""
    if isinstance(clusterer, str):
        _checks.choice(clusterer, "clusterer", ("kmeans", "cosine", "rskc"))
        if _checks.count(n_regions, "n_regions") == 1:
            return from_labels(X, np.zeros(X.shape[0], np.int64))
        if clusterer != "rskc":
            centres = kmeans(X, n_regions, seed, spherical=clusterer == "cosine")[0]
            return from_centres(X, centres, np.ones(X.shape[1]))
        clusterer = RSKC(n_regions)
    if not hasattr(clusterer, "fit_predict"):
        raise ValueError(
            "clusterer must be 'kmeans', 'cosine', 'rskc' or an object with fit_predict; "
            f"got {clusterer!r}. Labels of your own go to fit, as regions=."
        )
    fitted = clone(clusterer, safe=False)
    if getattr(fitted, "random_state", 0) is None:
        fitted.random_state = seed
    labels = fitted.fit_predict(X)
    found = (getattr(fitted, name, None) for name in ("cluster_centers_", "feature_weights_"))
    return from_labels(X, labels, *found)


def refit(X: Matrix, labels: Array, metric: CompositionalMetric) -> Partition:
    """k-means from the present regions, weighting features as the learnt metrics do on average."""
    names, codes = np.unique(labels, return_inverse=True)
    local = np.array([atoms.diagonal() for atoms in metric.local])
    weights = metric.diagonal + metric.floor + np.average(local, 0, np.bincount(codes))
    centres = lloyd(X, means(X, codes, np.zeros((len(names), X.shape[1]))), weights)[1]
    moved = centre_distances(X, centres, weights).argmin(axis=1)
    if len(np.unique(moved)) < len(names):  # each metric must keep some rows
        return from_labels(X, labels)
    return Partition(names[moved], centres, weights)
