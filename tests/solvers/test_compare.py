import io
import sys
from dataclasses import replace

import numpy as np
import pytest
from problems import instances, literal

import workbench as wb
from workbench.solvers import backends

PROBLEM = instances.sclm(cone="psd")


@pytest.fixture(scope="module")
def comparison():
    return wb.compare(PROBLEM, ["clarabel", "highs", wb.FrankWolfe("vanilla", max_iter=2), "scs"])


def test_a_failing_solver_does_not_lose_the_other_rows(comparison):
    table = comparison.to_frame()
    assert table.status.to_dict() == {
        "clarabel": "optimal",
        "highs": "failed",
        "fw": "iteration_limit",
        "scs": "optimal",
    }
    assert list(table.index) == ["clarabel", "highs", "fw", "scs"]
    assert "no PSD cone" in table.error["highs"]
    with pytest.raises(KeyError, match="highs failed"):
        comparison["highs"]


def test_the_columns_hold_what_they_say(comparison):
    row, solution, best = comparison.to_frame().loc["fw"], comparison["fw"], comparison.best
    for name in ("objective", "lower_bound", "gap", "claimed_gap", "violation", "time"):
        assert row[name] == getattr(solution, name)

    def parameters(metric):
        upper = [metric.local_matrix(r).toarray()[np.triu_indices(4)] for r in (0, 1)]
        return np.concatenate([metric.diagonal, *upper])

    def distances(metric):
        return np.sqrt(PROBLEM.pair_distances(metric))

    assert row.nonzeros == np.count_nonzero(parameters(solution.metric))
    for column, of in (("parameter_distance", parameters), ("induced_distance", distances)):
        own, other = of(solution.metric), of(best.metric)
        assert row[column] == pytest.approx(np.linalg.norm(own - other) / np.linalg.norm(other))


def test_the_verdict_on_the_intervals(comparison):
    low, high = comparison.interval
    assert low - 1e-6 <= literal.optimum(PROBLEM) <= high + 1e-6
    assert "All 3 intervals overlap" in comparison.verdict
    wrong = replace(comparison["fw"], lower_bound=high + 1e-3)
    clash = replace(comparison, solutions=comparison.solutions | {"fw": wrong})
    assert not clash.intervals_overlap
    assert "do NOT overlap" in repr(clash)


def test_it_prints_as_text_and_as_html(comparison):
    for shown in (repr(comparison), comparison._repr_html_()):
        assert all(part in shown for part in ("claimed", "highs failed", "intervals overlap"))
        assert "nan" not in shown.lower()
    labelled = wb.compare(PROBLEM, {"<b>": "highs"})
    assert "<b>" not in labelled._repr_html_()


@pytest.mark.parametrize("solver", instances.CONIC)
def test_each_back_end_reports_its_own_gap(solver):
    table = wb.compare(instances.leml(reg=0.01), solver).to_frame()
    assert abs(table.claimed_gap[solver]) < 1e-4


def test_when_every_solver_fails():
    failed = wb.compare(PROBLEM, ["highs", "missing"])
    assert "No solver succeeded" in repr(failed)
    assert not failed.intervals_overlap
    for name in ("best", "interval"):
        with pytest.raises(ValueError, match="No solver succeeded"):
            getattr(failed, name)


@pytest.mark.ecos  # the one back end without a time limit
def test_options_go_to_the_solvers_that_have_them():
    problem = instances.leml(order=2, reg=0.01)
    result = wb.compare(problem, ["ecos", "ecos", "auto"], constraints="full", max_time=600)
    assert {name: s.solver for name, s in result.solutions.items()} == {
        "ecos": "ecos/full",
        "ecos (2)": "ecos/full",
        "auto": "corrective-fw",
    }


def test_ctrl_c_keeps_the_rows_so_far(so_far):
    def interrupt(state):
        raise KeyboardInterrupt

    solvers = ["clarabel", wb.FrankWolfe(start="atom", callback=interrupt), "scs"]
    table = so_far(wb.compare, PROBLEM, solvers).to_frame()
    assert table.status.tolist() == ["optimal", "interrupted", "not started"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wb.compare(PROBLEM, []), "at least one solver"),
        (lambda: wb.compare(PROBLEM, ["scs"], step="exact"), "has the option 'step'"),
        (lambda: wb.compare(wb.formulate(PROBLEM), ["scs"]), "compare takes a problem"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("name", ["clarabel", "scs"])
def test_a_conic_curve_is_certified_and_ends_at_the_solution(comparison, name):
    solution = wb.compare(PROBLEM, [name], curves=True)[name]
    history, plain = solution.history, comparison[name]
    assert (solution.objective, solution.status) == (plain.objective, plain.status)
    assert len(plain.history) == 1 and 5 < len(history) <= 14
    assert (np.diff(history.column("iteration")) > 0).all()
    assert all((np.diff(history.column(column)) >= 0).all() for column in ("time", "bound"))
    assert history.column("bound").max() == solution.lower_bound
    assert history.column("objective").min() == history[-1].objective == solution.objective
    assert history[0].objective == wb.solve(PROBLEM, name, max_iter=1).objective
    assert history.column("gap")[0] > 1000 * solution.gap


def test_curves_leave_other_rows_alone_and_keep_to_the_limit(comparison):
    entries = {"fw": "fw", "answer": comparison.best, "clarabel": "clarabel", "x": "missing"}
    found = wb.compare(PROBLEM, entries, curves=True, max_iter=3, warm_start=None)
    assert found["clarabel"].history.column("iteration").tolist() == [1, 2, 3]
    assert list(found.errors) == ["x"]
    assert "no curve" in repr(wb.compare(PROBLEM, ["clarabel"], curves=True, max_iter=1))


def test_ctrl_c_ends_the_curves_and_keeps_every_row(monkeypatch, so_far):
    limits, call = [], backends.call

    def interrupted(name, program, settings, *rest):
        limits.append(settings.get("max_iter"))
        if settings.get("max_iter") == 3:
            raise KeyboardInterrupt
        return call(name, program, settings, *rest)

    monkeypatch.setattr(backends, "call", interrupted)
    found = so_far(wb.compare, PROBLEM, ["clarabel", "scs"], curves=True)
    assert limits[-3:] == [1, 2, 3]
    assert found.to_frame().status.tolist() == ["optimal", "optimal"]
    assert [len(one.history) for one in found.solutions.values()] == [3, 1]
    assert "curve was interrupted" in repr(found)


def test_results_print_where_the_output_is_not_unicode(comparison, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    print(comparison, comparison.best, flush=True)
    assert b"d params" in written.getvalue() and b"<= optimum <=" in written.getvalue()
