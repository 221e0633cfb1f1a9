import numpy as np
import pytest

import workbench as wb
from workbench.experiments.benchmarks import inputs


def assert_certified(problem, solver):
    solution = wb.solve(problem, tol=1e-4)
    assert (solution.status, solution.solver) == ("optimal", solver)
    assert problem.violation(solution.metric) < 1e-9
    return solution


def test_order_3_on_ionosphere_beats_order_2(paper_data):
    problem = inputs.neighbour_leml(*inputs.table("ionosphere"), order=3)
    exact = assert_certified(problem, "corrective-fw")
    lower = assert_certified(problem.replace(order=2), "corrective-fw")
    assert exact.metric.f.is_norm() and not exact.metric.f.is_tabulated
    assert exact.objective < lower.lower_bound


def test_order_2_on_madelon(paper_data):
    X, y = inputs.table("madelon")
    assert_certified(inputs.neighbour_leml(X[:600], y[:600], order=2), "corrective-fw")


def test_full_order_on_14_features(paper_data):
    assert assert_certified(inputs.random_leml("sonar", 14), "splitting").metric.f.is_norm()


def test_full_order_with_more_triplets_than_the_dense_system_holds():
    X, y = inputs.table("wine")
    problem = inputs.neighbour_leml(X[:, :11], y)
    full = assert_certified(problem, "splitting")
    assert full.lower_bound <= wb.solve(problem.replace(order=3)).objective


@pytest.mark.parametrize(("name", "share"), [("tdt2", 0.8), ("dexter", 1.0)])
def test_sclm_on_text(paper_data, name, share):
    assert_certified(inputs.text_problem(*inputs.text(name, share)), "corrective-fw")


def test_auto_asks_clarabel_when_its_first_route_stalls(monkeypatch):
    from workbench.solvers.frank_wolfe.corrective import Corrective

    monkeypatch.setattr(Corrective, "default_max_iter", 0)
    X, y = inputs.table("wine")
    problem = wb.SCLMProblem(X[::4, :3], wb.neighbor_triplets(X[::4, :3], y[::4]))
    solution = wb.solve(problem)
    assert (solution.status, solution.solver) == ("optimal", "clarabel")
    assert "auto also ran corrective-fw" in solution.notes[-1]
    assert np.isclose(solution.objective, problem.objective(solution.metric))


def test_a_path_over_the_order_takes_fewer_splitting_steps_than_fresh_solves():
    X, y = inputs.table("wine")
    problem = inputs.neighbour_leml(X[:, :7], y, loss="smooth_hinge")
    path = wb.solve_path(problem, "splitting", 1e-4, order=[4, 5, 6, 7])[1:]
    fresh = [wb.solve(problem.replace(order=order), "splitting", 1e-4) for order in (5, 6, 7)]
    assert [solution.status for solution in (*path, *fresh)] == ["optimal"] * 6
    assert sum(s.iterations for s in path) < 0.7 * sum(s.iterations for s in fresh)
