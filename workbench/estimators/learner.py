"""How both models are fitted: scale, mine triplets, solve, and mine again under the result."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.estimators import neighbours, scaling
from workbench.estimators.classifier import MetricClassifier
from workbench.metrics import CompositionalMetric, Metric
from workbench.problems import TripletProblem, neighbor_triplets, random_triplets
from workbench.solvers import FrankWolfe, Solution, Status, solve

MAX_SPARSE_DENSITY = 0.1


@dataclass(repr=False, eq=False)
class MetricLearner(MetricClassifier, ABC):
    """The parameters and the fit that `LEML` and `SCLM` share.

    Parameters
    ----------
    n_neighbors, weights : how many neighbours vote, "uniform"ly or by inverse "distance".
    scaling : divide each feature by its "standard" deviation, its "range", or "none". "auto" is
        the better of "none" and "standard" by leave-one-out, and "none" if X is over 90% zeros.
    calibrate : solve in units where friends are at a mean squared distance of 1.
    n_friends, n_impostors : each row anchors this many × this many triplets with its neighbours.
    n_random_triplets : draw this many at random instead, once.
    n_rounds : the most times to mine and solve. "auto" is 5, or 2 if X is over 90% zeros.
    margin, loss, pull : as in the problem.
    additions : a function of a model, as `extend` takes it. It sees the scaled features.
    solver, solver_options, tol : passed to `solve`. A "warm_start" among the options, such as
        another model's `solution_`, starts the first round.
    random_state : seeds clustering, random triplets and the "paper-fw" solver.

    Attributes
    ----------
    metric_, solution_, problem_, dual_gap_ : the result of the round that was kept.
    feature_scale_, scale_ : the divisors from `scaling` and `calibrate`.
    triplets_, problem_options_ : the rest of `problem_`, with "auto" resolved.
    round_scores_ : each round's leave-one-out accuracy; NaN if only one round was asked for.
    X_, y_, classes_ : the training rows, and their labels as positions in `classes_`.
    """

    n_neighbors: int = 5
    _: KW_ONLY
    weights: str = "uniform"
    scaling: str = "standard"
    calibrate: bool = True
    n_friends: int = 5
    n_impostors: int = 10
    n_random_triplets: int | None = None
    n_rounds: Any = "auto"
    margin: Any = 1.0
    loss: Any = "smooth_hinge"
    pull: float = 0.0
    additions: Any = None
    solver: Any = "auto"
    solver_options: dict[str, Any] | None = None
    tol: float = 1e-4
    random_state: Any = None

    @abstractmethod
    def _options(self) -> dict[str, Any]:
        """The problem's options for the training data."""

    @abstractmethod
    def _problem(self, X: Matrix, triplets: Any, options: dict[str, Any]) -> TripletProblem:
        """The problem on these scaled rows."""

    @abstractmethod
    def _unit_metric(self) -> Any:
        """The Euclidean metric under which calibration puts friends at a distance of 1."""

    def _place_regions(self, X: Matrix, regions: Any, seed: int) -> None:
        """Set the regions of the scaled rows, before the first round."""

    def _move_regions(self, X: Matrix) -> None:
        """Update the regions between rounds."""

    def _usable(self, start: Any) -> Any:
        """Another fit's metric as a warm start for this one, or None."""
        return start

    @property
    def problem_(self) -> Any:
        """The problem that `solution_` solves. Its rows are X / (feature_scale_ · scale_)."""
        check_is_fitted(self)
        problem, signature = self._base_problem(), vars(self).get("additions_signature_")
        if signature is None:
            return problem
        if self.additions is None:
            raise AttributeError(
                "This model was fitted with additions. Set them again for problem_."
            )
        from workbench.extensions.problem import rebuilt  # it loads cvxpy

        return rebuilt(problem, (self.additions,), signature)

    def _base_problem(self) -> TripletProblem:
        X = scaling.divide(self.X_, self.feature_scale_ * self.scale_)
        return self._problem(X, self.triplets_, self.problem_options_)

    def _current_problem(self) -> TripletProblem:
        if self.additions is None:
            return self._base_problem()
        from workbench.extensions import extend

        problem = extend(self._base_problem(), self.additions)
        self.additions_signature_ = problem.signature
        return problem

    def _fit(self, X: Any, y: Any, triplets: Any, regions: Any = None, start: Any = None) -> Self:
        """Fit, with the first solve starting from the metric `start`."""
        X, n_rounds, seed = self._pose(X, y, triplets, regions)
        start = self._given_start() if start is None else start
        self._run_rounds(X, n_rounds, self._usable(start), seed)
        self._warn_if_uncertified()
        return self

    def first_problem(self, X: Any, y: Any) -> TripletProblem:
        """The problem that `fit(X, y)` would solve first. The model itself is left as it is."""
        model = clone(self)
        model._pose(X, y, None, None)
        return model._current_problem()

    def _pose(self, X: Any, y: Any, triplets: Any, regions: Any) -> tuple[Matrix, int, int]:
        """Set up the first round. Returns the scaled rows, the number of rounds and the seed."""
        self._forget()
        _checks.count(self.n_neighbors, "n_neighbors")
        _checks.choice(self.weights, "weights", ("uniform", "distance"))
        if triplets is None and np.ndim(self.margin):
            raise ValueError("One margin per triplet needs your own triplets; pass them to fit.")
        self._store(X, y, has_triplets=triplets is not None)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        n_rounds = _checks.count(self._setting("n_rounds", 5, 2), "n_rounds")
        self.problem_options_ = self._options()
        self.feature_scale_ = self._feature_scale()
        X = scaling.divide(self.X_, self.feature_scale_)
        self._place_regions(X, regions, seed)
        if triplets is not None or self.n_random_triplets is not None:
            n_rounds = 1
        first = self._mine(X, None, seed) if triplets is None else triplets
        problem = self._problem(X, first, self.problem_options_)
        self.triplets_ = problem.triplets
        self.scale_ = 1.0
        if self.calibrate:
            self.scale_ = scaling.typical_distance(self._unit_metric(), X, problem.pairs)
        return X, n_rounds, seed

    def _fitted(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _forget(self) -> None:
        for name in self._fitted():
            delattr(self, name)

    def _store(self, X: Any, y: Any, has_triplets: bool) -> None:
        accepted = {"accept_sparse": "csr", "ensure_all_finite": False, "ensure_min_samples": 2}
        self.y_, self.classes_ = None, np.empty(0)
        if y is None and has_triplets:
            X = validate_data(self, X, **accepted)
        else:
            X, y = validate_data(self, X, y, **accepted)
            self.classes_, self.y_ = _checks.encode(y, X.shape[0], "y")
            check_classification_targets(y)
            if len(self.classes_) < 2:
                raise ValueError(
                    f"y holds only one class, {self.classes_.tolist()[0]!r}, so there is nothing "
                    "to tell apart. At least two are needed."
                )
        self.X_ = _checks.as_matrix(X).copy()

    def _is_mostly_zero(self) -> bool:
        """Whether X is like a term matrix, however it is stored."""
        filled = np.count_nonzero(self.X_.data if sparse.issparse(self.X_) else self.X_)
        return bool(filled < MAX_SPARSE_DENSITY * self.X_.shape[0] * self.X_.shape[1])

    def _setting(self, name: str, for_tables: float, for_terms: float) -> Any:
        """A parameter's value, with "auto" resolved."""
        value = getattr(self, name)
        if isinstance(value, str) and value == "auto":
            return for_terms if self._is_mostly_zero() else for_tables
        return value

    def _feature_scale(self) -> Array:
        kind = _checks.choice(self.scaling, "scaling", ("auto", "standard", "range", "none"))
        if kind != "auto":
            return scaling.spread(self.X_, kind)
        unscaled = scaling.spread(self.X_, "none")
        if self._is_mostly_zero() or self.y_ is None:
            return unscaled

        def accuracy(divisors: Array) -> float:
            return self._leave_one_out(CompositionalMetric(divisors**-2.0))

        return max(unscaled, scaling.spread(self.X_, "standard"), key=accuracy)

    def _mine(self, X: Matrix, metric: Any, seed: int) -> Array:
        if self.n_random_triplets is not None:
            return random_triplets(self.y_, self.n_random_triplets, seed)
        for pools in (self._pools(), None):  # all rows serve if no region holds two classes
            triplets = neighbor_triplets(
                X,
                self.y_,
                self.n_friends,
                self.n_impostors,
                regions=self._regions_of(None, None),
                metric=metric,
                within_regions=pools is not None,
            )
            if len(triplets):
                break
        return triplets

    def _run_rounds(self, X: Matrix, n_rounds: int, start: Any, seed: int) -> None:
        """Solve and mine in turn, and keep the round with the best leave-one-out accuracy.

        Triplets mined under a metric are those it is bad at, so rounds on them alone swing between
        sets of features. Each round therefore also keeps what the round before it mined.
        """
        scores: list[float] = []
        mined = self.triplets_
        while True:
            self._solve(start, seed)
            scores.append(np.nan if n_rounds == 1 else self._training_accuracy())
            if len(scores) == 1 or scores[-1] > max(scores[:-1]):
                best = self._fitted()
            if len(scores) == n_rounds or self.solution_.status == Status.INTERRUPTED:
                break
            start, previous = self.solution_.metric, mined
            self._move_regions(X)
            mined = self._mine(X, start, seed)
            if np.array_equal(mined, previous):
                break
            self.triplets_ = _union(mined, previous)
        self.__dict__.update(best)
        self.round_scores_ = np.array(scores)

    def _solver_options(self) -> dict[str, Any]:
        options = {} if self.solver_options is None else self.solver_options
        if not isinstance(options, Mapping):
            raise TypeError(f"solver_options must be a dict or None; got {options!r}.")
        for name in ("solver", "tol"):
            if name in options:
                raise ValueError(f"Give {name} to {type(self).__name__}, not in solver_options.")
        return dict(options)

    def _given_start(self) -> Any:
        given = self._solver_options().get("warm_start")
        if not isinstance(given, Solution | Metric | None):
            raise TypeError(f"warm_start must be a solution or its metric; got {given!r}.")
        return given.metric if isinstance(given, Solution) else given

    def _solve(self, start: Any, seed: int) -> None:
        solver, options = self.solver, self._solver_options() | {"warm_start": start}
        if solver == "paper-fw":  # its heuristic oracle draws at random
            solver = FrankWolfe.paper(random_state=seed)
        problem = self._current_problem()
        self.solution_ = solve(problem, solver, self.tol, **options)

    def _training_accuracy(self) -> float:
        return self._leave_one_out(self.metric_, self._regions_of(None, None), self._pools())

    def _leave_one_out(self, metric: Any, *regions: Array | None) -> float:
        assert self.y_ is not None
        k = min(self.n_neighbors, len(self.y_) - 1)
        distances, indices = neighbours.search(metric, None, self.X_, k, *regions)
        shares = neighbours.vote(distances, self.y_[indices], len(self.classes_), self.weights)
        return float(np.mean(shares.argmax(axis=1) == self.y_))

    def _warn_if_uncertified(self) -> None:
        if (solution := self.solution_).status != Status.OPTIMAL:
            warnings.warn(
                f"{type(self).__name__} is not certified: {solution.solver} ended "
                f"({solution.status}) with a relative gap of {solution.relative_gap:.2g}, above "
                f"tol={self.tol:g}. Raise max_iter or max_time in solver_options, or raise tol.",
                ConvergenceWarning,
                stacklevel=4,
            )


def _union(first: Array, second: Array) -> Array:
    """The distinct triplets of both, sorted. Several times quicker than `np.unique` on rows."""
    both = np.concatenate([first, second])
    both = both[np.lexsort(both.T[::-1])]
    return both[np.r_[True, np.diff(both, axis=0).any(axis=1)]]
