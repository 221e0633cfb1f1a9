"""The hybrid problem, against its literal statement, the reference cases and the exact checker."""

import json

import cvxpy as cp
import numpy as np
import pytest
from problems import instances
from scipy import sparse

import workbench as wb
from workbench.experiments.campaign import judge

VARIANTS = json.loads((instances.CASES / "variants.json").read_text())
CASES = [case for case in VARIANTS["cases"] if case["problem"] == "hybrid"]
X, TRIPLETS = instances.data(n_features=3)
U, FIXED = X.clip(0, 1)[:, ::-1], instances.thinned(instances.data(seed=1)[0], 0.4)
PROBLEM = wb.HybridProblem(X, TRIPLETS, U, fixed=FIXED / 3, reg_matrix=0.5, loss="smooth_hinge")


def literal(problem, extra=lambda M, v: (0, [])):
    """The optimum, M and v of the statement itself, term by term."""
    M, v = cp.Variable((3, 3), PSD=True), cp.Variable(3, nonneg=True)
    rows, fixed = problem.X, sparse.csr_array(problem.fixed).toarray()

    def d(i, j):
        delta, rest = rows[i] - rows[j], np.sum((fixed[i] - fixed[j]) ** 2)
        return delta @ M @ delta + np.abs(U[i] - U[j]) @ v + rest

    near = cp.hstack([d(i, j) for i, j, _ in TRIPLETS])
    r = problem.margins + near - cp.hstack([d(i, k) for i, _, k in TRIPLETS])
    loss = {
        "hinge": cp.pos(r),
        "smooth_hinge": cp.huber(cp.pos(r)) / 2,
        "squared_hinge": cp.square(cp.pos(r)) / 2,
        "logistic": cp.logistic(r),
    }[problem.loss]
    ridge = problem.reg_matrix * cp.sum_squares(M - np.eye(3))
    ridge += problem.reg_weights * cp.sum_squares(v - 1)
    terms = problem.terms.weights @ (problem.alpha * loss + problem.pull * near)
    penalty, constraints = extra(M, v)
    value = cp.Problem(cp.Minimize(ridge / 2 + terms + penalty), constraints).solve("CLARABEL")
    return value, M.value, v.value


@pytest.mark.parametrize("solver", ["proximal", "clarabel"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case["options"]))
def test_the_reference_cases_are_certified_and_proven(case, solver, tmp_path):
    options = case["options"] | {"U": VARIANTS["U"] if case["options"].get("U") else None}
    problem = wb.HybridProblem(VARIANTS["X"], VARIANTS[case["terms"]], **options)
    solution = wb.solve(problem, solver, 1e-8)
    wb.write_proof(problem, solution, tmp_path / "proof.json")
    proven = wb.check_proof(tmp_path / "proof.json")
    assert solution.status == "optimal"
    assert (proven.lower, proven.upper) == pytest.approx((case["optimum"],) * 2, abs=3e-6)


@pytest.mark.parametrize("loss", ["hinge", "smooth_hinge", "squared_hinge", "logistic"])
def test_every_option_means_what_the_statement_says(loss):
    weights = np.arange(len(TRIPLETS)) % 3
    problem = PROBLEM.replace(loss=loss, alpha=2, reg_weights=0.4, pull=0.05, weights=weights)
    optimum, M, v = literal(problem)
    solution = wb.solve(problem, tol=1e-9)
    assert solution.status == "optimal"
    assert solution.solver == ("factored" if loss == "hinge" else "proximal")
    assert solution.lower_bound == pytest.approx(optimum, abs=1e-5)
    assert np.allclose(solution.metric.matrix(), M, atol=2e-3)
    assert wb.verify(problem, (M, v)).status == "optimal"


@pytest.mark.parametrize("seed", range(3))
def test_features_of_mixed_scale_and_large_offset_are_certified(seed):
    scales = 10.0 ** np.random.default_rng(seed).uniform(-3, 3, 3)
    problem = wb.HybridProblem(X * scales + 1e6, TRIPLETS, U * scales)
    assert wb.solve(problem, "proximal").status == "optimal"


@pytest.mark.parametrize("seed", [2825, 3035, 3175])
def test_proofs_hold_where_rounding_a_pairs_weight_moves_the_gradient(seed):
    assert judge(seed).fault == ""


def test_an_answer_outside_the_cones_is_infeasible():
    _, M, v = literal(PROBLEM)
    lowered = M - (np.linalg.eigvalsh(M)[0] + 0.25) * np.eye(3)
    for answer in [(lowered, v), (M, np.r_[v[:2], -0.25])]:
        found = wb.verify(PROBLEM, answer)
        assert (found.status, found.violation) == ("infeasible", pytest.approx(0.25))
    with pytest.raises(ValueError, match="no value for Weights"):
        wb.verify(PROBLEM, (M, None))


def test_limits_callbacks_and_warm_starts():
    optimum = literal(PROBLEM)[0]
    early = wb.solve(PROBLEM, "proximal", max_iter=2)
    assert (early.status, early.iterations) == ("iteration_limit", 2)
    assert early.lower_bound < optimum < early.objective
    seen = []
    stopped = wb.solve(PROBLEM, callback=lambda state: seen.append(state.metric()) or len(seen) > 1)
    assert (stopped.status, stopped.objective) == (
        "stopped",
        pytest.approx(PROBLEM.objective(seen[-1])),
    )
    assert wb.solve(PROBLEM, warm_start=wb.solve(PROBLEM, tol=1e-12)).iterations == 0


@pytest.mark.parametrize(
    "extra",
    [
        lambda M, v: (3 * cp.norm1(M) + cp.sum(v), []),
        lambda M, v: (4 * cp.sum_squares(M[0] - 1), [v[1] >= 2, M[0, 2] == -0.3]),
    ],
)
def test_additions_on_the_matrix_and_the_weights(extra):
    def additions(model):
        penalty, constraints = extra(model.M, model.v)
        model.add_penalty(penalty)
        model.add_constraint(*constraints)

    solution = wb.solve(wb.extend(PROBLEM, additions))
    assert solution.status == "optimal"
    assert solution.lower_bound == pytest.approx(literal(PROBLEM, extra)[0], abs=1e-4)


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_an_exported_problem_comes_back_and_its_matrices_have_its_optimum(suffix, tmp_path):
    wb.export(PROBLEM, tmp_path / f"p{suffix}")
    optimum, M, v = literal(PROBLEM)
    assert wb.solve(wb.read_problem(tmp_path / f"p{suffix}")).objective == pytest.approx(
        optimum, 1e-5
    )

    wb.export(PROBLEM, tmp_path / "p.npz")
    z = np.load(tmp_path / "p.npz")
    A = sparse.csr_array((z["A_data"], z["A_indices"], z["A_indptr"]), z["A_shape"])
    x, bounded = cp.Variable(A.shape[1]), np.isfinite(z["lower"])
    rules = [A @ x <= z["row_upper"], x[bounded] >= z["lower"][bounded], x[z["psd"][0]] >> 0]
    cost = z["c"] @ x + z["quadratic"] @ cp.square(x) / 2
    assert cp.Problem(cp.Minimize(cost), rules).solve("CLARABEL") == pytest.approx(optimum, 1e-6)
    for answer in ({"x": x.value}, {"M": M, "v": v}):
        np.savez(tmp_path / "answer.npz", **answer)
        assert (
            wb.verify(PROBLEM, wb.read_answer(PROBLEM, tmp_path / "answer.npz")).status == "optimal"
        )


@pytest.mark.parametrize(
    ("path", "value", "step"),
    [
        (("points", 1, "values", 0), -1e-9, "feasibility"),
        (("points", 0, 0, 1, "values", 0), 3.0, "upper bound"),
        (("problem", "tables", 1, "rows", int(TRIPLETS[0, 1]), 0), 30.0, "upper bound"),
        (("problem", "blocks", 0, "options", "reg", "weight"), 0.4, "lower bound"),
        (("witnesses", 0, "factor", 0), [10.0], "lower bound"),
        (("problem", "blocks", 1, "options", "reg", "weight"), 0, "format"),
        (("problem", "tables", 1, "columns"), 10**9, "size"),
    ],
)
def test_a_tampered_proof_fails(path, value, step, tmp_path):
    wb.write_proof(PROBLEM, wb.solve(PROBLEM), file := tmp_path / "proof.json")
    part = proof = json.loads(file.read_text())
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    file.write_text(json.dumps(proof))
    with pytest.raises(wb.ProofError, match=f"^{step}"):
        wb.check_proof(file)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: PROBLEM.replace(reg_matrix=0), "reg_matrix must be"),
        (lambda: wb.HybridProblem(X, TRIPLETS, U[:5]), "U has 5 rows"),
        (lambda: wb.HybridProblem(sparse.eye_array(10**5), TRIPLETS), "limit is 2,000"),
        (lambda: wb.solve(PROBLEM, "corrective-fw"), "Matrix .* no linear oracle"),
        (lambda: wb.solve(PROBLEM, "highs"), "PSD cone"),
        (lambda: wb.verify(PROBLEM, wb.HybridMetric(np.eye(3))), "3 weights"),
    ],
)
def test_a_mistake_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_the_metric_measures_and_searches_as_the_problem_does():
    metric, rows, pairs = wb.solve(PROBLEM).metric, PROBLEM.rows, PROBLEM.pairs
    for stored in (rows, rows.toarray()):
        distances = metric.pairwise(stored)
        assert np.allclose(
            distances[pairs.first, pairs.second] ** 2, PROBLEM.pair_distances(metric)
        )
        assert np.allclose(metric.kneighbors(stored, stored, 6)[0], np.sort(distances)[:, :6])
    assert (distances[:, :, None] + distances >= distances[:, None] - 1e-12).all()
