"""Affine additions through the solvers that take gradient or Newton steps, against cvxpy alone."""

import numpy as np
import pytest
from problems.rows import BLOCKS, X, literal_optimum, rows_on, with_block

import workbench as wb

CASES = [
    (name, solver)
    for name in sorted(BLOCKS.keys() - {"order-4"})  # whose oracle is a linear program
    for solver in (wb.Proximal(), wb.Factored(), wb.Barrier())
    if solver.supports(with_block(name))
]


def assert_solves(base, additions, solver, **options):
    variant, optimum = wb.extend(base, additions), literal_optimum(base, additions)
    solution = wb.solve(variant, solver, 1e-4, **options)
    assert solution.lower_bound - 1e-6 <= optimum <= solution.objective + 1e-6
    assert variant.meets_additions(solution.metric)
    assert base.violation(solution.metric) < 1e-15  # no floats make f(V) exactly 1
    assert min(record.objective for record in solution.history) >= optimum - 1e-6
    return solution


@pytest.mark.parametrize("loss", ["hinge", "smooth_hinge"])
@pytest.mark.parametrize(("name", "solver"), CASES, ids=lambda one: getattr(one, "name", one))
def test_rows_are_met_on_each_block(name, solver, loss):
    assert assert_solves(with_block(name, loss=loss), rows_on(name), solver).status == "optimal"


@pytest.mark.parametrize("solver", ["proximal", "factored", "barrier"])
def test_a_solve_that_is_cut_short_meets_the_rows(solver):
    base = with_block("psd-l1-bound")
    assert assert_solves(base, rows_on("psd"), solver, max_iter=2).status == "iteration_limit"


@pytest.mark.parametrize("name", ["psd-ridge", "psd-trace", "psd-l1-bound", "weights-ridge"])
def test_auto_needs_no_conic_solver_on_uneven_features(name):
    base = with_block(name, X * np.array([1, 0.3, 30, 1e-2]))
    solution = assert_solves(base, rows_on(name), "auto")
    assert solution.status == "optimal" and solution.solver not in ("clarabel", "scs", "highs")
