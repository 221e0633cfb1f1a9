import subprocess
import sys
import warnings

import pytest

from workbench.cli import COMMANDS, datasets
from workbench.cli.console import Report
from workbench.cli.dispatch import build_parser
from workbench.cli.flags import with_flags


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
    ("message", "hint"),
    [
        ("Pass header=True or header=False.", "--header or --no-header"),
        ("It needs monotone=True.", "--set monotone=VALUE"),
        ("Use skip_rows=[2], or delimiter=.", "--skip-rows; --delimiter"),
        ("Use reg=0 with n_regions=2.", "--set reg=VALUE; --regions"),
        ("It is above tol=0.0001. Raise max_iter in solver_options, or tol.", "--tol; --max-iter"),
        ("Pass drop=['a b', 'c'] or decimal=','.", "--drop; --decimal"),
        ("data/label=1/x.csv has a label and 'text=1'.", None),
    ],
)
def test_the_flag_of_each_keyword_is_named(message, hint):
    parser = build_parser(["fit"]).parse_args(["fit", "a", "--out", "b"]).parser
    assert with_flags(message, parser) == (f"{message} (As flags: {hint})" if hint else message)
