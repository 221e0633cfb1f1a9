"""`workbench reproduce` and `workbench figures`."""

import json
import sys

import pytest
from sklearn.datasets import load_iris

from workbench.cli import main

OWN_METHOD = """
from sklearn.tree import DecisionTreeClassifier
from workbench.experiments.reproduce import Method

tuned = Method(DecisionTreeClassifier(), {"max_depth": [1, 3]})
"""
TINY = ["--quick", "--datasets", "--no-download", "-q"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_own_method_and_file_reach_the_table_and_the_figure(tmp_path, capsys):
    load_iris(as_frame=True).frame.to_csv("flowers.csv", index=False)
    (tmp_path / "own_method.py").write_text(OWN_METHOD)
    own = ["--method", "tree=own_method:tuned", "--method", "NB=sklearn.naive_bayes:GaussianNB"]
    command = ["reproduce", "sclm", *TINY, "--methods", "SVM", "--data", "flowers.csv", *own]
    assert main([*command, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["problems"] == []
    assert report["tables"]["sclm-f1"]["header"] == ["data set", "SVM", "tree", "NB"]

    assert main(["figures", "--results", report["folder"], "--only", "sclm-all", "sclm-5"]) == 0
    assert "No results for: sclm-5-tdt2." in capsys.readouterr().out
    written = sorted(path.name for path in (tmp_path / "figures").iterdir())
    assert written == ["sclm-all.pdf", "sclm-all.png"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["reproduce", "leml", *TINY, "--publish", "elsewhere"], "needs a whole run"),
        (["reproduce", "leml", *TINY, "--method", "GaussianNB"], "NAME=MODULE:CLASS"),
        (["reproduce", "leml", *TINY, "--method", "a=absent_module:B"], "absent_module"),
        (["reproduce", "leml", *TINY, "--method", "a=collections:Counter"], "scikit-learn"),
        (["reproduce", "solvers", *TINY, "--methods", "LEML"], "take no methods"),
        (["figures", "--results", "nowhere"], "holds no results"),
        (["figures", "--only", "lelm"], "leml-1-hasse"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(words, message, tmp_path, capsys):
    assert main(words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == []


def test_a_method_that_only_the_recommended_protocol_has_runs_alone(capsys):
    command = ["reproduce", "leml", "--quick", "--datasets", "balance", "--methods", "hybrid"]
    assert main([*command, "-q", "--json"]) == 0
    tables = json.loads(capsys.readouterr().out)["tables"]
    assert tables["leml-accuracy-recommended"]["header"] == ["data set", "Hybrid"]
