"""What "optimal" and "infeasible" mean, wherever an answer comes from."""

import cvxpy as cp
import numpy as np
import pytest
from problems import instances
from sklearn.datasets import load_iris, make_blobs
from sklearn.preprocessing import scale

import workbench as wb
from workbench.blocks.base import SUPPORTED
from workbench.solvers import Outcome, certify
from workbench.solvers.base import ProposingSolver

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")


def easy(**options):
    X, y = (one[:100] for one in load_iris(return_X_y=True))
    X = 2 * scale(X)
    return wb.LEMLProblem(X, wb.neighbor_triplets(X, y, 2, 3), **options)


def by_cvxpy(model):
    return model.cvxpy_problem().solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10)


@pytest.mark.parametrize("solver", ["auto", "splitting", "clarabel", "highs"])
def test_optimal_is_close_to_an_optimum_far_below_the_zero_metrics_loss(solver):
    solution = wb.solve(problem := easy(reg=1e-4), solver)
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(by_cvxpy(wb.formulate(problem)), rel=3e-3)
    assert solution.relative_gap == solution.gap / solution.objective


def test_verify_does_not_call_a_few_times_the_optimum_optimal():
    best = wb.solve(problem := easy(reg=1e-4))
    found = wb.verify(problem, 2.5 * best.metric.f.values())
    assert found.gap < 1e-6 * problem.zero_loss and found.status == "inaccurate"
    assert found.relative_gap == pytest.approx(0.6, abs=0.01)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_an_optimum_of_0_can_be_reached(solver):
    solution = wb.solve(problem := easy(reg=0), solver)
    assert solution.status == "optimal" and solution.objective <= 1e-9 * problem.zero_loss
    assert solution.relative_gap == 0 or "zero metric's loss" in repr(solution)


def test_a_default_fit_on_easy_data_has_a_tight_solves_distances():
    model = wb.HybridLearner().fit(*make_blobs(300, 8, centers=3, cluster_std=2, random_state=0))
    problem, solution = model.problem_, model.solution_
    own, tight = map(problem.pair_distances, (solution.metric, wb.solve(problem, tol=1e-8).metric))
    assert solution.status == "optimal" and solution.gap <= model.tol * solution.objective
    assert np.sqrt(own) == pytest.approx(np.sqrt(tight), rel=0.02)


def hybrid():
    X, triplets = instances.data(n_features=3)
    return wb.HybridProblem(X, triplets, np.abs(X))


EDITS = {
    "sclm": (instances.sclm(), None, lambda m: cp.sum_squares(m.shared - 1) + m.local[1][0, 1]),
    "distance": (instances.sclm(), None, lambda m: cp.norm1(m.distance[:5] - 2)),
    "values": (instances.leml(reg=0.01), "elementary", lambda m: cp.sum_squares(m.f - 0.3)),
    "mobius": (instances.leml(order=2), "mobius", lambda m: cp.norm1(m.mu) - 3 * m.value([0, 1])),
    "hybrid": (hybrid(), None, lambda m: 3 * cp.trace(m.M) + cp.max(m.v)),
    "extended": (
        wb.extend(instances.sclm(), lambda m: m.add_constraint(m.shared[1] >= 0.1)),
        None,
        lambda m: 50 * cp.sum(m.shared),
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_a_formulation_is_certified_as_it_was_edited(name):
    problem, form, penalty = EDITS[name]
    model = wb.formulate(problem, form)
    model.add_penalty(penalty(model))
    model.add_constraint(model.distance[0] <= 3)
    optimum = by_cvxpy(model)
    early, solution = wb.solve(model, max_iter=3), wb.solve(model)
    assert early.status == "iteration_limit" and early.lower_bound < optimum < early.objective
    assert solution.status == "optimal" and solution.objective == pytest.approx(optimum, rel=1e-5)
    assert model.distance.value == pytest.approx(problem.pair_distances(solution.metric))
    assert model.multipliers() == pytest.approx(solution.multipliers)
    assert wb.verify(model.as_problem(), solution).status == "optimal"


def test_edits_of_the_objective_and_the_list_of_constraints_count_too():
    model = wb.formulate(instances.sclm())
    model.objective += 4 * cp.sum(model.shared)
    model.constraints.append(model.shared[0] >= 0.25)
    assert wb.solve(model).objective == pytest.approx(by_cvxpy(model), rel=1e-5)
    del model.constraints[0]
    with pytest.raises(ValueError, match="own constraints was changed or removed"):
        wb.solve(model)
    (model := wb.formulate(instances.sclm())).objective *= 2
    with pytest.raises(ValueError, match="own objective was changed"):
        wb.solve(model)


def test_lazy_rows_are_no_edit():
    model = wb.formulate(instances.leml(n_features=7, order=4, reg=0.01), "mobius")
    by_cvxpy(model)
    assert model.add_violated_rows() and model.as_problem() is model.problem


class Answering:
    name = "mine"

    def __init__(self, *answer):
        self.answer = answer

    def solve(self, problem, tol, warm_start=None):
        return Outcome(*self.answer)


class Certifying(Answering):
    def solve(self, problem, tol, warm_start=None):
        return certify(problem, Outcome(*self.answer), solver="mine", tol=tol, started=0.0)


class Proposing(ProposingSolver):
    name = "mine"

    def __init__(self, *answer):
        self.answer = answer

    def supports(self, problem):
        return SUPPORTED

    def propose(self, verifier, tol, warm_start, started):
        return Outcome(*self.answer)


PSD = instances.sclm(regions=None, cone="psd", lambda_global=0, loss="hinge")


def answers():
    best = wb.solve(PSD, "clarabel", 1e-9)
    M = best.metric.local_matrix().toarray()
    idle = np.linalg.eigh(M)[1][:, :1]
    matrices = {"optimal": M, "twice": 2 * M, "negative": M - 3 * idle @ idle.T, "half": M / 2}
    return best, {name: (np.zeros(4), [one]) for name, one in matrices.items()}


@pytest.mark.parametrize("kind", [Answering, Certifying, Proposing])
@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("optimal", "optimal"),
        ("twice", "infeasible"),
        ("negative", "infeasible"),
        ("half", "inaccurate"),
    ],
)
def test_an_answer_is_judged_alike_everywhere(kind, name, status):
    answer = answers()[1][name]
    verified, table = wb.verify(PSD, answer), wb.compare(PSD, [kind(answer), answer])
    found = [
        verified,
        wb.solve(PSD, kind(answer)),
        wb.verify(PSD, verified),
        *table.solutions.values(),
    ]
    assert [one.status for one in found] == [status] * 5
    assert [one.objective for one in found] == pytest.approx([verified.objective] * 5)


def test_an_outcomes_second_field_is_its_multipliers():
    best, given = answers()
    for u in (best.multipliers, best.certificate):
        assert wb.solve(PSD, Answering(given["optimal"], u)).status == "optimal"
    poor = wb.solve(PSD, Answering(best.metric, best.multipliers / 2))
    assert "its own multipliers" in repr(poor)
    assert poor.lower_bound == wb.lower_bound(PSD, best.multipliers / 2)
    with pytest.raises(ValueError, match="needs 30 multipliers"):
        wb.solve(PSD, Answering(best.metric, 3.5))


def test_an_infeasible_answer_has_no_proof_but_its_repair_has(tmp_path):
    (best, given), path = answers(), tmp_path / "proof.json"
    verified = wb.verify(PSD, given["twice"])
    larger = wb.solve(PSD.replace(lambda_local=0.4))
    for answer in (given["twice"], given["negative"], verified, larger):
        with pytest.raises(ValueError, match=r"infeasible.*verify\(problem, answer\).metric"):
            wb.write_proof(PSD, answer, path)
    assert not path.exists()
    wb.write_proof(PSD, verified.metric, path)
    assert wb.check_proof(path).upper == pytest.approx(best.objective)


def test_a_note_under_a_comparison_names_its_row():
    best = wb.solve(problem := easy(reg=1e-4))
    table = wb.compare(problem, {"poor": Answering(2.5 * best.metric.f.values()), "ours": "auto"})
    (note,) = [line for line in repr(table).splitlines() if "not optimal" in line]
    assert note.startswith("poor: ")
