"""How every model is fitted: scale, mine triplets, solve, and mine again under the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench import _checks, _labels
from workbench._interrupts import Interrupted, held_back
from workbench._progress import Progress
from workbench._refit import FitInterrupted, all_or_nothing
from workbench._typing import Array, Matrix, Rows, Seed
from workbench._warnings import warn
from workbench.estimators import comparisons, kinds, scaling, weighting
from workbench.estimators.mining import TripletMiner
from workbench.metrics import Metric
from workbench.problems import Loss, PairTerms, Problem
from workbench.problems.comparisons import as_comparisons
from workbench.problems.terms import Terms
from workbench.problems.triplets import union
from workbench.solvers import FrankWolfe, Solution, Solver, Status, solve

# From so many terms, a round that may be thrown away is first solved to this relative gap.
ROUGH_FROM_TERMS, ROUGH_TOL = 200_000, 0.02


@dataclass(repr=False, eq=False)
class MetricLearner(TripletMiner, ABC):
    """The parameters and the fit that `HybridLearner`, `LEML` and `SCLM` share.

    Parameters
    ----------
    n_neighbors : int
        How many neighbours vote.
    weights : {"uniform", "distance"}
        Whether votes count alike, or by inverse distance.
    scaling : {"auto", "standard", "range", "none"}
        What each feature is divided by. "auto" frees a table of its units as "standard" does,
        but does not blow up rare categories. It leaves text as it is; see `kind_`.
    calibrate : bool
        Solve in units where friends are at a mean squared distance of 1.
    n_friends : int
        How many nearest rows of its class each anchor should be close to.
    n_impostors : int
        How many nearest rows of other classes each friend is compared with.
    max_anchors : int, None or "auto"
        Past so many rows, a stratified sample anchors the triplets and scores the rounds.
        "auto" is 100 for each feature, from 5,000 to 20,000. None takes all rows.
    n_random_triplets : int or None
        Draw this many triplets at random instead, once.
    n_rounds : int or "auto"
        The most times to mine and solve. "auto" is 5, or 2 for terms and text; for the
        hybrid it is 1.
    margin : float or array
        By how much an impostor should be farther than a friend, in d². An array has one for
        each of your own comparisons.
    loss : {"hinge", "smooth_hinge", "squared_hinge", "logistic"} or Loss
        What a missed margin costs.
    pull : float
        The weight of LMNN's pull on friends.
    additions : callable or None
        A function of a model, as `extend` takes it. It sees the scaled features.
    solver : str or Solver
        As in `solve`.
    solver_options : dict or None
        Keywords of `solve`, for each round. A "warm_start" among them, such as another
        model's `solution_`, starts the first round.
    tol : float
        The certified relative gap that counts as optimal.
    class_weight : "balanced", mapping or None
        Factors of each class's row weights.
    n_components : int or None
        How many principal axes of the embedding `transform` keeps; by default all.
    random_state : int, RandomState or None
        Seeds clustering, the sample of anchors, random triplets and the "paper-fw" solver.

    Attributes
    ----------
    metric_ : Metric
        The learnt metric, for rows in the units of X.
    solution_ : Solution
        The result and the certificate of the round that was kept.
    problem_ : Problem
        The problem that it solves.
    dual_gap_ : float
        Its certified gap.
    kind_ : {"table", "terms", "text"}
        What X was taken for. In "terms", over 90% of the entries have their column's usual value,
        and few of the rest are in columns that are half full.
        "text" is such rows that were scaled to one length, as by tf-idf.
    feature_scale_ : ndarray of shape (features,)
        The divisors from `scaling`.
    scale_ : float
        The further divisor from `calibrate`.
    triplets_ : ndarray or PairTerms
        The problem's comparisons.
    problem_options_ : dict
        The problem's options, with "auto" resolved.
    round_scores_ : ndarray
        Each round's leave-one-out accuracy, before any rough round is refined; NaN if only one
        round was asked for.
    anchors_ : ndarray or None
        The sample of rows that anchors the triplets, or None if there is none.
    sample_weight_ : ndarray or None
        Each row's weight times its class's, with a mean of 1 but for any very heavy rows.
    X_ : ndarray or sparse array
        The training rows.
    y_ : ndarray or None
        Their labels, as positions in `classes_`.
    classes_ : ndarray
        The distinct labels.
    """

    n_neighbors: int = 5
    _: KW_ONLY
    weights: str = "uniform"
    scaling: str = "auto"
    calibrate: bool = True
    n_friends: int = 5
    n_impostors: int = 10
    max_anchors: int | str | None = "auto"
    n_random_triplets: int | None = None
    n_rounds: int | str = "auto"
    margin: ArrayLike = 1.0
    loss: str | Loss = "smooth_hinge"
    pull: float = 0.0
    additions: Callable[[Any], Any] | None = None
    solver: str | Solver = "auto"
    solver_options: dict[str, Any] | None = None
    tol: float = 1e-3
    class_weight: str | Mapping[Any, float] | None = None
    n_components: int | None = None
    random_state: Seed = None

    _usual_rounds = (5, 2)  # on a table, and on a term matrix

    def fit(
        self,
        X: Rows,
        y: ArrayLike | None = None,
        triplets: ArrayLike | PairTerms | None = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from labels, or from comparisons.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, features)
            Or the rows of each comparison, in an array of shape (T, 2, 3 or 4, features).
        y : array of shape (n,), optional
            The classes. For an X of pairs, whether each is similar.
        triplets : array of shape (T, 3) or (T, 4), or PairTerms, optional
            Row indices: anchor, friend, impostor; or a near pair and a far pair; or `pair_terms`.
        sample_weight : array, optional
            One for each entry of X. Only their ratios matter. A row's weight goes to the terms
            that it anchors, and in the vote a row of twice the mean weight counts as two rows.

        Returns
        -------
        self
            The fitted model.

        Raises
        ------
        Interrupted
            On Ctrl-C. It is a `FitInterrupted` if the model now holds its best round so far.
            Before there is one, and after any error, the model keeps its earlier fit.
        """
        return self._fit(X, y, triplets, sample_weight=sample_weight)

    @abstractmethod
    def _options(self, is_given: bool) -> dict[str, Any]:
        """The problem's options, for comparisons that are given or else mined."""

    @abstractmethod
    def _problem(self, X: Matrix, triplets: Any, options: dict[str, Any]) -> Problem:
        """The problem on these scaled rows."""

    @abstractmethod
    def _unit_metric(self) -> Any:
        """The Euclidean metric under which calibration puts friends at a distance of 1."""

    def _prepare(self, X: Matrix, regions: Any, seed: int) -> None:
        """Fit what the problem needs beside the scaled rows, such as their regions."""

    def _first_metric(self) -> Any:
        """What the first round mines under. None is the Euclidean metric."""

    def _calibrate(self, X: Matrix, is_given: bool) -> None:
        pairs = Terms(self.triplets_, X.shape[0]).pairs
        self.scale_ = scaling.typical_distance(self._unit_metric(), X, pairs)

    def _move_regions(self, X: Matrix) -> None:
        """Update the regions between rounds."""

    def _usable(self, start: Any) -> Any:
        """Another fit's metric as a warm start for this one, or None."""
        return start

    @property
    def problem_(self) -> Any:
        """The problem that `solution_` solves. Its rows are X / (feature_scale_ · scale_)."""
        check_is_fitted(self)
        problem, signature = self._base_problem(self.X_), vars(self).get("additions_signature_")
        if signature is None:
            return problem
        if self.additions is None:
            raise AttributeError(
                "This model was fitted with additions. Set them again for problem_."
            )
        from workbench.extensions.problem import rebuilt  # it loads cvxpy

        return rebuilt(problem, (self.additions,), signature)

    def _base_problem(self, X: Matrix) -> Problem:
        X = scaling.divide(X, self.feature_scale_ * self.scale_)
        options = self.problem_options_
        if self.sample_weight_ is not None:
            options = options | {"weights": weighting.of_terms(self.triplets_, self.sample_weight_)}
        return self._problem(X, self.triplets_, options)

    def _current_problem(self, X: Matrix) -> Problem:
        if self.additions is None:
            return self._base_problem(X)
        from workbench.extensions import extend

        problem = extend(self._base_problem(X), self.additions)
        self.additions_signature_ = problem.signature
        return problem

    @all_or_nothing
    def _fit(
        self,
        X: Any,
        y: Any,
        triplets: Any,
        regions: Any = None,
        start: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit, with the first solve starting from the metric `start`."""
        with self._progress(None, "rounds") as progress:
            X, n_rounds, seed = self._pose(X, y, triplets, regions, sample_weight)
            start, progress.total = self._given_start() if start is None else start, n_rounds
            is_complete = self._keep_best(X, n_rounds, self._usable(start), seed, progress)
        with held_back() as press:
            self._fit_components()
        self._qualify(is_complete := is_complete and not press)
        if not is_complete:
            raise FitInterrupted(self)
        self._warn_if_uncertified()
        return self

    def first_problem(self, X: Rows, y: ArrayLike) -> Problem:
        """The problem that `fit(X, y)` would solve first. The model itself is left as it is."""
        model = clone(self)
        model._pose(X, y, None, None, None)
        return model._current_problem(model.X_)

    def _pose(
        self, X: Any, y: Any, triplets: Any, regions: Any, sample_weight: Any
    ) -> tuple[Matrix, int, int]:
        """Set up the first round. Returns the rows to work on, the number of rounds and a seed."""
        self._forget()
        self._check_parameters()
        _labels.require_aligned(X, y=y, regions=regions, sample_weight=sample_weight)
        term_weights, is_spelt_out = None, comparisons.are_spelt_out(X)
        if is_spelt_out:
            if triplets is not None or regions is not None:
                raise ValueError("An X that holds comparisons takes no triplets or regions.")
            (X, triplets), y = comparisons.indexed(X, y), None
            term_weights = weighting.checked(sample_weight, len(triplets), "comparison")
        if not (is_given := triplets is not None) and np.ndim(self.margin):
            raise ValueError("One margin per triplet needs your own triplets; pass them to fit.")
        self._store(X, y, has_triplets=is_given)
        self._weigh(None if is_spelt_out else sample_weight)
        self.kind_ = kinds.kind_of(self._counted(self.X_))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        n_rounds = _checks.count(self._setting("n_rounds", *self._usual_rounds), "n_rounds")
        is_mined = not is_given and self.n_random_triplets is None
        if is_mined:
            self._choose_anchors(seed)
        self.feature_scale_, self.scale_ = self._feature_scale(), 1.0
        self._prepare(scaling.divide(self.X_, self.feature_scale_), regions, seed)
        is_free = self.additions is None  # they would see how the rows are stored
        rows = sparse.csr_array(self.X_) if is_free and kinds.is_mostly_zero(self.X_) else self.X_
        X = scaling.divide(rows, self.feature_scale_)
        self.problem_options_ = self._options(is_given)
        if term_weights is not None:
            self.problem_options_["weights"] = weighting.normalised(term_weights)
        first = triplets if is_given else self._mine(X, self._first_metric(), seed)
        self.triplets_ = as_comparisons(first, X.shape[0])
        if self.calibrate:
            self._calibrate(X, is_given)
        if is_spelt_out and isinstance(triplets, PairTerms):
            self.triplets_ = self._with_threshold(X, triplets)
        return rows, n_rounds if is_mined else 1, seed

    def _check_parameters(self) -> None:
        for name in ("n_neighbors", "n_friends", "n_impostors"):
            _checks.count(getattr(self, name), name)
        _checks.choice(self.weights, "weights", ("uniform", "distance"))
        if self.n_components is not None:
            _checks.count(self.n_components, "n_components")

    def _weigh(self, sample_weight: Any) -> None:
        given = weighting.checked(sample_weight, self.X_.shape[0], "row")
        weights = weighting.of_rows(given, self.class_weight, self.classes_, self.y_)
        if weights is not None:
            self.sample_weight_ = weights

    def _with_threshold(self, X: Matrix, terms: PairTerms) -> PairTerms:
        """The pairs, with a threshold halfway between the two kinds' mean d² at the start."""
        if terms.similar.all() or not terms.similar.any():
            raise ValueError("Learning from pairs needs both similar and dissimilar ones.")
        d = self._unit_metric().powered_distances(X / self.scale_, *terms.pairs.T)
        middle = (d[terms.similar].mean() + d[~terms.similar].mean()) / 2
        return PairTerms(terms.pairs, terms.similar, middle)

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

    def _setting(self, name: str, for_tables: float, for_terms: float) -> Any:
        """A parameter's value, with "auto" resolved."""
        value = getattr(self, name)
        if isinstance(value, str) and value == "auto":
            return for_tables if self.kind_ == "table" else for_terms
        return value

    def _feature_scale(self) -> Array:
        kind = _checks.choice(self.scaling, "scaling", ("auto", "standard", "range", "none"))
        X = self._counted(self.X_)
        return scaling.natural_units(X, self.kind_) if kind == "auto" else scaling.spread(X, kind)

    def _rounds(self, rows: Matrix, n_rounds: int, start: Any, seed: int) -> Iterator[float]:
        """Solve and mine in turn, and give each round's score while the model holds its result.

        Triplets mined under a metric are those it is bad at, so rounds on them alone swing between
        sets of features. Each round therefore also keeps what the round before it mined.
        """
        mined, X = self.triplets_, scaling.divide(rows, self.feature_scale_)
        for left in reversed(range(n_rounds)):
            is_rough = left > 0 and len(self.triplets_) >= ROUGH_FROM_TERMS
            self._solve(rows, start, seed, ROUGH_TOL if is_rough else 0.0)
            if n_rounds == 1:
                yield np.nan
                return
            metric, regions = self._scaled_metric(), self._regions_of(None, None)
            found = self._survey(X, metric, regions, self._pools(), mines=left > 0)
            yield self._leave_one_out(found, X, metric, regions)
            if not left:
                return
            self._move_regions(X)
            has_moved = self._regions_of(None, None) is not regions
            previous, mined = mined, self._mine(X, metric, seed, None if has_moved else found)
            if np.array_equal(mined, previous):
                return
            start, self.triplets_ = self.solution_.metric, union(mined, previous)

    def _keep_best(
        self, rows: Matrix, n_rounds: int, start: Any, seed: int, progress: Progress
    ) -> bool:
        """Run the rounds, and keep the one of the best score. Returns whether they all ran."""
        scores: list[float] = []
        best: dict[str, Any] = {}
        is_complete = True
        try:
            for score in self._rounds(rows, n_rounds, start, seed):
                if not scores or score > max(scores):
                    best = self._fitted()
                scores.append(score)
                progress.say(count=len(scores))
            self.__dict__.update(best)
            if self.solution_.tol > self.tol:
                self._solve(rows, self.solution_.metric, seed)
                best = self._fitted()
        except KeyboardInterrupt:
            if not hasattr(self, "solution_"):
                raise
            is_complete = False
        self.__dict__.update(best, round_scores_=np.array(scores or [np.nan]))
        return is_complete

    def _qualify(self, is_complete: bool) -> None:
        """Have the solution say what a reader would not expect of it."""
        solution, notes, scores = self.solution_, [], self.round_scores_
        if self.anchors_ is not None:
            notes.append(
                f"The triplets are anchored on a sample of {len(self.anchors_):,} of the "
                f"{self.X_.shape[0]:,} rows; see max_anchors."
            )
        if not is_complete:
            notes.append(f"The fit was interrupted, and keeps round {np.argmax(scores) + 1}.")
        status = solution.status if is_complete or not solution.feasible else Status.INTERRUPTED
        self.solution_ = replace(solution, status=status, notes=(*solution.notes, *notes))

    def _progress(self, total: int | None, unit: str) -> Progress:
        shown = self._solver_options().get("progress", getattr(self.solver, "progress", None))
        return Progress(type(self).__name__, shown, total, unit)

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

    def _solve(self, X: Matrix, start: Any, seed: int, least_tol: float = 0.0) -> None:
        solver, options = self.solver, self._solver_options() | {"warm_start": start}
        if solver == "paper-fw":  # its heuristic oracle draws at random
            solver = FrankWolfe.paper(random_state=seed)
        problem = self._current_problem(X)
        tol = max(_checks.number(self.tol, "tol"), least_tol)
        try:
            self.solution_ = solve(problem, solver, tol, **options)
        except Interrupted as interrupt:
            if interrupt.result is not None and interrupt.result.iterations:  # it learnt something
                self.solution_ = interrupt.result
            raise

    def _warn_if_uncertified(self) -> None:
        if (solution := self.solution_).status == Status.OPTIMAL:
            return
        cause = (
            f"with a relative gap of {solution.relative_gap:.2g}, above tol={self.tol:g}. Raise "
            "max_iter or max_time in solver_options, or raise tol."
            if solution.feasible
            else f"with a constraint broken by {solution.violation:.3g}, and was repaired."
        )
        ending = f"{solution.solver} ended ({solution.status}) {cause}"
        warn(f"{type(self).__name__} is not certified: {ending}", ConvergenceWarning)
