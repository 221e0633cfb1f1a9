"""What every baseline shares: input checks and the scikit-learn transformer interface."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench._typing import Array


class MetricLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A map learned from class labels, after which distances are Euclidean."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _training_data(self, X: Array, y: Array) -> tuple[Array, Array]:
        """Return X centred, which spares distances from cancellation, and labels 0, 1, …"""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"{type(self).__name__} learns to separate classes, but y has only one class. "
                "Give it rows from at least two."
            )
        X = X - X[0]  # a constant feature becomes exactly zero, whatever the mean's rounding
        return X - X.mean(axis=0), labels

    def _query_data(self, X: Array) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _require_count(self, *names: str, optional: bool = False) -> None:
        for name in names:
            value = getattr(self, name)
            if optional and value is None:
                continue
            if not isinstance(value, Integral) or int(value) < 1:
                self._reject(name, "a positive integer" + (" or None" if optional else ""))

    def _require_positive(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 < float(value) < np.inf:
                self._reject(name, "a positive number")

    def _require_fraction(self, name: str) -> None:
        value = getattr(self, name)
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            self._reject(name, "a number from 0 to 1")

    def _reject(self, name: str, expected: str) -> None:
        raise ValueError(
            f"{type(self).__name__} needs {name} to be {expected}, not {getattr(self, name)!r}."
        )


class LinearMetricLearner(MetricLearner):
    """A learner of d²(x, y) = (x − y)ᵀM(x − y), which stores L in `components_`, with M = LᵀL."""

    components_: Array

    def transform(self, X: Array) -> Array:
        """Map each row x to Lx."""
        return self._query_data(X) @ self.components_.T

    def get_mahalanobis_matrix(self) -> Array:
        """Return the positive semidefinite matrix M."""
        check_is_fitted(self)
        return self.components_.T @ self.components_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)
