"""Each oracle against enumeration of its atoms, or against a literal LP."""

from itertools import combinations

import numpy as np
import pytest
import slow_twins
from problems import instances, literal

import workbench as wb
from workbench.blocks.matrix import pairs
from workbench.blocks.matrix.eigenvector import EigenvectorOracle
from workbench.blocks.submodular import linear_program
from workbench.blocks.submodular.coverage import CoverageOracle
from workbench.blocks.workspace import Workspace
from workbench.problems import Verifier
from workbench.solvers import oracles


def gradient_of(problem, u, block=0):
    work = Workspace(problem)
    return work.hulls[block].gradient(u, work.pair_weights(u))


def minimum_of(problem, u):
    return sum(share.value for share in Verifier(problem).dual(u).shares)


def multipliers(problem, seed, share=0.7):
    rng, n = np.random.default_rng(seed), len(problem.triplets)
    return rng.random(n) * (rng.random(n) < share)


def whole_gradient(problem, u):
    near, far = literal.differences(problem)
    return slow_twins.outer_sum(near, u) - slow_twins.outer_sum(far, u)


def value_of(problem, G, atom):
    v = np.zeros(len(G))
    v[list(atom.features)] = atom.coefficients
    size = v @ v / 2 if problem.norm == "trace" else np.abs(v).sum() ** 2
    return problem.lambda_local * (v @ G @ v) / size


def best_dominant_value(problem, G):
    i, j = np.triu_indices(len(G), 1)
    both = np.r_[G[i, i] + G[j, j] + 2 * G[i, j], G[i, i] + G[j, j] - 2 * G[i, j]]
    shares = (2, 1) if problem.norm == "trace" else (1, 1 / 4)
    return problem.lambda_local * np.r_[shares[0] * G.diagonal(), shares[1] * both, 0].min()


def one_region(p, layout, seed=0, **options):
    X, triplets = instances.data(40, p, 60, seed)
    if layout == "uneven":  # the pruning rules out the many small features
        X *= np.random.default_rng(seed).lognormal(0, 1.5, p)
    elif layout == "ties":
        X = np.round(X[np.arange(40) % 30][:, np.arange(p) % max(1, p // 3)])
    elif layout == "sparse":
        X = instances.thinned(X, 0.1, seed)
    elif layout == "sparse-uneven":
        X = instances.thinned(X * np.random.default_rng(seed).lognormal(0, 1.5, p), 0.1, seed)
    elif layout == "sparse-offset":
        X = instances.thinned(X, 0.1, seed).tolil()
        X[:, 0] = X[:, [0]].toarray() + 1e7
    return wb.SCLMProblem(X, triplets, lambda_global=3.0, lambda_local=0.7, **options)


LAYOUTS = ["dense", "uneven", "ties", "sparse", "sparse-uneven", "sparse-offset"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("p", [1, 2, 64, 65, 200])
@pytest.mark.parametrize("norm", ["trace", "l1"])
def test_pair_oracle(layout, p, norm, monkeypatch):
    monkeypatch.setattr(pairs, "SCREENED_FROM_COLUMNS", 0)
    for seed, share in enumerate([1, 0.5, 0.05, 0]):
        problem = one_region(p, layout, seed, norm=norm)
        u = multipliers(problem, seed, share)
        G = whole_gradient(problem, u)
        best = pytest.approx(best_dominant_value(problem, G), abs=1e-7)
        for count in (1, 40):
            answer = pairs.PairOracle().minimise(gradient_of(problem, u), count)
            values = [value_of(problem, G, atom) for atom in answer.atoms]
            assert min(answer.minimum, 0) == best
            assert min(values[0], 0) == best
            assert len(set(answer.atoms)) == len(answer.atoms) <= count
            assert (np.diff(values) >= -1e-7).all()


@pytest.mark.parametrize("decades", [0, 1, 6])
def test_the_screen_bounds_every_column_and_is_tight_on_words_of_one_row(decades):
    rng, (X, triplets) = np.random.default_rng(decades), instances.data(40, 200, 60)
    X = instances.thinned(X * 10 ** rng.uniform(-decades, decades, 200), 0.05)
    problem = wb.SCLMProblem(X, triplets)
    u, rows, columns = multipliers(problem, 0), rng.permutation(200)[:37], np.arange(200)
    band = gradient_of(problem, u).columns_at(rows)
    largest, bounds = abs(band(columns)).max(axis=1), band.largest(columns)
    assert (largest <= bounds).all()
    if not band.differences.is_stored:
        is_rare = (X != 0).sum(axis=0) == 1
        assert is_rare.any() and bounds[is_rare] == pytest.approx(largest[is_rare], rel=1e-9)
    assert band.differences.is_stored == (decades == 6)


def test_pair_oracle_skips_rows_that_cannot_win():
    problem = one_region(400, "uneven")
    gradient = gradient_of(problem, multipliers(problem, 0))
    asked, columns_at = [], gradient.columns_at
    gradient.columns_at = lambda rows: asked.extend(rows) or columns_at(rows)
    pairs.PairOracle().minimise(gradient, 1)
    assert 0 < len(asked) < 200


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("p", [1, 6, 70, 210])
def test_gradients_and_the_diagonal_and_eigenvector_oracles(layout, p):
    problem = one_region(p, layout, cone="psd")
    u = multipliers(problem, 0)
    G, gradient = whole_gradient(problem, u), gradient_of(problem, u)
    assert gradient.toarray() == pytest.approx(G, abs=1e-7)
    assert gradient.diagonal() == pytest.approx(G.diagonal(), abs=1e-7)

    answer = EigenvectorOracle().minimise(gradient, 3)
    least = pytest.approx(min(2 * 0.7 * np.linalg.eigvalsh(G)[0], 0), abs=1e-7)
    values = [value_of(problem, G, atom) for atom in answer.atoms]
    assert min(values[0], 0) == least
    # The proof pays, once per feature, for the rounding of sums that have not yet cancelled.
    uncancelled = sum(u @ side**2 for side in literal.differences(problem)).max()
    assert 0 <= least.expected - answer.minimum <= 1e-12 * p * (1 + uncancelled - least.expected)
    assert gradient.values(answer.atoms) == pytest.approx(values, abs=1e-7)

    answer = Verifier(problem).dual(u, counts={0: 3}).shares[0]
    assert answer.value == pytest.approx(3 * min(G.diagonal().min(), 0), abs=1e-7)
    assert G.diagonal()[answer.atoms] == pytest.approx(np.sort(G.diagonal())[:3])


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("options", [{"reg": 0.01, "floor": 0.2}, {"reg": 0, "normalized": True}])
def test_coverage_oracle_equals_enumeration(order, options):
    X, triplets = instances.data(80, 10, 700)  # more pairs and prefixes than one tile holds
    problem = wb.LEMLProblem(np.round(X), triplets, order, family="coverage", **options)
    near, far = (side**2 for side in literal.differences(problem))
    u = multipliers(problem, order)
    values = {
        wb.Coverage(T): (1 - problem.floor)
        * (u @ (near[:, T].max(1) - far[:, T].max(1)) + problem.reg * (2**10 - 2 ** (10 - len(T))))
        for T in slow_twins.subsets_up_to(10, order)
    }
    gradient = gradient_of(problem, u)
    answer = CoverageOracle().minimise(gradient, 20)
    assert answer.minimum == pytest.approx(min(values.values()))
    assert values[answer.atoms[0]] == pytest.approx(answer.minimum)
    assert gradient.values(answer.atoms) == pytest.approx([values[a] for a in answer.atoms])


@pytest.mark.parametrize(
    "options",
    [{"order": order, "reg": 0, "normalized": True} for order in (1, 2, 3, 4, None)]
    + [{"order": 3, "reg": 0.1, "floor": 0.3}, {"order": 3, "reg": 0.1, "monotone": False}],
    ids=instances.label,
)
def test_leml_oracles_equal_a_linear_program(options):
    # Friends that differ in one of three features, and impostors in two, call for rank two.
    corners = np.c_[np.vstack([np.zeros(3), np.eye(3), 1 - np.eye(3)]), np.zeros((7, 2))]
    X = np.vstack([3 * corners, instances.data()[0]])
    others = np.random.default_rng(0).integers(7, 31, size=(60, 3))
    problem = wb.LEMLProblem(X, [[0, 1, 4], [0, 2, 5], [0, 3, 6], *others], **options)
    work, winners = Workspace(problem), []
    for u in [np.r_[1, 1, 1, np.full(60, 0.01)], *(multipliers(problem, s) for s in range(4))]:
        expected = pytest.approx(literal.linear_minimum(problem, u), abs=1e-6)
        assert minimum_of(problem, u) == expected
        weights, (hull,), (distances, cost) = work.pair_weights(u), work.hulls, work.offset
        gradient = hull.gradient(u, weights)
        winners += hull.exact_oracle(gradient, 1)
        best = min(gradient.values(winners)[-1], 0 if hull.has_zero else np.inf)
        assert cost + weights @ distances + best == expected
        assert literal.violation(problem, work.metric([{winners[-1]: 1.0}])) <= 1e-10
    if problem.has_atoms and problem.order == 3 and problem.normalized:
        assert {atom.rank for atom in winners} == {1, 2}


def test_the_linear_program_oracle_with_lazy_rows(monkeypatch):
    monkeypatch.setattr(linear_program, "ALL_ROWS_UP_TO", 0)
    problem = instances.leml(reg=0.02, monotone=False)
    u = multipliers(problem, 0)
    assert minimum_of(problem, u) == pytest.approx(literal.linear_minimum(problem, u))


def test_the_row_column_heuristic_ends_on_a_rows_best_pair():
    problem = one_region(12, "dense")
    u = multipliers(problem, 0)
    G = whole_gradient(problem, u)
    atoms = [wb.RankOne.pair(*pair, s) for pair in combinations(range(12), 2) for s in (1, -1)]
    atoms += map(wb.RankOne.diagonal, range(12))
    row_bests = {
        min((a for a in atoms if i in a.features), key=lambda a: value_of(problem, G, a))
        for i in range(12)
    }
    found = oracles.RowColumnOracle(0)(gradient_of(problem, u), 30)
    assert len(found) == 30
    assert set(found) <= row_bests


def test_sampled_gradients_are_unbiased():
    problem = instances.sclm()
    gradient, seen = gradient_of(problem, multipliers(problem, 0)), []
    oracle = oracles.SampledOracle(4, lambda sample, count: seen.append(sample))
    for _ in range(1500):
        oracle(gradient, 1)
    samples = np.array([sample.diagonal() for sample in seen])
    error = np.abs(samples.mean(axis=0) - gradient.diagonal())
    assert (error < 4 * samples.std(axis=0) / np.sqrt(len(seen))).all()
    assert {np.count_nonzero(sample.multipliers) for sample in seen} == {4}


@pytest.mark.parametrize(
    ("oracle", "problem", "message"),
    [
        (oracles.RowColumnOracle(), instances.leml(order=2), "pairs of a Matrix block"),
        (lambda g, count: g.toarray(), instances.sclm(n_features=4001), "Ask for its rows"),
    ],
)
def test_an_oracle_says_what_it_cannot_take(oracle, problem, message):
    with pytest.raises(ValueError, match=message):
        oracle(gradient_of(problem, np.ones(30)), 1)
