"""Answers from anywhere, and certificates that are checked again."""

import numpy as np
import pytest
import slow_twins
from problems import instances, literal
from scipy import sparse

import workbench as wb

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

LEML, SCLM = instances.leml(reg=0.02), instances.sclm()
EQ_6 = SCLM.replace(cone="psd", norm="l1")
WIDE_TABLE = instances.leml(n_features=13, reg=0, normalized=True, margin=3.0)


def as_arrays(metric):
    if isinstance(metric, wb.LovaszMetric):
        return metric.f.values()
    return metric.diagonal, [slow_twins.atom_matrix(atoms) for atoms in metric.local]


@pytest.mark.parametrize("problem", instances.varied())
def test_plain_arrays_are_certified(problem):
    solution = wb.verify(problem, as_arrays(wb.solve(problem, "clarabel", 1e-8).metric))
    literal.assert_honest(problem, solution)
    assert solution.feasible and solution.status == "optimal"


@pytest.mark.parametrize("problem", [LEML, SCLM.replace(loss="hinge"), EQ_6.replace(loss="hinge")])
@pytest.mark.parametrize("share", [1e-6, 1e-2])
def test_the_gap_is_the_answers_own_on_the_hinge(problem, share):
    best = as_arrays(wb.solve(problem, "clarabel", 1e-9).metric)
    shrunk = (1 - share) * best if problem is LEML else ((1 - share) * best[0], best[1])
    solution = wb.verify(problem, shrunk, 1e-8)
    excess = solution.objective - literal.optimum(problem)
    assert excess > 0
    assert solution.gap == pytest.approx(excess, abs=1e-7 * problem.zero_loss)
    assert share < 1e-3 or "It is not optimal" in solution.notes[0]


@pytest.mark.parametrize(
    ("problem", "answer", "violation"),
    [
        (LEML, np.r_[0, np.full(31, 1.5)], 0.5),
        (LEML, np.r_[0.25, np.ones(31)], 0.25),
        (LEML, np.r_[np.zeros(31), 1], 1),
        (SCLM, ([-0.1, 0, 0, 0], np.zeros((2, 4, 4))), 0.1),
        (SCLM, (np.ones(4), []), 3.7),
        (SCLM, (np.zeros(4), [np.full((4, 4), 0.01)] * 2), 0.02),
        (
            SCLM,
            (np.zeros(4), [sparse.csr_array(0.1 * np.eye(4) + 0.02 * np.eye(4, k=1))] * 2),
            0.01,
        ),
        (EQ_6, (np.zeros(4), [np.diag([0.1, -0.05, 0, 0])] * 2), 0.05),
    ],
)
def test_an_infeasible_answer_is_measured_and_repaired(problem, answer, violation):
    solution = wb.verify(problem, answer)
    assert (solution.status, solution.feasible) == ("infeasible", False)
    assert solution.violation == pytest.approx(violation)
    assert literal.violation(problem, solution.metric) <= 1e-11
    assert solution.lower_bound == pytest.approx(literal.optimum(problem), abs=1e-4)


def test_twice_the_optimum_is_not_optimal_although_its_repair_is():
    problem = instances.leml(order=2, reg=0, normalized=True)
    solution = wb.verify(problem, 2 * wb.solve(problem).metric.f.values())
    assert solution.status == "infeasible" and solution.relative_gap < 1e-6


def test_every_form_of_a_leml_answer():
    best = wb.solve(LEML)
    f = best.metric.f
    for answer in (best, best.metric, f, f.values(), f.values()[:, None], f.mobius()):
        assert wb.verify(LEML, answer).objective == pytest.approx(best.objective)


@pytest.mark.parametrize(
    ("problem", "answer", "message"),
    [
        (LEML, np.zeros(31), r"2\^5 values"),
        (LEML, np.zeros((4, 8)), r"2\^5 values"),
        (LEML, np.full(32, np.nan), "entry 0 is nan"),
        (LEML, "f.csv", "must hold numbers"),
        (LEML, wb.CompositionalMetric.euclidean(5), "needs a LovaszMetric"),
        (SCLM, np.eye(4), r"\(diagonal, \[M_l per region\]\)"),
        (SCLM, (np.zeros(3), []), r"not \(4,\)"),
        (SCLM, (np.zeros(4), np.eye(4)), "2 region"),
        (SCLM, (np.zeros(4), [np.eye(3)] * 2), r"not \(4, 4\)"),
        (SCLM, (np.zeros(4), [np.full((4, 4), np.inf)] * 2), r"Matrix \(block 1\) holds inf"),
    ],
)
def test_a_malformed_answer(problem, answer, message):
    with pytest.raises(ValueError, match=message):
        wb.verify(problem, answer)


@pytest.mark.parametrize("problem", [EQ_6, WIDE_TABLE], ids=["eq-6", "13-features"])
def test_a_witness_is_kept_saved_and_rechecked_without_a_solver(problem, tmp_path, monkeypatch):
    wb.save(wb.solve(problem, tol=1e-5), tmp_path / "solution.wb")
    solution = wb.load(tmp_path / "solution.wb")
    assert solution.lower_bound > 1
    assert wb.lower_bound(problem, solution.multipliers) == pytest.approx(
        solution.lower_bound, 1e-4
    )
    for solver in (wb.Conic, wb.Splitting):
        monkeypatch.setattr(solver, "propose", lambda *args: pytest.fail("a solver ran"))
    assert wb.lower_bound(problem, solution.certificate) == solution.lower_bound
    assert wb.verify(problem, solution, 1e-5).status == "optimal"


def test_bare_multipliers_give_the_dual_value_of_eq_6():
    for u in (np.zeros(30), np.ones(30), np.random.default_rng(0).random(30)):
        assert wb.lower_bound(EQ_6, u) == pytest.approx(literal.dual_value(EQ_6, u), abs=1e-5)


@pytest.mark.parametrize("problem", [EQ_6, LEML.replace(order=4), LEML.replace(monotone=False)])
def test_any_witness_gives_a_true_bound(problem):
    good, rng = wb.solve(problem, "clarabel").certificate, np.random.default_rng(0)
    for size in (1e-6, 1e-2, np.nan):
        if problem is EQ_6:
            parts = [[F + size * rng.normal(size=F.shape) for F in good.witness.factors]]
        else:
            parts = [good.witness.squares, np.zeros(5), np.zeros(32)]
            parts = [part + size * rng.normal(size=len(part)) for part in parts]
        spoilt = wb.Certificate(good.multipliers, type(good.witness)(*parts))
        assert wb.lower_bound(problem, spoilt) <= literal.optimum(problem) + 1e-7


def test_own_multipliers_save_the_search():
    best = wb.solve(LEML.replace(order=2))
    problem, answer = LEML.replace(order=2), best.metric.f.values()
    assert wb.verify(problem, answer, solver=None).status == "inaccurate"
    assert wb.verify(problem, answer, certificate=best.multipliers, solver=None).status == "optimal"


def test_answers_stand_beside_solvers():
    best = as_arrays(wb.solve(SCLM).metric)
    entries = {"ours": "clarabel", "theirs": best, "wrong": (np.ones(4), []), "junk": np.eye(2)}
    table = wb.compare(SCLM, entries, max_time=60)
    assert table.to_frame().status.tolist() == ["optimal", "optimal", "infeasible", "failed"]
    assert table.intervals_overlap and "wrong: The answer breaks" in repr(table)
    assert wb.compare(SCLM, [best, best, "scs"]).names == ("answer", "answer (2)", "scs")


def test_a_tiny_violation_on_a_huge_feature_is_infeasible():
    X, triplets = instances.data(n_features=4)
    problem = wb.SCLMProblem(X * [1, 1, 1e4, 1], triplets, lambda_global=1, lambda_local=1)
    diagonal, local = as_arrays(wb.solve(problem).metric)
    solution = wb.verify(problem, (np.where([0, 0, 1, 0], -5e-7, diagonal), local))
    assert solution.status == "infeasible"


def test_a_mistyped_option_shows_even_if_no_search_is_needed():
    with pytest.raises(ValueError, match="max_tim"):
        wb.verify(SCLM, wb.solve(SCLM), solver="fw", max_tim=3)
