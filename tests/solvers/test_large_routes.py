"""The routes of large problems, on small ones: computed rows, sampled Hessians, shortlists."""

import numpy as np
import pytest
import slow_twins
from problems import instances, literal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine

import workbench as wb
from workbench.blocks.matrix import hull as matrix_hull, pairs
from workbench.blocks.quadratic import differences, rows, shared
from workbench.blocks.submodular import hull as set_hull, rows as set_rows
from workbench.blocks.workspace import Workspace
from workbench.solvers.frank_wolfe import corrective
from workbench.solvers.splitting import deflated, engine


@pytest.fixture
def as_if_large(monkeypatch):
    for module in (set_hull, shared):
        monkeypatch.setattr(module, "COMPUTED_FROM_PAIRS", 0)
    monkeypatch.setattr(shared, "MAX_COMPUTED_FEATURES", 10)
    monkeypatch.setattr(matrix_hull, "SHORTLIST_FROM_FEATURES", 100)
    monkeypatch.setattr(pairs, "SHORTLIST", 5)
    monkeypatch.setattr(pairs, "SCREENED_FROM_COLUMNS", 0)
    for module in (differences, rows, set_rows):
        monkeypatch.setattr(module, "PAIRS_PER_TASK", 100)
    monkeypatch.setattr(pairs, "COLUMNS_PER_BLOCK", 50)
    monkeypatch.setattr(corrective, "TERMS_PER_ATOM", 1)


def problem_of(kind):
    rng = np.random.default_rng(0)
    y, regions = np.arange(90) % 3, np.arange(90) % 2
    X = rng.normal(size=(90, 6)) + y[:, None] * [1, 0, 0, 0.5, 0, 0]
    if kind in ("text", "dated-text"):
        X = rng.random((90, 300)) * (rng.random((90, 300)) < 0.05)
        X[:, 0] += 1e9 * (kind == "dated-text")
        X = sparse.csr_array(X)
    triplets = wb.neighbor_triplets(X, y, 2, 4)
    if kind == "leml":
        return wb.LEMLProblem(X, triplets, order=3, reg=0.01, floor=0.1, loss="smooth_hinge")
    if kind == "scaled":
        X = X * [1, 30, 0.01, 1, 1, 1] + 1e6
    loss, cone = "hinge" if kind == "hinge" else "smooth_hinge", "psd" if kind == "psd" else "dd"
    return wb.SCLMProblem(X, triplets, regions, floor=0.1, loss=loss, cone=cone, lambda_global=3)


KINDS = ["leml", "table", "hinge", "psd", "scaled", "text"]


@pytest.mark.parametrize("kind", ["leml", "table", "psd", "text", "dated-text"])
def test_computed_rows_are_the_stored_ones(kind, as_if_large):
    problem, rng = problem_of(kind), np.random.default_rng(0)
    work, u = Workspace(problem), rng.random(len(problem.terms))
    for hull in work.hulls:
        atoms = hull.exact_oracle(hull.gradient(u, work.pair_weights(u)), 40)
        computed = hull.computed_rows([None, *atoms])
        stored = np.insert(slow_twins.dense(hull.distances(atoms)), 0, 0.0, axis=0)
        on_atoms, on_pairs = (rng.normal(size=size) for size in stored.shape)
        assert computed @ on_pairs == pytest.approx(stored @ on_pairs)
        assert on_atoms @ computed == pytest.approx(on_atoms @ stored, abs=1e-9)
        chosen = slow_twins.dense(computed.columns(np.array([5, 0])))
        assert chosen == pytest.approx(stored.T[[5, 0]])


def test_coverage_rows_are_means_of_the_top_entries():
    (hull,) = Workspace(problem_of("leml")).hulls
    atoms = [wb.Coverage((2,)), wb.Coverage((0, 1, 3, 5)), wb.Coverage((1, 2, 4), 2)]
    tops = [np.sort(hull.z[list(T)], axis=0)[-rank:].mean(axis=0) for T, rank in atoms]
    assert hull.distances(atoms) == pytest.approx(0.9 * np.array(tops))


@pytest.mark.parametrize("kind", KINDS)
def test_the_large_route_reaches_the_same_optimum(kind, request):
    problem = problem_of(kind)
    plain = wb.solve(problem, "corrective-fw", 1e-5)
    request.getfixturevalue("as_if_large")
    large = wb.solve(problem, "corrective-fw", 1e-5)
    assert large.status == plain.status == "optimal"
    assert large.lower_bound <= plain.objective and plain.lower_bound <= large.objective
    if kind == "text":
        assert large.history[-1].oracle_calls < large.iterations


@pytest.mark.parametrize("solver", ["pairwise-fw", "lazy-corrective-fw", "sgd"])
@pytest.mark.parametrize("kind", ["leml", "table", "text"])
def test_other_variants_take_the_large_route(kind, solver, as_if_large):
    problem = problem_of(kind)
    solution, best = wb.solve(problem, solver, max_iter=15), wb.solve(problem)
    assert solution.objective < solution.history[0].objective
    assert solution.lower_bound <= best.objective and best.lower_bound <= solution.objective


def unscaled(load, columns, **options):
    X, y = load(return_X_y=True)
    return wb.LEMLProblem(X[:, columns], wb.random_triplets(y, 100, 0), **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"reg": 0}, {"reg": 0, "normalized": True, "floor": 0.1}, {"reg": 0, "order": 4}],
    ids=instances.label,
)
@pytest.mark.parametrize(
    "data",
    [(load_wine, [0, 4, 6, 9, 11, 12]), (load_breast_cancer, range(6))],
    ids=["wine", "cancer"],
)
def test_splitting_certifies_unscaled_features(data, options):
    problem = unscaled(*data, **options)
    solution, other = wb.solve(problem, "splitting", 1e-5), wb.solve(problem, "highs")
    assert solution.status == "optimal"
    assert solution.lower_bound <= other.objective and other.lower_bound <= solution.objective


def test_splitting_certifies_uneven_features_without_monotonicity():
    y = np.arange(60) % 3
    X = np.random.default_rng(0).normal(size=(60, 6)) + y[:, None] * [1, 0, 0.5, 0, 0, 0]
    X[:, 2] *= 10
    problem = wb.LEMLProblem(X, wb.random_triplets(y, 100, 0), monotone=False, reg=0)
    solution, other = wb.solve(problem, "splitting", 1e-4), wb.solve(problem, "highs")
    assert solution.status == "optimal"
    assert solution.lower_bound <= other.objective and other.lower_bound <= solution.objective


def test_splitting_certifies_them_with_only_the_leading_rows(monkeypatch):
    monkeypatch.setattr(deflated, "MAX_ROWS", 50)
    monkeypatch.setattr(deflated, "DIRECTIONS", 20)
    problem = unscaled(load_wine, [0, 4, 6, 9, 11, 12], reg=0)
    solution = wb.solve(problem, "splitting", 1e-4)
    assert solution.status == "optimal"
    assert literal.objective(problem, solution.metric) == pytest.approx(solution.objective)


def test_a_hopeless_solve_stops_early_and_says_why(monkeypatch):
    monkeypatch.setattr(engine, "PATIENCE", 200)
    X, triplets = instances.data(n_features=6)[:2]
    problem = wb.LEMLProblem(X * [1, 1, 1e12, 1, 1, 1], triplets, normalized=True, floor=0.1)
    solution = wb.solve(problem, "splitting")
    assert solution.status == "inaccurate" and solution.iterations < 5000
    assert "stopped falling" in solution.notes[0] and "Feature 2 varies" in solution.notes[-1]
