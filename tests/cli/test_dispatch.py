import subprocess
import sys
import warnings

import pytest

from workbench.cli import COMMANDS, datasets
from workbench.cli.console import Report
from workbench.cli.dispatch import build_parser
from workbench.cli.flags import in_flags


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "workbench", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--out MODEL" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, cli):
    assert name in cli("--help").out
    outcome = cli(f"{name} --help")
    assert outcome.status == 0
    assert "--json" in outcome.out


@pytest.mark.parametrize("line", ["train", "fit a.csv", "fit a --out b --order high", "explain"])
def test_misuse_takes_one_line(line, cli):
    outcome = cli(line)
    assert outcome.status == 2
    assert outcome.err == outcome.error + "\n"


def test_stdout_holds_only_strict_json(cli, monkeypatch):
    def run(args):
        print("chatter")
        warnings.warn("two\nlines \x1b[31m", stacklevel=1)
        return Report("text", {"gap": float("nan")})

    monkeypatch.setattr(datasets, "run", run)
    outcome = cli("datasets --json --quiet")
    assert outcome.json == {"gap": None}
    assert outcome.err == "chatter\nwarning: two lines \\x1b[31m\n"


@pytest.mark.parametrize(("error", "status"), [(KeyError("x"), 1), (KeyboardInterrupt(), 130)])
def test_no_traceback_escapes(error, status, cli, monkeypatch):
    def run(args):
        raise error

    monkeypatch.setattr(datasets, "run", run)
    outcome = cli("datasets")
    assert (outcome.status, outcome.err) == (status, outcome.error + "\n")


def test_debug_lets_the_error_through(cli):
    with pytest.raises(ValueError, match="No data set"):
        cli("datasets nothing --debug")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Pass header=True or header=False.", "Pass --header or --no-header."),
        (
            "Use skip_rows=[2], or name the delimiter=.",
            "Use --skip-rows 2, or name the --delimiter.",
        ),
        ("Name it: decimal='.' or decimal=','.", "Name it: --decimal . or --decimal ,."),
        (
            "The file's 'a text=1' is odd: drop=['a b'].",
            "The file's 'a text=1' is odd: --drop 'a b'.",
        ),
        ("Use reg=0 with order=2.", "Use --set reg=0 with --order 2."),
        ("Raise max_iter in solver_options.", "Raise --max-iter."),
        ("data/label=1/x.csv has a label.", "data/label=1/x.csv has a label."),
    ],
)
def test_keywords_become_flags(message, expected):
    parser = build_parser(["fit"]).parse_args(["fit", "a", "--out", "b"]).parser
    assert in_flags(message, parser) == expected
