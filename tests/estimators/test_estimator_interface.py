"""The estimators as scikit-learn and metric-learn users meet them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from workbench.estimators import LEML, LEMLCV, RSKC, SCLM, SCLMCV, HybridLearner, HybridLearnerCV

FRAME, y = load_wine(return_X_y=True, as_frame=True)
X, y = FRAME.to_numpy(), y.to_numpy()
A, B = X[::9] * 1.01, X[3::9]
QUICK = {"n_rounds": 1, "n_friends": 2, "n_impostors": 3}


@pytest.fixture(
    scope="module", params=[LEML(), SCLM(n_regions=2, random_state=0), HybridLearner()], ids=repr
)
def model(request):
    return request.param.fit(X, y)


NO_COPIES = "A copy of a row would be its nearest friend, and a weight is not."


@parametrize_with_checks(
    [
        LEML(),
        SCLM(),
        SCLM(n_regions=2, search="region", **QUICK),
        LEMLCV(order=(1, 2), floor=0.1, cv=2, **QUICK),
        SCLMCV(n_regions=1, lambda_local=(1, 5), cv=2, **QUICK),
        RSKC(),
        HybridLearner(),
        HybridLearner(basis="scores"),
        HybridLearnerCV(alpha=(0.1, 1), n_ramps=0, cv=2, **QUICK),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": NO_COPIES for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [LEML(**QUICK), SCLM(**QUICK)])
def test_grid_search_over_a_pipeline_survives_pickle(estimator):
    grid = {f"{type(estimator).__name__.lower()}__floor": [0.1, 0.5]}
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator), grid, cv=3).fit(X, y)
    assert search.best_score_ > 0.9
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(A), search.predict(A))


def test_every_way_to_measure_agrees_on_raw_rows(model):
    regions = model.predict_region(A) if isinstance(model, SCLM) else None
    expected = model.metric_.pairwise(A, X, regions)
    assert np.allclose(model.pairwise(A, X), expected)
    distances, indices = model.kneighbors(A, 4)
    assert np.allclose(distances, np.sort(expected, axis=1)[:, :4])
    assert np.array_equal(indices, model.metric_.kneighbors(A, X, 4, regions)[1])
    assert np.allclose(model.pair_distance(np.stack([A, X[: len(A)]], 1)), expected.diagonal())
    distance = pickle.loads(pickle.dumps(model.get_metric()))
    assert distance(A[2], X[5], squared=True) == pytest.approx(expected[2, 5] ** 2)


@pytest.mark.parametrize("model", [LEML(), SCLM(n_regions=2, random_state=0)], indirect=True)
def test_the_metric_is_the_certified_one_in_other_units(model):
    problem, solution = model.problem_, model.solution_
    assert (model.feature_scale_ != 1).all()
    assert np.allclose(problem.X, X / (model.feature_scale_ * model.scale_))
    assert problem.objective(solution.metric) == pytest.approx(solution.objective)
    assert solution.status == "optimal" and model.dual_gap_ == solution.gap
    region = 1 if isinstance(model, SCLM) else None
    inside = solution.metric.pairwise(problem.X[:5], problem.X, region)
    assert np.allclose(model.metric_.pairwise(X[:5], X, region), model.scale_ * inside)


def test_the_norm_of_a_difference_is_the_distance():
    metric = LEML(**QUICK).fit(X, y).metric_
    assert np.allclose(metric.norm(A - B), metric.paired(A, B))


def test_get_metric_outlives_a_refit():
    model = LEML(**QUICK).fit(X, y)
    distance = model.get_metric()
    before = distance(X[0], X[1])
    model.fit(X[:, :3], y)
    assert distance(X[0], X[1]) == before


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_graphs_feed_a_precomputed_classifier(weights):
    model = LEML(weights=weights, **QUICK).fit(X, y)
    graph = model.kneighbors_graph()
    peer = KNeighborsClassifier(5, metric="precomputed", weights=weights).fit(graph, y)
    queries = np.vstack([A, B])
    assert np.allclose(
        peer.predict_proba(model.kneighbors_graph(queries)), model.predict_proba(queries)
    )
    assert not graph.diagonal().any()
    assert (model.kneighbors_graph(A, 2, "connectivity").sum(axis=1) == 2).all()


def test_each_region_has_a_matrix_and_an_embedding():
    model = SCLM(n_regions=2, random_state=0, **QUICK).fit(X, y)
    for region in (0, 1):
        expected = model.pairwise(A, B, regions=region)
        M = model.get_mahalanobis_matrix(region)
        assert np.allclose(cdist(A, B, "mahalanobis", VI=M), expected)
        assert np.allclose(cdist(model.embed(A, region), model.embed(B, region)), expected)
    assert sparse.issparse(model.get_mahalanobis_matrix(0, dense=False))
    with pytest.raises(ValueError, match="Name one of"):
        model.get_mahalanobis_matrix()


def test_leml_explains_itself_by_name():
    model = LEML(**QUICK).fit(FRAME, y)
    f, names = model.metric_.f, list(FRAME.columns)
    importances = model.importances()
    assert importances["importance"].is_monotonic_decreasing
    assert np.allclose(importances.set_index("feature").loc[names, "importance"], f.shapley())
    first, second, value = model.interactions(top=1).iloc[0]
    assert value == pytest.approx(f.interactions().min())
    assert value == pytest.approx(f.interaction([names.index(first), names.index(second)]))
    assert LEML(order=1, **QUICK).fit(X, y).interactions().empty


def test_sclm_explains_each_region_by_name():
    model = SCLM(n_regions=2, random_state=0, **QUICK).fit(X, y)
    names = list(FRAME.columns)
    terms, pairs = model.importances(2, names), model.interactions(2, names)
    assert terms["region"].tolist() == [0, 0, 1, 1] and len(pairs)
    for row in terms.itertuples():
        M = model.solution_.metric.matrix(row.region).diagonal()
        assert row.weight == pytest.approx(M[names.index(row.feature)] - model.problem_.floor)
    for row in pairs.itertuples():
        M = model.solution_.metric.matrix(row.region)
        assert row.weight == pytest.approx(M[names.index(row.first), names.index(row.second)])
    with pytest.raises(ValueError, match="2 names for 13 features"):
        model.importances(feature_names=["a", "b"])


def test_reordered_columns_are_refused():
    model = LEML(**QUICK).fit(FRAME, pd.Series(y))
    with pytest.raises(ValueError, match="same order"):
        model.predict(FRAME[FRAME.columns[::-1]])


def test_a_failed_fit_leaves_no_model():
    model = LEML(**QUICK)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, np.zeros(len(X)))
    with pytest.raises(NotFittedError):
        model.predict(X)
