"""The estimator for any blocks, and its saved files."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from own_blocks import Roots, cityblock, squares
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import workbench as wb
from workbench.cli import main

FRAME, y = load_iris(return_X_y=True, as_frame=True)
FRAME, y = FRAME[::2].set_axis(list("abcd"), axis=1), y.to_numpy()[::2]
X, REGIONS = FRAME.to_numpy(), np.where(FRAME["a"] > 5.8, "long", "short")
B = np.random.default_rng(0).normal(size=(4, 5))
QUICK = {"n_rounds": 2, "n_friends": 2, "n_impostors": 3}
REG = wb.Trace(bound=2)
MIXED = [wb.Submodular(2, 0.0, on=["d", "a"]), wb.Matrix(REG, on=["b", "c"]), wb.Weights(REG, 1)]
LOCAL = [wb.Weights(REG), wb.Matrix(REG, region="long"), wb.Fixed(0.1)]


def learner(blocks, **options):
    return wb.Learner(blocks, **QUICK | options)


@parametrize_with_checks(
    [
        learner([wb.Matrix(REG), wb.Fixed(0.1)]),
        learner([wb.Mixture([cityblock], REG), wb.Weights(REG, 1)], scaling="none"),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "A weight is no copy of a row."
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_lemls_block_learns_lemls_metric():
    block = wb.Submodular(order=2, reg=0.0, normalized=True, floor=0.1)
    ours, theirs = learner([block], loss="smooth_hinge").fit(X, y), wb.LEML(**QUICK).fit(X, y)
    assert ours.solution_.objective == pytest.approx(theirs.solution_.objective, rel=2e-3)
    assert np.allclose(ours.scale_ * ours.pairwise(X), theirs.pairwise(X), rtol=0.02)


def test_a_search_changes_copies_of_the_blocks():
    model = learner(MIXED)
    assert model.get_params()["blocks__1__reg__bound"] == 2
    assert repr(clone(model).set_params(**model.get_params())) == repr(model)
    grid = {"learner__blocks__1__reg__bound": [0.5, 4], "learner__n_neighbors": [3]}
    search = GridSearchCV(make_pipeline(model), grid, cv=2).fit(FRAME, y)
    bound = search.best_estimator_[0].problem_.blocks[1].reg.bound
    assert bound == search.best_params_["learner__blocks__1__reg__bound"]
    assert MIXED[1].reg.bound == 2
    assert search.best_score_ > 0.9
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(FRAME), search.predict(FRAME))


def test_the_metric_is_the_solutions_whatever_the_units():
    model = learner(MIXED).fit(FRAME, y)
    problem = model.problem_
    assert problem.blocks[0].on == (3, 0)
    assert np.allclose(model.pairwise(FRAME), model.solution_.metric.pairwise(problem.X))
    assert wb.verify(problem, model.solution_, model.tol).status == "optimal"
    other = FRAME * [1024, 1, 1 / 64, 2]
    assert np.allclose(learner(MIXED).fit(other, y).pairwise(other), model.pairwise(FRAME))


@pytest.mark.parametrize(
    ("block", "distance"),
    [
        (wb.Weights(REG, on=B), lambda w, x, z: w @ ((x - z) @ B) ** 2),
        (wb.Weights(REG, on=squares), lambda w, x, z: w @ (x * x - z * z) ** 2),
        (wb.Mixture([cityblock], REG), lambda w, x, z: w[0] * abs(x - z).sum()),
        (Roots(2.0), lambda w, x, z: w @ np.sqrt(abs(x - z))),
    ],
    ids=["array", "function", "mixture", "own block"],
)
def test_arrays_and_code_see_the_rows_as_given(block, distance):
    model = learner([block]).fit(X, y)
    assert np.array_equal(model.problem_.X, X)
    expected = distance(model.metric_.values[0], X[3], X[60])
    for rows in (X, sparse.csr_array(X)):
        assert model.pairwise(rows)[3, 60] ** 2 == pytest.approx(expected)
    for option in ({"scaling": "standard"}, {"calibrate": True}):
        with pytest.raises(ValueError, match=r"\(block 0\) must see X as it was given"):
            learner([block], **option).fit(X, y)


def test_columns_left_in_unlike_units_are_reported():
    blocks, rows = [wb.Weights(REG), wb.Mixture([cityblock], REG, on=[3])], X * [100, 1, 1, 1]
    with pytest.warns(UserWarning, match=r"Weights \(block 0\) sees columns of very different"):
        learner(blocks).first_problem(rows, y)
    learner(blocks, scaling="none").first_problem(rows, y)


def test_a_fitted_transformer_survives_clone_and_gets_names():
    picker = ColumnTransformer([("petals", StandardScaler(), ["c", "d"])]).fit(FRAME)
    model = clone(learner([wb.Matrix(REG, on=picker)])).fit(FRAME, y)
    embedded = model.transform(FRAME)
    assert np.allclose(cdist(embedded, embedded), model.pairwise(FRAME))
    assert model.score(FRAME, y) > 0.9


def test_a_fit_keeps_its_own_blocks():
    basis = B.copy()
    model = learner([wb.Weights(REG, on=basis)]).fit(X, y)
    before = model.pairwise(X)
    basis[:] = 0
    model.set_params(blocks__0__power=1)
    assert np.array_equal(model.pairwise(X), before)
    assert wb.verify(model.problem_, model.solution_, model.tol).status == "optimal"


def test_transform_needs_quadratic_blocks():
    blocks = [wb.Matrix(REG, on=[0, 1]), wb.Submodular(1, 0.0), wb.Fixed(0.1)]
    model = learner(blocks).fit(X, y)
    embedded, z = model.transform(X), X[0] - X[50]
    assert np.allclose(cdist(embedded, embedded), model.pairwise(X))
    assert z @ model.get_mahalanobis_matrix() @ z == pytest.approx(model.pairwise(X)[0, 50] ** 2)
    assert learner(blocks, n_components=2).fit_transform(X, y).shape == (75, 2)
    with pytest.raises(AttributeError, match=r"Submodular \(block 0\) is no quadratic form"):
        learner(MIXED).transform(X)


def test_new_rows_join_a_region():
    model = learner(LOCAL).fit(X, y, regions=REGIONS)
    assert np.array_equal(model.predict_region(X + 1e-6), REGIONS)
    assert np.allclose(model.pairwise(X), model.metric_.pairwise(X, X, REGIONS))
    embedded = model.embed(X, "long")
    assert np.allclose(cdist(embedded, embedded), model.pairwise(X, regions="long"))
    assert model.score(X, y) > 0.9
    assert set(model.interactions()["region"]) == {"long"}
    assert not hasattr(model, "transform")


@pytest.mark.parametrize(
    ("blocks", "regions", "message"),
    [
        (LOCAL, None, r"Matrix \(block 1\) has a region, so fit needs regions="),
        (LOCAL[:1], REGIONS, "No block has a region"),
        (MIXED, None, r"Submodular \(block 0\): on has the column 'd'.*no column names"),
        (wb.Matrix(REG), None, "blocks must be a list"),
    ],
)
def test_a_fit_says_what_is_wrong(blocks, regions, message):
    with pytest.raises(ValueError, match=message):
        learner(blocks).fit(X, y, regions=regions)


def test_comparisons_and_additions_reach_the_problem():
    triplets = wb.random_triplets(y, 60, random_state=0)
    model = learner([wb.Weights(REG)], additions=lambda m: m.add_constraint(m.values[0][0] >= 0.5))
    assert model.fit(X, triplets=triplets).metric_.values[0][0] >= 0.5 - 1e-6
    assert model.score(X, triplets=triplets) > 0.8


SAVED = {
    "mixed": (MIXED, None),
    "regions": (LOCAL, REGIONS),
    "shared basis": ([wb.Weights(wb.L1(1), on=B), wb.Fixed(0.1, on=B)], None),
    "witnesses": ([wb.Matrix(wb.L1(bound=2)), wb.Submodular(reg=0.01), wb.Fixed(0.1)], None),
    "penalties": ([wb.Matrix(wb.LogDet(1)), wb.Weights(wb.Trace(1, matrix=[1, 2, 3, 4]))], None),
    "transformer": ([wb.Weights(wb.Ridge(1, 1), on=StandardScaler().fit(FRAME))], None),
    "metrics": ([wb.Mixture([wb.CompositionalMetric([0, 0, 1, 1])], REG)], None),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_files_keep_the_metric_and_its_certificate(name, reloaded):
    blocks, regions = SAVED[name]
    model = learner(blocks).fit(FRAME, y, regions=regions)
    loaded, expected = reloaded(model), model.pairwise(FRAME)
    assert repr(loaded) == repr(model)
    assert np.array_equal(loaded.pairwise(FRAME), expected)
    metric = reloaded(model.metric_)
    assert np.array_equal(metric.pairwise(FRAME[list("dcba")], X, regions), expected)
    checked = wb.verify(loaded.problem_, reloaded(model.solution_), model.tol)
    assert checked.status == "optimal"


@pytest.mark.parametrize("name", SAVED)
def test_a_proof_is_checked_against_the_saved_model(name, path, tmp_path):
    blocks, regions = SAVED[name]
    model, proof = learner(blocks).fit(FRAME, y, regions=regions), tmp_path / "proof.json"
    wb.write_proof(model.problem_, model.solution_, proof)
    wb.save(model, path)
    assert main(["check", str(proof), "--model", str(path)]) == 0
    wb.save(model.set_params(margin=0.5).fit(FRAME, y, regions=regions), path)
    assert main(["check", str(proof), "--model", str(path)]) == 1


def test_a_stored_file_still_opens():
    model = wb.load(Path(__file__).parents[1] / "fixtures" / "v3-learner.wb")
    assert model.score(FRAME, y) > 0.9
    assert wb.verify(model.problem_, model.solution_, model.tol).status == "optimal"


def test_wide_sparse_rows_stay_sparse(reloaded):
    rows = sparse.hstack(
        [X, sparse.random_array((75, 20_000), density=1e-3, random_state=0)], format="csr"
    )
    model = reloaded(learner([wb.Matrix(REG, "dd"), wb.Weights(REG), wb.Fixed(0.1)]).fit(rows, y))
    assert sparse.issparse(model.transform(rows))
    assert sparse.issparse(model.get_mahalanobis_matrix(dense=False))
    assert len(model.importances(top=1)) == 3


def test_the_command_line_explains_a_saved_learner(path, capsys):
    wb.save(learner(MIXED).fit(FRAME, y), path)
    assert main(["explain", str(path)]) == 0
    assert "Matrix (block 1)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (Roots(), r"Roots \(block 1\) is a block of your own, which is code"),
        (wb.Weights(REG, on=squares), r"`on` of Weights \(block 1\) is a function"),
        (wb.Weights(REG, on=PCA(2).fit(X)), r"`on` of Weights \(block 1\) is a PCA"),
        (wb.Mixture([cityblock], REG), r"Distance 0 of Mixture \(block 1\) is a function"),
    ],
)
def test_code_is_not_saved(block, message, path):
    model = learner([wb.Fixed(0.1), block]).fit(X, y)
    for item in (model, model.solution_, model.metric_):
        with pytest.raises(wb.StorageError, match=message):
            wb.save(item, path)
    assert not path.exists()


def test_a_trace_s_matrix_is_in_the_units_of_x():
    rows, labels = load_iris(return_X_y=True)
    C = np.diag((rows := rows[::5] * [1, 10, 100, 1000]).var(axis=0))
    model = wb.Learner([wb.Matrix(wb.Trace(bound=1, matrix=C))], n_rounds=1).fit(rows, labels[::5])
    assert np.trace(C @ model.get_mahalanobis_matrix()) == pytest.approx(1, rel=1e-3)


def test_a_region_with_no_block_is_refused():
    model = wb.Learner([wb.Matrix(wb.Trace(bound=1), region="long")])
    with pytest.raises(ValueError, match="No block measures the region 'short'"):
        model.fit(X, np.arange(len(X)) % 2, regions=REGIONS)


def test_interactions_leave_out_a_block_that_has_none():
    blocks = [wb.Matrix(wb.LogDet()), wb.Mixture([cityblock], wb.L1(1))]
    model = wb.Learner(blocks, n_rounds=1, scaling="none").fit(X, REGIONS)
    with pytest.warns(UserWarning, match=r"leave out a block. Mixture \(block 1\)"):
        assert len(model.interactions())
