"""What happens to the features before a method sees them. Each step is fitted on training rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, normalize

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.experiments.reproduce.method import InnerFolds

PCA_FEATURES = 10


def reduced(train: Matrix, y: Array, test: Matrix) -> tuple[Array, Array]:
    """LEML's preparation: the features as they are, or ten principal components of more."""
    train, test = _checks.dense(train), _checks.dense(test)
    if train.shape[1] <= PCA_FEATURES:
        return train, test
    return _apply(PCA(PCA_FEATURES, svd_solver="full"), train, test)


def standardised(train: Matrix, y: Array, test: Matrix) -> tuple[Array, Array]:
    """Every feature, at mean 0 and variance 1."""
    return _apply(StandardScaler(), _checks.dense(train), _checks.dense(test))


def unit_rows(train: Matrix, y: Array, test: Matrix) -> tuple[Matrix, Matrix]:
    """Rows of length 1, so that one grid of λ suits every data set.

    Sparse counts become sublinear tf-idf, and other sparse rows are only normalised. Dense rows
    are centred, standardised if that helps Euclidean 3-NN on the training rows, and divided by
    their root mean square length.
    """
    if sparse.issparse(train):
        if np.array_equal(train.data, np.abs(np.round(train.data))):
            return _apply(TfidfTransformer(sublinear_tf=True), train, test)
        return normalize(train), normalize(test)

    def accuracy(parts: tuple[Array, Array]) -> float:
        return cross_val_score(KNeighborsClassifier(3), parts[0], y, cv=InnerFolds()).mean()

    options = [_apply(StandardScaler(with_std=scaled), train, test) for scaled in (False, True)]
    train, test = max(options, key=accuracy)
    length = np.sqrt(np.sum(train**2) / len(train)) or 1.0
    return train / length, test / length


def _apply(step: Any, train: Matrix, test: Matrix) -> tuple[Matrix, Matrix]:
    step.fit(train)
    return step.transform(train), step.transform(test)
