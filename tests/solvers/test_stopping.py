"""Work that is given up halfway: by the clock, or by Ctrl-C."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import numba
import numpy as np
import pytest
from problems import instances, literal

import workbench as wb
from workbench import _clock, _progress, _worker
from workbench.solvers import History, Outcome, backends, certify, monitor
from workbench.solvers.barrier.centring import Centring
from workbench.solvers.frank_wolfe.corrective import Corrective

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def test_the_clock_stands_still_while_a_kernel_compiles(monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr(_clock, "time", type("Ticking", (), {"perf_counter": ticks.__next__}))
    monkeypatch.setattr(_clock._pauses, "_spans", [])
    started = next(ticks)
    numba.njit(lambda x: x + 1)(1)
    counted, spans = _clock.since(started), _clock._pauses._spans
    assert spans and counted == next(ticks) - 1 - started - len(spans)


@pytest.mark.parametrize(
    ("problem", "solver"),
    [
        (instances.leml(order=3, normalized=True), "corrective-fw"),
        (instances.leml(reg=0), "corrective-fw"),
        (instances.sclm(), "sgd"),
        (instances.sclm(), "paper-fw"),
    ],
)
def test_a_first_step_that_overruns_is_given_up(problem, solver, monkeypatch):
    monkeypatch.setattr(monitor, "GRACE_SECONDS", 0.0)
    solution = wb.solve(problem, solver, max_time=0)
    literal.assert_honest(problem, solution)
    assert solution.status == "time_limit"
    assert _clock.deadline.get() is None


def test_a_set_up_that_overruns_is_given_up(monkeypatch):
    X, triplets = instances.data()
    problem = wb.HybridProblem(X, triplets, X)
    best = wb.solve(problem)
    monkeypatch.setattr(monitor, "GRACE_SECONDS", 0.0)
    solution = wb.solve(problem, "proximal", max_time=0)
    assert (solution.status, solution.iterations) == ("time_limit", 0)
    assert solution.lower_bound <= best.objective < solution.objective


def test_a_later_step_that_overruns_keeps_the_best_point(monkeypatch):
    def run_out_of_time(state):
        if state.record.iteration == 1:
            monkeypatch.setattr(monitor, "GRACE_SECONDS", -np.inf)

    problem = instances.sclm()
    solution = wb.solve(problem, "corrective-fw", 0, max_time=1e6, callback=run_out_of_time)
    literal.assert_honest(problem, solution)
    assert solution.iterations == 1 and solution.objective < solution.history[0].objective


@posix
def test_ctrl_c_shows_even_in_a_solve_that_reached_tol(terminal, so_far):
    def press_at_the_end(state):
        if state.relative_gap < 0.99e-6:
            signal.raise_signal(signal.SIGINT)

    solution = so_far(wb.solve, instances.sclm(), callback=press_at_the_end)
    assert solution.status == "interrupted" and solution.relative_gap < 1e-6


@pytest.fixture
def apart(monkeypatch):
    monkeypatch.setattr(backends, "APART_FROM_ENTRIES", 0)


@pytest.mark.parametrize("name", backends.bundled())
def test_a_back_end_gives_the_same_in_a_process_of_its_own(name, request):
    problem = instances.sclm(loss="hinge")
    here = wb.solve(problem, name)
    request.getfixturevalue("apart")
    there = wb.solve(problem, name)
    assert _worker._idle_pools(os.getpid())
    for field in ("status", "objective", "lower_bound", "iterations", "claimed_gap"):
        assert getattr(there, field) == pytest.approx(getattr(here, field), nan_ok=True)


def test_an_overdue_call_is_killed():
    worker = _worker.call(os.getpid)
    with pytest.raises(TimeoutError):
        _worker.call(time.sleep, 3600, is_overdue=lambda: True)
    assert _worker.call(os.getpid) != worker


@posix
def test_ctrl_c_stops_a_back_end_that_ignores_it(apart, terminal, monkeypatch, so_far):
    call = _worker.call

    def endless(function, *args, **options):
        if not options:
            return call(function, *args)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        return call(time.sleep, 3600)

    monkeypatch.setattr(_worker, "call", endless)
    table = so_far(wb.compare, instances.sclm(), ["corrective-fw", "clarabel", "scs"])
    assert table.to_frame().status.tolist() == ["optimal", "interrupted", "not started"]
    literal.assert_honest(table.problem, table["clarabel"])
    assert "failed" not in repr(table)


def test_a_back_end_that_lags_is_asked_early_and_killed_at_the_usual_time(monkeypatch):
    deadline = backends.Deadline(max_time=10)
    monkeypatch.setattr(_clock, "since", lambda started: 4.0)
    for lag, left in [(0.5, 6), (3, 4), (100, 1)]:
        deadline.allow_for(lag)
        assert deadline.left == left
    for elapsed in (10.9, 11.1):
        monkeypatch.setattr(_clock, "since", lambda started, elapsed=elapsed: elapsed)
        assert deadline.is_overdue() == (elapsed > 11)


def test_a_conic_solve_shows_that_it_is_running(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "QUIET_SECONDS", 0)
    wb.solve(instances.sclm(), "clarabel", progress=True)
    assert "clarabel [00:00, solving]" in capsys.readouterr().err


CHILD = """
import multiprocessing, os
from workbench import _worker

child = multiprocessing.get_context("fork").Process(target=_worker.call, args=(os.getpid,))
child.start()
child.join(_worker.IDLE_SECONDS / 2)
print(child.exitcode)
child.kill()
"""


@posix
def test_a_child_process_does_not_wait_for_its_idle_worker():
    done = subprocess.run([sys.executable, "-c", CHILD], capture_output=True, text=True)
    assert done.stdout == "0\n"


def interrupt(*args, **options):
    raise KeyboardInterrupt


def test_an_interrupted_conic_solve_keeps_to_an_added_constraint(monkeypatch, so_far):
    model = wb.formulate(instances.sclm(lambda_global=10))
    model.add_constraint(model.shared[0] >= 5)
    monkeypatch.setattr(wb.Conic, "_call", interrupt)
    solution = so_far(wb.solve, model)
    assert solution.status == "interrupted" and solution.metric.diagonal[0] >= 5


def test_an_inner_solve_never_passes_for_the_result(monkeypatch, so_far):
    monkeypatch.setattr(Corrective, "update", interrupt)
    X = instances.data()[0]
    assert so_far(wb.hard_margin, instances.sclm()) is None
    assert so_far(wb.baselines.HDSL().fit, X, np.arange(len(X)) % 2) is None


def test_ctrl_c_in_the_search_for_a_witness_is_not_lost(monkeypatch, so_far):
    problem = instances.sclm(cone="psd", norm="l1")
    metric, u = problem.least_metric(), np.full(len(problem.terms), 0.5)
    monkeypatch.setattr(Centring, "update", interrupt)
    assert so_far(wb.lower_bound, problem, u) is None
    found = so_far(certify, problem, Outcome(metric, u), solver="own", tol=1e-6, started=0.0)
    assert found.status == "interrupted"


def test_ctrl_c_in_verify_never_passes_an_infeasible_answer(monkeypatch, so_far):
    monkeypatch.setattr(Corrective, "update", interrupt)
    problem = instances.sclm(regions=None)
    outside = wb.CompositionalMetric(np.full(problem.n_features, 1e6))
    assert so_far(wb.verify, problem, outside).status == "infeasible"
    assert so_far(wb.verify, problem, problem.repair(outside)).status == "interrupted"


def test_one_interval_is_not_said_to_overlap(monkeypatch, so_far):
    monkeypatch.setattr(Corrective, "update", interrupt)
    table = so_far(wb.compare, instances.sclm(), ["corrective-fw", "clarabel"])
    assert table.verdict.startswith("There is only one interval")


@posix
@pytest.mark.parametrize("solver", ["auto", "pairwise-fw", "clarabel"])
def test_ctrl_c_in_the_last_evaluation_loses_nothing(solver, terminal, monkeypatch, so_far):
    problem, within = instances.sclm(), History.within
    whole = wb.solve(problem, solver)

    def pressing(*args):
        signal.raise_signal(signal.SIGINT)
        return within(*args)

    monkeypatch.setattr(History, "within", pressing)
    solution = so_far(wb.solve, problem, solver)
    assert (solution.status, solution.objective) == ("interrupted", whole.objective)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_users_solver_passes_on_the_point_of_a_solve_within_it(so_far):
    class Wrapper:
        name = "wrapper"

        def solve(self, problem, tol, warm_start=None):
            return wb.solve(problem.replace(margin=1e-3), callback=interrupt)

    solution = so_far(wb.solve, problem := instances.sclm(), Wrapper())
    literal.assert_honest(problem, solution)
    assert solution.status == "interrupted"


def test_the_error_survives_the_way_back_from_a_worker(so_far):
    solution = so_far(wb.solve, instances.sclm(), callback=interrupt)
    assert pickle.loads(pickle.dumps(wb.Interrupted(solution))).result.gap == solution.gap


STOPPED_CELL = """
import os, signal
import workbench as wb
from workbench.solvers.proximal.descent import Descent
problem = wb.SCLMProblem([[0, 0], [0, 1], [1, 0]], [[0, 1, 2]])
results = []
for _ in range(3):
    results.append(wb.solve(problem, callback=lambda state: os.kill(os.getpid(), signal.SIGINT)))
"""


@posix
def test_a_notebook_shows_the_result_and_a_line_that_gets_it():
    import nbclient
    import nbformat

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(STOPPED_CELL)])
    client = nbclient.NotebookClient(notebook, allow_errors=True)
    with client.setup_kernel():
        (error,) = client.execute_cell(notebook.cells[0], 0).outputs
        shown, way = error.traceback
        code = way.partition("run: ")[2] + "; print(result.status, results)"
        notebook.cells.append(nbformat.v4.new_code_cell(code))
        (printed,) = client.execute_cell(notebook.cells[1], 1).outputs
    assert shown.startswith("Solution(interrupted") and printed.text == "interrupted []\n"


@posix
@pytest.mark.parametrize("instead", [None, SystemError, wb.SolverError])
def test_a_press_that_a_library_drops_or_converts_still_stops(
    instead, terminal, monkeypatch, so_far
):
    call = backends.call

    def careless(*args):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if instead:
                raise instead("cannot join thread") from None
        return call(*args)

    monkeypatch.setattr(backends, "call", careless)
    table = so_far(wb.compare, instances.sclm(), ["clarabel", "fw"])
    assert table.to_frame().status.tolist() == ["interrupted", "not started"]


@posix
@pytest.mark.parametrize("instead", [None, RuntimeError])
def test_a_press_that_a_users_solver_drops_or_converts_still_stops(instead, terminal, so_far):
    class Careless:
        name = "careless"

        def solve(self, problem, tol, warm_start=None):
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if instead:
                    raise instead("the solver failed") from None
            return Outcome(problem.least_metric())

    solution = so_far(wb.solve, instances.sclm(), Careless())
    assert solution is None if instead else solution.status == "interrupted"
    table = so_far(wb.compare, instances.sclm(), ["corrective-fw", Careless()])
    assert table.to_frame().status.tolist() == ["optimal", "interrupted"]
