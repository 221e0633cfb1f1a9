"""Triplets, rounds, presets, warnings and cross-validated choices."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_val_score

import workbench as wb
from workbench.estimators import rounds

X, y = load_wine(return_X_y=True)


@pytest.mark.parametrize("kind", [wb.LEML, wb.SCLM])
def test_own_triplets_need_no_labels(kind):
    triplets = wb.random_triplets(y, 60, random_state=0)
    margins = np.linspace(0.5, 1, 60)
    model = kind(margin=margins).fit(X, triplets=triplets)
    assert np.array_equal(model.problem_.triplets, triplets)
    assert np.array_equal(model.problem_.margins, margins)
    assert model.kneighbors(X[:3], 1)[1].ravel().tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="triplets alone"):
        model.predict(X)
    assert np.array_equal(kind().fit(X, y, triplets=triplets).triplets_, triplets)


def test_without_scaling_the_problem_is_the_plain_one():
    rows, triplets = X / X.std(axis=0), wb.random_triplets(y, 60, random_state=0)
    options = {"lambda_global": 1.0, "lambda_local": 0.2, "floor": 0.0, "margin": 2.0}
    model = wb.SCLM(scaling="none", calibrate=False, tol=1e-8, **options).fit(rows, y, triplets)
    direct = wb.solve(wb.SCLMProblem(rows, triplets, **options), tol=1e-8)
    assert model.solution_.objective == pytest.approx(direct.objective, abs=1e-5)
    assert model.metric_ is model.solution_.metric


def test_mining_again_finds_features_hidden_in_noise():
    rows = np.random.default_rng(0).uniform(-1, 1, (700, 16))
    labels = rows[:, 0] * rows[:, 1] > 0
    once, again = (wb.LEML(n_rounds=n).fit(rows[:300], labels[:300]) for n in (1, 4))
    assert again.score(rows[300:], labels[300:]) > once.score(rows[300:], labels[300:])
    assert set(again.importances(2)["feature"]) == {"x0", "x1"}
    kept = np.mean((labels[again.kneighbors()[1]].mean(axis=1) > 0.5) == labels[:300])
    assert kept == again.round_scores_.max()


def test_the_leml_preset_is_equation_17_and_reports_collapse():
    with pytest.warns(wb.CollapsedMetricWarning, match="outweighs"):
        model = wb.LEML.paper(random_state=0).fit(X[:, :8], y)
    problem = model.problem_
    assert problem.options == wb.LEMLProblem(problem.X, problem.triplets, monotone=False).options
    assert len(problem.triplets) == 100
    assert np.allclose(np.ptp(problem.X, axis=0), 1)


def test_the_sclm_preset_runs_the_papers_algorithm():
    with pytest.warns(ConvergenceWarning, match="paper-fw"):
        model = wb.SCLM.paper(random_state=0, solver_options={"max_iter": 20}).fit(X, y)
    assert model.solution_.iterations == 20
    assert model.metric_.floor == 0 and model.metric_.n_regions == 3
    assert np.bincount(model.triplets_[:, 0]).max() == 3 * 8


@pytest.mark.parametrize("kind", [wb.LEML, wb.SCLM, wb.LEMLCV])
def test_an_uncertified_fit_warns(kind):
    model = kind(solver="fw", solver_options={"max_iter": 1}, tol=1e-12, n_rounds=1)
    with pytest.warns(ConvergenceWarning, match="not certified"):
        model.fit(X, y)
    assert model.solution_.relative_gap > 1e-12


def test_a_high_order_on_a_wide_table_names_the_way_out():
    with pytest.raises(wb.TooLargeError, match="Use order=2"):
        wb.LEML(order=None).fit(np.tile(X, 2), y)


def test_cross_validation_matches_separate_fits():
    rows, labels = load_iris(return_X_y=True)
    rows = rows + np.random.default_rng(0).normal(0, 0.3, rows.shape)
    folds, options = StratifiedKFold(3), {"n_rounds": 1, "tol": 1e-9, "floor": 0.1}
    search = wb.LEMLCV(cv=folds, **options).fit(rows, labels)
    assert search.cv_results_["order"] == [1, 2, 3]
    expected = [
        cross_val_score(wb.LEML(order=order, **options), rows, labels, cv=folds).mean()
        for order in (1, 2, 3)
    ]
    assert search.cv_results_["mean_score"] == pytest.approx(expected)
    assert search.problem_.order == search.best_params_["order"] == 1 + np.argmax(expected)


def test_paths_are_warm_within_a_fold_and_cold_across_folds(monkeypatch):
    cold = []

    def solve(*args, warm_start, **options):
        cold.append(warm_start is None)
        return wb.solve(*args, warm_start=warm_start, **options)

    monkeypatch.setattr(rounds, "solve", solve)
    wb.SCLMCV(n_regions=(1, 2), lambda_local=(1, 5), cv=2, n_rounds=1, random_state=0).fit(X, y)
    assert cold == [True, False, False, False] * 2 + [True]


def test_cross_validation_refuses_what_it_cannot_split():
    with pytest.raises(ValueError, match="use SCLM"):
        wb.SCLMCV().fit(X, y, regions=y)
    with pytest.raises(ValueError, match="order must be a value or a non-empty"):
        wb.LEMLCV(order=[]).fit(X, y)


def test_first_problem_is_the_one_that_a_single_round_solves():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 3)), np.arange(40) % 2
    model = wb.SCLM(n_rounds=1, n_regions=2, random_state=0)
    problem = model.first_problem(X, y)
    assert not hasattr(model, "X_")
    solution = model.fit(X, y).solution_
    assert problem.objective(solution.metric) == pytest.approx(solution.objective)


@pytest.mark.parametrize("kind", [wb.LEML, wb.SCLM])
def test_labelled_pairs_are_calibrated_on_the_similar_ones(kind):
    X, pairs = [[0.0], [2], [10], [12]], [[0, 1], [2, 3], [1, 2]]
    model = kind(scaling="none").fit(X, triplets=wb.pair_terms(pairs, [1, 1, 0], 2))
    assert model.scale_ == pytest.approx(2)
    assert model.solution_.status == "optimal"


@pytest.mark.parametrize(("searching", "plain"), [(wb.LEMLCV, wb.LEML), (wb.SCLMCV, wb.SCLM)])
def test_a_search_has_its_models_defaults(searching, plain):
    own, expected = searching().get_params(), plain().get_params()
    differing = {name for name in own if own[name] != expected.get(name)}
    assert differing <= {"cv", *searching._searched}


@pytest.mark.parametrize("kind", [wb.LEML, wb.SCLM])
def test_a_warm_start_among_the_solver_options_starts_the_first_round(kind, tmp_path):
    cold = kind(n_rounds=1).fit(X, y).solution_
    for start in (cold, cold.metric):
        warm = clone(kind(n_rounds=1, solver_options={"warm_start": start})).fit(X, y)
        assert warm.solution_.history.column("objective")[0] == pytest.approx(cold.objective)
        wb.save(warm, tmp_path / "warm.wb")
        assert wb.load(tmp_path / "warm.wb").fit(X, y).solution_.status == "optimal"
    with pytest.raises((TypeError, ValueError), match="warm_start"):
        kind(solver_options={"warm_start": True}).fit(X, y)
    with pytest.raises(ValueError, match="Give tol to"):
        kind(solver_options={"tol": 1e-3}).fit(X, y)
