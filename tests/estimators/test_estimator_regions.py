"""How regions are found, how queries reach them, and how they are refitted."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.mixture import GaussianMixture

from workbench.estimators import RSKC, SCLM, SCLMCV
from workbench.estimators.clustering import sparse_weights
from workbench.experiments.accuracy import regional_data

X, y = regional_data(150)
GROUPS = np.arange(150) % 3
PLAIN = {"scaling": "none", "n_rounds": 1, "random_state": 0}


@pytest.mark.parametrize(
    "clusterer",
    ["kmeans", "rskc", KMeans(3), GaussianMixture(3), AgglomerativeClustering(3), DBSCAN(6)],
    ids=str,
)
def test_any_clusterer_places_training_and_new_rows(clusterer):
    model = SCLM(n_regions=3, clusterer=clusterer, **PLAIN).fit(X, y)
    assert adjusted_rand_score(model.regions_, GROUPS) == 1
    assert np.array_equal(
        model.predict_region(regional_data(150, random_state=1)[0]), model.regions_
    )
    assert not hasattr(clusterer, "n_features_in_")


def test_cosine_regions_ignore_length():
    rows = sparse.csr_array(np.vstack([np.abs(X[1:, :6]), np.zeros(6)]))
    model = SCLM(n_regions=3, clusterer="cosine", **PLAIN).fit(rows, y)
    nearest = cosine_similarity(rows[:-1], model.region_centers_).argmax(axis=1)
    assert np.array_equal(model.predict_region(50 * rows[:-1]), nearest)
    assert np.array_equal(model.regions_[:-1], nearest)


def test_own_regions_of_any_shape_reach_new_rows():
    regions = np.where(GROUPS == 1, "middle", "ends")
    model = SCLM(**PLAIN).fit(X, y, regions=regions)
    assert model.region_centers_ is None
    assert np.array_equal(model.predict_region(X + 0.1), regions)
    assert np.allclose(model.pairwise(X, regions="ends"), model.metric_.pairwise(X, X, "ends"))
    with pytest.raises(ValueError, match="Name one of"):
        model.predict(X, regions="top")


def test_both_readings_of_a_query():
    regions = np.r_[2, X[1:, 4] > 0]
    inside, anywhere = (
        SCLM(search=search, **PLAIN).fit(X, y, regions=regions) for search in ("region", "all")
    )
    assert (regions[inside.kneighbors()[1]] == regions[:, None])[1:].all()
    assert (regions[anywhere.kneighbors()[1]] != regions[:, None])[1:].any()
    assert len(set(inside.kneighbors(X[:1])[1][0])) == 3  # a region of one row borrows the rest


def test_refitting_mends_regions_that_noise_had_drawn():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 8))
    side = np.arange(600) % 2
    labels = np.where(side, rows[:, 0] > 0, rows[:, 1] > 0) + 2 * side
    rows[:, 2] = 0.3 * rows[:, 2] + 2 * side
    rows[:, 7] *= 1.5
    fixed, moved = (
        SCLM(n_regions=2, refit_regions=refit, scaling="none", random_state=0)
        for refit in (False, True)
    )
    for model in (fixed, moved):
        model.fit(rows[:300], labels[:300])
    assert adjusted_rand_score(fixed.regions_, side[:300]) < 0.5
    assert adjusted_rand_score(moved.regions_, side[:300]) > 0.9
    assert np.array_equal(moved.predict_region(rows[:300]), moved.regions_)
    assert moved.score(rows[300:], labels[300:]) > fixed.score(rows[300:], labels[300:])


def test_cross_validation_finds_the_number_of_regions():
    model = SCLMCV(n_regions=(1, 3), lambda_local=25, **PLAIN).fit(X, y)
    assert model.best_params_["n_regions"] == model.metric_.n_regions == 3


@pytest.mark.parametrize("bound", [1.0, 1.7, 10.0])
def test_sparse_weights_solve_their_problem(bound):
    scores, w = np.random.default_rng(0).exponential(size=12), cp.Variable(12, nonneg=True)
    best = cp.Problem(cp.Maximize(scores @ w), [cp.norm2(w) <= 1, cp.sum(w) <= bound]).solve()
    found = sparse_weights(scores, bound)
    assert found @ scores == pytest.approx(best, rel=1e-5)
    assert found.sum() <= bound + 1e-9


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_rskc_ignores_noise_features_and_outliers(storage):
    rows = np.random.default_rng(0).normal(size=(150, 40))
    rows[:, :3] += 4 * GROUPS[:, None]
    rows[:5, 20] = 500
    model = RSKC(3, l1_bound=1.7, random_state=0).fit(storage(rows))
    assert np.flatnonzero(model.feature_weights_).tolist() == [0, 1, 2]
    assert adjusted_rand_score(model.labels_, GROUPS) > 0.95
    assert adjusted_rand_score(KMeans(3, random_state=0).fit_predict(rows), GROUPS) < 0.7
