"""A method in a comparison: an estimator, and the options to choose among on training rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from workbench._typing import Array, Matrix


@dataclass(frozen=True)
class InnerFolds:
    """The validation splits of a training fold, which are the same for every method.

    They are the first `used` of `n_folds` shuffled stratified folds. Beyond `max_rows` rows, a
    stratified sample of about that many is split.
    """

    n_folds: int = 3
    used: int = 3
    max_rows: int | None = None

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        y = np.asarray(y)
        rows = np.arange(len(y))
        if self.max_rows is not None and len(y) > self.max_rows:
            shuffled = np.random.default_rng(0).permutation(rows)
            by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
            rows = np.sort(by_class[np.linspace(0, len(y) - 1, self.max_rows).astype(int)])
        folds = StratifiedKFold(self.n_folds, shuffle=True, random_state=0).split(rows, y[rows])
        for _, (train, validation) in zip(range(self.used), folds, strict=False):
            yield rows[train], rows[validation]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.used


@dataclass(frozen=True)
class Method:
    """A scikit-learn classifier, or a transformer, which is then followed by nearest neighbours.

    The grid is searched inside each training fold, and ties go to the earlier candidate. One copy
    of the estimator runs through the candidates in order, so with `warm_start=True` each fit starts
    from the one before.

    Parameters
    ----------
    estimator : BaseEstimator
        An unfitted classifier or transformer.
    grid : mapping or sequence of mappings, optional
        A parameter grid, as for `GridSearchCV`. By default nothing is searched.

    Attributes
    ----------
    candidates : list of dict
        The grid's combinations, in the order in which they are tried.
    """

    estimator: BaseEstimator
    grid: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        own = self.estimator
        usable = hasattr(own, "predict") or hasattr(own, "transform")
        if isinstance(own, type) or not (usable and hasattr(own, "get_params")):
            raise TypeError(
                "A method is an instance of a scikit-learn classifier or transformer, with fit, "
                f"get_params, and predict or transform; got {own!r}."
            )
        for candidate in self.candidates:
            clone(own).set_params(**candidate)  # a misspelt option fails before the run

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """The grid's combinations, in the order in which they are tried."""
        return list(ParameterGrid(self.grid))

    def classifier(self, n_neighbors: int, seed: int, /, **options: Any) -> Pipeline:
        """A fresh classifier whose first step is the estimator, seeded unless it has a seed.

        Parameters
        ----------
        n_neighbors : int
            How many rows vote after a transformer.
        seed : int
            For each `random_state` that is None.
        **options : object
            Parameters of the estimator.

        Returns
        -------
        Pipeline
            The classifier, unfitted.
        """
        own = clone(self.estimator).set_params(**options)
        unseeded = [
            name
            for name, value in own.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        steps = [("method", own.set_params(**dict.fromkeys(unseeded, seed)))]
        if not hasattr(own, "predict"):
            steps.append(("neighbours", KNeighborsClassifier(n_neighbors)))
        return Pipeline(steps)

    def choose(
        self, X: Matrix, y: Array, inner: InnerFolds, n_neighbors: int, seed: int
    ) -> dict[str, Any]:
        """The candidate that classifies the most validation rows correctly.

        Parameters
        ----------
        X : ndarray or sparse matrix
            The rows of a training fold.
        y : ndarray
            Their classes.
        inner : InnerFolds
            The validation splits.
        n_neighbors : int
            How many rows vote after a transformer.
        seed : int
            For each `random_state` that is None.

        Returns
        -------
        dict
            One of `candidates`.
        """
        candidates = self.candidates
        if len(candidates) == 1:
            return candidates[0]
        correct = np.zeros(len(candidates))
        defaults = self.classifier(n_neighbors, seed)[0].get_params()
        searched = {name: defaults[name] for candidate in candidates for name in candidate}
        for train, validation in inner.split(X, y):
            model = self.classifier(n_neighbors, seed)
            for position, candidate in enumerate(candidates):
                model[0].set_params(**(searched | candidate))
                predicted = model.fit(X[train], y[train]).predict(X[validation])
                correct[position] += np.sum(predicted == y[validation])
        return candidates[int(np.argmax(correct))]
