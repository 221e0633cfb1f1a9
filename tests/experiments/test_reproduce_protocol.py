"""One fold: what is fitted on which rows, and what is recorded."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import workbench as wb
from workbench.experiments.reproduce import Method, leml, preparation, sclm, solvers
from workbench.experiments.reproduce.method import InnerFolds
from workbench.experiments.reproduce.plan import GRIDS
from workbench.experiments.reproduce.protocol import Protocol, embed_fold, score_fold

RULES = Protocol(preparation.standardised, 3, 5, InnerFolds())
X, Y = load_wine(return_X_y=True)


@pytest.mark.parametrize(
    ("folds", "splitter"),
    [
        ("shuffled", StratifiedKFold(3, shuffle=True, random_state=7)),
        ("stratified", StratifiedKFold(3)),
        ("consecutive", KFold(3)),
    ],
)
def test_scores_are_those_of_scikit_learns_nested_cross_validation(folds, splitter):
    grid = {"n_neighbors": [1, 9, 25]}
    method, rules = Method(KNeighborsClassifier(), grid), replace(RULES, folds=folds)
    search = GridSearchCV(KNeighborsClassifier(), grid, cv=InnerFolds())
    expected = cross_val_score(make_pipeline(StandardScaler(), search), X, Y, cv=splitter)
    found = [score_fold(X, Y, method, rules, fold, 7)["score"] for fold in range(3)]
    assert found == pytest.approx(expected)


def test_no_fit_sees_a_test_row():
    seen = set()

    class Spy(ClassifierMixin, BaseEstimator):
        def __init__(self, option=0):
            self.option = option

        def fit(self, X, y):
            seen.update(X[:, 0].tolist())
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return np.zeros(len(X), int)

    rules = replace(RULES, prepare=preparation.reduced)
    score_fold(np.arange(len(Y))[:, None], Y, Method(Spy(), {"option": [0, 1]}), rules, 1, 0)
    assert seen == set(rules.split(Y, 1, 0)[0].tolist())


@pytest.mark.parametrize("name", ["reduced", "standardised", "unit_rows"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_preparation_ignores_the_test_rows(name, kind):
    prepare, counts = getattr(preparation, name), np.round(X)
    train, other = kind(counts[::2]), counts[1::2].copy()
    first = prepare(train, Y[::2], kind(other))
    other[1:] = 1000 * np.eye(13)[0]
    second = prepare(train, Y[::2], kind(other))
    assert abs(first[0] - second[0]).max() == 0
    assert abs(first[1][:1] - second[1][:1]).max() < 1e-9


def test_pca_starts_above_ten_features():
    assert preparation.reduced(X, Y, X)[0].shape[1] == 10
    assert np.array_equal(preparation.reduced(X[:, :10], Y, X[:, :10])[0], X[:, :10])


def test_inner_folds_sample_every_class():
    ((train, validation),) = InnerFolds(3, 1, 30).split(X, Y)
    assert (len(train), len(validation)) == (20, 10)
    assert set(Y[validation]) == {0, 1, 2}
    assert not set(train) & set(validation)


def test_collapse_and_the_certificate_are_recorded():
    printed = score_fold(X[:, :6], Y, Method(wb.LEML.paper()), RULES, 0, 0)
    ours = score_fold(X[:, :6], Y, Method(wb.LEML(n_rounds=1)), RULES, 0, 0)
    assert (printed["collapsed"], ours["collapsed"]) == (1, 0)
    assert ours["certified"] == 1
    assert ours["relative_gap"] <= wb.LEML().tol
    assert printed["score"] < 0.5 < ours["score"]


def test_an_embedding_of_three_features_keeps_their_distances():
    X, y = load_iris(return_X_y=True)
    rules = replace(RULES, prepare=preparation.reduced)
    rows = embed_fold(X[:, :3], y, Method(FunctionTransformer()), rules, 0, 0)["rows"]
    found = pdist(np.column_stack([rows[axis] for axis in "xyz"]))
    true = pdist(X[rules.split(y, 0, 0)[1], :3])
    assert found * true.max() / found.max() == pytest.approx(true, abs=0.01)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("module", [leml, sclm])
def test_baselines_have_as_many_candidates_as_our_methods(module, grid):
    def count(method):
        own = method.estimator
        return len(own._candidates(12) if isinstance(own, wb.SCLMCV) else method.candidates)

    for trial in module.trials("seeds", 12, grid, {}):
        counts = {name: count(one) for name, one in trial.methods.items() if name != "Euclidean"}
        ours = [
            counts.pop(name) for name in list(counts) if name.startswith(("LEML", "SCLM", "Hy"))
        ]
        assert min(counts.values(), default=1) >= max(ours)


@pytest.mark.parametrize("cone", ["dd", "psd"])
@pytest.mark.parametrize("norm", ["trace", "l1"])
def test_a_rim_lies_on_the_cone_and_on_the_bound(cone, norm):
    a, b, c = solvers.feasible_rim(cone, norm)["rows"].values()
    slack = np.minimum(a, b) - abs(c) if cone == "dd" else a * b - c**2
    size = (a + b) / 2 if norm == "trace" else a + b + 2 * abs(c)
    assert slack == pytest.approx(0, abs=1e-5)
    assert size == pytest.approx(1, abs=1e-5)


def test_a_gap_history_falls_to_the_tolerance():
    rows = solvers.gap_history("SCLM", "corrective-fw", 60.0)["rows"]
    assert (np.diff(rows["gap"]) <= 0).all()
    assert rows["gap"][-1] <= 1e-6 < rows["gap"][0]


def test_the_elementary_formulation_has_fewer_rows():
    full, short = (solvers.formulation_cost(5, 0, kind, None) for kind in ("full", "elementary"))
    assert short["constraints"] < full["constraints"]
    assert max(full["relative_gap"], short["relative_gap"]) <= 1e-6


def test_a_sparsity_pattern_holds_only_places_and_signs():
    rows = solvers.sparsity_pattern(X, Y, 0)["rows"]
    assert list(rows) == ["region", "row", "column", "sign"]
    assert (rows["row"] <= rows["column"]).all()
    assert set(rows["sign"]) <= {-1, 1}


def test_a_small_class_is_warned_of_once_for_all_folds():
    rules, y = Protocol(None, 10, 5, InnerFolds()), np.arange(47) < 9
    with pytest.warns(UserWarning, match="least populated") as caught:
        tested = [rules.split(y, fold, 0)[1] for fold in range(10)]
    assert len(caught) == 1 and sorted(np.concatenate(tested)) == list(range(47))
