"""Sums of blocks, against a model written out in cvxpy from the manual's formulas alone."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import scale

import workbench as wb
from workbench.problems import Verifier

RNG = np.random.default_rng(0)
Y, REGIONS = np.arange(30) % 3, np.arange(30) // 15
X = RNG.normal(size=(30, 4)) + Y[:, None] * [1, 0, 0.5, 0]
TRIPLETS = wb.neighbor_triplets(X, Y, 2, 2)
C = np.cov(RNG.normal(size=(4, 9))) + np.eye(4)
REGS = [
    *(kind(2) for kind in (wb.Trace, wb.L1, wb.Ridge, wb.LogDet)),
    *(kind(bound=1.5) for kind in (wb.Trace, wb.L1)),
    *(wb.Trace(2, matrix=C), wb.Trace(bound=2, matrix=C), wb.Ridge(3, center=0.5), None),
]
PAIRINGS = [
    *(wb.Matrix(reg) for reg in REGS),
    *(wb.Weights(reg, power) for reg in REGS for power in (1, 2)),
    *(wb.Matrix(reg, "dd") for reg in (*REGS[:2], *REGS[4:6])),
]
MIXED = wb.Problem(
    X,
    TRIPLETS,
    [
        wb.Submodular(order=2, reg=0.1, floor=0.2, on=[0, 1]),
        wb.Matrix(wb.L1(1), on=np.triu(np.ones((4, 3))), region=1),
        wb.Weights(wb.Ridge(2, center=1), power=1.5, on=np.tanh),
        wb.Fixed(0.1),
    ],
    regions=REGIONS,
    pull=0.05,
)


def literal_optimum(block, rows, pull):
    is_vector, reg, p = isinstance(block, wb.Weights), block.reg, rows.shape[1]
    M = cp.diag(cp.Variable(p, nonneg=True)) if is_vector else cp.Variable((p, p), PSD=True)
    rules, penalty = [], 0

    def distances(column):
        z = rows[TRIPLETS[:, 0]] - rows[TRIPLETS[:, column]]
        z = np.abs(z) ** (block.power / 2) if is_vector else z
        return cp.sum(cp.multiply(z @ M, z), axis=1)

    if getattr(block, "cone", "") == "dd":
        rules.append(cp.sum(cp.abs(cp.multiply(1 - np.eye(p), M)), axis=1) <= cp.diag(M))
    if reg is not None:
        size = {
            wb.Trace: lambda: cp.trace(M if reg.matrix is None else reg.matrix @ M),
            wb.L1: lambda: cp.sum(cp.abs(M)),
            wb.Ridge: lambda: cp.sum_squares(M - reg.center * np.eye(p)) / 2,
            wb.LogDet: lambda: cp.trace(M) - cp.log_det(M) - p,
        }[type(reg)]()
        penalty, rules = (
            (0, [*rules, size <= reg.bound]) if reg.bound else (reg.weight * size, rules)
        )
    loss = cp.sum(cp.pos(1 + distances(1) - distances(2))) + pull * cp.sum(distances(1))
    return cp.Problem(cp.Minimize(penalty + loss), rules).solve("CLARABEL")


def assert_brackets(solution, optimum):
    assert solution.status == "optimal"
    assert solution.lower_bound <= optimum * (1 + 1e-7)
    assert optimum <= solution.objective * (1 + 1e-7)


@pytest.mark.parametrize("block", PAIRINGS, ids=repr)
def test_each_pairing_reaches_the_literal_optimum(block):
    problem, optimum = wb.Problem(X, TRIPLETS, [block], pull=0.1), literal_optimum(block, X, 0.1)
    first_order = wb.solve(problem, tol=1e-5)
    assert first_order.solver in ("proximal", "factored", "barrier", "corrective-fw")
    for solution in (first_order, wb.solve(problem, "clarabel", 1e-5)):
        assert_brackets(solution, optimum)
        assert wb.lower_bound(problem, solution) == pytest.approx(solution.lower_bound)
    assert_brackets(wb.verify(problem, first_order.metric.values[0], 1e-4), optimum)


@pytest.mark.parametrize("block", PAIRINGS, ids=repr)
def test_no_multipliers_prove_too_much(block):
    rows, rng = X * [30, 1, 0.03, 1], np.random.default_rng(1)
    problem = wb.Problem(rows, TRIPLETS, [block], pull=0.1)
    best, verifier = wb.solve(problem, tol=1e-3), Verifier(problem)
    for noise in (0, 1e-9, 1e-3, 0.1, 1):
        for factor in (1, 1.01, 2):
            u = factor * best.multipliers + noise * rng.normal(size=len(TRIPLETS))
            assert verifier.offer(u, best.witness) <= best.objective


@pytest.mark.parametrize(
    "columns",
    [
        np.ones((30, 1)),
        X[:, :1],
        -2 * X[:, 1:3],
        np.eye(2)[REGIONS],
        scale(np.eye(3)[Y[::-1] * REGIONS]),
    ],
    ids=["constant", "copy", "multiples", "one-hot", "standardised-one-hot"],
)
@pytest.mark.parametrize("reg", [None, wb.Trace(1e-9), wb.Trace(2)], ids=repr)
def test_idle_columns_do_not_defeat_a_cone(columns, reg, tmp_path):
    problem = wb.Problem(np.c_[X, columns], TRIPLETS, [wb.Matrix(reg)], pull=0.1)
    solution = wb.solve(problem, tol=1e-4)
    assert solution.status == "optimal"
    wb.write_proof(problem, solution, tmp_path / "proof.json")
    assert wb.check_proof(tmp_path / "proof.json", problem).lower == pytest.approx(
        solution.lower_bound
    )


def test_a_column_that_depends_up_to_rounding_is_named():
    problem = wb.Problem(np.c_[X, X[:, 0] + X[:, 1]], TRIPLETS, [wb.Matrix()], pull=0.1)
    solution = wb.solve(problem, "proximal", max_iter=300)
    assert solution.status != "optimal"
    assert "seems to depend on the others" in " ".join(solution.notes)
    assert solution.objective == pytest.approx(literal_optimum(wb.Matrix(), X, 0.1), rel=1e-2)


@pytest.mark.parametrize("block", [wb.Matrix(), wb.Weights()], ids=repr)
def test_no_regulariser_and_no_pull_says_why_the_bound_is_zero(block):
    solution = wb.solve(wb.Problem(X, TRIPLETS, [block]), max_iter=50)
    assert 0 <= solution.lower_bound <= literal_optimum(block, X, 0) <= solution.objective
    assert "no regulariser and the problem has no pull" in " ".join(solution.notes)


@pytest.mark.parametrize("loss", ["hinge", "smooth_hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize("kind", ["quadruplets", "pairs", "sparse"])
def test_a_mixed_sum_takes_any_loss_and_terms(loss, kind):
    rows, terms = X, TRIPLETS[:, [0, 1, 1, 2]]
    if kind == "pairs":
        terms = wb.pair_terms(
            TRIPLETS[:, :2].tolist() + TRIPLETS[:, ::2].tolist(), np.arange(240) < 120, 2
        )
    if kind == "sparse":
        rows = sparse.csr_array(X * (X > 0))
    blocks = [*MIXED.blocks[:2], MIXED.blocks[2].replace(on=[1, 3]), MIXED.blocks[3]]
    problem = wb.Problem(rows, terms, blocks, REGIONS, loss)
    table = wb.compare(problem, ["proximal", "clarabel"], tol=1e-4)
    assert table.intervals_overlap and set(table.to_frame()["status"]) == {"optimal"}


def test_the_named_models_are_their_blocks():
    local = [wb.Matrix(wb.Trace(bound=1), "dd", region=label) for label in (0, 1)]
    blocks = [wb.Weights(wb.Trace(bound=2)), *local, wb.Fixed(0.1)]
    for named, own in [
        (
            wb.SCLMProblem(X, TRIPLETS, REGIONS, 2, 0.5, floor=0.1),
            wb.Problem(X, TRIPLETS, blocks, REGIONS, "smooth_hinge"),
        ),
        (wb.LEMLProblem(X, TRIPLETS, 2, reg=0.1), wb.Problem(X, TRIPLETS, [wb.Submodular(2, 0.1)])),
    ]:
        assert named.digest == own.digest
        assert wb.solve(named).objective == pytest.approx(wb.solve(own).objective)


def test_hulls_of_computed_and_stored_rows_go_together(monkeypatch):
    blocks = [wb.Matrix(wb.Trace(bound=1), "dd"), wb.Weights(wb.L1(2), power=1)]
    problem = wb.Problem(X, TRIPLETS, blocks, loss="smooth_hinge")
    optimum = wb.solve(problem, "clarabel", 1e-8).objective
    monkeypatch.setattr("workbench.blocks.quadratic.shared.COMPUTED_FROM_PAIRS", 0)
    assert_brackets(wb.solve(problem, "corrective-fw", 1e-5), optimum)


def test_additions_reach_every_block():
    def additions(model):
        f, M, w, _ = model.values
        model.add_constraint(f([0]) >= 0.6, M[0, 1] <= -0.02)
        model.add_penalty(cp.norm(w) - M[2, 2] / 10)

    variant, model = wb.extend(MIXED, additions), wb.formulate(MIXED)
    solution = wb.solve(variant, tol=1e-5)
    f, M, _, _ = solution.metric.values
    assert f([0]) >= 0.6 and M[0, 1] <= -0.02
    additions(model)
    assert_brackets(solution, model.cvxpy_problem().solve("CLARABEL"))
    assert_brackets(wb.solve(model, tol=1e-5), solution.objective - solution.gap / 2)


def test_a_smooth_penalty_goes_by_frank_wolfe_over_a_penalised_cone():
    blocks = [wb.Weights(wb.L1(1)), wb.Matrix(wb.Trace(2), "dd")]
    problem = wb.Problem(X, TRIPLETS, blocks, loss="smooth_hinge")
    variant = wb.extend(problem, lambda model: model.add_penalty(cp.sum_squares(model.values[1])))
    solution = wb.solve(variant, tol=1e-5)
    assert solution.solver == "corrective-fw"
    assert_brackets(solution, wb.solve(variant, "clarabel", 1e-8).objective)


def test_a_penalty_is_no_missed_margin():
    problem = wb.Problem([[0, 0], [0, 1], [0.5, 0]], [[0, 1, 2]], [wb.Weights(wb.Ridge())])
    assert_brackets(wb.solve(wb.hard_margin(problem)), 4**2 / 2)


def test_answers_are_judged_block_by_block():
    solution = wb.solve(MIXED, tol=1e-5)
    f, M, w, nothing = values = solution.metric.values
    assert nothing is None
    for answer in (values, [f.values(), sparse.csr_array(M), w.tolist()]):
        assert wb.verify(MIXED, answer, 1e-4).status == "optimal"
    wrong = wb.verify(MIXED, [f, M - 0.5 * np.eye(3), w, None], solver=None)
    assert not wrong.feasible
    assert wrong.violation == pytest.approx(0.5 - np.linalg.eigvalsh(M)[0])


def test_a_small_block_s_violation_does_not_hide_behind_a_large_one():
    blocks = [wb.Weights(wb.Trace(bound=1e-9)), wb.Matrix(wb.Ridge())]
    problem = wb.Problem(X, TRIPLETS, blocks)
    assert not wb.verify(problem, [np.full(4, 1e-9), np.eye(4)], solver=None).feasible


def test_a_problem_keeps_its_own_read_only_blocks():
    B, block = np.eye(4), wb.Matrix(wb.Trace(bound=1))
    problem = wb.Problem(X, TRIPLETS, [block, wb.Weights(wb.L1(1), on=B)])
    digest, B[0, 0], block.reg = problem.digest, 5, wb.Ridge()
    assert problem.replace().digest == pickle.loads(pickle.dumps(problem)).digest == digest
    with pytest.raises(AttributeError, match="read-only"):
        problem.blocks[0].reg = wb.Ridge()
    with pytest.raises(AttributeError, match="read-only"):
        problem.blocks[0].reg.bound = 2
    assert problem.replace(blocks__0__reg__bound=2).blocks[0].reg.bound == 2


def test_a_collapsed_sum_warns():
    with pytest.warns(wb.CollapsedMetricWarning, match="Lower the regularisers"):
        wb.solve(wb.Problem(X, TRIPLETS, [wb.Weights(wb.L1(1e4))]))


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
@pytest.mark.parametrize(
    "block", [wb.Matrix(wb.LogDet(2), on=[0, 2]), wb.Weights(REGS[6])], ids=repr
)
def test_an_exported_sum_is_the_same_problem(block, suffix, tmp_path):
    problem = MIXED.replace(blocks=[*MIXED.blocks, block])
    wb.export(problem, path := tmp_path / f"problem{suffix}")
    assert wb.read_problem(path).digest == problem.digest


@pytest.mark.parametrize("block", [*PAIRINGS[:10], *PAIRINGS[10:30:2], *PAIRINGS[30:]], ids=repr)
def test_the_standard_form_has_the_same_optimum(block, tmp_path):
    problem = MIXED.replace(blocks=[block, *MIXED.blocks])
    wb.export(problem, tmp_path / "problem.npz")
    form = dict(np.load(tmp_path / "problem.npz"))
    A = sparse.csr_array(
        tuple(form[f"A_{n}"] for n in ("data", "indices", "indptr")), form["A_shape"]
    )
    x, rules = cp.Variable(A.shape[1]), []
    for value, low, high in ((x, "lower", "upper"), (A @ x, "row_lower", "row_upper")):
        for side, sign in ((form[low], -1), (form[high], 1)):
            at = np.flatnonzero(np.isfinite(side))
            rules += [sign * (value[at] - side[at]) <= 0] if len(at) else []
    objective = form["c"] @ x + form["quadratic"] @ cp.square(x) / 2
    if len(at := np.flatnonzero(form["log"])):
        objective -= form["log"][at] @ cp.log(x[at])
    for places, weight in zip(form["psd"], form["logdet"], strict=True):
        size = np.count_nonzero(places[0] >= 0)
        rules.append((M := cp.reshape(x[places[:size, :size].ravel()], (size, size), "C")) >> 0)
        objective -= weight * cp.log_det(M) if weight else 0
    optimum = cp.Problem(cp.Minimize(objective), rules).solve("CLARABEL")
    np.savez(tmp_path / "answer.npz", x=x.value)
    assert_brackets(
        wb.verify(problem, wb.read_answer(problem, tmp_path / "answer.npz"), 1e-4), optimum
    )


def test_a_mixture_exports_its_matrices_and_not_its_code(tmp_path):
    block = wb.Mixture([lambda A, B: np.abs(A - B).max(axis=1)], wb.L1(1))
    wb.export(wb.Problem(X, TRIPLETS, [block]), tmp_path / "problem.npz")
    assert "w_0" in np.load(tmp_path / "problem.npz")["column_names"]
    with pytest.raises(ValueError, match="Mixture block, which is code"):
        wb.read_problem(tmp_path / "problem.npz")


def test_a_problem_prints_its_mathematics():
    text, latex = str(MIXED), MIXED.to_latex()
    for part in (
        "0.1 Σ_S f_0(S) + ‖M_1‖_1 + ‖w_2 - 1‖²",
        "M_1 ⪰ 0",
        "0.1 ‖x - y‖²",
        "tanh",
    ):
        assert part in text
    assert "\\" not in text
    assert r"[x \in R_{1}] z_{1}^\top M_{1} z_{1}" in latex
    assert latex.count("{") == latex.count("}")


def test_names_stay_text():
    name = r"a$\input{x}$_%<b>"
    rows = pd.DataFrame(X, columns=[name, "b", "c", "d"])
    regions = np.array([name, "other"])[REGIONS]
    problem = wb.Problem(rows, TRIPLETS, [wb.Matrix(wb.L1(1), on=[name], region=name)], regions)
    assert str(problem).count(name) == 2
    assert r"\input" not in problem.to_latex()
    assert problem.to_latex().count(r"a\$\textbackslash{}input\{x\}\$\_\%") == 2
    assert "<b>" not in problem._repr_html_() and r"\input" not in problem._repr_html_()


def posed(*blocks, **options):
    return wb.Problem(X, TRIPLETS, list(blocks), **options)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: wb.Matrix(wb.LogDet(), "dd"), "cone='dd'.*LogDet"),
        (lambda: wb.Matrix(cone="dd"), "takes L1, or Trace"),
        (lambda: wb.Weights(3), "must be Trace, L1"),
        (lambda: wb.Trace(), "a weight or a bound"),
        (lambda: wb.L1(1, bound=1), "a weight or a bound"),
        (lambda: wb.Ridge(0), "above 0"),
        (lambda: wb.Trace(1, matrix=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: posed(wb.Matrix(wb.Trace(1, matrix=np.eye(2)))), r"Matrix \(block 0\).*2 rows"),
        (posed, "one or more blocks"),
        (lambda: posed(wb.Matrix), "one or more blocks"),
        (
            lambda: posed(wb.Fixed(), wb.Weights(on=[7])),
            r"Weights \(block 1\): on has the column 7",
        ),
        (lambda: posed(wb.Weights(on=["a"])), "X has no column names"),
        (lambda: posed(wb.Weights(on=np.eye(3))), "needs 4 rows"),
        (lambda: posed(wb.Weights(on=lambda A: np.c_[1e6 * A, scale(A)])), "with other rows"),
        (lambda: posed(wb.Weights(on=scale)), "when it comes with other rows"),
        (lambda: posed(wb.Weights(on=lambda rows: rows["a"])), r"\(block 0\): on failed"),
        (lambda: posed(wb.Mixture([wb.CompositionalMetric([1])])), "Distance 0 of Mixture"),
        (lambda: posed(wb.Weights(region=1)), "Pass regions="),
        (lambda: posed(wb.Weights(region=5), regions=REGIONS), r"The regions are \[0, 1\]"),
        (lambda: posed(wb.Mixture([lambda A, B: (A - B).sum(axis=1)])), "at least 0"),
        (lambda: posed(wb.Mixture([lambda A, B: (A - B).clip(0).sum(axis=1)])), "not symmetric"),
        (lambda: wb.solve(MIXED, "corrective-fw"), r"Matrix \(block 1\) has no linear oracle"),
        (lambda: wb.solve(posed(wb.Weights(wb.LogDet())), "highs"), "no cone for LogDet"),
        (lambda: wb.export(posed(wb.Weights(wb.LogDet())), "x.dat-s"), "cannot hold.*LogDet"),
        (lambda: wb.verify(MIXED, np.eye(3)), "one value for each block"),
        (lambda: wb.verify(posed(wb.Matrix()), np.eye(3)), r"shape \(3, 3\), not \(4, 4\)"),
        (lambda: MIXED.replace(blocks__1__reg__size=1), "'size' is not an option of L1"),
        (
            lambda: wb.verify(posed(wb.Weights(on=[0])), posed(wb.Weights(on=[1])).metric([1.0])),
            "measure differently",
        ),
    ],
)
def test_a_mistake_is_named(mistake, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.parametrize("kind", [wb.Matrix, wb.Weights])
@pytest.mark.parametrize("reg", [*REGS[:2], REGS[3], None], ids=repr)
def test_a_negative_penalty_over_a_cone(kind, reg):
    problem = wb.Problem(X, TRIPLETS, [kind(reg)], pull=0.1)
    variant = wb.extend(problem, lambda model: model.add_penalty(-cp.sum(model.values[0]) / 4))
    solution, verifier = wb.solve(variant, tol=1e-5), Verifier(variant)
    assert_brackets(solution, wb.formulate(variant).cvxpy_problem().solve("CLARABEL"))
    for factor in (1.001, 1.1, 3):
        assert -np.inf < verifier.offer(factor * solution.multipliers, solution.witness)
    assert verifier.bound <= solution.objective


@pytest.mark.parametrize("kind", [wb.Matrix, wb.Weights])
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_a_path_goes_on_from_a_singular_point_and_past_a_change_of_shape(kind, loss):
    changes = {"blocks__0__reg": [wb.Trace(40), wb.LogDet(), wb.LogDet()]}
    changes["blocks__0__on"] = [None, None, [0, 2]]
    path = wb.solve_path(posed(kind(), loss=loss), "proximal", 1e-4, **changes)
    assert [solution.status for solution in path] == ["optimal"] * 3


def test_a_bound_that_proves_nothing_says_so():
    problem = posed(wb.Fixed(), wb.Weights(wb.L1(1)))
    variant = wb.extend(problem, lambda model: model.add_penalty(-1e4 * model.values[1][0]))
    solution = wb.solve(variant, max_iter=5)  # it has no optimum
    assert solution.lower_bound == -np.inf
    assert "The lower bound proves nothing" in " ".join(solution.notes)


def test_a_labelled_basis_is_matched_by_name():
    rows = pd.DataFrame(X, columns=list("abcd"))
    basis = pd.DataFrame(C[:, :2], index=list("abcd"))
    both = (wb.Problem(rows, TRIPLETS, [wb.Weights(wb.L1(1), on=B)]) for B in (basis, basis[::-1]))
    assert len({problem.digest for problem in both}) == 1
