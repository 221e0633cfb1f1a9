"""Limits, callbacks, history, Ctrl-C, warm starts, paths, and the errors of `solve`."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from problems import instances, literal

import workbench as wb
from workbench import _progress
from workbench.solvers.frank_wolfe.corrective import Corrective

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

LEML = instances.leml(reg=0.0, normalized=True, margin=3.0)
SCLM = instances.sclm(loss="hinge")
ITERATIVE = pytest.mark.parametrize(
    ("problem", "solver"),
    [(SCLM, "fw"), (SCLM, "paper-fw"), (SCLM, "corrective-fw"), (LEML, "splitting")],
)


@ITERATIVE
@pytest.mark.parametrize(
    ("limit", "status", "iterations"),
    [
        ({"max_iter": 0}, "iteration_limit", 0),
        ({"max_iter": 2}, "iteration_limit", 2),
        ({"max_time": 0}, "time_limit", 0),
        ({"callback": lambda state: True}, "stopped", 0),
    ],
)
def test_limits(problem, solver, limit, status, iterations):
    solution = wb.solve(problem, solver, 0, **limit)
    literal.assert_honest(problem, solution)
    assert (solution.status, solution.iterations) == (status, iterations)


@pytest.mark.parametrize("solver", ["scs", "clarabel", "highs"])
def test_a_conic_time_limit(solver):
    solution = wb.solve(SCLM, solver, 1e-9, max_time=0)
    literal.assert_honest(SCLM, solution)
    assert solution.status in ("time_limit", "optimal")


@pytest.mark.parametrize("solver", ["ecos", "clarabel", "highs"])
def test_a_conic_solver_with_no_iterations(solver):
    solution = wb.solve(SCLM, solver, max_iter=0)
    literal.assert_honest(SCLM, solution)
    assert solution.status == "iteration_limit"


def test_loose_settings_are_kept_and_shown_up():
    solution = wb.solve(LEML, "scs", settings={"eps_abs": 0.1, "eps_rel": 0.1})
    literal.assert_honest(LEML, solution)
    assert solution.status == "inaccurate"
    assert solution.violation > 1e-6


@ITERATIVE
def test_callbacks_and_history_describe_each_point(problem, solver):
    seen = []
    solution = wb.solve(
        problem, solver, 0, max_iter=4, callback=lambda s: seen.append((s.record, s.metric()))
    )
    table = solution.history.to_frame()
    assert table.iteration.tolist() == [record.iteration for record, _ in seen]
    assert table.objective.tolist() == pytest.approx(
        [literal.objective(problem, m) for _, m in seen]
    )
    assert table.time.is_monotonic_increasing and table.bound.is_monotonic_increasing
    assert solution.objective == pytest.approx(table.objective.min())
    assert solution.lower_bound == table.bound.iloc[-1]
    assert table.active_triplets.max() > 0


def test_history_counts_atoms_and_active_triplets():
    problem = instances.sclm()
    solution = wb.solve(problem, "corrective-fw")
    metric, last = solution.metric, solution.history[-1]
    assert last.atoms == np.count_nonzero(metric.diagonal) + sum(map(len, metric.local))
    assert last.active_triplets == np.count_nonzero(problem.residuals(metric) > 0)


@pytest.mark.parametrize(
    ("quiet_seconds", "progress", "shown"),
    [(0, True, True), (0, False, False), (0, None, False), (np.inf, True, False)],
)
def test_the_progress_bar(quiet_seconds, progress, shown, monkeypatch, capsys):
    monkeypatch.setattr(_progress, "QUIET_SECONDS", quiet_seconds)
    wb.solve(SCLM, "pairwise-fw", max_iter=3, progress=progress)
    assert ("pairwise-fw" in capsys.readouterr().err) == shown


def raise_interrupt(state):
    if state.record.iteration:
        raise KeyboardInterrupt


@ITERATIVE
def test_a_keyboard_interrupt_carries_the_best_point(problem, solver, so_far):
    handler = signal.getsignal(signal.SIGINT)
    solution = so_far(wb.solve, problem, solver, 0, callback=raise_interrupt)
    literal.assert_honest(problem, solution)
    assert solution.status == "interrupted"
    assert signal.getsignal(signal.SIGINT) is handler


ENDLESS = """
import signal, sys
import numpy as np
import workbench as wb

def wait_for_signal(state):
    if state.record.iteration == 5:
        print("ready", flush=True)
        sys.stdin.read()

signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
problem = wb.SCLMProblem(rng.normal(size=(30, 5)), rng.integers(30, size=(60, 3)))
try:
    wb.solve(problem, "fw", 0, callback=wait_for_signal)
except wb.Interrupted as stop:
    solution = stop.result
print(solution.status, solution.lower_bound <= solution.objective < problem.zero_loss)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_real_sigint_carries_the_best_point():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ENDLESS], text=True, **pipes) as child:
        assert child.stdout.readline() == "ready\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate()[0] == "interrupted True\n"


@pytest.mark.parametrize(
    "problem", [case for case in instances.varied() if case.values[0].options.get("cone") != "psd"]
)
def test_a_warm_start_begins_at_its_point(problem):
    cold = wb.solve(problem, "corrective-fw", 1e-5)
    for solver in {"pairwise-fw", "corrective-fw", "splitting"} & {*instances.solvers_for(problem)}:
        warm = wb.solve(problem, solver, warm_start=cold, max_iter=1)
        assert warm.history[0].objective == pytest.approx(cold.objective)


@pytest.mark.parametrize(
    ("problem", "values"),
    [
        (instances.sclm(), {"lambda_local": [0, 0.1, 1, 0.05], "lambda_global": [1, 0, 1, 0.1]}),
        (SCLM, {"cone": ["psd", "dd", "psd"], "floor": [0, 0.5, 0]}),
        (LEML, {"order": [1, 2, 3, 4, None, 3, 1]}),
        (LEML.replace(order=3), {"floor": [0, 1, 0.2], "normalized": [False, True, True]}),
    ],
)
def test_a_path_certifies_each_problem_also_from_infeasible_starts(problem, values):
    solutions = wb.solve_path(problem, tol=1e-5, **values)
    for row, solution in zip(zip(*values.values(), strict=True), solutions, strict=True):
        literal.assert_honest(problem.replace(**dict(zip(values, row, strict=True))), solution)
        assert solution.status == "optimal"


def test_a_path_starts_each_solve_from_the_last():
    first, second = wb.solve_path(instances.sclm(), lambda_local=[0.1, 0.2])
    assert second.history[0].objective == pytest.approx(first.objective)


def test_an_interrupted_path_keeps_what_it_has(so_far):
    solver = wb.FrankWolfe(callback=raise_interrupt)
    path = so_far(wb.solve_path, SCLM, solver, 0, margin=[1, 2])
    assert [s.status for s in path] == ["interrupted"]


def test_a_path_keeps_its_solutions_when_ctrl_c_lands_between_solves(so_far):
    class Interrupted:
        name = "mine"

        def solve(self, problem, tol, warm_start=None):
            if warm_start is not None:
                raise KeyboardInterrupt
            return wb.FrankWolfe().solve(problem, tol)

    solutions = so_far(wb.solve_path, SCLM, Interrupted(), margin=[1, 2, 3])
    assert [s.status for s in solutions] == ["optimal"]


@pytest.mark.parametrize(
    ("problem", "options", "route"),
    [
        (SCLM, {}, "corrective-fw"),
        (SCLM.replace(cone="psd", norm="l1"), {}, "barrier"),
        (SCLM.replace(cone="psd", norm="l1"), {"progress": False}, "barrier"),
        (instances.leml(n_features=20, order=3, reg=0), {}, "corrective-fw"),
        (instances.leml(n_features=8, reg=0), {}, "splitting"),
        (LEML, {"constraints": "mobius"}, "clarabel/mobius"),
    ],
)
def test_the_routes_of_auto(problem, options, route):
    solution = wb.solve(problem, tol=1e-4, **options)
    assert (solution.solver, solution.status) == (route, "optimal")


def test_auto_asks_a_second_solver_when_the_first_gives_up(monkeypatch):
    monkeypatch.setattr(Corrective, "default_max_iter", 1)
    solution = wb.solve(SCLM)
    assert (solution.solver, solution.status) == ("clarabel", "optimal")
    assert "auto also ran corrective-fw" in solution.notes[0]
    assert wb.solve(SCLM, max_iter=1).solver == "corrective-fw"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wb.solve(SCLM, "gurobi"), "one of 'auto', 'ecos'"),
        (lambda: wb.solve(SCLM, 3), "a name or a solver object"),
        (lambda: wb.solve(SCLM, wb.FrankWolfe), "a name or a solver object"),
        (lambda: wb.solve(np.eye(3)), "solve takes a problem"),
        (lambda: wb.solve(SCLM, tol=-1), "tol must be"),
        (lambda: wb.solve(SCLM, "ecos", step="exact"), "no option 'step'. Its options are"),
        (lambda: wb.solve(SCLM, "ecos", max_time=1), "ecos has no time limit"),
        (lambda: wb.solve(SCLM, "scs", max_iter=0), "must be positive"),
        (lambda: wb.solve(SCLM, "fw", max_iter=1.5), "max_iter must be"),
        (lambda: wb.solve(SCLM, "fw", max_time=-1), "max_time must be"),
        (lambda: wb.solve(SCLM, step="long"), "step must be one of"),
        (lambda: wb.solve(SCLM, oracle="exact"), "oracle must be a callable"),
        (lambda: wb.solve(SCLM, certify_every=0), "certify_every must be"),
        (lambda: wb.solve(SCLM, warm_start=np.eye(4)), "This problem needs a"),
        (lambda: wb.solve(SCLM, "splitting"), "one Submodular block"),
        (lambda: wb.solve(SCLM.replace(cone="psd"), "highs"), "'scs', or 'corrective-fw'"),
        (lambda: wb.solve(SCLM.replace(cone="psd", norm="l1"), "highs"), r"'clarabel' or 'scs'\."),
        (lambda: wb.solve(SCLM.replace(cone="psd", norm="l1"), "fw"), "no linear oracle"),
        (lambda: wb.FrankWolfe("lazy"), "variant must be one of"),
        (lambda: wb.Conic("mosek"), "backend must be one of"),
        (lambda: wb.solve_path(SCLM), "one or more options"),
        (lambda: wb.solve_path(SCLM, margin=[1], floor=[0, 1]), "equally many"),
        (lambda: wb.solve_path(SCLM, margin=2), "margin needs a list of values"),
        (lambda: wb.solve_path(SCLM, cone="dd"), "cone needs a list of values"),
        (lambda: wb.solve_path(SCLM, margin=[1, 2], max_iter=5), "pass a solver object"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
