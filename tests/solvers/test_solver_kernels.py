"""The solvers' compiled kernels against slow twins, with ties and duplicate rows."""

from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
import slow_twins
from problems import instances
from scipy import sparse

import workbench as wb
from workbench.blocks.quadratic.differences import DenseDifferences, SparseDifferences
from workbench.blocks.submodular.coverage import extension_values
from workbench.blocks.submodular.matrices import elementary_corners, elementary_rows
from workbench.blocks.workspace import Workspace
from workbench.metrics.neighbours import csr_parts
from workbench.metrics.walsh import walsh
from workbench.solvers.frank_wolfe import AdaptiveStep, ExactStep, Line, OpenLoopStep
from workbench.solvers.frank_wolfe.hessian import Hessian
from workbench.solvers.frank_wolfe.iterate import Iterate
from workbench.solvers.frank_wolfe.simplex_qp import solve_simplex_qp
from workbench.solvers.splitting.lattice import sweep_squares


@pytest.mark.parametrize("is_sparse", [False, True])
def test_sums_over_differences(is_sparse):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, size=(9, 7)) * (rng.random((9, 7)) < 0.5) * 1.0
    X[1], X[2], X[:, 3] = X[0], 0, 0
    first, second = np.triu_indices(9)
    weights, delta = rng.integers(-1, 2, len(first)) * 1.0, X[first] - X[second]
    kind, rows = (SparseDifferences, sparse.csr_array(X)) if is_sparse else (DenseDifferences, X)
    differences, G = kind(rows, first, second), slow_twins.outer_sum(delta, weights)

    assert differences.diagonal(weights) == pytest.approx(G.diagonal())
    for chosen in ([4], [6, 0, 3]):
        block = differences.submatrix(weights, np.array(chosen), np.array([5, 3, 0]))
        assert block == pytest.approx(G[chosen][:, [5, 3, 0]])
    vectors, scales = rng.integers(-1, 2, size=(3, 7)) * 1.0, np.array([1.0, 2.0, 3.0])
    squares = slow_twins.dense(differences.squares(csr_parts(sparse.csr_array(vectors)), scales))
    assert squares == pytest.approx(scales[:, None] * (vectors @ delta.T) ** 2)


@pytest.mark.parametrize(("size", "top"), [(1, 1), (2, 1), (3, 1), (2, 2)])
def test_extension_values(size, top):
    rng = np.random.default_rng(0)
    z, weights = rng.integers(0, 4, size=(10, 1100)) * 1.0, rng.normal(size=1100)
    prefixes = list(combinations(range(9), size))
    expected = np.full((len(prefixes), 10), np.inf)
    for r, prefix in enumerate(prefixes):
        for j in range(prefix[-1] + 1, 10):
            expected[r, j] = np.sort(z[[*prefix, j]], axis=0)[-top:].mean(axis=0) @ weights
    values = extension_values(z, weights, np.array(prefixes, np.int32), top == 2)
    assert values == pytest.approx(expected)


@pytest.mark.parametrize("density", [None, 0.2])
def test_hessian_follows_the_point(density):
    problem = instances.sclm(n_features=6, density=density, loss="hinge")
    point = Iterate(Workspace(problem))
    point.smooth_by(0.5)
    for active in point.sets[:-1]:
        active.add([wb.RankOne.pair(i, j, i - j) for i in range(6) for j in range(6)])
    point.sets[-1].add([0, 3])
    columns = []
    for active in point.sets:
        for row in slow_twins.dense(active.rows):
            distances = np.zeros(len(problem.pairs))
            distances[active.hull.span] = row
            columns.append(distances[problem.pairs.near] - distances[problem.pairs.far])

    hessian, rng = Hessian(point), np.random.default_rng(0)
    residuals = rng.uniform(-0.2, 0.7, 30)
    for moved in (0, 3, 3, 30):
        residuals[rng.choice(30, moved, replace=False)] = rng.uniform(-0.2, 0.7, moved)
        point.residuals = residuals.copy()
        curved = (residuals > 0) & (residuals < 0.5)
        expected = slow_twins.outer_sum(np.array(columns).T, curved / 0.5)
        assert hessian.at_point(0.0) == pytest.approx(expected, abs=1e-9)
    assert np.linalg.eigvalsh(hessian.at_point(1e-2))[0] > 0


@pytest.mark.parametrize("sizes", [[1], [6], [12, 1, 7], [60, 40]], ids=str)
@pytest.mark.parametrize("ridge", [1.0, 1e-6])
def test_simplex_qp_equals_a_conic_solver(sizes, ridge):
    rng, n, starts = np.random.default_rng(0), sum(sizes), np.cumsum([0, *sizes])
    A = rng.normal(size=(n // 2 + 1, n)) + 3
    A[:, -1] = A[:, 0]
    H, g = A.T @ A + ridge * np.eye(n), 0.1 * rng.normal(size=n)
    start = np.repeat(1 / np.array(sizes), sizes)
    simplices = np.repeat(np.eye(len(sizes)), sizes, axis=1)

    move = cp.Variable(n)
    objective = g @ move + (cp.sum_squares(A @ move) + ridge * cp.sum_squares(move)) / 2
    best = cp.Problem(cp.Minimize(objective), [start + move >= 0, simplices @ move == 0])
    x = solve_simplex_qp(H, g, start, starts, 1e-9)
    assert x.min() >= 0
    assert simplices @ x == pytest.approx(1, abs=1e-12)
    value = g @ (x - start) + (x - start) @ H @ (x - start) / 2
    assert value == pytest.approx(best.solve("CLARABEL"), abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_simplex_qp_finishes_with_more_coordinates_than_its_hessian_has_rank(seed):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(40, 60)) * np.logspace(0, -3, 40)[:, None]
    H, start, best = A.T @ A, np.full(60, 1 / 60), rng.dirichlet(np.full(60, 5))
    x = solve_simplex_qp(H, H @ (start - best), start, np.array([0, 60]), 1e-14)
    assert A @ x == pytest.approx(A @ best, abs=1e-10)


def lines():
    rng = np.random.default_rng(0)
    for cost in (-30.0, -3.0, 0.0, 30.0):
        for smoothing in (1.0, 1e-3):
            yield Line(4, 0.8, rng.normal(size=20), rng.normal(size=20), cost, 2.0, smoothing)
    yield Line(4, 0.8, np.zeros(3), np.zeros(3), -1.0, 1.0, 1.0)
    yield Line(4, 0.8, np.array([0.0, 1.0, 1.0]), np.array([1.0, -1.0, -1.0]), 0.0, 1.0, 1.0)


@pytest.mark.parametrize("line", list(lines()))
def test_step_rules(line):
    def value(step):
        scaled = (line.residuals + step * line.direction) / line.smoothing
        loss = line.smoothing * slow_twins.loss(scaled, "smooth_hinge")
        return step * line.cost + line.alpha * loss

    left, middle, right = map(value, (0.3 - 1e-4, 0.3, 0.3 + 1e-4))
    slopes = (right - left) / 2e-4, (right - 2 * middle + left) / 1e-8
    assert line.value(0.3) == pytest.approx(middle)
    assert line.derivatives(0.3) == pytest.approx(slopes, abs=1e-4)

    best = min(map(value, np.linspace(0, 0.8, 401)))
    exact, adaptive = ExactStep()(line), AdaptiveStep()(line)
    assert 0 <= min(exact, adaptive) <= max(exact, adaptive) <= 0.8
    assert value(exact) <= best + 1e-12
    assert value(adaptive) < value(0) if best < value(0) else adaptive < 0.002
    assert OpenLoopStep()(line) == 2 / 6


@pytest.mark.parametrize("m", [1, 3, 6])
def test_walsh_transform(m):
    values = np.random.default_rng(0).normal(size=1 << m)
    expected = slow_twins.walsh_matrix(m) @ values
    walsh(values)
    assert values == pytest.approx(expected)


def test_sweep_over_squares():
    B, rng = elementary_rows(4).toarray(), np.random.default_rng(0)
    f, state, anchor = (rng.integers(-2, 3, n) * 1.0 for n in (16, len(B), len(B)))
    weights = np.arange(1.0, 7.0)
    B *= weights.repeat(4)[:, None]
    target, reflected = 2 * B @ f + np.abs(state), np.zeros(16)
    length, expected = ((target - state) ** 2).sum(), 0.75 * target + 0.25 * anchor
    corners = elementary_corners(4).astype(np.uint16)
    assert sweep_squares(f, corners, weights, state, anchor, 0.75, reflected) == length
    assert (state == expected).all()
    assert (reflected == -np.abs(expected) @ B).all()
