"""`LEMLCV` and `SCLMCV`: options chosen by cross-validation along warm-started paths."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.utils import check_random_state

from workbench import _checks
from workbench._typing import Array
from workbench.estimators.learner import MetricLearner
from workbench.estimators.leml import LEML
from workbench.estimators.sclm import SCLM
from workbench.solvers import Status


class PathSearch(MetricLearner):
    """Takes a sequence for each option in `_searched`, and fits the best combination.

    On each fold the combinations are fitted in turn, each starting from the metric before it.
    Everything, from scaling to regions, is fitted on the fold's training part.

    List it after the plain model among the bases: a dataclass takes each default from the first.
    """

    _plain: ClassVar[type[MetricLearner]]
    _searched: ClassVar[tuple[str, ...]]
    cv: Any

    def _fit(self, X: Any, y: Any, triplets: Any, regions: Any = None, start: Any = None) -> Self:
        if triplets is not None or regions is not None:
            raise ValueError(
                f"{type(self).__name__} finds its own triplets and regions in each fold. "
                f"To give yours, use {self._plain.__name__}."
            )
        self._forget()
        self._store(X, y, has_triplets=False)
        shared = {name: value for name, value in self.get_params(False).items() if name != "cv"}
        shared["random_state"] = seed = int(check_random_state(self.random_state).randint(2**31))
        candidates = self._candidates()
        models = [self._plain(**(shared | candidate)) for candidate in candidates]
        folds = np.array([list(self._path(models, *fold)) for fold in self._folds(seed)])
        scores, certified = folds[..., 0].T, folds[..., 1].T.astype(bool)
        best = int(np.argmax(scores.mean(axis=1)))
        self.__dict__.update(models[best]._fit(X, y, None)._fitted())
        self.best_params_, self.best_score_ = candidates[best], float(scores[best].mean())
        self.cv_results_ = {
            **{name: [candidate[name] for candidate in candidates] for name in self._searched},
            "mean_score": scores.mean(axis=1),
            "std_score": scores.std(axis=1),
            "certified": certified.all(axis=1),
        }
        if not certified.all():
            warnings.warn(
                f"{np.sum(~certified)} of the {certified.size} fits in the folds are not "
                "certified; see cv_results_. Raise the limits in solver_options, or raise tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def first_problem(self, X: Any, y: Any) -> NoReturn:
        raise ValueError(f"{type(self).__name__} has many problems. Ask {self._plain.__name__}.")

    def _candidates(self) -> list[dict[str, Any]]:
        columns = [np.array(getattr(self, name), object, ndmin=1) for name in self._searched]
        for name, column in zip(self._searched, columns, strict=True):
            if column.ndim != 1 or not len(column):
                raise ValueError(f"{name} must be a value or a non-empty sequence of values.")
        return [dict(zip(self._searched, row, strict=True)) for row in product(*columns)]

    def _folds(self, seed: int) -> Iterator[tuple[Array, Array]]:
        cv = self.cv
        if isinstance(cv, int | np.integer):
            cv = StratifiedKFold(_checks.count(cv, "cv", 2), shuffle=True, random_state=seed)
        return check_cv(cv, self.y_, classifier=True).split(self.X_, self.y_)

    def _path(
        self, models: list[MetricLearner], train: Array, test: Array
    ) -> Iterator[tuple[float, bool]]:
        """Each model's accuracy on one fold, and whether its fit was certified."""
        assert self.y_ is not None
        start = None
        for model in models:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                model._fit(self.X_[train], self.y_[train], None, start=start)
            if model.solution_.status == Status.INTERRUPTED:
                raise KeyboardInterrupt
            start = model.solution_.metric
            yield model.score(self.X_[test], self.y_[test]), model.solution_.status == "optimal"
            model._forget()


@dataclass(repr=False, eq=False, kw_only=True)
class LEMLCV(LEML, PathSearch):
    """`LEML` with `order` and `floor` chosen by cross-validation.

    Each is a value or a sequence. Ties go to the earlier value, so list simple models first.
    `order="auto"` tries 1, 2 and 3, as far as they are quick for the number of features. `cv` is
    a number of shuffled stratified folds, or any scikit-learn splitter.

    Attributes
    ----------
    best_params_, best_score_ : the chosen options and their mean accuracy.
    cv_results_ : the columns of a table with one row per combination.
    """

    _plain = LEML
    _searched = ("order", "floor")

    floor: Any = (0.5, 0.1)
    cv: Any = 3

    def _candidates(self) -> list[dict[str, Any]]:
        candidates = super()._candidates()
        if not isinstance(self.order, str) or self.order != "auto":
            return candidates
        highest = 3 if self.n_features_in_ <= 20 else self._options()["order"]
        return [one | {"order": order} for order in range(1, highest + 1) for one in candidates]


@dataclass(repr=False, eq=False, kw_only=True)
class SCLMCV(SCLM, PathSearch):
    """`SCLM` with `n_regions`, `lambda_global` and `lambda_local` chosen by cross-validation.

    Each is a value or a sequence. `cv`, ties and the attributes are as in `LEMLCV`.
    """

    _plain = SCLM
    _searched = ("n_regions", "lambda_global", "lambda_local")

    n_regions: Any = (1, 2, 3)
    lambda_local: Any = (5.0, 25.0, 100.0)
    cv: Any = 3
