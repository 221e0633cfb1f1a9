"""The variants and step rules, and what a user can plug in."""

import numpy as np
import pytest
from problems import instances, literal

import workbench as wb
from workbench.blocks.submodular.coverage import CoverageOracle
from workbench.solvers import oracles

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

SCLM = instances.sclm()
LEML = instances.leml(order=2, reg=0.02, loss="smooth_hinge")
TABLE = instances.leml(n_features=4, reg=0.02, loss="smooth_hinge")
PROBLEMS = {
    "sclm": SCLM,
    "sclm-hinge": SCLM.replace(loss="hinge"),
    "leml": LEML,
    "leml-hinge": LEML.replace(loss="hinge"),
}
VARIANTS = [*instances.CLASSIC, "corrective-fw"]


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("solver", VARIANTS)
@pytest.mark.parametrize("step", ["exact", "adaptive", "2/(k+2)"])
def test_every_variant_converges_with_every_step(name, solver, step):
    solution = wb.solve(PROBLEMS[name], solver, literal.tol_for(PROBLEMS[name], 1e-2), step=step)
    literal.assert_honest(PROBLEMS[name], solution)
    assert (solution.status, solution.solver) == ("optimal", solver)


@pytest.mark.parametrize("solver", ["away-fw", "pairwise-fw"])
def test_away_steps_reach_a_tight_gap(solver):
    assert wb.solve(LEML, solver, 1e-8).status == "optimal"


def test_pairwise_steps_move_one_block_at_a_time():
    touched = []

    def spy(line):
        regions = SCLM.regions[SCLM.triplets[line.direction != 0, 0]]
        touched.append(set(regions.tolist()))
        return line.max_step / 10

    wb.solve(SCLM, "pairwise-fw", step=spy, max_iter=1)
    assert touched == [{0}, {1}, {0, 1}]


@pytest.mark.parametrize("sample_size", [None, 5])
def test_the_papers_algorithm_is_repeatable_and_certified(sample_size):
    solver = wb.FrankWolfe.paper(sample_size, max_iter=60)
    first, second = wb.solve(SCLM, solver), wb.solve(SCLM, solver)
    literal.assert_honest(SCLM, first)
    assert first.objective == second.objective
    assert first.relative_gap < 0.05
    assert (first.solver, wb.FrankWolfe.paper().max_iter) == ("paper-fw", 500)


def every_pair(gradient, count):
    p = gradient.n_features
    atoms = [wb.RankOne.pair(i, j, s) for i in range(p) for j in range(i + 1) for s in (1, -1)]
    return [atoms[i] for i in np.argsort(gradient.values(atoms))[:count]]


@pytest.mark.parametrize(
    ("problem", "oracle"),
    [
        (SCLM, every_pair),
        (LEML, CoverageOracle()),
        (LEML, oracles.SampledOracle(100)),
        (TABLE, lambda gradient, count: gradient.hull.exact_oracle(gradient, count)),
    ],
)
def test_a_good_oracle_of_the_users_certifies(problem, oracle):
    solution = wb.solve(problem, oracle=oracle)
    literal.assert_honest(problem, solution)
    assert solution.status == "optimal"


@pytest.mark.parametrize("solver", VARIANTS)
@pytest.mark.parametrize(
    ("problem", "atoms"),
    [
        (SCLM, []),
        (SCLM, [wb.RankOne.diagonal(0)]),
        (LEML, [wb.Coverage((0,))]),
        (TABLE, [wb.Coverage((0, 1))]),
    ],
)
def test_a_lying_oracle_cannot_earn_a_certificate(problem, atoms, solver):
    class Liar(wb.blocks.ExactOracle):
        def minimise(self, gradient, count):
            return wb.blocks.Answer(atoms, 0.0)

    solution = wb.solve(problem, solver, oracle=Liar(), max_iter=40)
    literal.assert_honest(problem, solution)
    assert solution.status != "optimal"


def test_certify_every_gives_bounds_along_the_way():
    bounds = wb.solve(SCLM, "paper-fw", 0, max_iter=9, certify_every=4).history.column("bound")
    assert np.flatnonzero(np.diff(bounds)[:8]).tolist() == [3, 7]


@pytest.mark.parametrize(
    ("problem", "atom", "message"),
    [
        (SCLM, (0, 1), "non-zero RankOne"),
        (SCLM, wb.RankOne.diagonal(4), "numbered below 4"),
        (SCLM, wb.RankOne((0,), (0.0,)), "non-zero RankOne"),
        (SCLM, wb.RankOne((0, 1), (1.0, 2.0)), "not diagonally dominant"),
        (SCLM, wb.RankOne((0, 0), (1.0, 1.0)), "RankOne"),
        (SCLM, wb.RankOne((0, 1), (1.0,)), "RankOne"),
        (SCLM.replace(cone="psd"), wb.RankOne((0,), (np.nan,)), "RankOne"),
        (LEML, wb.Coverage((0, 1, 2)), "1 to 2 features"),
        (LEML, wb.Coverage((0, 1), rank=2), "atoms are Coverage"),
        (TABLE, "an atom", "not a SetFunction"),
        (TABLE, wb.SetFunction.from_coverage({0: 2}, 4), "breaks a constraint by 1"),
    ],
)
def test_an_atom_outside_the_set_is_refused(problem, atom, message):
    with pytest.raises(ValueError, match=message):
        wb.solve(problem, oracle=lambda gradient, count: [atom])


def test_a_normalized_problem_needs_a_first_atom():
    with pytest.raises(ValueError, match="no atom to start from"):
        wb.solve(LEML.replace(normalized=True), oracle=lambda gradient, count: [])


@pytest.mark.parametrize("solver", VARIANTS)
@pytest.mark.parametrize("step", [-1.0, 0.01, np.inf])
def test_any_step_keeps_the_point_feasible(solver, step):
    solution = wb.solve(SCLM, solver, step=lambda line: step, max_iter=5)
    literal.assert_honest(SCLM, solution)
    assert solution.violation <= 1e-12
    assert (solution.objective == pytest.approx(SCLM.zero_loss, rel=1e-13)) == (step < 0)


@pytest.mark.parametrize("solver", VARIANTS)
def test_a_nan_step_is_an_error(solver):
    with pytest.raises(ValueError, match="step rule returned NaN"):
        wb.solve(SCLM, solver, step=lambda line: np.nan, max_iter=3)
