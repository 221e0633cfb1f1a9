"""Degenerate and badly scaled problems still get an honest answer."""

import numpy as np
import pytest
from problems import instances, literal
from scipy import sparse

import workbench as wb

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

X, TRIPLETS = instances.data(n_features=4, n_triplets=15)
MARGINS = np.linspace(0.2, 3, 15)
SCLM = {"lambda_global": 0.3, "lambda_local": 0.2}
KINDS = {
    "order-2": (wb.LEMLProblem, {"order": 2, "reg": 0.01, "loss": "smooth_hinge"}),
    "full-order": (wb.LEMLProblem, {"reg": 0.0, "normalized": True}),
    "dd": (wb.SCLMProblem, SCLM | {"loss": "hinge"}),
    "psd": (wb.SCLMProblem, SCLM | {"cone": "psd"}),
}


def frozen(array):
    array = array.copy()
    for part in (array.data, array.indices, array.indptr) if sparse.issparse(array) else [array]:
        part.flags.writeable = False
    return array


DATA = {
    "one-feature": (X[:, :1], TRIPLETS, 1.0),
    "two-features": (X[:, :2], TRIPLETS, 1.0),
    "one-triplet": (X, TRIPLETS[:1], 1.0),
    "repeated-rows": (X, [[0, 0, 1], [2, 3, 3], [4, 5, 4], [6, 6, 6], [0, 2, 1], [0, 2, 1]], 1.0),
    "identical-rows": (np.ones_like(X), TRIPLETS, 1.0),
    "empty-sparse": (sparse.csr_array(X.shape), TRIPLETS, 1.0),
    "tied-features": (np.round(X[:, [0, 0, 1, 1]]), TRIPLETS, 1.0),
    "read-only": (frozen(X), frozen(TRIPLETS), frozen(MARGINS)),
    "read-only-sparse": (frozen(instances.thinned(X, 0.25)), TRIPLETS, 1.0),
    "sparse-matrix": (sparse.coo_matrix(instances.thinned(X, 0.6)), TRIPLETS, MARGINS),
    "offset": (X + 1e5, TRIPLETS, 1.0),
    "tiny": (X * 1e-4, TRIPLETS, 1.0),
}
PROBLEMS = {
    f"{name}-{kind}": build(rows, triplets, margin=margin, **options)
    for name, (rows, triplets, margin) in DATA.items()
    for kind, (build, options) in KINDS.items()
}
OPTIONS = {
    "floor-1-atoms": wb.LEMLProblem(X, TRIPLETS, order=2, floor=1, reg=0.1),
    "floor-1-normalized": wb.LEMLProblem(X, TRIPLETS, order=3, floor=1, normalized=True),
    "floor-1-table": wb.LEMLProblem(X, TRIPLETS, floor=1, reg=0.1),
    "order-above-m": wb.LEMLProblem(X, TRIPLETS, order=9, reg=0.01),
    "no-budget": wb.SCLMProblem(X, TRIPLETS, None, 0, 0, floor=0.5),
    "no-budget-hinge": wb.SCLMProblem(X, TRIPLETS, None, 0, 0, MARGINS, "hinge", floor=0.5),
    "idle-region": wb.SCLMProblem(np.vstack([X, X[:1]]), TRIPLETS, [*[2, 0] * 12, 1], **SCLM),
    "string-regions": wb.SCLMProblem(X, TRIPLETS, ["south", "global", "north"] * 8, **SCLM),
    "sparse-eq-6": wb.SCLMProblem(
        instances.thinned(X, 0.5), TRIPLETS, [0, 1] * 12, cone="psd", norm="l1", **SCLM
    ),
}


def check(problem, solver):
    is_classic = solver in [*instances.CLASSIC, "paper-fw"]
    solution = wb.solve(problem, solver, 1e-4, **({"max_iter": 20} if is_classic else {}))
    literal.assert_honest(problem, solution)
    assert is_classic or solution.status == "optimal", solution


@pytest.mark.parametrize(
    ("name", "solver"),
    [
        (name, solver)
        for name, problem in PROBLEMS.items()
        for solver in instances.solvers_for(problem)
        if solver in ("clarabel", "away-fw", "corrective-fw", "splitting")
    ],
)
def test_awkward_data(name, solver):
    check(PROBLEMS[name], solver)


@pytest.mark.parametrize(
    ("name", "solver"),
    [(name, solver) for name in OPTIONS for solver in instances.solvers_for(OPTIONS[name])],
)
def test_awkward_options(name, solver):
    check(OPTIONS[name], solver)


@pytest.mark.parametrize("scale", [1e-4, 1e4])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("solver", ["corrective-fw", "clarabel", "scs"])
def test_a_change_of_units_leaves_the_optimum_alone(scale, kind, solver):
    build, options = KINDS[kind]
    options = options | {"loss": "hinge"}
    plain = build(X, TRIPLETS, **options)
    if build is wb.SCLMProblem:
        units = {name: value / scale**2 for name, value in SCLM.items()}
    else:
        units = {"margin": scale**2, "alpha": scale**-2}
    # Frank-Wolfe stalls on the PSD hinge at a relative gap of 7e-4, in any units.
    tol = 1e-3 if (kind, solver) == ("psd", "corrective-fw") else 1e-4
    solution = wb.solve(build(X * scale, TRIPLETS, **(options | units)), solver, tol)
    assert solution.lower_bound - 1e-6 <= literal.optimum(plain) <= solution.objective + 1e-6
    assert solution.status == "optimal"


@pytest.mark.parametrize("kind", KINDS)
def test_data_that_dwarf_the_margin_get_an_honest_interval(kind):
    build, options = KINDS[kind]
    problem = build(X * 1e4, TRIPLETS, **options)
    first, second = (wb.solve(problem, name, 1e-4, max_iter=60) for name in ("auto", "away-fw"))
    assert literal.violation(problem, first.metric) <= 1e-11
    assert first.objective == pytest.approx(literal.objective(problem, first.metric), 1e-6, 1e-6)
    assert max(first.lower_bound, second.lower_bound) <= min(first.objective, second.objective) * (
        1 + 1e-9
    )
