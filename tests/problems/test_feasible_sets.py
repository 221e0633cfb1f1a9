"""Objectives, violations and repair, against the literal definitions."""

import numpy as np
import pytest
import slow_twins
from problems import instances, literal
from scipy import sparse

import workbench as wb

PROBLEMS = instances.varied()


def wild_metrics(problem):
    """Metrics of the right shape, from zero to far outside the feasible set."""
    rng, m = np.random.default_rng(0), problem.n_features
    for scale in (0, 1e-9, 0.01, 1, 1e3):
        if isinstance(problem, wb.LEMLProblem):
            noise = np.r_[0, rng.normal(size=(1 << m) - 1)]
            terms = {T: scale * rng.normal() for T in slow_twins.subsets_up_to(m, 3)}
            euclidean = problem.euclidean_function().values()
            for values in (scale * noise, -scale * euclidean, euclidean + scale * noise):
                yield wb.LovaszMetric(wb.SetFunction.from_values(values))
            yield wb.LovaszMetric(wb.SetFunction.from_coverage(terms, m))
        else:
            for vectors in (rng.normal(size=(3, m)), rng.integers(-1, 2, (3, m)), np.eye(m)[:3]):
                local = [wb.LocalAtoms(vectors, scale * rng.random(3)) for _ in range(2)]
                yield wb.CompositionalMetric(scale * rng.random(m), local, floor=0.1)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_repair_lands_in_the_set_and_then_changes_nothing(problem):
    for metric in wild_metrics(problem):
        repaired = problem.repair(metric)
        assert literal.violation(problem, repaired) <= 1e-10
        assert problem.violation(repaired) <= 1e-10
        objective = pytest.approx(literal.objective(problem, repaired))
        assert problem.objective(repaired) == objective
        assert problem.objective(problem.repair(repaired)) == objective


@pytest.mark.parametrize("problem", PROBLEMS)
def test_violation_tells_inside_from_outside(problem):
    for metric in wild_metrics(problem):
        assert (problem.violation(metric) > 1e-6) == (literal.violation(problem, metric) > 1e-6)


@pytest.mark.parametrize("cone", ["dd", "psd"])
def test_an_atom_with_a_repeated_index_counts_in_full(cone):
    problem = instances.sclm(cone=cone)
    doubled = sparse.csr_array(([1.0, 1.0], [0, 0], [0, 2]), shape=(1, 4))
    metric = problem.metric(np.zeros(4), [wb.LocalAtoms(doubled, [5.0])] * 2)
    assert literal.violation(problem, problem.repair(metric)) <= 1e-12


def test_a_zero_atom_does_not_make_a_psd_matrix_infeasible():
    problem = instances.sclm(cone="psd")
    atoms = wb.LocalAtoms([[1, 1, 1, 1], [0, 0, 0, 0]], [0.05, 1.0])
    assert problem.violation(problem.metric(np.zeros(4), [atoms] * 2)) == 0


def test_a_floor_always_gives_a_true_metric():
    problem = instances.leml(floor=0.05)
    assert all(problem.repair(metric).f.is_norm() for metric in wild_metrics(problem))


def test_the_four_sclm_sets_are_nested():
    optima = {
        (cone, norm): wb.solve(instances.sclm(cone=cone, norm=norm)).objective
        for cone in ("dd", "psd")
        for norm in ("trace", "l1")
    }
    assert optima["psd", "trace"] < optima["dd", "trace"] < optima["dd", "l1"]
    assert optima["psd", "trace"] < optima["psd", "l1"] <= optima["dd", "l1"] + 1e-5


def test_a_problem_keeps_its_own_data():
    X, triplets = instances.data()
    margins = np.ones(len(triplets))
    problem = wb.SCLMProblem(X, triplets, margin=margins)
    metric = wb.CompositionalMetric.euclidean(5)
    before = problem.objective(metric)
    X[:], triplets[:], margins[:] = 0, 0, 7
    assert problem.objective(metric) == before


def test_replace_leaves_the_original_alone():
    problem = instances.leml(order=2, alpha=3.0)
    other = problem.replace(order=3, margin=2.0)
    assert (problem.order, problem.zero_loss, other.order, other.zero_loss) == (2, 90, 3, 180)
    assert "24 × 5, 30 triplets, order=3, margin=2.0, alpha=3.0" in repr(other)
