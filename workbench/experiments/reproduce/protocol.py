"""How one method is fitted and scored on one fold."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import eigh
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import KFold, StratifiedKFold

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench._warnings import muted
from workbench.estimators import LEML
from workbench.experiments.reproduce.method import InnerFolds, Method
from workbench.solvers import Solution

MAX_EMBEDDED_ROWS = 400


@dataclass(frozen=True)
class Protocol:
    """The folds, the preparation of the features, and the validation inside a training fold.

    `folds` is "shuffled" (and stratified), "stratified" (in file order), or "consecutive", which
    cuts the file into blocks whatever their classes.
    """

    prepare: Callable[[Matrix, Array, Matrix], tuple[Matrix, Matrix]]
    n_folds: int
    n_neighbors: int
    inner: InnerFolds
    folds: str = "shuffled"

    def split(self, y: Array, fold: int, seed: int) -> tuple[Array, Array]:
        return _folds(self.folds, self.n_folds, seed, tuple(np.asarray(y).tolist()))[fold]

    def describe(self) -> dict[str, Any]:
        return vars(self) | {"prepare": self.prepare.__name__, "inner": vars(self.inner)}


@lru_cache(maxsize=8)  # or scikit-learn would warn of a small class in each of hundreds of cells
def _folds(kind: str, n_folds: int, seed: int, y: tuple[Any, ...]) -> list[tuple[Array, Array]]:
    splitters = {
        "shuffled": StratifiedKFold(n_folds, shuffle=True, random_state=seed),
        "stratified": StratifiedKFold(n_folds),
        "consecutive": KFold(n_folds),
    }
    return list(splitters[_checks.choice(kind, "folds", splitters)].split(y, y))


def score_fold(
    X: Matrix, y: Array, learner: Method, rules: Protocol, fold: int, seed: int
) -> dict[str, Any]:
    """The share of test rows classified correctly, which is also the micro-averaged F1.

    Times are CPU seconds: `fit_seconds` for the last fit, and `seconds` with the search before it.
    """
    with muted():  # collapse and convergence are columns of the result
        model, queries, truth, facts = _fit(X, y, learner, rules, fold, seed)
        score = float(np.mean(model.predict(queries) == truth))
    own = model[0]
    if isinstance(solution := getattr(own, "solution_", None), Solution):
        facts |= {
            "relative_gap": solution.relative_gap,
            "certified": int(solution.status == "optimal"),
        }
    if isinstance(own, LEML):
        facts["collapsed"] = int(own.problem_.collapse_reason(own.solution_.metric) is not None)
    return {"score": score, **facts}


def bound_fold(
    X: Matrix, y: Array, learner: Method, rules: Protocol, fold: int, seed: int
) -> dict[str, Any]:
    """The score of a one-region SCLM, the bounds on its optimum, and the features that it uses."""
    with muted():
        model, queries, truth, facts = _fit(X, y, learner, rules, fold, seed)
    solution = model[0].solution_
    return {
        "score": float(np.mean(model.predict(queries) == truth)),
        "fit_seconds": facts["fit_seconds"],
        "lower_bound": solution.lower_bound,
        "objective": solution.objective,
        "certified": int(solution.status == "optimal"),
        "features": np.count_nonzero(solution.metric.local_matrix(0).diagonal()),
    }


def embed_fold(
    X: Matrix, y: Array, learner: Method, rules: Protocol, fold: int, seed: int
) -> dict[str, Any]:
    """Test rows in three dimensions, by classical scaling of their learnt distances."""
    with muted():
        model, queries, truth, _ = _fit(X, y, learner, rules, fold, seed)
    queries, truth, own = queries[:MAX_EMBEDDED_ROWS], truth[:MAX_EMBEDDED_ROWS], model[0]
    if isinstance(own, LEML):
        squared = own.pairwise(queries) ** 2
    else:
        squared = pairwise_distances(own.transform(queries)) ** 2
    centring = np.eye(len(truth)) - 1 / len(truth)
    values, vectors = eigh(-centring @ squared @ centring / 2)
    points = (vectors * np.sqrt(np.maximum(values, 0) / values[-1] * len(truth)))[:, :-4:-1]
    points *= np.where(points[truth == truth[0]].sum(axis=0) > 0, -1, 1)  # panels face one way
    return {"rows": {"label": truth, **dict(zip("xyz", points.T.round(3), strict=True))}}


def _fit(
    X: Matrix, y: Array, learner: Method, rules: Protocol, fold: int, seed: int
) -> tuple[Any, Matrix, Array, dict[str, Any]]:
    """The fitted model, the prepared test rows, their labels, and facts about the fit."""
    train, test = rules.split(y, fold, seed)
    rows, queries = rules.prepare(X[train], y[train], X[test])
    own_seed = (seed * rules.n_folds + fold) % 2**32
    started = time.process_time()
    chosen = learner.choose(rows, y[train], rules.inner, rules.n_neighbors, own_seed)
    searched = time.process_time()
    model = learner.classifier(rules.n_neighbors, own_seed, **chosen).fit(rows, y[train])
    ended = time.process_time()
    chosen = chosen | getattr(model[0], "best_params_", {})
    facts = {
        "fit_seconds": ended - searched,
        "seconds": ended - started,
        "chosen": " ".join(f"{name}={value}" for name, value in chosen.items()),
    }
    return model, queries, y[test], facts
