"""Each allowance for rounding, against the same sum in fractions."""

from fractions import Fraction

import numpy as np
import pytest
from problems import instances
from scipy import sparse

import workbench as wb
from workbench import _rounding
from workbench.blocks.quadratic.differences import differences_of
from workbench.blocks.quadratic.spectrum import least_shift
from workbench.blocks.submodular import matrices
from workbench.blocks.submodular.table import add_squares

exact = np.vectorize(Fraction, otypes=[object])


def awkward_rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(12, 5)) * 10.0 ** rng.uniform(-8, 8, 5) + [0, 0, 1e12, 1e6, 0]
    return X * (rng.random(X.shape) < (0.25 if seed % 2 else 1)), rng


def test_the_compensated_sum():
    values = np.random.default_rng(0).normal(size=5000) * np.geomspace(1e-20, 1e20, 5000)
    values = np.r_[values, -values[::-1], 1e10]
    assert abs(_rounding.total(values) - 1e10) <= 1e-28 * np.abs(values).sum()
    assert _rounding.total(np.empty(0)) == 0


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_distances_lie_within_their_errors(seed, layout):
    X, rng = awkward_rows(seed)
    first, second = np.triu_indices(12)
    vectors = rng.normal(size=(3, 5)) * (rng.random((3, 5)) < 0.7)
    delta = X[0] - X[1]
    vectors[0] = [delta[1], -delta[0], 0, 0, 0]  # its projection of the pair 0, 1 cancels
    atoms = wb.LocalAtoms(vectors, rng.random(3))
    metric = wb.CompositionalMetric(rng.random(5) * (seed > 4), [atoms], 0.1 * (seed > 7))
    values, errors = metric.enclose(layout(X), first, second, None)

    delta = exact(X)[first] - exact(X)[second]
    truth = delta**2 @ (exact(metric.diagonal) + Fraction(metric.floor))
    truth += (delta @ exact(vectors).T) ** 2 @ exact(atoms.weights)
    assert (abs(exact(values) - truth) <= exact(errors)).all()
    assert np.median(errors / (values + 1e-300)) < 1e-13


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("largest", [np.inf, 0.0], ids=["centred", "stored"])
def test_a_gradients_entries_lie_within_their_errors(seed, layout, largest):
    X, rng = awkward_rows(seed)
    first, second = np.triu_indices(12)
    weights, features = rng.normal(size=len(first)), np.arange(5)
    differences = differences_of(layout(X), first, second, largest)
    delta = exact(X)[first] - exact(X)[second]
    G, errors = (delta.T * exact(weights)) @ delta, exact(differences.errors(weights))
    found = exact(differences.submatrix(weights, features, features))
    assert ((found - G) ** 2 <= np.outer(errors, errors)).all()
    assert (abs(exact(differences.diagonal(weights)) - G.diagonal()) <= errors).all()


@pytest.mark.parametrize("seed", range(10))
def test_the_shift_is_proven_and_tight_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(4, 4))
    A = A + A.T + np.diag([0, 0, 9, 9])
    scales = np.array([1, 1, 1e4, 1e8])
    G = A * np.outer(scales, scales)
    t, Q, weights, _ = least_shift(G, np.zeros(4), 2, 1e-10)
    R = (
        exact(np.tril(G) + np.tril(G, -1).T)
        + Fraction(t) * np.eye(4, dtype=int)
        - exact(Q) @ exact(Q).T
    )
    assert (2 * R.diagonal() * exact(weights) >= abs(R) @ exact(weights)).all()
    # The large features act as constraints, which leaves the Schur complement.
    limit = np.linalg.eigvalsh(A[:2, :2] - A[:2, 2:] @ np.linalg.solve(A[2:, 2:], A[2:, :2]))[0]
    assert t == pytest.approx(max(-limit, 0), abs=1e-6)


@pytest.mark.parametrize("problem", instances.varied())
def test_on_ordinary_data_rounding_costs_next_to_nothing(problem, tmp_path):
    solution = wb.solve(problem)
    wb.write_proof(problem, solution, tmp_path / "proof.json")
    proven = wb.check_proof(tmp_path / "proof.json")
    assert (proven.lower, proven.upper) == (solution.lower_bound, solution.objective)
    assert 0 <= proven.exact_lower - Fraction(proven.lower) < 1e-12 * problem.zero_loss
    assert 0 <= Fraction(proven.upper) - proven.exact_upper < 1e-12 * problem.zero_loss


@pytest.mark.parametrize("m", [2, 3, 5])
def test_rows_without_their_matrix(m):
    rng, B = np.random.default_rng(0), matrices.elementary_rows(m)
    y, cost = rng.integers(3, size=B.shape[0]) * 1.0, np.zeros(1 << m)
    add_squares(y, m, cost)
    assert (cost == y @ B).all()
    full = matrices.all_pairs_rows(m)
    y = rng.integers(3, size=full.shape[0]) * 1.0
    assert (matrices.as_elementary(m, y) @ B == y @ full).all()
