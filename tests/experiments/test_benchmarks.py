import json
import re
import sys
import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import workbench as wb
from workbench.cli import main
from workbench.experiments.benchmarks import Result, inputs, markdown, rivals, select
from workbench.experiments.benchmarks.timing import Timing, measure


def timing(seconds, peak=3e8, reached=True, capped=False):
    return Timing(seconds, 5, peak, reached, capped, "")


@pytest.mark.parametrize(
    ("name", "ours", "baseline", "met"),
    [
        ("tdt2", timing(9), timing(2), True),
        ("tdt2", timing(11), timing(2), False),
        ("tdt2", timing(1, peak=2e9), timing(2), False),
        ("tdt2", timing(1, reached=False), timing(2), False),
        ("bbc", timing(1), timing(30, reached=False, capped=True), True),
        ("bbc", timing(2), timing(30, reached=False, capped=True), None),
    ],
)
def test_a_target_is_met_only_by_certified_work_within_its_limits(name, ours, baseline, met):
    assert Result(name, ours, baseline).met is met


def test_a_capped_baseline_gives_a_bound_on_the_ratio():
    row = markdown([Result("bbc", timing(1), timing(30, reached=False, capped=True))])
    assert "| over 30 s | over 30.0× faster |" in row


def endless():
    return threading.Event().wait


def test_work_that_never_ends_is_stopped_at_the_cap(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath)  # so that the child finds this module
    result = measure(endless, repeats=3, cap=0.1)
    assert result.capped and not result.reached and result.runs == 0


def small_sclm():
    X, y = inputs.table("wine")
    X = X[::3, :4]
    return wb.SCLMProblem(X, wb.neighbor_triplets(X, y[::3]), lambda_global=1, lambda_local=0.5)


def reported_objective(work):
    return float(work().note.split()[-1])


def test_the_baselines_solve_the_same_problems_as_we_do():
    direct = rivals.direct_model(small_sclm, "clarabel", 1e-6)
    assert reported_objective(direct) == pytest.approx(wb.solve(small_sclm()).objective, rel=1e-5)
    leml = partial(inputs.random_leml, "wine", 5)
    whole = rivals.whole_linear_program(leml, 1e-6)
    assert reported_objective(whole) == pytest.approx(wb.solve(leml()).objective, rel=1e-4)
    assert rivals.paper_algorithm(small_sclm, 1e-3, seconds=60)().reached


def test_the_base_optimum_breaks_every_added_constraint():
    shared = wb.solve(inputs.text_problem(*inputs.generated_text(300, 2000))).metric.diagonal
    met = []
    inputs.binding_constraints(shared, SimpleNamespace(shared=shared, add_constraint=met.append))
    assert met == [False] * 20


def test_mlpack_reaches_our_optimum_where_only_the_nearest_impostor_matters():
    pytest.importorskip("mlpack")
    rows = np.array([[0.0], [1], [5], [6]]) / 8, np.array([0, 0, 1, 1])
    note = rivals.mlpack_lmnn(lambda: rows, n_neighbors=1)().note
    least, most = map(float, re.findall(r"(-?[\d.]+)%", note))
    assert -0.02 <= least <= most < 1


def test_mlpacks_matrix_is_read_the_right_way_round():
    mlpack = pytest.importorskip("mlpack")
    X, y = inputs.table("wine")
    options = {"k": 3, "optimizer": "lbfgs", "copy_all_inputs": True}
    Z = mlpack.lmnn(input_=X, labels=y, **options)["transformed_data"]
    L, problem = np.linalg.lstsq(X, Z)[0].T, wb.LMNNProblem(X, y)
    excess = wb.verify(problem, L.T @ L, solver=None).objective / wb.solve(problem).objective - 1
    note = rivals.mlpack_lmnn(lambda: (X, y))().note
    assert float(note.split("%")[0]) == pytest.approx(100 * excess, abs=0.1)


def test_without_mlpack_its_benchmark_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mlpack", None)
    with pytest.raises(RuntimeError, match="Install the mlpack extra"):
        rivals.mlpack_lmnn(partial(inputs.table, "wine"))


def test_groups_and_names_select_benchmarks():
    assert select(["paths", "wine"]) == ["wine", "lambda-path", "order-path"]
    with pytest.raises(ValueError, match="must be one of"):
        select(["fastest"])


def test_the_command_measures_both_sides(capsys):
    assert main(["bench", "search", "--repeats", "1", "--json"]) == 0
    (result,) = json.loads(capsys.readouterr().out)["results"]
    assert result["ratio"] == result["ours"]["seconds"] / result["baseline"]["seconds"]
    assert result["ours"]["runs"] == result["baseline"]["runs"] == 1
