import csv
import io
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split

import workbench as wb
from workbench.estimators.mining import Miner


@pytest.fixture
def fitted(cli, flowers):
    """The predictions of m.wb for the rows that it was fitted on."""
    assert cli("fit flowers.csv --out m.wb").status == 0
    return wb.load("m.wb").predict(flowers.drop(columns="class")).tolist()


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("--order 1 --neighbors 3", wb.LEML(3, order=1, random_state=0)),
        ("--regions 2 --seed 4 --set n_rounds=2", wb.SCLM(n_regions=2, n_rounds=2, random_state=4)),
        ("--set n_ramps=4", wb.HybridLearner(n_ramps=4, random_state=0)),
        ("--set alpha=2", wb.LEML(alpha=2, random_state=0)),
        ("--cv 2 --order 2", wb.LEMLCV(cv=2, order=2, random_state=0)),
    ],
)
def test_fit_gives_the_model_that_python_does(flags, model, cli, flowers):
    result = cli(f"fit flowers.csv --out m.wb --json {flags}").json
    model.fit(flowers.drop(columns="class"), flowers["class"])
    assert result["method"] == type(model).__name__
    assert result["certificate"]["objective"] == pytest.approx(model.solution_.objective)
    assert wb.load("m.wb").get_params() == model.get_params()


def test_columns_are_matched_by_name(cli, flowers, fitted):
    new = flowers.iloc[:, ::-1].drop(columns="class").assign(note="late")
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    outcome = cli("predict m.wb new.csv")
    expected = [f"{row},{label}" for row, label in enumerate(fitted, start=2)]
    assert outcome.out.splitlines() == ["row,prediction", *expected]
    assert "Accuracy" not in outcome.err
    new.drop(columns="petal").to_csv("new.csv", index=False)
    assert "no column 'petal'" in cli("predict m.wb new.csv").error


def test_rows_without_a_label_are_classified_but_not_scored(cli, flowers, fitted):
    flowers.loc[:9, "class"] = None
    flowers.to_csv("new.csv", index=False)
    result = cli("predict m.wb new.csv --json --probabilities").json
    assert result["predictions"] == fitted
    assert result["labelled"] == 40
    assert result["accuracy"] == np.mean(flowers["class"][10:] == fitted[10:])
    assert np.sum(result["probabilities"], axis=1) == pytest.approx(1)


def test_training_rows_are_scored_apart(cli, flowers):
    flowers[::2].to_csv("train.csv", index=False)
    flowers[1::2].to_csv("test.csv", index=False)
    cli("fit train.csv --out m.wb")
    test, both, train = (
        cli(f"predict m.wb {name}.csv --json") for name in ("test", "flowers", "train")
    )
    assert (both.json["labelled"], both.json["labelled_new"]) == (50, 25)
    assert both.json["accuracy_new"] == test.json["accuracy"] == test.json["accuracy_new"]
    assert train.json["accuracy_new"] is None
    assert "25 of them equal a training row" in both.err and "training row" not in test.err


def test_a_class_that_the_model_lacks_is_named(cli, flowers, fitted):
    flowers.replace("setosa", "setosa.").to_csv("new.csv", index=False)
    assert "no class 'setosa.'" in cli("predict m.wb new.csv").err


def test_noise_with_a_pandas_index_scores_chance(cli):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 2)), columns=["a", "b"])
    table["label"] = np.repeat(["p", "q"], 600)
    train, test = train_test_split(table, train_size=300, random_state=0)
    train.to_csv("train.csv")
    test.to_csv("test.csv")
    cli("fit train.csv --out m.wb")
    assert wb.load("m.wb").feature_names_in_.tolist() == ["a", "b"]
    assert cli("predict m.wb test.csv --json").json["accuracy"] == pytest.approx(0.5, abs=0.05)
    cli("fit train.csv --out m.wb --keep x0")
    assert cli("predict m.wb test.csv --json").json["accuracy"] > 0.85


def test_a_short_header_names_its_flag(cli):
    path = Path(__file__).parents[1] / "fixtures" / "files" / "short-header.tsv"
    Path("a.tsv").write_text(path.read_text())
    assert "--row-names or --no-row-names" in cli("fit a.tsv --out m.wb").error
    assert cli("fit a.tsv --out m.wb --no-row-names --neighbors 1 --json").json["shape"] == [4, 3]


def test_encoding_and_imputation_carry_over(cli, flowers):
    flowers.insert(0, "soil", ["clay", "sand"] * 25)
    flowers.loc[3, "petal"] = None
    flowers.to_csv("a.csv", index=False)
    assert "As flags: --text" in cli("fit a.csv --out m.wb").error
    assert "As flags: --missing" in cli("fit a.csv --out m.wb --text encode").error
    assert cli("fit a.csv --out m.wb --text encode --missing impute").status == 0
    flowers.iloc[[3]].to_csv("new.csv", index=False)
    assert cli("predict m.wb new.csv --json").json["predictions"] == ["setosa"]
    features = [row["feature"] for row in cli("explain m.wb --json").json["importances"]]
    assert "soil=clay" in features


def test_labels_stay_text_in_a_spreadsheet(cli, flowers):
    flowers["class"] = flowers["class"].map({"setosa": "=1+1;=é", "versicolor": "-1"}).fillna("+1")
    flowers.to_csv("a.csv", index=False)
    cli("fit a.csv --out m.wb")
    assert cli("predict m.wb a.csv --out p.csv --quiet") == (0, "", "")
    text = Path("p.csv").read_text(encoding="utf-8")
    assert text.startswith('\N{BYTE ORDER MARK}row,prediction\n2,"\'=1+1;=é"')
    assert {row[1] for row in csv.reader(io.StringIO(text))} >= {"-1", "+1"}
    assert cli("predict m.wb a.csv --json").json["predictions"][0] == "=1+1;=é"
    flowers[-9:].to_csv("numbers.csv", index=False)
    assert cli("predict m.wb numbers.csv --json").json["accuracy"] > 0.7


@pytest.mark.parametrize("label", ["plain", "é;\n="])
def test_predict_replaces_only_its_own_table(label, cli, flowers):
    flowers.replace("setosa", label).to_csv("a.csv", index=False)
    cli("fit a.csv --out m.wb")
    Path("p.csv").touch()
    for flags in ("", "--probabilities", ""):
        assert cli(f"predict m.wb a.csv --out p.csv {flags}").status == 0
    for content in (b"row,prediction,checked\n2,x,yes\n", b"\xff\0" * 99_000, b"\nnotes"):
        Path("p.csv").write_bytes(content)
        assert "not an earlier prediction" in cli("predict m.wb a.csv --out p.csv").error
        assert Path("p.csv").read_bytes() == content


@pytest.fixture
def counts(cli):
    y = np.arange(30) % 2
    X = sparse.csr_array(
        np.random.default_rng(0).poisson(0.3 + 2 * (np.arange(8) % 2 == y[:, None]))
    )
    mmwrite("news.mtx", X)
    Path("news.classes").write_text("\n".join(map(str, y)))
    Path("news.terms").write_text("\n".join("abcdefgh"))
    return X, y


def test_counts_are_weighted_inside_the_model(cli, counts):
    X, y = counts
    assert cli("fit news.mtx --out m.wb --json").json["tfidf"]
    rows = TfidfTransformer(sublinear_tf=True).fit_transform(X)
    expected = wb.SCLM(random_state=0).fit(rows, y).predict_proba(rows).tolist()
    assert wb.load("m.wb").predict_proba(X).tolist() == expected
    assert cli("predict m.wb news.mtx --probabilities --json").json["probabilities"] == expected
    assert cli("predict m.wb news.mtx --json").json["labelled_new"] == 0
    assert cli("explain m.wb --json").json["importances"][0]["feature"] in "abcdefgh"
    assert not cli("fit news.mtx --out m.wb --no-tfidf --json").json["tfidf"]


@pytest.mark.parametrize("extra", ["", " 99:1"])
def test_an_svmlight_file_may_use_other_indices(extra, cli, counts):
    X, y = counts
    dump_svmlight_file(X.toarray(), y, "a.svm")
    cli("fit a.svm --out m.wb")
    Path("new.svm").write_text(f"1 1:3 3:2 5:2{extra}\n0 2:3 4:2 6:2\n")
    assert cli("predict m.wb new.svm --json").json["predictions"] == [1, 0]


def test_a_catalogue_name_stands_for_a_file(cli):
    assert cli("fit balance --out m.wb --set n_rounds=1").status == 0
    assert cli("predict m.wb balance --json").json["accuracy"] > 0.7
    Path("new.csv").write_text("right weight,right distance,left weight,left distance\n5,5,1,1\n")
    assert cli("predict m.wb new.csv").out == "row,prediction\n2,R\n"
    assert "--drop cannot apply" in cli("fit balance --out m.wb --drop 0").error
    assert "no column" in cli("predict m.wb digits").error


def test_a_model_from_python(cli, flowers):
    X, y = flowers.drop(columns="class"), flowers["class"]
    wb.save(model := wb.LEML().fit(X, y), "named.wb")
    flowers.iloc[:, ::-1].to_csv("new.csv", index=False)
    assert cli("predict named.wb new.csv --json").json["predictions"] == model.predict(X).tolist()
    wb.save(wb.LEML().fit(X.to_numpy(), y), "bare.wb")
    outcome = cli("predict bare.wb flowers.csv --json")
    assert outcome.json["predictions"] == model.predict(X).tolist()
    assert "by position" in outcome.err
    wb.save(model.solution_, "solution.wb")
    assert "not a classifier" in cli("predict solution.wb flowers.csv").error


def test_an_uncertified_fit_warns_in_flags(cli, flowers):
    outcome = cli("fit flowers.csv --out m.wb --max-iter 0 --tol 1e-12 --quiet")
    (line,) = outcome.err.splitlines()
    assert outcome.status == 0
    assert line.startswith("warning: LEML is not certified")
    assert "--max-iter" in line


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit flowers.csv --out ./flowers.csv", "would destroy"),
        ("fit flowers.csv --out link.csv", "would destroy"),
        ("fit flowers.csv --out news.terms", "not a saved model"),
        ("fit absent.csv --out no/m.wb", "there is no folder"),
        ("fit flowers.csv --out .", "is a folder"),
        ("fit absent.csv --out m.wb", "no file 'absent.csv'"),
        ("fit flowers.csv --out m.wb --method leml --regions 2", "--regions does not apply"),
        ("fit flowers.csv --out m.wb --set colour=red", "no parameter 'colour'"),
        ("fit flowers.csv --out m.wb --neighbors 99", "(As flags: --neighbors)"),
        ("fit flowers.csv --out m.wb --tfidf", "is for counts"),
        ("predict m.wb flowers.csv --out m.wb", "would destroy"),
        ("predict m.wb news.mtx --out news.classes", "would destroy"),
        ("predict m.wb news.mtx --out flowers.csv", "not an earlier prediction"),
        ("predict m.wb news.mtx --out link.csv", "not an earlier prediction"),
        ("predict m.wb flowers.csv --out p.xlsx", "writes CSV"),
        ("predict m.wb flowers.csv --label kind", "no column 'kind'"),
        ("predict flowers.csv m.wb", "not a model"),
        ("explain absent.wb", "absent.wb: No such file"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(line, message, cli, fitted, counts):
    Path("link.csv").symlink_to("flowers.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in cli(line).error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("owner", "during", "status"),
    [(Miner, "leave_one_out", "interrupted"), (wb.LEML, "kneighbors", "optimal")],
)
def test_ctrl_c_saves_the_fit_and_exits_with_130(
    owner, during, status, cli, flowers, terminal, monkeypatch
):
    method = getattr(owner, during)

    def pressing_ctrl_c(*arguments, **keywords):
        signal.raise_signal(signal.SIGINT)
        return method(*arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(owner, during, pressing_ctrl_c)
        outcome = cli("fit flowers.csv --out m.wb")
    assert outcome.status == 130 and "saved it as m.wb" in outcome.out
    assert wb.load("m.wb").solution_.status == status
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
