"""Whole runs, on tiny data."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB

from workbench.experiments.reproduce import PUBLISHED, Method, Table, read_results, reproduce

IRIS = load_iris(return_X_y=True)
TINY = {"grid": "quick", "datasets": [], "download": False, "progress": False}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A run with a missing data set, a failing method, and names that look like other things."""
    folder = tmp_path_factory.mktemp("run")
    options = TINY | {
        "datasets": ["seeds"],
        "methods": ["euclidean", "leml-xi"],
        "add_datasets": {"007": IRIS},
        "add_methods": {"NA": GaussianNB(), "broken": PCA(50)},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKBENCH_DATA", str(folder / "empty"))
        yield reproduce("leml", folder, **options), options


def test_failures_and_missing_data_are_cells_of_the_table(mixed):
    run, _ = mixed
    table = run.tables["leml-accuracy-recommended"]
    assert table.header == ["data set", "Euclidean", "LEML-ξ", "NA", "broken"]
    seeds, iris = table.rows
    assert seeds == ["seeds", *["no data"] * 4]
    assert all(float(cell.split()[0]) > 90 for cell in iris[1:4])
    assert iris[4] == "failed 3/3"
    assert [line.split(":")[0] for line in run.problems] == ["seeds", "007, broken"]


def test_the_files_hold_the_results_with_names_as_text(mixed):
    run, _ = mixed
    saved = read_results(run.folder)["leml-scores"]
    columns = ["dataset", "method", "protocol", "folds", "score", "status", "error"]
    pd.testing.assert_frame_equal(saved[columns], run.results["leml-scores"][columns])
    settings = json.loads((run.folder / "leml.json").read_text(encoding="utf-8"))
    assert {"numpy", "cvxpy", "python"} <= set(settings["versions"])
    assert settings["trials"][0]["methods"]["LEML-ξ"]["grid"] == {"order": [1, 2]}
    for suffix in ("md", "tex"):
        assert "007" in (run.folder / f"tables/leml-time.{suffix}").read_text(encoding="utf-8")


def test_a_second_run_recomputes_nothing(mixed):
    run, options = mixed
    again = reproduce("leml", run.folder, **options)
    pd.testing.assert_frame_equal(again.results["leml-scores"], run.results["leml-scores"])


def test_sclm_records_certified_gaps(tmp_path):
    small = IRIS[0][::3], IRIS[1][::3]
    run = reproduce("sclm", tmp_path, add_datasets={"iris": small}, **TINY)
    rows = run.results["sclm-scores"].groupby("method", sort=False)
    assert run.problems == []
    assert rows["relative_gap"].count().to_dict() == {
        "Euclidean": 0,
        "SVM": 0,
        "HDSL": 3,
        "SCLM (paper)": 3,
        "SCLM": 3,
        "Hybrid": 3,
    }
    assert rows.get_group("SCLM")["chosen"].str.contains("lambda_local").all()


def test_eq6_is_never_above_its_subset(tmp_path):
    run = reproduce("eq6", tmp_path, add_datasets={"iris": (IRIS[0][::3], IRIS[1][::3])}, **TINY)
    rows = run.results["eq6-scores"].set_index(["method", "lambda", "fold"])
    assert run.problems == [] and rows["certified"].all()
    assert (rows["lower_bound"]["Eq. 6"] <= rows["objective"]["dd, L1"]).all()
    assert [row[:2] for row in run.tables["eq6-sets"].rows] == [["iris", "30"], ["iris", "100"]]


def test_only_a_whole_run_is_published(mixed, tmp_path):
    run, _ = mixed
    for grid, standard, message in [
        ("quick", True, "Only the stated"),
        ("stated", False, "Only the stated"),
        ("stated", True, "incomplete"),
    ]:
        changed = replace(run, settings=run.settings | {"grid": grid, "standard": standard})
        with pytest.raises(ValueError, match=message):
            changed.publish(tmp_path)
    assert list(tmp_path.iterdir()) == []
    whole = {name: rows[rows["status"] == "ok"] for name, rows in run.results.items()}
    replace(changed, results=whole).publish(tmp_path)
    assert list(read_results(tmp_path)) == list(whole)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["LMN"]}, "No method is called 'LMN'"),
        ({"datasets": ["seed"]}, "data set"),
        ({"add_methods": {"lmnn": GaussianNB()}}, "Rename yours"),
        ({"add_methods": {"NB": GaussianNB}}, "instance"),
        ({"add_datasets": {"seeds": IRIS}}, "Rename yours"),
        ({"add_datasets": {"bare": (IRIS[0], None)}}, "no labels"),
        ({"out": PUBLISHED}, "published results"),
        ({}, "nothing to run"),
    ],
)
def test_bad_requests_fail_before_any_work(tmp_path, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        reproduce("leml", **TINY | {"out": tmp_path} | options)
    assert list(tmp_path.iterdir()) == []


def test_a_misspelt_option_fails_at_once():
    with pytest.raises(ValueError, match="smoothing"):
        Method(GaussianNB(), {"smoothing": [1, 2]})


def test_names_are_never_markup():
    table = Table("50% of it", ["a|b", "ξ"], [["[x]_$1\n&", "\\input{y}"]])
    assert table.markdown().splitlines()[2::2] == [
        r"| a\|b | ξ |",
        r"| \[x\]\_\$1 \& | \\input{y} |",
    ]
    assert r"\caption{50\% of it}" in table.latex()
    assert r"{[}x{]}\_\$1 \& & \textbackslash{}input\{y\} \\" in table.latex()
