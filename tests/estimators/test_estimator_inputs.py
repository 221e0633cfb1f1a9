"""Ordinary inputs that break other metric learners."""

import numpy as np
import pytest
from scipy import sparse

from workbench.estimators import LEML, SCLM

pytestmark = pytest.mark.filterwarnings("error")

y = np.arange(40) % 2
X = np.random.default_rng(0).normal(size=(40, 4))
X[:, 0] += 8 * y
WHOLE = np.round(10 * (X - X.min()))

CASES = {
    "string labels": (X, np.array(["no", "yes"])[y]),
    "labels -1 and +1": (X, 2 * y - 1),
    "a class of one row": (X, np.r_[y[:-1], 2]),
    "a class of three rows": (X, np.r_[y[:-3], [2] * 3]),
    "a class of five rows": (X, np.r_[y[:-5], [2] * 5]),
    "duplicate rows": (np.tile(X[:6], (8, 1)), np.tile(y[:6], 8)),
    "duplicates with other labels": (np.vstack([X, X[:2]]), np.r_[y, 1, 0]),
    "a constant feature": (np.c_[X, np.full(40, 0.1)], y),
    "redundant features": (np.c_[X, X, X[:, 0] - X[:, 1]], y),
    "a single feature": (X[:, :1], y),
    "an all-zero row": (np.vstack([X, np.zeros(4)]), np.r_[y, 0]),
    "an all-zero sparse row": (sparse.csr_array(np.vstack([X, np.zeros(4)])), np.r_[y, 0]),
    "float32": (X.astype(np.float32), y),
}


@pytest.fixture(params=["LEML", "SCLM", "SCLM with regions"])
def model(request):
    if request.param == "LEML":
        return LEML()
    return SCLM(n_regions=1 if request.param == "SCLM" else 2, random_state=0)


@pytest.mark.parametrize("case", CASES)
def test_ordinary_input(model, case):
    rows, labels = CASES[case]
    model.fit(rows, labels)
    assert model.solution_.status == "optimal"
    assert model.score(rows, labels) >= 0.85
    assert model.predict(rows).dtype == labels.dtype
    assert (model.triplets_[:, 0] != model.triplets_[:, 1]).all()
    assert (model.kneighbors()[1] != np.arange(len(labels))[:, None]).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint64])
def test_unsigned_differences_do_not_wrap(model, dtype):
    expected = model.fit(WHOLE, y).pairwise(WHOLE)
    rows = WHOLE.astype(dtype)
    assert np.array_equal(model.fit(rows, y).pairwise(rows), expected)
    assert model.pair_distance([rows[:2]])[0] == pytest.approx(expected[0, 1])


@pytest.mark.parametrize("factor", [2.0**-40, 2.0**40])
def test_units_do_not_matter(model, factor):
    expected = model.fit(X, y).kneighbors()[1]
    assert np.array_equal(model.fit(X * factor, y).kneighbors()[1], expected)


def test_sparse_storage_does_not_matter(model):
    rows = np.maximum(X, 0)
    expected = model.set_params(n_rounds=1).fit(rows, y).problem_
    found = model.fit(sparse.csc_matrix(rows), y).problem_
    assert np.allclose(sparse.csr_array(found.X).toarray(), expected.X)
    assert found.options == expected.options


@pytest.mark.parametrize("width", [60, 3000])
def test_more_features_than_triplets(model, width):
    rows = np.random.default_rng(0).normal(size=(6, width)) + 2 * y[:6, None]
    model.set_params(n_neighbors=1).fit(rows, y[:6])
    assert len(model.triplets_) < width
    assert model.score(rows + 0.01, y[:6]) == 1


def test_identical_rows_give_a_vote(model):
    assert np.allclose(model.fit(np.ones((10, 2)), y[:10]).predict_proba([[1, 2]]).sum(), 1)


@pytest.mark.parametrize("search", ["all", "region"])
@pytest.mark.parametrize("regions", [y, np.where(np.arange(40) < 10, y, 2)], ids=["all", "some"])
def test_regions_that_hold_one_class(search, regions):
    assert SCLM(search=search).fit(X, y, regions=regions).score(X, y) == 1


def test_one_class_is_an_error(model):
    with pytest.raises(ValueError, match="only one class, 'a'"):
        model.fit(X, ["a"] * 40)


def test_a_missing_value_is_located(model):
    rows = X.copy()
    rows[7, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 2"):
        model.fit(rows, y)


@pytest.mark.parametrize(
    "options",
    [
        {"n_neighbors": 0},
        {"n_rounds": 0},
        {"weights": "rank"},
        {"scaling": "unit"},
        {"search": "near"},
        {"clusterer": "ward"},
        {"clusterer": [0, 1]},
        {"n_regions": 1.5},
        {"margin": -1},
        {"margin": [1, 2]},
        {"floor": "low"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SCLM(**options).fit(X, y)


def test_too_few_rows_are_reported():
    with pytest.raises(ValueError, match="only 4 training rows"):
        LEML().fit(X[:4], y[:4]).predict(X)
    with pytest.raises(ValueError, match="5 regions were asked for among 4 rows"):
        SCLM(n_regions=5).fit(X[:4], y[:4])


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_term_matrices_get_their_own_defaults(storage):
    terms = np.eye(50)[np.random.default_rng(0).integers(50, size=(40, 3))].max(axis=1)
    model = SCLM().fit(storage(terms), y)
    assert model.problem_.floor > SCLM().fit(storage(X), y).problem_.floor
    assert (model.feature_scale_ == 1).all()
