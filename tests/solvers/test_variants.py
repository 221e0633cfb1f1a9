"""Blended and lazy variants, a user's own, SGD, and the counts of work."""

import pickle

import numpy as np
import pytest
from problems import instances, literal

import workbench as wb
from workbench.blocks.space import onto_simplices
from workbench.problems import Verifier
from workbench.solvers.frank_wolfe import ExactStep

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

SCLM = instances.sclm(n_features=8, lambda_global=0.1, lambda_local=0.1)
LEML = instances.leml(order=3, reg=0.02, loss="smooth_hinge")


@pytest.mark.parametrize("problem", [c for c in instances.varied() if "psd,norm=l1" not in c.id])
@pytest.mark.parametrize("solver", [*instances.NEWER, "lazy-corrective-fw"])
def test_each_reaches_an_honest_certificate(problem, solver):
    solution = wb.solve(
        problem, solver, 1e-6 if "corrective" in solver else literal.tol_for(problem, 2e-2)
    )
    literal.assert_honest(problem, solution)
    assert (solution.solver, solution.status) == (solver, "optimal")


@pytest.mark.parametrize("variant", ["vanilla", "away", "pairwise", "blended"])
def test_lazy_variants_call_the_oracle_far_less(variant):
    eager, lazy = (
        wb.solve(SCLM, wb.FrankWolfe(variant, lazy=flag), literal.tol_for(SCLM, 1e-4))
        for flag in (False, True)
    )
    assert eager.status == lazy.status == "optimal"
    assert lazy.history[-1].oracle_calls < eager.history[-1].oracle_calls / 2


def test_blended_steps_go_between_active_atoms_or_towards_a_new_one():
    kinds = set()

    def spy(line):
        kinds.add("towards" if line.max_step == 1 else "between")
        return ExactStep()(line)

    assert wb.solve(LEML, "blended-fw", 1e-8, step=spy).status == "optimal"
    assert kinds == {"towards", "between"}


@pytest.mark.parametrize("solver", ["corrective-fw", "lazy-pairwise-fw", "paper-fw"])
def test_the_history_counts_the_work(solver, monkeypatch):
    calls = []
    for name in ("offer_for_atoms", "offer"):
        method = getattr(Verifier, name)
        monkeypatch.setattr(Verifier, name, lambda *args, m=method: calls.append(1) or m(*args))
    solution = wb.solve(SCLM, solver, 1e-9, max_iter=12)
    table, heuristic = solution.history.to_frame(), 14 * (solver == "paper-fw")
    assert table.oracle_calls.iloc[-1] == len(calls) + heuristic
    assert table.oracle_calls.is_monotonic_increasing
    assert (table.gradient_evaluations > table.iteration).all()
    record = pickle.loads(pickle.dumps(solution.history[-1]))
    assert len(tuple(record)) == 7 and record.oracle_calls == table.oracle_calls.iloc[-1]


class EveryThird(wb.Variant):
    name = "every-third"

    def wants_oracle(self, run):
        return run.iteration % 3 == 0

    def update(self, run):
        run.move({one: one.towards(np.argmin(run.values(one))) for one in run.sets}, 1.0)


@pytest.mark.parametrize("problem", [SCLM, LEML], ids=["sclm", "leml"])
def test_a_users_variant_decides_when_to_ask(problem):
    solution = wb.solve(problem, wb.FrankWolfe(EveryThird()), 0, max_iter=9)
    literal.assert_honest(problem, solution)
    assert solution.solver == "every-third"
    assert np.diff(solution.history.column("oracle_calls")).tolist() == [0, 0, 1] * 3
    assert wb.solve(problem, wb.FrankWolfe(EveryThird(), lazy=True), 1e-2).status == "optimal"


def test_a_variant_cannot_reach_the_verifier():
    class Vandal(EveryThird):
        def update(self, run):
            run.sets[0].hull.z = np.zeros_like(run.sets[0].hull.z)
            run.point.residuals = run.point.residuals - 1e3

    solution = wb.solve(LEML, wb.FrankWolfe(Vandal()))
    literal.assert_honest(LEML, solution)
    assert solution.status != "optimal"
    assert solution.history.column("objective").min() >= literal.optimum(LEML)


@pytest.mark.parametrize(
    ("change", "message"),
    [(lambda w: np.ones(1), "one number for each"), (np.ones_like, "leaves the simplex")],
)
def test_a_wrong_move_is_named(change, message):
    class Wrong(wb.Variant):
        def update(self, run):
            run.move({run.sets[0]: change(run.sets[0].weights)}, 1.0)

    with pytest.raises(ValueError, match=message):
        wb.solve(SCLM, wb.FrankWolfe(Wrong()))


def test_sgd_is_seeded_and_works_in_batches(monkeypatch):
    def objective(**options):
        return wb.solve(SCLM, "sgd", 0, max_iter=5, **options).objective

    assert objective() == objective(random_state=0) != objective(random_state=1)
    sizes, derivative = [], type(SCLM.loss_function).derivative
    monkeypatch.setattr(
        type(SCLM.loss_function),
        "derivative",
        lambda self, r: sizes.append(len(r)) or derivative(self, r),
    )
    objective(batch_size=7)
    assert (sizes.count(7), sizes.count(2)) == (20, 5)


def test_textbook_sgd_gets_near_and_is_certified_for_what_it_is():
    solution = wb.solve(LEML, "sgd", variance_reduction=False)
    literal.assert_honest(LEML, solution)
    assert solution.objective - literal.optimum(LEML) < 1e-2 * LEML.zero_loss


@pytest.mark.parametrize("seed", range(5))
def test_the_projection_meets_its_optimality_conditions(seed):
    rng, starts = np.random.default_rng(seed), np.array([0, 1, 8, 20])
    target, steps = rng.normal(size=20), 10.0 ** rng.uniform(-6, 2, 20)
    result = onto_simplices(target, steps, starts)
    for own in map(slice, starts, starts[1:]):
        levels = ((target - result) / steps)[own]
        assert result[own].min() >= 0 and result[own].sum() == pytest.approx(1)
        assert levels[result[own] > 0] == pytest.approx(levels.max(), rel=1e-6)
