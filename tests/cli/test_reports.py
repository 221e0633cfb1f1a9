"""The commands that only report: demo, datasets, compare and explain."""

import signal
from pathlib import Path

import pytest

import workbench as wb
from workbench.solvers.backends import bundled
from workbench.solvers.monitor import Monitor


def test_the_demo(cli):
    result = cli("demo --json").json
    usual = 4 + ("ecos" in bundled())
    for name, optimal in {"leml": usual, "sclm": usual, "mixed": 3}.items():
        comparison = result["comparisons"][name]
        assert comparison["intervals_overlap"]
        assert [row["status"] for row in comparison["solvers"]].count("optimal") == optimal
    collapse = result["collapse"]
    assert collapse["printed_size"] < 1e-6
    assert collapse["printed_accuracy"] < 0.5 < 0.9 < collapse["default_accuracy"]
    assert sorted(map(Path, result["files"])) == sorted(Path("demo-output").glob("*.png"))
    assert (len(result["files"]), len(result["proofs"])) == (6, 3)
    for proof in result["proofs"]:
        proven = wb.check_proof(proof["file"])
        assert proof["is_proven"] and repr(proven.lower) in proof["verdict"]
        assert proven.upper - proven.lower < 1e-6 * proven.upper


def test_datasets(cli, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DATA", "empty")
    listed = cli("datasets --json").json["datasets"]
    assert {entry["name"] for entry in listed if entry["present"]} == {"balance", "digits"}
    assert all(entry["name"] in cli("datasets").out for entry in listed)
    assert "Siegler" in cli("datasets balance").out
    assert "Choose from seeds" in cli("datasets wheat").error


def test_compare_solves_the_problem_that_fit_starts_with(cli, flowers):
    result = cli("compare flowers.csv --solvers clarabel corrective-fw --plot gaps.svg --json").json
    model = wb.LEML(n_rounds=1, tol=1e-7).fit(flowers.drop(columns="class"), flowers["class"])
    objectives = [row["objective"] for row in result["solvers"]]
    assert objectives == pytest.approx([model.solution_.objective] * 2, abs=1e-2)
    assert result["intervals_overlap"]
    assert "<svg" in Path("gaps.svg").read_text()


def test_compare_samples_a_catalogued_set(cli):
    outcome = cli("compare balance --method sclm --max-rows 30 --set n_friends=1")
    assert "SCLMProblem(30 × 4" in outcome.out
    assert "All 4 intervals overlap" in outcome.out
    assert "30 of the 625 rows" in outcome.err


def test_compare_prints_the_rows_so_far_and_exits_with_130(cli, flowers, terminal, monkeypatch):
    def should_stop(monitor, usual=Monitor.should_stop):
        if monitor.stopped_by is None:
            signal.raise_signal(signal.SIGINT)
        return usual(monitor)

    monkeypatch.setattr(Monitor, "should_stop", should_stop)
    outcome = cli("compare flowers.csv --solvers pairwise-fw corrective-fw")
    assert outcome.status == 130 and "corrective-fw was not started" in outcome.out


def test_compare_fails_only_if_every_solver_does(cli, flowers):
    line = "compare flowers.csv --max-rows 15 --set cone=psd --solvers ecos"
    rows = cli(f"{line} corrective-fw --json").json["solvers"]
    assert [row["status"] for row in rows] == ["failed", "optimal"]
    alone = cli(line)
    assert alone.status == 1
    assert "ecos failed" in alone.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--solvers simplex", "'simplex'"), ("--plot a.doc", ".png"), ("--max-rows -1", "at least")],
)
def test_compare_checks_its_flags_before_solving(flags, message, cli, flowers):
    outcome = cli(f"compare flowers.csv {flags}")
    assert message in outcome.error
    assert "Solving" not in outcome.err


@pytest.mark.parametrize("method", ["leml", "sclm"])
def test_explain_gives_the_models_tables_by_name(method, cli, flowers):
    cli(f"fit flowers.csv --out m.wb --method {method}")
    model, result = wb.load("m.wb"), cli("explain m.wb --top 2 --json").json
    assert result["importances"] == model.importances(2).to_dict("records")
    assert result["interactions"] == model.interactions(2).to_dict("records")
    assert result["importances"][0]["feature"] in flowers
    assert result["importances"][0]["feature"] in cli("explain m.wb").out
