"""What all six transformers promise: the scikit-learn contract, and surviving awkward data."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from workbench.baselines import GBLMNN, GMML, ITML, LFDA, LMNN, LSML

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


@pytest.mark.filterwarnings("error")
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
        (GBLMNN(learning_rate=np.nan), "learning_rate"),
    ],
)
def test_a_bad_parameter_is_named(learner, name):
    with pytest.raises(ValueError, match=f"needs {name} to be"):
        learner.fit(*blobs())
