"""`transform` where a metric is Euclidean after a map, and a neighbour graph where it is not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from workbench import _checks
from workbench._typing import Array, Matrix, Rows
from workbench._warnings import warn
from workbench.estimators import comparisons
from workbench.estimators.classifier import MetricClassifier

USUAL_NEIGHBOURS = 100  # t-SNE needs 91 at its default perplexity


class MetricTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MetricClassifier):
    """A model that has `transform` only if its metric has a Euclidean embedding."""

    n_components: int | None
    components_: Array | None = None

    def transform(self, X: Rows) -> Matrix:
        """Rows whose Euclidean distances are the learnt ones, or their `n_components` main axes."""
        rows = self._rows(X)
        embedded = self._embed(rows)
        if self.components_ is None:
            return embedded
        return embedded @ self.components_.T - self.components_ @ self.embedding_mean_

    def fit_transform(self, X: Rows, y: ArrayLike | None = None, **fit_params: Any) -> Matrix:
        """`fit`, and then `transform` the same rows."""
        if comparisons.are_spelt_out(X):
            raise ValueError(
                "fit_transform needs a table of rows, and this X holds comparisons. Call fit on "
                "them and transform on the rows, or pass the rows with triplets=."
            )
        return self.fit(X, y, **fit_params).transform(X)

    def _why_not_embedded(self) -> str:
        """What keeps the metric from being Euclidean after a map, or nothing."""
        raise NotImplementedError

    def _embed(self, X: Matrix) -> Matrix:
        raise NotImplementedError

    def _fit_components(self) -> None:
        if self.n_components is None:
            return
        if reason := self._why_not_embedded():
            warn(f"n_components is unused, as there is no transform: {reason}.")
            return
        embedded = self._embed(self._counted(self.X_))
        if self.n_components > min(embedded.shape):
            raise ValueError(
                f"n_components={self.n_components}, but the embedding has {embedded.shape[0]} rows "
                f"of {embedded.shape[1]} columns."
            )
        if self.n_components == min(embedded.shape):  # a sparse PCA cannot give them all
            embedded = _checks.dense(embedded)
        with np.errstate(invalid="ignore"):  # a zero metric explains no variance
            axes = PCA(self.n_components, random_state=0).fit(embedded)
        self.components_, self.embedding_mean_ = axes.components_, axes.mean_

    @property
    def _n_features_out(self) -> int:
        check_is_fitted(self)
        if self.components_ is not None:
            return len(self.components_)
        return int(self._embed(self.X_[:1]).shape[1])


@dataclass
class _IfEmbedded:
    """As scikit-learn's `available_if`, whose error would not say why the method is missing."""

    method: Callable[..., Matrix]

    def __get__(self, model: MetricTransformer | None, owner: type | None = None) -> Any:
        if model is not None and (reason := model._why_not_embedded()):
            raise AttributeError(
                f"This {type(model).__name__} has no Euclidean embedding: {reason}. "
                "wb.NeighborGraph(model) gives its distances to whatever takes "
                "metric='precomputed'."
            )
        return self.method.__get__(model, owner)


# As decorators these would be lost: scikit-learn wraps both methods while it creates the class.
for _name in ("transform", "fit_transform"):
    setattr(MetricTransformer, _name, _IfEmbedded(vars(MetricTransformer)[_name]))


@dataclass(repr=False, eq=False)
class NeighborGraph(TransformerMixin, BaseEstimator):
    """Learn a metric, and give each row's distances to its nearest training rows.

    In a pipeline, it goes ahead of whatever takes `metric="precomputed"`.

    Parameters
    ----------
    estimator : HybridLearner, LEML or SCLM
        It is cloned, and the clone is fitted.
    n_neighbors : int, optional
        At least as many as the next step needs. By default 100, or all the other rows. A row holds
        one more entry than this, since a training row is its own first neighbour.

    Attributes
    ----------
    estimator_ : HybridLearner, LEML or SCLM
        The fitted clone.
    """

    estimator: Any
    n_neighbors: int | None = None

    def fit(self, X: Rows, y: ArrayLike | None = None, **fit_params: Any) -> Self:
        """Fit the estimator, which also gets any `triplets` or `sample_weight`."""
        if not isinstance(self.estimator, MetricClassifier):
            raise TypeError(f"estimator must be a workbench model; got {self.estimator!r}.")
        if self.n_neighbors is not None:
            _checks.count(self.n_neighbors, "n_neighbors")
        self.estimator_ = clone(self.estimator).fit(X, y, **fit_params)
        self.n_features_in_ = self.estimator_.n_features_in_
        return self

    def transform(self, X: Rows) -> Matrix:
        """A sparse matrix of these rows × the training rows."""
        count = self._count()
        return self.estimator_.kneighbors_graph(X, count + 1)

    def fit_transform(self, X: Rows, y: ArrayLike | None = None, **fit_params: Any) -> Matrix:
        """`fit`, and then the graph of the training rows."""
        count = self.fit(X, y, **fit_params)._count()
        return self.estimator_.kneighbors_graph(None, count)

    def _count(self) -> int:
        check_is_fitted(self)
        return self.n_neighbors or min(USUAL_NEIGHBOURS, self.estimator_.X_.shape[0] - 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags
