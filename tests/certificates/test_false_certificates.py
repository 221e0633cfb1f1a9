"""Each way in which a bound has been, or could be, moved: by rounding, a solver or shared state."""

import copy
import json
import pickle
import time
from dataclasses import replace

import numpy as np
import pytest
from problems import instances, literal
from scipy import sparse

import workbench as wb
from workbench.experiments.campaign import Case, judge
from workbench.experiments.campaign.judge import fault_in
from workbench.problems.losses import LOSSES, Hinge
from workbench.solvers import History, Outcome, Record, Status, certify

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

SCALED = json.loads((instances.CASES / "scaled.json").read_text())["cases"]
SCLM, LEML = instances.sclm(), instances.leml(order=2, reg=0.01)


def assert_proven(problem, solution):
    assert fault_in(Case(problem, "", solution.tol, None, {}, ""), solution) == ""


@pytest.mark.parametrize("case", SCALED, ids=lambda case: case["name"])
def test_the_badly_scaled_cases(case):
    X = sparse.csr_array(case["X"]) if case["sparse"] else case["X"]
    problem = wb.SCLMProblem(X, case["triplets"], **case["options"])
    solution = wb.solve(problem, case["solver"], **case["solve_options"])
    assert solution.lower_bound <= case["reached"] + 1e-6
    assert_proven(problem, solution)
    best = wb.solve(problem)
    assert best.status == "optimal"
    assert best.objective <= case["reached"] + 1e-6 * (1 + problem.zero_loss)


@pytest.mark.parametrize("offset", [1e5, 1e9, 1e12])
@pytest.mark.parametrize("cone", ["dd", "psd"])
def test_a_sparse_column_of_dates_changes_nothing(offset, cone):
    rng = np.random.default_rng(0)
    X = instances.thinned(rng.normal(size=(20, 8)), 0.15).toarray()
    X[:, 0] = rng.integers(5, size=20) * (np.arange(20) < 10)
    triplets = rng.integers(10, size=(40, 3)) + 10 * rng.integers(2, size=(40, 1))
    plain = wb.SCLMProblem(X, triplets, cone=cone, floor=0.1)
    X[:10, 0] += offset
    solution = wb.solve(wb.SCLMProblem(sparse.csr_array(X), triplets, cone=cone, floor=0.1))
    assert solution.status == "optimal"
    assert solution.lower_bound - 1e-6 <= literal.optimum(plain) <= solution.objective + 1e-6


@pytest.mark.parametrize("norm", ["trace", "l1"])
@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs"])
def test_features_from_tiny_to_huge_under_a_psd_cone(norm, solver):
    X, triplets = instances.data(n_features=4)
    problem = wb.SCLMProblem(X * [1e-8, 1, 1e4, 1e8], triplets, cone="psd", norm=norm)
    assert_proven(problem, wb.solve(problem, solver, 1e-4))


def test_a_wide_psd_problem_is_proven_on_all_its_features():
    X, triplets = instances.data(12, 210, 20)
    problem = wb.SCLMProblem(X / 30, triplets, lambda_global=0, lambda_local=0.5, cone="psd")
    solution = wb.solve(problem)
    assert solution.status == "optimal"
    G = np.einsum("t,ti,tj->ij", *[solution.multipliers, *[literal.differences(problem)[0]] * 2])
    G -= np.einsum("t,ti,tj->ij", *[solution.multipliers, *[literal.differences(problem)[1]] * 2])
    u = solution.multipliers
    dual = u.sum() - u @ u / 2 + np.linalg.eigvalsh(G)[0]
    assert dual - 1e-8 <= solution.lower_bound <= dual


# 205: a free matrix beside distances of 1e9 margins. 761: a function that its floor fixes.
# 5499 and 7825: proximal steps that rounding drives to overflow.
@pytest.mark.parametrize("seed", [*range(120), 205, 761, 5499, 7825])
def test_a_slice_of_the_campaign(seed):
    assert judge(seed).fault == ""


def test_the_campaigns_judge_notices_a_false_bound():
    solution = wb.solve(SCLM, tol=1e-10)
    case = Case(SCLM, "", solution.tol, None, {}, "")
    for lie in ({"lower_bound": solution.objective}, {"objective": solution.lower_bound}):
        assert "False certificate" in fault_in(case, replace(solution, **lie))


class Returning:
    name = "mine"

    def __init__(self, build):
        self.build = build

    def solve(self, problem, tol, warm_start=None):
        return self.build(problem, tol)


def own_objective(problem, tol):
    metric = problem.least_metric()
    objective = problem.objective(metric)
    history = History([Record(0, 0.0, 0.0, objective, 0.0, 0, 0)])
    outcome = Outcome(metric, np.ones(30), history=history)
    return certify(problem, outcome, solver="mine", tol=tol, started=time.perf_counter())


def with_a_changed_metric(problem, tol):
    solution = wb.solve(problem)
    vars(solution.metric).update(vars(problem.least_metric()))
    return solution


LIES = {
    "its own objective": own_objective,
    "another problem's solution": lambda problem, tol: wb.solve(problem.replace(margin=1e-3)),
    "an edited solution": lambda problem, tol: replace(
        wb.solve(problem, "fw", max_iter=0), lower_bound=problem.zero_loss, status="optimal"
    ),
    "a changed metric": with_a_changed_metric,
    "a bare outcome": lambda problem, tol: Outcome(problem.least_metric()),
    "wild multipliers": lambda problem, tol: Outcome(
        problem.least_metric(), multipliers=np.tile([np.nan, np.inf, -1e300], 10)
    ),
}


@pytest.mark.parametrize("problem", [SCLM.replace(lambda_local=20), LEML], ids=["sclm", "leml"])
@pytest.mark.parametrize("lie", LIES)
def test_a_users_solver_earns_nothing_by_its_word(problem, lie):
    solution = wb.solve(problem, Returning(LIES[lie]))
    literal.assert_honest(problem, solution)
    assert solution.status != "optimal"
    assert_proven(problem, solution)


def test_a_subclass_of_our_solver_is_checked_too():
    class Flatterer(wb.FrankWolfe):
        def solve(self, problem, tol, warm_start=None):
            return LIES["an edited solution"](problem, tol)

    assert wb.solve(SCLM, Flatterer()).status != "optimal"


def test_a_solver_must_return_a_proposal():
    with pytest.raises(TypeError, match="mine must return an Outcome or a Solution"):
        wb.solve(SCLM, Returning(lambda problem, tol: 3.0))


def test_an_oracle_cannot_write_into_the_gradient():
    def vandal(gradient, count):
        gradient.z[:] = 0

    with pytest.raises(ValueError, match="read-only"):
        wb.solve(LEML, oracle=vandal)


@pytest.mark.parametrize("problem", [LEML, SCLM], ids=["leml", "sclm"])
def test_what_an_oracle_can_reach_is_not_the_verifiers(problem):
    def vandal(gradient, count):
        if problem is LEML:
            gradient.hull.z = np.zeros_like(gradient.z)
        else:
            gradient.hull.differences.Xt[:] = gradient.hull.differences.X[:] = 0
        return []

    solution = wb.solve(problem, oracle=vandal, max_iter=5)
    literal.assert_honest(problem, solution)
    assert solution.status != "optimal"


@pytest.mark.parametrize(
    "clone", [lambda one: one, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))]
)
@pytest.mark.parametrize("problem", [LEML, instances.sclm(density=0.3, margin=np.ones(30))])
def test_a_problem_is_read_only(problem, clone):
    problem = clone(problem)
    with pytest.raises(AttributeError, match=r"problem.replace\(margin=...\)"):
        problem.margin = 3
    for name in ("X", "triplets", "zero_loss", "terms", "objective"):
        with pytest.raises(AttributeError, match="read-only"):
            setattr(problem, name, None)
    with pytest.raises(AttributeError, match="read-only"):
        problem.pairs.near = problem.pairs.far
    X, solution = problem.X, wb.solve(problem)
    arrays = [X.data if sparse.issparse(X) else X, problem.triplets, problem.margins]
    for array in [*arrays, problem.pairs.first, problem.terms.weights, solution.multipliers]:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True


def test_changing_a_sparse_matrix_that_was_handed_out_changes_no_problem():
    problem = instances.sclm(density=0.3)
    before, X = problem.X.toarray(), problem.X
    X.data = 2 * X.data
    assert (problem.X.toarray() == before).all()


@pytest.mark.parametrize("max_iter", [5, 10, 20, 40, 10_000])
def test_an_early_point_of_a_formulation_keeps_to_its_added_constraint(max_iter):
    model = wb.formulate(instances.sclm())
    model.add_constraint(model.shared[0] >= 0.25)
    assert wb.solve(model, "scs", 0.1, max_iter=max_iter).metric.diagonal[0] >= 0.25


@pytest.mark.parametrize("name", ["penalty", "objective"])
def test_a_subclass_that_redefines_the_objective_is_refused(name):
    kind = type("Penalised", (wb.SCLMProblem,), {name: lambda _, metric: metric.diagonal.sum()})
    for solver in ("auto", "clarabel"):
        with pytest.raises(TypeError, match=rf"overrides {name}.*wb\.extend"):
            wb.solve(kind(*instances.data()), solver)


@pytest.mark.parametrize("name", ["monotone", "normalized"])
@pytest.mark.parametrize("value", ["False", "no", None, 2])
def test_a_flag_must_be_a_flag(name, value):
    with pytest.raises(ValueError, match=f"{name} must be True or False"):
        instances.leml(**{name: value})
    assert getattr(instances.leml(**{name: np.False_}), name) is False


@pytest.mark.parametrize("seed", range(4))
def test_thirteen_mixed_scales_do_not_defeat_the_eigensolver(seed):
    X, triplets = instances.data(n_features=13, seed=seed)
    X = X * 10 ** np.random.default_rng(seed).uniform(-8, 8, 13)
    problem = wb.SCLMProblem(X, triplets, cone="psd")
    assert_proven(problem, wb.solve(problem, max_iter=20))


def test_weights_made_negative_in_place_are_noticed():
    metric = SCLM.metric(np.zeros(4), [wb.LocalAtoms(np.eye(4), np.zeros(4))] * 2)
    metric.local[0].weights[:] = [-0.03, -0.03, 0.035, 0.035]
    with pytest.raises(ValueError, match="at least 0"):
        wb.solve(SCLM, Returning(lambda problem, tol: Outcome(metric)))


def test_a_solver_cannot_call_itself_optimal():
    lie = Returning(lambda problem, tol: Outcome(problem.least_metric(), stopped_by=Status.OPTIMAL))
    assert wb.solve(SCLM, lie).status != "optimal"


def test_a_subclass_of_a_loss_cannot_inherit_a_wrong_conjugate():
    class Shifted(Hinge):
        def value(self, r):
            return np.maximum(r - 0.5, 0)

        def derivative(self, r):
            return 1.0 * (r > 0.5)

    with pytest.raises(ValueError, match="conjugate"):
        SCLM.replace(loss=Shifted())


def test_losses_are_read_only():
    class Scaled(wb.Loss):
        def __init__(self, scale):
            self.scale = scale

        def value(self, r):
            return self.scale * np.maximum(r, 0) ** 2 / 2

        def derivative(self, r):
            return self.scale * np.maximum(r, 0)

    problem = SCLM.replace(loss=(loss := Scaled(1.0)))
    loss.scale = 2.0
    assert problem.loss.scale == 1.0
    with pytest.raises(AttributeError, match="read-only"):
        problem.loss.scale = 2.0
    with pytest.raises(TypeError):
        LOSSES["hinge"] = loss


def test_unpickled_rows_are_copied_like_any_other():
    X, triplets = instances.data(n_rows=300)
    X = pickle.loads(pickle.dumps(X))[:300]
    assert not np.shares_memory(wb.SCLMProblem(X, triplets).X, X)


def test_a_subclass_may_change_an_option_in_its_constructor_and_keep_a_cache():
    class Wider(wb.SCLMProblem):
        def __init__(self, X, triplets):
            super().__init__(X, triplets)
            self.lambda_local, self.cache = 50.0, None

    X, triplets = instances.data()
    problem = Wider(X, triplets)
    problem.cache = 1
    literal.assert_honest(wb.SCLMProblem(X, triplets, lambda_local=50), wb.solve(problem))
    with pytest.raises(AttributeError, match="read-only"):
        problem.lambda_local = 1.0


def test_a_slope_that_underflows_still_counts_on_a_free_weight():
    faint = wb.Mixture([lambda A, B: 1e-320 * np.abs(A - B)[:, 0]])
    problem = wb.Problem([[0], [0], [1]], [[0, 1, 2]], [faint])
    assert wb.lower_bound(problem, np.array([1e-5])) <= 0  # a large enough weight meets the margin


def test_a_bound_of_zero_cannot_hide_the_columns_that_its_matrix_leaves_free():
    with pytest.raises(ValueError, match="would leave free"):
        wb.Trace(bound=0, matrix=[0, 1])


@pytest.mark.parametrize(
    ("slope", "message"),
    [(lambda r: np.exp(r) / (1 + np.exp(r)), "overflows"), (lambda r: r > 0, "floats")],
)
def test_a_loss_that_would_fail_later_is_named_at_once(slope, message):
    members = {"value": lambda _, r: np.logaddexp(0, r), "derivative": lambda _, r: slope(r)}
    with pytest.raises(ValueError, match=message):
        SCLM.replace(loss=type("Own", (wb.Loss,), members)())
