"""Rounds on large data, and fits that are interrupted."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV

import workbench as wb
from workbench import _progress
from workbench.estimators import rounds
from workbench.estimators.mining import Miner

X, y = make_classification(150, 6, n_informative=4, n_classes=3, weights=[0.6, 0.3], random_state=0)
MODELS = pytest.mark.parametrize("kind", [wb.LEML, wb.SCLM, wb.HybridLearner])


@MODELS
@pytest.mark.parametrize("weights", [None, np.arange(150) % 3 * 1.0], ids=["plain", "weighted"])
def test_a_sample_anchors_the_triplets_and_the_model_says_so(kind, weights, tmp_path):
    model = kind(max_anchors=40, random_state=0).fit(X, y, sample_weight=weights)
    assert np.unique(model.triplets_[:, 0]).tolist() == model.anchors_.tolist()
    assert len(model.anchors_) == 40 < len(np.unique(model.triplets_[:, 1:]))
    counted = np.ones(150, bool) if weights is None else weights > 0
    assert counted[model.triplets_].all()
    shares = 40 * np.bincount(y[counted]) / counted.sum()
    assert np.bincount(y[model.anchors_]) == pytest.approx(shares, abs=1)
    assert model.solution_.status == "optimal" and "40 of the 150" in model.solution_.notes[0]
    wb.save(model, tmp_path / "model.wb")
    assert (wb.load(tmp_path / "model.wb").anchors_ == model.anchors_).all()


def test_small_data_is_not_sampled():
    assert wb.LEML().fit(X, y).anchors_ is None
    with pytest.raises(ValueError, match="max_anchors must be"):
        wb.LEML(max_anchors=0).fit(X, y)


@pytest.mark.parametrize("model", [wb.LEML(15), wb.SCLM(n_regions=2, search="region")])
def test_a_rounds_score_is_its_leave_one_out_accuracy(model):
    neighbours = model.fit(X, y).kneighbors(return_distance=False)
    votes = [np.bincount(labels).argmax() for labels in y[neighbours]]
    assert model.round_scores_.max() == pytest.approx(np.mean(votes == y))


def test_a_rough_round_that_wins_is_solved_to_tol(monkeypatch):
    monkeypatch.setattr(rounds, "ROUGH_FROM_TERMS", 0)
    scores, tols = iter([0.5, 0.9, 0.7]), []

    def solve(problem, solver, tol, **options):
        tols.append((tol, len(problem.terms)))
        return wb.solve(problem, solver, tol, **options)

    monkeypatch.setattr(rounds, "solve", solve)
    monkeypatch.setattr(Miner, "leave_one_out", lambda *args: next(scores))
    model = wb.LEML(n_rounds=3).fit(X, y)
    assert [tol for tol, _ in tols] == [rounds.ROUGH_TOL, rounds.ROUGH_TOL, 1e-3, 1e-3]
    assert tols[3][1] == tols[1][1] == len(model.triplets_)
    assert wb.verify(model.problem_, model.solution_, 1e-4, solver=None).status == "optimal"


def test_a_model_keeps_its_earlier_fit_until_the_new_one_is_done():
    seen, model = [], wb.SCLM(n_regions=2, refit_regions=True, n_rounds=2).fit(X[::2], y[::2])
    model.solver_options = {"callback": lambda state: seen.append(dict(vars(model)))}
    before = dict(vars(model))
    model.fit(X, y)
    assert seen and all(one.keys() == before.keys() for one in seen)
    assert all(one[name] is before[name] for one in seen for name in before)


def test_a_term_matrix_is_fitted_alike_however_it_is_stored():
    terms = sparse.random(60, 200, 0.04, format="csr", random_state=0)
    stored, dense = (wb.SCLM().fit(rows, y[:60]) for rows in (terms, terms.toarray()))
    assert dense.solution_.objective == stored.solution_.objective
    assert isinstance(dense.problem_.X, np.ndarray)


def pressing_ctrl_c(in_solve, iteration=1):
    """Solver options that interrupt so many solves on."""
    solves = []

    def callback(state):
        solves.extend([None] * (state.record.iteration == 0))
        if len(solves) == in_solve and state.record.iteration == iteration:
            raise KeyboardInterrupt

    return {"callback": callback}


@pytest.mark.parametrize("kind", [wb.LEML, wb.SCLM])
def test_ctrl_c_in_a_later_round_keeps_the_best_and_says_so(kind):
    two_rounds, model = kind(n_rounds=2).fit(X, y), kind(solver_options=pressing_ctrl_c(3))
    with pytest.raises(wb.FitInterrupted) as caught:
        model.fit(X, y)
    assert caught.value.model is model and model.solution_.status == "interrupted"
    assert "keeps round" in model.solution_.notes[-1] and caught.value.result is model
    assert model.round_scores_.tolist() == two_rounds.round_scores_.tolist()
    assert model.solution_.objective == two_rounds.solution_.objective
    assert (model.predict(X) == two_rounds.predict(X)).all()


@MODELS
def test_ctrl_c_in_the_first_solve_keeps_its_point(kind):
    model = kind(solver_options=pressing_ctrl_c(1))
    with pytest.raises(wb.FitInterrupted):
        model.fit(X, y)
    assert model.problem_.objective(model.solution_.metric) <= model.solution_.objective


def test_ctrl_c_before_the_first_step_leaves_the_model_unfitted():
    model = wb.SCLM(solver_options=pressing_ctrl_c(1, iteration=0))
    with pytest.raises(KeyboardInterrupt) as caught:
        model.fit(X, y)
    assert not hasattr(caught.value, "model") and not hasattr(model, "solution_")


def test_a_row_of_a_tiny_region_is_scored_among_all_rows():
    model = wb.SCLM(search="region").fit(X, y, regions=np.minimum(np.arange(150) // 2, 8))
    votes = [np.bincount(labels).argmax() for labels in y[model.kneighbors()[1]]]
    assert model.round_scores_.max() == pytest.approx(np.mean(votes == y))


def test_ctrl_c_between_solves_keeps_the_round_before(monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    first, model = wb.LEML(n_rounds=1).fit(X, y), wb.LEML()
    monkeypatch.setattr(rounds, "union", interrupt)
    with pytest.raises(wb.FitInterrupted):
        model.fit(X, y)
    assert (model.triplets_ == first.triplets_).all() and model.dual_gap_ == first.dual_gap_


def test_ctrl_c_ends_a_search():
    search = GridSearchCV(wb.LEML(solver_options=pressing_ctrl_c(2)), {"order": [1, 2]})
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, y)
    with pytest.raises(KeyboardInterrupt) as caught:
        wb.LEMLCV(solver_options=pressing_ctrl_c(2)).fit(X, y)
    assert not hasattr(caught.value, "model")


@pytest.mark.parametrize("kind", [wb.HybridLearner, wb.LEML, wb.LEMLCV])
def test_one_bar_covers_a_whole_fit(kind, monkeypatch, capsys):
    bars, bar = [], _progress.bar
    monkeypatch.setattr(_progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(_progress, "bar", lambda *a, **k: bars.append(bar(*a, **k)) or bars[-1])
    kind(n_rounds=2, solver_options={"progress": True}).fit(X, y)
    assert len(bars) == 1 and kind.__name__ in capsys.readouterr().err


def test_silent_work_within_a_bar_shows_its_name_alone(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "QUIET_SECONDS", 0)
    with _progress.Progress("outer", True), _progress.Progress("inner", True) as inner:
        inner.say(count=1)
    assert ", inner]" in capsys.readouterr().err
