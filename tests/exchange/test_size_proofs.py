"""Proofs for all impostors and for a wide PSD matrix under L1, whole and tampered with."""

import json

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import workbench as wb
from workbench import checker
from workbench.exchange import proof_work
from workbench.experiments.benchmarks import inputs

RNG = np.random.default_rng(0)
Y = RNG.permutation(np.r_[np.arange(29) % 3, 3])
X = RNG.normal(size=(30, 3)) + np.outer(Y, [1, 0.5, 0])
LMNN = wb.LMNNProblem(np.c_[X, X[:, 0] + X[:, 1]], Y, 2)
BLOCKS = [wb.Submodular(2, 0.1), wb.Matrix(wb.L1(0.5), region=1), wb.Fixed(0.1)]
SUM = wb.Problem(X, wb.all_impostors(X, Y, 2), BLOCKS, Y % 2, "smooth_hinge", 0.5, pull=0.1)


def text(reg, **options):
    rows, y = inputs.generated_text(80, 3000)
    return wb.Problem(rows, wb.neighbor_triplets(rows, y, 2, 3), [wb.Matrix(reg)], **options)


def on_entries(model):
    M = model.values[0]
    model.add_constraint(M[1000, 2999] >= 0.1, model.distance[3] <= 0.5)


PROBLEMS = {
    "lmnn": lambda: LMNN,
    "a sum on all impostors": lambda: SUM,
    "lmnn, all listed": lambda: wb.LMNNProblem(X, Y, 2).listed(),
    "lmnn with a row": lambda: wb.extend(LMNN, lambda m: m.add_constraint(cp.trace(m.M) <= 0.5)),
    "wide bound": lambda: text(wb.L1(bound=60), loss="smooth_hinge"),
    "wide weight": lambda: text(wb.L1(0.5), pull=0.05),
    "wide with rows": lambda: wb.extend(text(wb.L1(bound=60), loss="smooth_hinge"), on_entries),
}


def written(name, folder):
    problem = PROBLEMS[name]()
    wb.write_proof(problem, solution := wb.solve(problem, tol=1e-4), path := folder / "proof.json")
    return problem, solution, path


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_solutions_own_bounds_are_proven(name, tmp_path):
    problem, solution, path = written(name, tmp_path)
    proven = wb.check_proof(path, problem)
    assert solution.status == "optimal"
    assert (proven.lower, proven.upper) == pytest.approx((solution.lower_bound, solution.objective))
    assert float(proven.exact_upper) == pytest.approx(problem.objective(solution.metric), rel=1e-9)


def test_the_verdict_says_that_all_impostors_count(tmp_path):
    path = written("lmnn", tmp_path)[2]
    assert "each against every row of another class" in wb.check_proof(path).problem
    assert SUM.digest == SUM.listed().digest
    with pytest.raises(wb.ProofError, match="differs in"):
        wb.check_proof(path, wb.LMNNProblem(LMNN.X, np.where(Y == 3, 0, Y), 2))
    with pytest.raises(TypeError, match="not a list of some"):
        _ = LMNN.listed(LMNN.triplets.sample).digest


def own_class(proof):
    anchor = proof["problem"]["terms"][0][0]
    proof["listed"][0] = sorted([*proof["listed"][0][1:], anchor])


def twice(proof):
    t = next(t for t, own in enumerate(proof["listed"]) if len(own) > 1)
    proof["listed"][t][1] = proof["listed"][t][0]


def one_more_impostor(proof):
    """A row that is no friend joins a class of its own, so that only unlisted terms are new."""
    stated = proof["problem"]
    stated["rows"] += 1
    stated["classes"].append(9)
    stated["regions"].append(0)
    stated["tables"][0]["rows"].append(stated["tables"][0]["rows"][0])


def lower_level(proof):
    proof["witnesses"][0]["level"] /= 2


def no_factor(proof):
    witness = proof["witnesses"][0]
    witness["factor"] = [[]] * len(witness["factor"])


@pytest.mark.parametrize(
    ("name", "tamper", "message"),
    [
        ("lmnn", own_class, "of its own class"),
        ("lmnn", twice, "strictly increasing"),
        ("lmnn", one_more_impostor, "upper bound"),
        ("wide bound", lower_level, "passes the level"),
        ("wide bound", no_factor, "passes the level"),
    ],
)
def test_a_tampered_file_is_refused(name, tamper, message, tmp_path):
    path = written(name, tmp_path)[2]
    tamper(proof := json.loads(path.read_text()))
    path.write_text(json.dumps(proof))
    with pytest.raises(wb.ProofError, match=message):
        wb.check_proof(path)


@pytest.mark.parametrize("seed", range(30))
def test_the_checkers_search_misses_no_entry(seed):
    rng, p = np.random.default_rng(seed), 12
    rows = rng.integers(-9, 9, size=(10, p)) * (rng.random((10, p)) < 0.3) * rng.integers(1, 9, p)
    pairs = [(int(rng.integers(-5, 9)), *rng.integers(10, size=2).tolist()) for _ in range(15)]
    half = sparse.random_array((p, p), density=0.02 * (seed % 2), rng=rng).toarray() * 9000
    T = (half + half.T).astype(int)
    G = T + sum(g * np.outer(rows[a] - rows[b], rows[a] - rows[b]) for g, a, b in pairs)
    held = rng.permutation(p)[: seed % 5]
    harms = np.where(np.eye(p), -G, abs(G))
    harms[np.ix_(held, held)] = 0
    tilt = {
        i: {j: x for j, x in enumerate(row) if x} for i, row in enumerate(T.tolist()) if any(row)
    }
    table = checker.Table({"columns": p, "rows": rows.tolist()})
    checker.SPENT.set(0)
    checker.Gradient(table, pairs, tilt).require_below(int(harms.max()), set(held.tolist()))
    with pytest.raises(wb.ProofError, match="passes the level"):
        checker.Gradient(table, pairs, tilt).require_below(int(harms.max()) - 1, set(held.tolist()))


@pytest.mark.parametrize("name", ["lmnn", "a sum on all impostors", "wide bound"])
def test_the_work_is_foreseen(name, tmp_path, monkeypatch):
    problem, solution, path = written(name, tmp_path)
    wb.check_proof(path)
    spent = checker.SPENT.get()
    monkeypatch.setattr(checker, "MAX_STEPS", 0.99 * spent)
    with pytest.raises(wb.TooLargeError, match="steps to check"):
        wb.write_proof(problem, solution, path)
    monkeypatch.setattr(checker, "MAX_STEPS", 1.3 * proof_work.SAFETY * spent)
    wb.write_proof(problem, solution, path)


def test_too_many_rows_are_refused_before_any_solve(tmp_path):
    rows = RNG.normal(size=(checker.MAX_IMPOSTOR_ROWS + 1, 2))
    with pytest.raises(wb.TooLargeError, match="all pairs of up to"):
        wb.write_proof(wb.LMNNProblem(rows, rows[:, 0] > 0), np.eye(2), tmp_path / "proof.json")


def test_an_exported_file_holds_all_impostors(tmp_path):
    problem = wb.Problem(X, wb.all_impostors(X, Y), [wb.Weights(wb.L1(1))], pull=0.2)
    wb.export(problem, path := tmp_path / "all.mps")
    highs = pytest.importorskip("highspy").Highs()
    highs.setOptionValue("output_flag", False)
    highs.readModel(str(path))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(wb.solve(problem).objective, rel=1e-5)
    with pytest.raises(ValueError, match="cannot hold all impostors"):
        wb.export(LMNN, tmp_path / "lmnn.npz")
