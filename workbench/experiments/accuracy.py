"""Accuracy with the default settings, on the papers' data sets and on two generated cases.

Folds are stratified and shuffled, and everything is fitted on the training fold. Print the
tables with `python -m workbench.experiments.accuracy`.
"""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.baselines import GMML, ITML, LFDA, LMNN, LSML
from workbench.data import load_dataset
from workbench.estimators import LEML, SCLM, HybridLearner

TABLES = ("balance", "glass", "ionosphere", "liver", "seeds", "sonar", "segment", "digits")
TEXTS = ("cnae9", "bbcsport", "bbc")
# For each data set: its preprocessing, and the model that is measured on it.
SETTINGS: dict[str, tuple[Any, LEML | SCLM]] = {
    **dict.fromkeys(TABLES, (StandardScaler(), LEML(random_state=0))),
    **dict.fromkeys(TEXTS, (TfidfTransformer(sublinear_tf=True), SCLM(random_state=0))),
    "madelon": (StandardScaler(with_std=False), SCLM(random_state=0)),
}


def cross_validate(model: Any, X: Matrix, y: Array) -> tuple[float, float]:
    """The mean accuracy in percent over five folds, and the mean CPU seconds of a fit."""
    results = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        start = time.process_time()
        fitted = clone(model).fit(X[train], y[train])
        seconds = time.process_time() - start
        results.append((100 * fitted.score(X[test], y[test]), seconds))
    accuracy, seconds = np.mean(results, axis=0).tolist()
    return accuracy, seconds


def default_accuracy(names: Iterable[str] = tuple(SETTINGS)) -> pd.DataFrame:
    """One row per data set: Euclidean and learnt accuracy, and the seconds of a fit."""
    rows = {}
    for name in [_checks.choice(name, "Each name", SETTINGS) for name in names]:
        prepare, model = SETTINGS[name]
        data = load_dataset(name)
        X = data.X if name in TEXTS else _checks.dense(data.X)
        y = np.asarray(data.y)
        plain = KNeighborsClassifier(model.n_neighbors)
        euclidean, _ = cross_validate(make_pipeline(prepare, plain), X, y)
        learnt, seconds = cross_validate(make_pipeline(prepare, model), X, y)
        rows[name] = (type(model).__name__, euclidean, learnt, seconds)
    return pd.DataFrame(
        list(rows.values()), list(rows), ["model", "euclidean", "learnt", "seconds"]
    )


def hybrid_accuracy(names: Iterable[str] = tuple(SETTINGS)) -> pd.DataFrame:
    """One row per data set: the hybrid's accuracy and seconds, and its peers' at their defaults."""
    rows = {}
    for name in [_checks.choice(name, "Each name", SETTINGS) for name in names]:
        data, prepare = load_dataset(name), SETTINGS[name][0]
        X, y = data.X if name in TEXTS else _checks.dense(data.X), np.asarray(data.y)
        peers = {
            "Euclidean": KNeighborsClassifier(),
            "linear SVM": LinearSVC(random_state=0),
            "RBF SVM": SVC(),
            "forest": RandomForestClassifier(random_state=0),
        }
        if name not in TEXTS:  # it would hold a dense matrix of terms × terms
            nca = NeighborhoodComponentsAnalysis(random_state=0)
            peers["NCA"] = make_pipeline(nca, KNeighborsClassifier())
        own = cross_validate(make_pipeline(prepare, HybridLearner(random_state=0)), X, y)
        rows[name] = dict(zip(("hybrid", "seconds"), own, strict=True)) | {
            key: cross_validate(make_pipeline(prepare, peer), X, y)[0]
            for key, peer in peers.items()
        }
    return pd.DataFrame(rows).T


def high_order_data(n_features: int = 8, random_state: int = 0) -> tuple[Array, Array]:
    """32 classes of five rows, each near random corners of its own cube of side 2.

    Within a class many features differ by 2, and between classes at least one differs by more.
    So the largest difference tells the classes apart. That maximum is the Lovász extension of
    f(S) = 1, which has full order, and no quadratic form can imitate it.
    """
    rng = np.random.default_rng(random_state)
    y = np.arange(160) // 5
    centres = 4.2 * (y[:, None] >> np.arange(n_features) & 1)
    return centres + rng.choice([-1, 1], centres.shape) * rng.uniform(0.9, 1, centres.shape), y


def regional_data(
    n_rows: int = 300, n_features: int = 6, random_state: int = 0
) -> tuple[Array, Array]:
    """Three distant groups. In group g the class is the sign of feature g; the rest is noise.

    A last feature tells the groups apart.
    """
    rng = np.random.default_rng(random_state)
    X, group = rng.normal(size=(n_rows, n_features)), np.arange(n_rows) % 3
    y = (X[np.arange(n_rows), group] > 0).astype(np.int64)
    return np.column_stack([X, 20.0 * group]), y


def high_order_case(random_state: int = 0, n_constraints: int | None = None) -> pd.Series:
    """Accuracy on `high_order_data`: LEML by order, and every Mahalanobis learner.

    `n_constraints` goes to ITML and LSML, whose default for 32 classes is slow.
    """
    models = {f"LEML, order {order}": LEML(3, order=order, scaling="none") for order in (1, 2, 3)}
    models["LEML, order 8, coverage"] = LEML(3, order=8, family="coverage", scaling="none")
    return _contest(
        models | _single_metrics(3, n_constraints), *high_order_data(random_state=random_state)
    )


def regions_case(random_state: int = 0) -> pd.Series:
    """Accuracy on `regional_data`: SCLM with three regions, and every single metric."""
    models = {"SCLM, 3 regions": SCLM(n_regions=3, scaling="none", random_state=0)}
    return _contest(models | _single_metrics(3), *regional_data(random_state=random_state))


def _single_metrics(k: int, n_constraints: int | None = None) -> dict[str, Any]:
    learners = {
        "LMNN": LMNN(),
        "ITML": ITML(n_constraints=n_constraints, random_state=0),
        "LSML": LSML(n_constraints=n_constraints, random_state=0),
        "LFDA": LFDA(),
        "GMML": GMML(),
        "NCA": NeighborhoodComponentsAnalysis(random_state=0),
    }
    return {
        "Euclidean": KNeighborsClassifier(k),
        "SCLM, 1 region": SCLM(k, scaling="none"),
        "SCLM, 1 region, PSD": SCLM(k, scaling="none", cone="psd"),
        **{name: make_pipeline(one, KNeighborsClassifier(k)) for name, one in learners.items()},
    }


def _contest(models: Mapping[str, Any], X: Array, y: Array) -> pd.Series:
    scores = {name: cross_validate(model, X, y)[0] for name, model in models.items()}
    return pd.Series(scores, name="accuracy")


if __name__ == "__main__":
    for measure in (high_order_case, regions_case, default_accuracy, hybrid_accuracy):
        print(measure().round(2).to_string(), end="\n\n")
