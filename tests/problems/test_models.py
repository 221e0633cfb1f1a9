"""Losses, weights, quadruplets, labelled pairs, the pull, powers and costs."""

import cvxpy as cp
import numpy as np
import pytest
import slow_twins
from problems import instances

import workbench as wb
from workbench.problems.losses import LOSSES

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

X, TRIPLETS = instances.data(n_features=3)
RNG = np.random.default_rng(0)
REGIONS, WEIGHTS = np.arange(24) % 2, RNG.random(30) * (np.arange(30) % 5 > 0)
TERMS = {
    "quadruplets": RNG.integers(24, size=(30, 4)),
    "pairs": wb.pair_terms(TRIPLETS[:, ::2], np.arange(30) % 3 == 0, 1.5),
}
R = np.linspace(-6, 6, 97)


class Exponential(wb.Loss):
    def value(self, r):
        return np.exp(r)

    def derivative(self, r):
        return np.exp(r)

    def expression(self, r):
        return cp.exp(r)


class TwoKinks(wb.Loss):
    is_smooth = False

    def value(self, r):
        return np.maximum(r, 0) + np.maximum(r - 1, 0)

    def derivative(self, r):
        return 1.0 * (r > 0) + 1.0 * (r > 1)

    def expression(self, r):
        return cp.pos(r) + cp.pos(r - 1)


FORMS = {
    "hinge": cp.pos,
    "squared_hinge": lambda r: cp.square(cp.pos(r)) / 2,
    "logistic": cp.logistic,
    Exponential(): cp.exp,
    TwoKinks(): TwoKinks().expression,
}


def literal_optimum(terms, distance, constraints, loss, penalty=0):
    """`distance(i, j)` is a cvxpy expression, and the pull is 0.1."""
    total = penalty
    for t, weight in enumerate(WEIGHTS):
        if isinstance(terms, np.ndarray):
            near, residual = distance(*terms[t, :2]), 0.5 - distance(*terms[t, 2:])
        elif terms.similar[t]:
            near, residual = distance(*terms.pairs[t]), 0.5 - 1.5
        else:
            near, residual = 0, 0.5 + 1.5 - distance(*terms.pairs[t])
        total += weight * (FORMS[loss](residual + near) + 0.1 * near)
    return cp.Problem(cp.Minimize(total), constraints).solve("CLARABEL")


def check(problem, optimum, solvers):
    for solver in solvers:
        solution = wb.solve(problem, solver, 1e-4)
        assert solution.status == "optimal", solution
        assert solution.lower_bound - 1e-5 <= optimum <= solution.objective + 1e-5


@pytest.mark.parametrize("loss", FORMS, ids=str)
@pytest.mark.parametrize("kind", TERMS)
def test_sclm_against_its_definition(kind, loss):
    shared, local = cp.Variable(3, nonneg=True), [cp.Variable((3, 3), PSD=True) for _ in range(2)]

    def distance(i, j):
        return (X[i] - X[j]) @ (cp.diag(shared + 0.05) + local[REGIONS[i]]) @ (X[i] - X[j])

    limits = [cp.sum(shared) <= 0.3, cp.trace(local[0]) <= 0.2, cp.trace(local[1]) <= 1]
    options = {"cone": "psd", "floor": 0.05, "weights": WEIGHTS, "pull": 0.1}
    problem = wb.SCLMProblem(X, TERMS[kind], REGIONS, 0.3, [0.1, 0.5], 0.5, loss, **options)
    check(
        problem, literal_optimum(TERMS[kind], distance, limits, loss), ["clarabel", "corrective-fw"]
    )


@pytest.mark.parametrize("loss", FORMS, ids=str)
@pytest.mark.parametrize("kind", TERMS)
def test_leml_against_its_definition(kind, loss):
    f, cost = cp.Variable(8), np.array([0, 1, 0, 2, 3, 0, 1, 5.0])
    limits = [f[0] == 0, f >= 0, f <= 1, f[7] >= f[[3, 5, 6]]]
    limits += [f[A | B] + f[A & B] <= f[A] + f[B] for A in range(8) for B in range(A)]

    def distance(i, j):
        return slow_twins.lovasz_row(abs(X[i] - X[j]) ** 1.5) @ f

    options = {"reg": 0.05, "weights": WEIGHTS, "pull": 0.1, "power": 1.5, "cost": cost}
    problem = wb.LEMLProblem(X, TERMS[kind], margin=0.5, loss=loss, **options)
    optimum = literal_optimum(TERMS[kind], distance, limits, loss, 0.05 * cost @ f)
    check(
        problem, optimum, ["clarabel", wb.Conic(constraints="full"), "corrective-fw", "splitting"]
    )


@pytest.mark.parametrize("name", LOSSES)
def test_closed_forms_equal_the_numerical_defaults(name):
    loss = LOSSES[name]
    u = np.linspace(0, min(loss.max_slope, 5), 21)
    assert wb.Loss.conjugate(loss, u) == pytest.approx(loss.conjugate(u), abs=1e-9)
    assert (wb.Loss.conjugate(loss, u) >= loss.conjugate(u)).all()
    for step in (1e-3, 1.0, 1e6):
        assert loss.prox_slope(R, step) == pytest.approx(
            wb.Loss.prox_slope(loss, R, step), abs=1e-9
        )
    smooth, r = loss.smoothed(0.5), R + 0.01
    assert smooth.value(r) == pytest.approx(wb.Loss.smoothed(loss, 0.5).value(r))
    assert smooth.curvature(r) == pytest.approx(wb.Loss.curvature(smooth, r), abs=1e-5)
    path = r, np.cos(R), np.abs(R), 0.3
    assert smooth.along(*path) == pytest.approx(wb.Loss.along(smooth, *path))


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"derivative": lambda self, r: 1.01 * np.exp(r)}, "derivative does not belong"),
        ({"value": lambda self, r: np.exp(r) - 1}, "is negative"),
        ({"value": lambda self, r: r**2, "derivative": lambda self, r: 2 * r}, "falls as"),
        ({"value": lambda self, r: np.exp(r).sum()}, "one number per residual"),
        ({"conjugate": lambda self, u: u * np.log(u) - 1.001 * u}, "has a conjugate below"),
        ({"expression": lambda self, r: cp.exp(2 * r)}, "expression differs from its value"),
        ({"expression": lambda self, r: cp.log(r)}, "must be convex"),
    ],
)
def test_a_loss_that_contradicts_itself_is_refused(methods, message):
    with pytest.raises(ValueError, match=message):
        wb.solve(instances.sclm(loss=type("Mine", (Exponential,), methods)()), "clarabel")


def test_a_loss_without_a_cvxpy_form(tmp_path):
    problem = instances.sclm(
        loss=type("Mine", (Exponential,), {"expression": wb.Loss.expression})()
    )
    solution = wb.solve(problem)
    assert solution.status == "optimal"
    with pytest.raises(ValueError, match="Mine has no cvxpy form"):
        wb.solve(problem, "clarabel")
    with pytest.raises(ValueError, match="only the built-in losses"):
        wb.write_proof(problem, solution, tmp_path / "proof.json")


def test_whole_weights_repeat_terms():
    counts = np.arange(30) % 3
    weighted = wb.solve(wb.SCLMProblem(X, TRIPLETS, weights=counts, pull=0.1), tol=1e-9)
    repeated = wb.solve(wb.SCLMProblem(X, np.repeat(TRIPLETS, counts, axis=0), pull=0.1), tol=1e-9)
    assert (weighted.objective, weighted.zero_loss) == pytest.approx(
        (repeated.objective, repeated.zero_loss)
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: instances.sclm(weights=np.zeros(30)), "weights are all 0"),
        (lambda: instances.sclm(weights=[-1] * 30), "triplet 0 has -1"),
        (lambda: instances.sclm(lambda_local=[1, 2, 3]), "each of the 2 regions"),
        (lambda: instances.sclm(loss=Exponential), r"pass Exponential\(\)"),
        (lambda: instances.sclm(margin=0, loss="squared_hinge"), "margin must be"),
        (lambda: instances.leml(power=0.5), "at least 1"),
        (lambda: wb.LEMLProblem(X * 1e9, TRIPLETS, power=40), "range of floats"),
        (lambda: instances.leml(cost=np.ones(31)), "each of the 32 sets"),
        (lambda: wb.pair_terms([[0, 1]], [2], 1), "similar must hold"),
        (lambda: wb.pair_terms([[0, 1, 2]], [1], 1), r"shape \(T, 2\)"),
        (lambda: wb.SCLMProblem(X, wb.pair_terms([[0, 24]], [0], 1)), r"Pair 0, \[0, 24\]"),
        (lambda: wb.SCLMProblem(X, wb.pair_terms([[0, 1]], [1], 5)), "pairs of both kinds"),
        (lambda: wb.SCLMProblem(X, [[0, 1]]), "use pair_terms"),
    ],
)
def test_bad_models(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_summaries_name_the_model():
    problem = wb.LEMLProblem(
        X, TERMS["pairs"], margin=0, loss="logistic", weights=WEIGHTS, pull=0.1, power=1
    )
    assert "30 labelled pairs" in repr(problem)
    assert "weights=per labelled pair, pull=0.1, power=1.0)" in repr(problem)
    assert all(part in problem._repr_html_() for part in ("threshold", r"\log(1 + e^r)", "pull"))
