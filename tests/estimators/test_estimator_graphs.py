"""A neighbour graph must give what the full matrix gives, wherever distances are precomputed."""

import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_wine
from sklearn.manifold import TSNE, Isomap
from sklearn.neighbors import LocalOutlierFactor

import workbench as wb

X, y = load_wine(return_X_y=True)
K = 30


@pytest.fixture(scope="module", params=[wb.LEML, wb.SCLM])
def model(request):
    return request.param(n_rounds=1).fit(X[::2], y[::2])


def from_both(model, result):
    return result(model.kneighbors_graph(n_neighbors=K)), result(model.pairwise(X[::2]))


def test_isomap(model):
    graph, full = from_both(model, lambda D: Isomap(n_neighbors=K, metric="precomputed").fit(D))
    np.testing.assert_allclose(graph.dist_matrix_, full.dist_matrix_, rtol=1e-6)
    np.testing.assert_allclose(
        np.abs(graph.transform(model.kneighbors_graph(X[1::2], K))),
        np.abs(full.transform(model.pairwise(X[1::2], X[::2]))),
        rtol=1e-4,
    )


def test_local_outlier_factor(model):
    graph, full = from_both(model, lambda D: LocalOutlierFactor(K, metric="precomputed").fit(D))
    np.testing.assert_allclose(graph.negative_outlier_factor_, full.negative_outlier_factor_, 1e-6)


def test_dbscan(model):
    radius = 1.001 * np.median(model.kneighbors(n_neighbors=3)[0][:, -1])
    graph, full = from_both(model, DBSCAN(radius, min_samples=4, metric="precomputed").fit_predict)
    assert len(set(full)) > 2
    np.testing.assert_array_equal(graph, full)


def test_tsne(model):
    tsne = TSNE(metric="precomputed", perplexity=9, init="random", max_iter=250, random_state=0)
    # The descent is chaotic, so with tiny steps what is compared is the forces of the neighbours.
    graph, full = from_both(model, tsne.set_params(learning_rate=1e-4).fit_transform)
    np.testing.assert_allclose(graph, full, atol=1e-4 * np.abs(full).max())


def test_a_repeated_row_keeps_its_twin_and_itself():
    model = wb.LEML(n_rounds=1).fit(np.tile(X[::6], (2, 1)), np.tile(y[::6], 2))
    graph = model.kneighbors_graph(n_neighbors=2)
    assert graph[[0]].indices[:2].tolist() == [0, 30]
    assert (model.kneighbors_graph(n_neighbors=2, mode="connectivity").sum(axis=1) == 2).all()
