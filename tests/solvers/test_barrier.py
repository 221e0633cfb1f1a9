"""A PSD matrix under L1, entry by entry: against Clarabel, dense arrays and the cone "dd"."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_wine
from sklearn.preprocessing import scale

import workbench as wb
from workbench.blocks.bound import Tilt
from workbench.blocks.matrix import entries
from workbench.blocks.regularisers.l1 import harm
from workbench.experiments.benchmarks import inputs
from workbench.problems import Verifier
from workbench.solvers.barrier import newton
from workbench.solvers.frank_wolfe.simplex_qp import frank_wolfe_gap

RAW, y = (one[::2] for one in load_wine(return_X_y=True))
X = scale(RAW)
TRIPLETS = wb.neighbor_triplets(X, y, 2, 3)
EQ_6 = {"cone": "psd", "norm": "l1"}
PROBLEMS = {
    "regions": lambda loss: wb.SCLMProblem(
        X, TRIPLETS, X[:, 0] > 0, 0.2, [1, 2], loss=loss, **EQ_6
    ),
    "raw": lambda loss: wb.SCLMProblem(RAW, TRIPLETS, None, 0, 3, loss=loss, floor=1e-6, **EQ_6),
    "weight": lambda loss: wb.Problem(X, TRIPLETS, [wb.Matrix(wb.L1(2))], loss=loss, pull=0.05),
    "beside a set function": lambda loss: wb.Problem(
        X,
        TRIPLETS,
        [wb.Matrix(wb.L1(bound=2), on=range(3, 13)), wb.Submodular(2, 0.1, on=[0, 1, 2])],
        loss=loss,
    ),
}


@pytest.mark.parametrize("loss", ["hinge", "smooth_hinge", "logistic"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_it_agrees_with_clarabel(name, loss):
    problem = PROBLEMS[name](loss)
    ours, theirs = wb.solve(problem, tol=1e-5), wb.solve(problem, "clarabel", 1e-6)
    assert (ours.status, ours.solver) == ("optimal", "barrier")
    assert ours.lower_bound <= theirs.objective and theirs.lower_bound <= ours.objective


@pytest.mark.parametrize("seed", range(12))
def test_the_search_finds_the_worst_entries_of_the_dense_matrix(seed):
    rng, p = np.random.default_rng(seed), 300
    rows = sparse.random_array((40, p), density=0.1, rng=rng) * 10.0 ** rng.normal(size=p)
    rows = rows.toarray() + 1e4 * (seed % 4 == 0) if seed % 2 == 0 else rows.tocsr()
    block = wb.Matrix(wb.L1(bound=1))
    problem = wb.Problem(rows, wb.random_triplets(np.arange(40) % 2, 60, seed), [block])
    u, delta = rng.random(60), sparse.csr_array(rows).toarray()
    delta = delta[problem.pairs.first] - delta[problem.pairs.second]
    G = delta.T * (weights := problem.terms.pair_weights(u, 1.0)) @ delta
    half = sparse.random_array((p, p), density=1e-4, rng=rng, format="csr") * abs(G).max()
    tilt = Tilt(own={0: half + half.T}) if seed % 3 == 0 else None
    G += (half + half.T).toarray() if tilt else 0
    held = np.argsort(-abs(G).max(axis=1))[:seed]
    F = np.zeros((p, len(held)))
    F[held] = np.sqrt(abs(G).max()) * rng.normal(size=(len(held),) * 2) / 30

    gradient = problem.blocks[0].entries(Verifier(problem).workspace).gradient(u, weights, tilt)
    found = entries.worst_entries(gradient, sparse.csr_array(F), 20)
    expected = np.sort(harm(G - F @ F.T)[np.triu_indices(p)])[::-1][:20]
    assert (found.harms >= expected).all()
    np.testing.assert_allclose(found.harms, expected, rtol=1e-6)


def text(n_terms, **options):
    rows, labels = inputs.generated_text(120, n_terms)
    triplets, regions = wb.neighbor_triplets(rows, labels, 2, 3), np.arange(120) % 2
    return wb.SCLMProblem(rows, triplets, regions, 5, 150, **EQ_6 | options)


def test_text_needs_no_square_array(tmp_path):
    problem = text(30_000)
    wb.solve(problem, max_iter=2)  # compiling is not part of it
    tracemalloc.start()
    solution = wb.solve(problem, tol=1e-4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.status == "optimal" and peak < 30_000**2 / 8

    inner = wb.solve(problem.replace(cone="dd"), tol=1e-5)
    assert solution.objective < inner.lower_bound
    verdict = wb.verify(problem, inner.metric, 1e-4)
    assert verdict.status == "inaccurate" and "not optimal" in verdict.notes[0]
    assert verdict.lower_bound == pytest.approx(solution.objective, rel=2e-4)
    assert wb.verify(problem, solution.metric, 2e-4).status == "optimal"
    assert wb.lower_bound(problem, solution.multipliers) >= solution.lower_bound * (1 - 1e-4)
    wb.save(solution, tmp_path / "eq6.wb")
    assert wb.lower_bound(problem, wb.load(tmp_path / "eq6.wb")) == solution.lower_bound


def test_a_wide_problem_has_the_optimum_of_its_dense_twin():
    narrow = PROBLEMS["regions"]("smooth_hinge")
    rows = sparse.hstack([sparse.csr_array((len(X), 300)), sparse.csr_array(X)])
    wide = wb.SCLMProblem(rows, TRIPLETS, narrow.regions, 0.2, [1, 2], **EQ_6)
    ours, dense = wb.solve(wide, "barrier"), wb.solve(narrow, "clarabel")
    assert ours.status == dense.status == "optimal"
    assert ours.lower_bound <= dense.objective and dense.lower_bound <= ours.objective


@pytest.mark.parametrize("start", ["optimum", "dense", "singular"])
def test_any_warm_start_will_do(start):
    problem = PROBLEMS["weight"]("smooth_hinge")
    cold = wb.solve(problem, "barrier", 1e-5)
    given = {"dense": np.eye(13) + 0.5, "singular": np.full((13, 13), 0.1)}.get(start)
    metric = cold.metric if given is None else problem.metric(given)
    first = wb.solve(problem, "barrier", warm_start=metric, max_iter=0)
    assert first.objective == pytest.approx(problem.objective(metric), rel=1e-6)
    assert wb.solve(problem, "barrier", 1e-5, warm_start=metric).status == "optimal"


def test_it_names_the_block_that_it_cannot_take():
    with pytest.raises(ValueError, match="needs a PSD Matrix under L1"):
        wb.solve(wb.SCLMProblem(X, TRIPLETS), "barrier")
    blocks = [wb.Matrix(wb.L1(1)), wb.Weights(wb.Ridge(1))]
    with pytest.raises(ValueError, match=r"Weights \(block 1\) has atoms only"):
        wb.solve(wb.Problem(X, TRIPLETS, blocks), "barrier")


def test_the_estimator_learns_eq_6_on_text():
    rows, labels = inputs.generated_text(200, 5000)
    model = wb.SCLM(**EQ_6).fit(rows[:150], labels[:150])
    assert (model.solution_.status, model.solution_.solver) == ("optimal", "barrier")
    assert model.score(rows[150:], labels[150:]) > 0.4  # of 5 classes


def test_the_point_is_as_sparse_as_the_optimum():
    problem = PROBLEMS["regions"]("smooth_hinge").replace(lambda_local=0.3)
    ours, tight = wb.solve(problem, "barrier", 1e-5), wb.solve(problem, "clarabel", 1e-9)
    for own, other in zip(ours.metric.local, tight.metric.local, strict=True):
        assert not own.diagonal()[other.diagonal() < 1e-7].any()


def test_auto_leaves_the_entries_of_a_dense_optimum():
    rows, labels = load_digits(return_X_y=True)
    rows, labels = rows[:150, 8:56] / 16, labels[:150]
    triplets = wb.neighbor_triplets(rows, labels, 2, 3)
    solution = wb.solve(wb.Problem(rows, triplets, [wb.Matrix(wb.L1(0.02))], pull=0.1), tol=1e-3)
    assert (solution.status, solution.solver) == ("optimal", "factored")


@pytest.mark.parametrize("seed", range(5))
def test_a_newton_step_by_guesses_solves_its_quadratic_program(seed):
    rng, starts = np.random.default_rng(seed), np.array([0, 30, 80])
    A = rng.normal(size=(100, 80)) * 10.0 ** rng.normal(size=80) * (np.arange(80) % 30 > 0)
    H, x = A.T @ A + np.diag(np.arange(80) == 60), rng.random(80)
    x, g = x / np.repeat(np.add.reduceat(x, starts[:-1]), [30, 50]), A.T @ rng.normal(size=100)
    found = newton._by_guesses(H.copy(), g, x, np.repeat([0, 1], [30, 50]))
    assert found.min() == 0 and np.add.reduceat(found, starts[:-1]) == pytest.approx(1)
    assert frank_wolfe_gap(g + H @ (found - x), found, starts) < 1e-6 * frank_wolfe_gap(
        g, x, starts
    )
