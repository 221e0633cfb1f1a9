"""What all six transformers promise: the scikit-learn contract, and surviving awkward data."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from workbench import TooLargeError
from workbench.baselines import GBLMNN, GMML, HDSL, ITML, LFDA, LMNN, LSML

LINEAR = [LMNN(), ITML(random_state=0), LSML(random_state=0), LFDA(), GMML()]
ALL = [*LINEAR, GBLMNN(n_estimators=5, random_state=0), GMML(n_constraints=200, random_state=0)]


def blobs(n=60, m=4, seed=0):
    y = np.arange(n) % 3
    X = np.random.default_rng(seed).normal(size=(n, m))
    X[:, 0] += 8 * y
    return X, y


def awkward_data():
    X, y = blobs()
    return {
        "constant feature": (np.column_stack([X, np.full(60, 0.1)]), y),
        "dependent features": (np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2]]), y),
        "large dependent features": (1e8 * np.column_stack([X, X[:, 0]]), y),
        "feature constant within classes": (np.column_stack([X, y]), y),
        "more features than rows": blobs(n=12, m=30),
        "tiny classes": (np.vstack([X, X[:3] + 40]), np.r_[y, 3, 4, 4]),
        "duplicate rows": (np.repeat(X[:9], 10, axis=0), np.repeat(y[:9], 10)),
        "one point per class": (X[y], y),
        "conflicting duplicates": (np.vstack([X, X[:3]]), np.r_[y, 1, 2, 0]),
        "mixed units": (X * [1e4, 1, 1e-4, 1], y),
        "tiny units": (X * 1e-9, y),
        "far from the origin": (X + 1e6, y),
    }


@parametrize_with_checks(ALL)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error", "ignore:ITML stopped at max_iter")  # as on the tiny classes
@pytest.mark.parametrize("case", awkward_data())
@pytest.mark.parametrize("learner", ALL, ids=repr)
def test_classes_stay_apart_on_awkward_data(learner, case):
    X, y = awkward_data()[case]
    model = make_pipeline(clone(learner), KNeighborsClassifier(1, algorithm="kd_tree")).fit(X, y)
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("learner", ALL, ids=repr)
def test_data_with_nothing_to_learn_gives_a_finite_map(learner):
    X, y = blobs(n=6)
    for rows, labels in [(np.ones_like(X), y), (X, np.arange(6))]:
        assert np.isfinite(clone(learner).fit(rows, labels).transform(X)).all()


@pytest.mark.parametrize("learner", ALL, ids=repr)
def test_beats_euclidean_when_noise_hides_the_classes(learner):
    X, y = blobs(n=400, m=6)
    X[:, 1:] *= 20
    train, test = slice(150), slice(150, None)
    euclidean = KNeighborsClassifier().fit(X[train], y[train])
    learned = make_pipeline(clone(learner), KNeighborsClassifier()).fit(X[train], y[train])
    assert learned.score(X[test], y[test]) > euclidean.score(X[test], y[test]) + 0.05


@pytest.mark.parametrize("learner", LINEAR, ids=repr)
def test_mahalanobis_matrix_gives_the_transformed_distances(learner):
    X, y = blobs()
    model = clone(learner).fit(X, y)
    expected = pdist(X, "mahalanobis", VI=model.get_mahalanobis_matrix())
    np.testing.assert_allclose(pdist(model.transform(X)), expected, atol=1e-7)


@pytest.mark.parametrize("learner", ALL, ids=repr)
def test_one_class_is_refused(learner):
    with pytest.raises(ValueError, match="only one class"):
        clone(learner).fit(blobs()[0], np.zeros(60))


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        (LMNN(n_neighbors=0), "n_neighbors"),
        (LMNN(push_weight=2), "push_weight"),
        (ITML(gamma=0), "gamma"),
        (LSML(n_constraints=2.5), "n_constraints"),
        (LFDA(n_components=5), "n_components"),
        (GMML(t="half"), "t"),
        (GMML(t=1.5), "t"),
        (GBLMNN(learning_rate=np.nan), "learning_rate"),
    ],
)
def test_a_bad_parameter_is_named(learner, name):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        learner.fit(*blobs())


@pytest.mark.parametrize("learner", ALL, ids=repr)
def test_pair_distances_are_those_of_the_transformed_rows(learner):
    X, y = blobs()
    model = clone(learner).fit(pd.DataFrame(X, columns=list("abcd")), y)
    Z = model.transform(pd.DataFrame(X, columns=list("abcd")))
    expected, distance = np.linalg.norm(Z[:30] - Z[30:], axis=1), model.get_metric()
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(model.pair_distance(np.stack([X[:30], X[30:]], 1)), expected)
    with pytest.raises(ValueError, match=r"shape \(pairs, 2, 4\)"):
        model.pair_distance(X)
    model.fit(X[:, :2], y)
    assert distance(X[0], X[30]) == pytest.approx(expected[0])
    assert distance(X[0], X[30], squared=True) == pytest.approx(expected[0] ** 2)


@pytest.mark.parametrize("learner", LINEAR[:3], ids=repr)
def test_stopping_at_max_iter_warns_and_converging_does_not(learner):
    X, y = np.random.default_rng(0).normal(size=(60, 4)), np.arange(60) % 3
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        clone(learner).set_params(max_iter=2).fit(X, y)
    with warnings.catch_warnings(action="error"):
        assert clone(learner).set_params(max_iter=10_000).fit(X, y).n_iter_ > 2


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("learner", "shape", "n_classes", "way_out"),
    [
        *((one, (20, 30_000), 2, "Reduce the features") for one in ALL),
        (HDSL(), (60, 30_000), 2, "Reduce the features"),
        (ITML(), (4000, 20), 1000, "n_constraints"),
        (LSML(), (4000, 20), 1000, "n_constraints"),
        (GMML(n_constraints=10**9), (20, 2), 2, "n_constraints"),
        (LMNN(n_neighbors=10**8), (20, 2), 2, "n_neighbors"),
        (GBLMNN(max_depth=1000, n_estimators=10**5), (1000, 20), 2, "max_depth"),
    ],
    ids=repr,
)
def test_what_is_too_large_is_refused_before_it_is_allocated(learner, shape, n_classes, way_out):
    X = np.ones(shape)

    def fit():
        with pytest.raises(TooLargeError, match=way_out):
            clone(learner).fit(X, np.arange(shape[0]) % n_classes)

    assert peak_bytes(fit) < 2e7


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("learner", "n", "m"),
    [
        *((one, 12, 300) for one in (LMNN(max_iter=15), LSML(max_iter=15), LFDA(), GMML())),
        (ITML(max_iter=1, n_constraints=50_000), 12, 20),
        (LSML(max_iter=2, n_constraints=50_000), 12, 20),
        (GMML(n_constraints=100_000), 12, 20),
    ],
    ids=repr,
)
def test_the_limit_does_not_underrate_a_fit(learner, n, m):
    clone(learner).fit(*blobs())  # compiling is not part of it
    peak = peak_bytes(lambda: clone(learner).fit(*blobs(n, m)))
    assert peak <= 8 * sum(learner._needs(n, m, 3).values())


def test_lfda_never_holds_a_whole_class_of_affinities(monkeypatch):
    X, y = blobs(n=3000)
    whole = LFDA().fit(X, y).get_mahalanobis_matrix()
    monkeypatch.setattr("workbench.baselines.lfda.BLOCK_ENTRIES", 30_000)
    model = LFDA()
    assert peak_bytes(lambda: model.fit(X, y)) < 8 * 1000**2 / 2
    np.testing.assert_allclose(model.get_mahalanobis_matrix(), whole, rtol=1e-8)
