"""Each baseline against the property that defines it."""

from collections import Counter
from itertools import combinations, permutations

import cvxpy as cp
import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power, inv
from scipy.optimize import approx_fprime
from sklearn.datasets import make_circles
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from workbench.baselines import GBLMNN, GMML, LFDA, LMNN, LSML, large_margin
from workbench.baselines.itml import ITMLProblem, bregman_projections
from workbench.baselines.large_margin import LargeMarginLoss
from workbench.baselines.lsml import lsml_objective
from workbench.baselines.pairs import differences, dissimilar_pairs, similar_pairs
from workbench.problems import all_impostors


@pytest.fixture
def data():
    """Overlapping classes of 14, 11, 2 and 1 rows, in no order."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1, 2, 3], [14, 11, 2, 1]))
    return rng.normal(size=(28, 3)) + np.outer(y, [1.5, 0.5, 0]), y


def assert_gradient(objective, point):
    numeric = approx_fprime(point.ravel(), lambda x: objective(x.reshape(point.shape))[0], 1e-7)
    np.testing.assert_allclose(objective(point)[1].ravel(), numeric, rtol=1e-4, atol=1e-4)


def pulls_and_triplets(X, y, k=3):
    pulls = []
    for i in range(len(X)):
        by_distance = np.argsort(np.linalg.norm(X - X[i], axis=1))
        pulls += [(i, j) for j in by_distance if j != i and y[j] == y[i]][:k]
    triplets = [(i, j, other) for i, j in pulls for other in np.flatnonzero(y != y[i])]
    return np.array(pulls), np.array(triplets)


@pytest.mark.parametrize(("draw", "same"), [(similar_pairs, True), (dissimilar_pairs, False)])
def test_pairs_are_uniform_over_their_kind(draw, same):
    y = np.array([1, 0, 2, 1, 0, 1])
    counts = Counter(map(tuple, draw(y, 40_000, np.random.RandomState(0))))
    assert set(counts) == {(i, j) for i, j in permutations(range(6), 2) if (y[i] == y[j]) == same}
    np.testing.assert_allclose(list(counts.values()), 40_000 / len(counts), rtol=0.1)


@pytest.mark.parametrize("block_entries", [30, 10_000])
def test_large_margin_loss_is_the_sum_over_all_triplets(data, monkeypatch, block_entries):
    monkeypatch.setattr(large_margin, "BLOCK_ENTRIES", block_entries)
    X, y = data
    Z = np.tanh(X) * [3, 1, 2]
    pulls, triplets = pulls_and_triplets(X, y)
    d = ((Z[:, None] - Z) ** 2).sum(axis=2)
    expected = 0.7 * sum(d[i, j] for i, j in pulls)
    expected += 0.3 * sum(max(0, 1 + d[i, j] - d[i, other]) for i, j, other in triplets)
    loss = LargeMarginLoss(all_impostors(X, y), 0.3)
    assert loss(Z)[0] == pytest.approx(expected)
    assert_gradient(loss, Z)


def test_lmnn_reaches_the_optimum_of_the_semidefinite_programme(data):
    X, y = data
    pulls, triplets = pulls_and_triplets(X, y)
    M = cp.Variable((3, 3), PSD=True)

    def d(pairs):
        vectors = differences(X, pairs)
        return cp.sum(cp.multiply(vectors @ M, vectors), axis=1)

    push = cp.sum(cp.pos(1 + d(triplets[:, :2]) - d(triplets[:, ::2])))
    optimum = cp.Problem(cp.Minimize((cp.sum(d(pulls)) + push) / 2)).solve(cp.CLARABEL)
    model = LMNN().fit(X, y)
    assert model.objective_ == pytest.approx(optimum, rel=1e-4)
    assert model.solution_.status == "optimal" and model.solution_.lower_bound <= optimum
    np.testing.assert_allclose(model.get_mahalanobis_matrix(), model.solution_.metric.values[0])


def test_gblmnn_descends_from_lmnn_and_transform_replays_it(data):
    X, y = data
    model = GBLMNN(n_estimators=20, random_state=0).fit(X, y)
    assert model.losses_[0] == pytest.approx(LMNN().fit(X, y).objective_)
    assert len(model.trees_) == 20
    assert np.all(np.diff(model.losses_) < 0)
    assert LargeMarginLoss(all_impostors(X, y), 0.5)(model.transform(X))[0] == pytest.approx(
        model.losses_[-1]
    )


def test_gblmnn_separates_rings_that_no_linear_map_can():
    X, y = make_circles(300, noise=0.1, factor=0.5, random_state=0)
    model = make_pipeline(GBLMNN(random_state=0), KNeighborsClassifier()).fit(X[:150], y[:150])
    assert model[0].losses_[-1] < 0.6 * model[0].losses_[0]
    assert model.score(X[150:], y[150:]) > 0.9


@pytest.mark.parametrize("gamma", [0.1, 1.0, 10.0])
def test_itml_meets_the_karush_kuhn_tucker_conditions(gamma):
    V = np.random.default_rng(0).normal(size=(30, 4))
    signs = np.tile([1.0, -1.0], 15)
    bounds = np.where(signs > 0, 2.0, 5.0)
    found = bregman_projections(ITMLProblem(V, signs, bounds, gamma), 20_000, 1e-12)
    M, slacks, duals = found.matrix, found.slacks, found.duals
    excess = signs * (np.einsum("ci,ij,cj->c", V, M, V) - slacks)

    assert np.linalg.eigvalsh(M).min() > 0
    assert duals.min() == 0 < duals.max()
    assert excess.max() < 1e-8
    np.testing.assert_allclose(duals * excess, 0, atol=1e-8)
    np.testing.assert_allclose(inv(M), np.eye(4) + (V.T * duals * signs) @ V, atol=1e-8)
    np.testing.assert_allclose(gamma * (1 / bounds - 1 / slacks), duals * signs, atol=1e-8)


def test_lsml_value_and_gradient():
    rng = np.random.default_rng(0)
    near, far = rng.normal(size=(2, 20, 3))
    near[0] = far[1] = 0
    L = rng.normal(size=(3, 3))
    M = L.T @ L
    residuals = [np.sqrt(a @ M @ a) - np.sqrt(b @ M @ b) for a, b in zip(near, far, strict=True)]
    expected = sum(max(r, 0) ** 2 for r in residuals)
    expected += 0.3 * (np.trace(M) - np.log(np.linalg.det(M)) - 3)
    assert lsml_objective(L, near, far, 0.3)[0] == pytest.approx(expected)
    assert_gradient(lambda L: lsml_objective(L, near, far, 0.3), L)


def test_lsml_stops_at_a_stationary_point(data):
    X, y = data
    rng = np.random.RandomState(0)
    near = differences(X, similar_pairs(y, 50, rng))
    far = differences(X, dissimilar_pairs(y, 50, rng))
    model = LSML(n_constraints=50, tol=1e-14, random_state=0).fit(X, y)
    assert np.abs(lsml_objective(np.eye(3), near, far, 1.0)[1]).max() > 1
    np.testing.assert_allclose(lsml_objective(model.components_, near, far, 1.0)[1], 0, atol=1e-4)


def test_lfda_solves_the_eigenproblem_of_the_pairwise_definition(data):
    X, y = data
    n, sizes = len(X), np.bincount(y)
    distance = np.linalg.norm(X[:, None] - X, axis=2)
    sigma = [np.sort(distance[i, y == y[i]])[:8][-1] for i in range(n)]
    B, W = np.zeros((2, 3, 3))
    for i, j in combinations(range(n), 2):
        outer = np.outer(X[i] - X[j], X[i] - X[j])
        if y[i] == y[j]:
            affinity = np.exp(-(distance[i, j] ** 2) / (sigma[i] * sigma[j]))
            W += affinity / sizes[y[i]] * outer
            B += affinity * (1 / n - 1 / sizes[y[i]]) * outer
        else:
            B += outer / n

    model = LFDA(n_components=2, reg=1e-12).fit(X, y)
    L, values = model.components_, np.sort(np.linalg.eigvals(inv(W) @ B).real)[:0:-1]
    np.testing.assert_allclose(model.eigenvalues_, values)
    np.testing.assert_allclose(B @ L.T, W @ L.T * values, rtol=1e-6)
    np.testing.assert_allclose(L @ W @ L.T, np.diag(values), atol=1e-7)


def regularised_scatters(X, y):
    S, D = 0.1 * np.eye(3), 0.1 * np.eye(3)
    for i, j in combinations(range(len(X)), 2):
        scatter = S if y[i] == y[j] else D
        scatter += np.outer(X[i] - X[j], X[i] - X[j])
    return S, D


def test_gmml_solves_the_riccati_equation(data):
    S, D = regularised_scatters(*data)
    M = GMML().fit(*data).get_mahalanobis_matrix()
    np.testing.assert_allclose(M @ S @ M, D)


@pytest.mark.parametrize("t", [0, 0.3, 1])
def test_gmml_follows_the_geodesic(data, t):
    S, D = regularised_scatters(*data)
    expected = inv(S) @ fractional_matrix_power(S @ D, t)
    np.testing.assert_allclose(GMML(t=t).fit(*data).get_mahalanobis_matrix(), expected)
