"""The bound never passes the optimum of a literal model, whatever a solver does."""

import time

import numpy as np
import pytest
from problems import instances, literal

import workbench as wb
from workbench.solvers import Outcome, Status, certify

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

PROBLEMS = instances.varied()
RUNS = [
    pytest.param(case.values[0], solver, id=f"{case.id}-{solver}")
    for case in PROBLEMS
    for solver in instances.solvers_for(case.values[0])
]


@pytest.mark.parametrize("problem", PROBLEMS)
def test_auto_certifies_and_names_its_route(problem):
    solution = wb.solve(problem)
    literal.assert_honest(problem, solution)
    assert solution.status == "optimal"
    assert solution.solver in [*instances.solvers_for(problem), "barrier"]


@pytest.mark.parametrize(("problem", "solver"), RUNS)
def test_three_iterations_give_an_honest_interval(problem, solver):
    solution = wb.solve(problem, solver, max_iter=3)
    literal.assert_honest(problem, solution)
    assert solution.status in ("iteration_limit", "optimal")
    assert solution.history.column("bound").max() <= literal.optimum(problem) + 1e-6


@pytest.mark.parametrize(
    "problem", [case for case in PROBLEMS if "cone=psd,norm=l1" not in case.id]
)
def test_any_multipliers_give_the_dual_value(problem):
    rng = np.random.default_rng(0)
    n = len(problem.triplets)
    for u in (np.zeros(n), np.ones(n), rng.random(n), rng.random(n).round()):
        bound = wb.lower_bound(problem, u)
        assert bound == pytest.approx(literal.dual_value(problem, u), abs=1e-5)
        assert bound <= literal.optimum(problem) + 1e-6


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_multipliers_prove_the_bound(problem):
    solution = wb.solve(problem, "clarabel", tol=1e-4)
    assert solution.status == "optimal"
    assert solution.lower_bound <= literal.dual_value(problem, solution.multipliers) + 1e-6


@pytest.mark.parametrize("multipliers", [[0.5], np.full(30, 1.5), np.full(30, np.nan)])
def test_bad_multipliers_are_refused(multipliers):
    with pytest.raises(ValueError, match=r"30 numbers in \[0, 1\]"):
        wb.lower_bound(instances.sclm(), multipliers)


def test_a_solvers_own_claims_earn_nothing():
    problem = instances.sclm()
    metric = problem.repair(problem.metric(np.ones(4), [wb.LocalAtoms.empty(4)] * 2))
    outcome = Outcome(metric, np.zeros(30), stopped_by=Status.OPTIMAL, claimed_gap=-49.0)
    solution = certify(problem, outcome, solver="mine", tol=1e-6, started=time.perf_counter())
    literal.assert_honest(problem, solution)
    assert (solution.status, solution.lower_bound, solution.claimed_gap) == ("inaccurate", 0, -49)


@pytest.mark.parametrize(
    ("problem", "advice"),
    [
        (instances.leml(reg=100.0), "regulariser.*reg=0 with normalized=True"),
        (instances.sclm(lambda_global=0, lambda_local=0), "both 0"),
        (wb.LEMLProblem([[0], [3], [1]], [[0, 1, 2]], reg=0), "anchor, friend, impostor"),
        (wb.SCLMProblem([[0], [3], [1]], [[0, 1, 2]]), "anchor, friend, impostor"),
    ],
)
@pytest.mark.parametrize("solver", ["corrective-fw", "clarabel"])
def test_a_collapsed_metric_warns_with_its_cause(problem, advice, solver):
    with pytest.warns(wb.CollapsedMetricWarning, match=advice):
        solution = wb.solve(problem, solver)
    assert "The learnt metric is zero" in repr(solution)


def test_a_solve_that_never_left_zero_says_so():
    with pytest.warns(wb.CollapsedMetricWarning, match="Let it run longer"):
        wb.solve(instances.sclm(), "fw", max_iter=0)


@pytest.mark.parametrize("options", [{"floor": 0.1}, {"normalized": True}, {"reg": 0.01}])
def test_a_usable_metric_is_not_called_collapsed(options):
    assert wb.solve(instances.leml(**({"reg": 100.0} | options))).notes == ()
