"""The factored solver against Clarabel, on every regulariser of a PSD matrix."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import workbench as wb

X, y = load_wine(return_X_y=True)
X = scale(X)[::2, :6]
y = y[::2]
TRIPLETS = wb.neighbor_triplets(X, y, 2, 3)
SUMS = {
    "trace bound": [wb.Matrix(wb.Trace(bound=2))],
    "trace": [wb.Matrix(wb.Trace(2, matrix=np.arange(1.0, 7)))],
    "l1 bound": [wb.Matrix(wb.L1(bound=3))],
    "l1": [wb.Matrix(wb.L1(2))],
    "ridge": [wb.Matrix(wb.Ridge(3, center=1))],
    "logdet": [wb.Matrix(wb.LogDet(2))],
    "pull alone": [wb.Matrix()],
    "vectors": [
        wb.Matrix(wb.Trace(bound=1), region=0),
        wb.Weights(wb.Trace(bound=1)),
        wb.Weights(wb.LogDet(1), power=1, on=[0, 1]),
        wb.Weights(wb.L1(2), power=3, on=[2, 3]),
    ],
    "a hull": [wb.Matrix(wb.Ridge(3), on=[0, 1, 2]), wb.Submodular(order=2, reg=0.1, on=[3, 4, 5])],
}


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("name", SUMS)
def test_it_agrees_with_clarabel(name, loss):
    problem = wb.Problem(X, TRIPLETS, SUMS[name], X[:, 0] > 0, loss, pull=0.05)
    ours, theirs = wb.solve(problem, "factored", 1e-5), wb.solve(problem, "clarabel", 1e-7)
    assert ours.status == "optimal" and ours.solver == "factored"
    assert ours.lower_bound <= theirs.objective and theirs.lower_bound <= ours.objective


@pytest.mark.parametrize("terms", [TRIPLETS, wb.all_impostors(X, y)], ids=["triplets", "all"])
def test_a_low_rank_has_its_true_gap_to_the_convex_optimum(terms):
    problem = wb.Problem(X, terms, [wb.Matrix()], pull=0.5)
    full, objectives = wb.solve(problem, tol=1e-5), []
    for rank in (1, 2, 6):
        low = wb.solve(problem, tol=1e-4, rank=rank)
        assert np.linalg.matrix_rank(low.metric.values[0], 1e-9) <= rank
        assert low.lower_bound == pytest.approx(full.objective, rel=2e-4)
        assert (low.status == "optimal") == (rank == 6) != any("best point" in n for n in low.notes)
        objectives.append(low.objective)
    assert objectives == sorted(objectives, reverse=True)
    # It beats the optimum's own leading eigenvectors.
    values, vectors = np.linalg.eigh(full.metric.values[0])
    assert objectives[1] < problem.objective(
        problem.metric(vectors[:, -2:] * values[-2:] @ vectors[:, -2:].T)
    )


@pytest.mark.parametrize(
    ("block", "rank", "message"),
    [
        (wb.Weights(wb.L1(1)), None, "needs a PSD Matrix"),
        (wb.Matrix(wb.LogDet(1)), 2, "full rank"),
        (wb.Matrix(wb.Trace(1)), 0, "rank must be"),
    ],
)
def test_it_says_what_it_cannot_do(block, rank, message):
    with pytest.raises(ValueError, match=message):
        wb.solve(wb.Problem(X, TRIPLETS, [block]), "factored", rank=rank)
