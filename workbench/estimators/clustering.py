"""k-means and two variants, on dense or sparse rows.

Each gives centres and feature weights w, and a row belongs to the centre c with the least
Σ_j w_j·(x_j − c_j)².

**Robust sparse k-means** (RSKC; Kondo, Salibian-Barrera and Zamar) maximises Σ_j w_j·B_j over
partitions and over w ≥ 0 with ‖w‖₂ ≤ 1 and ‖w‖₁ ≤ s. B_j is feature j's between-cluster sum of
squares, without the rows that lie farthest from their centres, with or without the weights.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench import _checks
from workbench._refit import all_or_nothing
from workbench._typing import Array, Matrix
from workbench.metrics.origins import is_half_full, shifted

N_STARTS = 5
MAX_STEPS = 100


def centre_distances(X: Matrix, centres: Array, weights: Array) -> Array:
    """Σ_j w_j·(x_j − c_j)² for each row and centre."""
    origin = centres.mean(axis=0)  # far from 0, the expansion below would cancel
    origin = origin * is_half_full(X) if sparse.issparse(X) else origin
    X, centres = shifted(X, origin), centres - origin
    return ((X * X) @ weights)[:, None] - 2 * (X @ (centres * weights).T) + centres**2 @ weights


def means(X: Matrix, labels: Array, fallback: Array) -> Array:
    """The mean of the rows with each label. A negative label is left out."""
    members = (labels == np.arange(len(fallback))[:, None]).astype(np.float64)
    sizes = members.sum(axis=1, keepdims=True)
    return np.where(sizes > 0, (X.T @ members.T).T / np.maximum(sizes, 1), fallback)


def lloyd(
    X: Matrix, centres: Array, weights: Array, trim: float = 0.0, spherical: bool = False
) -> tuple[float, Array, Array]:
    """Lloyd's steps: the cost, the centres, and the labels, with −1 for a trimmed row."""
    labels = np.empty(0, np.int64)
    for _ in range(MAX_STEPS):
        distances = centre_distances(X, centres, weights)
        previous, nearest = labels, distances.min(axis=1)
        labels = _trimmed(distances.argmin(axis=1), nearest, trim)
        if np.array_equal(labels, previous):
            break
        centres = means(X, labels, centres)
        if spherical:
            centres = normalize(centres)
    return float(nearest[labels >= 0].sum()), centres, labels


def kmeans(
    X: Matrix, k: int, seed: int, trim: float = 0.0, spherical: bool = False
) -> tuple[Array, Array]:
    """The centres and labels of the best of several starts.

    `spherical` keeps rows and centres at length 1, so the nearest centre has the largest cosine.
    """
    if k > X.shape[0]:
        raise ValueError(f"{k} regions were asked for among {X.shape[0]} rows.")
    X, rng = normalize(X) if spherical else X, np.random.RandomState(seed)
    ones = np.ones(X.shape[1])
    pool = X
    if spherical or trim:  # neither a zero row nor an outlier should seed a cluster
        far = centre_distances(X, np.asarray(X.mean(axis=0)).reshape(1, -1), ones)[:, 0]
        usable = (X * X) @ ones > 0 if spherical else _trimmed(np.zeros(len(far)), far, trim) == 0
        pool = X[np.flatnonzero(usable)] if usable.sum() >= k else X
    if sparse.issparse(pool):
        pool = sparse.csr_matrix((pool.data, pool.indices, pool.indptr), pool.shape)
    starts = (kmeans_plusplus(pool, k, random_state=rng)[0] for _ in range(N_STARTS))
    runs = (lloyd(X, start, ones, trim, spherical) for start in starts)
    return min(runs, key=lambda run: run[0])[1:]


def sparse_weights(scores: Array, bound: float) -> Array:
    """The w ≥ 0 with ‖w‖₂ ≤ 1 and ‖w‖₁ ≤ bound that maximises ⟨w, scores⟩: a soft threshold.

    >>> sparse_weights(np.array([4.0, 3.0, 0.0]), bound=2).tolist()
    [0.8, 0.6, 0.0]
    """

    def shrunk(threshold: float) -> Array:
        w = np.maximum(scores - threshold, 0.0)
        w = w if w.any() else (scores == scores.max()).astype(np.float64)
        return w / np.linalg.norm(w)

    low, high = 0.0, float(scores.max())
    if shrunk(low).sum() <= bound:
        return shrunk(low)
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if shrunk(middle).sum() > bound else (low, middle)
    w = shrunk(high)
    return w * min(1.0, bound / w.sum())  # tied top scores can still exceed the bound


def _trimmed(labels: Array, distances: Array, trim: float) -> Array:
    labels = labels.copy()
    if count := int(trim * len(labels)):
        labels[np.argsort(distances, kind="stable")[-count:]] = -1
    return labels


@dataclass(repr=False, eq=False)
class RSKC(ClusterMixin, BaseEstimator):
    """Robust sparse k-means.

    Parameters
    ----------
    n_clusters : int, default 3
        How many clusters to find.
    l1_bound : float, optional
        At least 1; smaller keeps fewer features. By default half the root of their number.
    trim : float, default 0.1
        The share of rows that is treated as outliers.
    random_state : int, RandomState or None
        Seeds the starts.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, features)
        The centres.
    feature_weights_ : ndarray of shape (features,)
        The weights under which rows join them.
    labels_ : ndarray of shape (n,)
        Each row's cluster. Outliers get one too.
    """

    n_clusters: int = 3
    l1_bound: float | None = None
    trim: float = 0.1
    random_state: object = None

    @all_or_nothing
    def fit(self, X: Matrix, y: object = None) -> "RSKC":
        X = _checks.as_matrix(validate_data(self, X, accept_sparse="csr"))
        default = max(1.5, np.sqrt(X.shape[1]) / 2)
        bound = default if self.l1_bound is None else _checks.number(self.l1_bound, "l1_bound")
        if bound < 1 or _checks.number(self.trim, "trim") >= 0.5:
            raise ValueError("RSKC needs l1_bound of at least 1, and trim below 0.5.")
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        centres, labels = kmeans(X, _checks.count(self.n_clusters, "n_clusters"), seed, self.trim)
        weights = np.zeros(X.shape[1])
        for _ in range(MAX_STEPS):
            previous, weights = weights, sparse_weights(self._between(X, labels, centres), bound)
            _, centres, labels = lloyd(X, centres, weights, self.trim)
            if np.abs(weights - previous).sum() <= 1e-4 * weights.sum():
                break
        self.cluster_centers_, self.feature_weights_ = centres, weights
        self.labels_ = centre_distances(X, centres, weights).argmin(axis=1)
        return self

    def predict(self, X: Matrix) -> Array:
        check_is_fitted(self)
        X = _checks.as_matrix(validate_data(self, X, accept_sparse="csr", reset=False))
        return centre_distances(X, self.cluster_centers_, self.feature_weights_).argmin(axis=1)

    def _between(self, X: Matrix, labels: Array, centres: Array) -> Array:
        """B_j, without the rows trimmed in `labels` or far from their centre without weights."""
        plain = centre_distances(X, centres, np.ones(X.shape[1]))
        own = np.where(labels < 0, plain.min(axis=1), plain[np.arange(len(labels)), labels])
        labels = _trimmed(labels, own, self.trim)
        sizes = np.bincount(labels[labels >= 0], minlength=len(centres))
        centres = means(X, labels, centres)
        return sizes @ (centres - sizes @ centres / sizes.sum()) ** 2

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
