"""Row names and ids are no features, in training or in prediction."""

import io
import json
from pathlib import Path
from warnings import catch_warnings

import numpy as np
import pandas as pd
import pytest

from workbench.data import DataError, DataWarning, read_dataset

pytestmark = pytest.mark.filterwarnings("error::workbench.data.DataWarning")

FILES = Path(__file__).parents[1] / "fixtures" / "files"
SORTED = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)).round(2), columns=["a", "b"])
SORTED["kind"] = np.repeat(["p", "q"], 30)
SPLIT = SORTED.sample(45, random_state=0)
X = SPLIT[["a", "b"]].to_numpy().tolist()


def saved_again(table):
    return pd.read_csv(io.StringIO(table.to_csv()))


def with_levels(*levels):
    return SPLIT.set_axis(pd.MultiIndex.from_arrays(levels, names=[None] * len(levels)))


def with_first(name, values=SPLIT.index):
    return SPLIT.assign(**{name: values})[[name, *SPLIT]].to_csv(index=False)


INDEXED = {
    "shuffled": SPLIT,
    "text": SPLIT.rename(index="s{}".format),
    "dates": SPLIT.set_axis(pd.date_range("2020", periods=45)),
    "two levels": with_levels(SPLIT.index // 30, SPLIT.index % 30),
    "four levels": with_levels(SPLIT["kind"], SPLIT.index // 30, SPLIT.index % 2, SPLIT.index),
    "saved twice": saved_again(SPLIT),
    "saved three times": saved_again(saved_again(SPLIT)),
}


def test_the_reference_file():
    data = read_dataset(FILES / "pandas-index.csv")
    assert (data.feature_names, data.X[0].tolist()) == (["a", "b"], [-0.17, -0.42])


@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("form", INDEXED)
def test_a_pandas_index_is_left_out(tmp_path, form, kind):
    path = tmp_path / f"t.{kind}"
    if kind == "xlsx":
        INDEXED[form].to_excel(path)
    else:
        INDEXED[form].to_csv(path, sep="\t" if kind == "tsv" else ",")
    data = read_dataset(path)
    assert (data.feature_names, data.X.tolist()) == (["a", "b"], X)
    assert data.y.tolist() == SPLIT["kind"].tolist()
    assert read_dataset(path, recipe=data.recipe).X.tolist() == X


@pytest.mark.parametrize(
    "content",
    [
        '"","a","b","kind"\n"7",1.5,2,"p"\n"3",2.5,4,"q"\n',
        '"";"a";"b";"kind"\n"7";1,5;2;"p"\n"3";2,5;4;"q"\n',
        "...1,a,b,kind\n7,1.5,2,p\n3,2.5,4,q\n",
        "Title\n,a,b,kind\n7,1.5,2,p\n3,2.5,4,q\n",
        ",0,1,kind\n7,1.5,2,p\n3,2.5,4,q\n",
        ",0,1,2\n7,1.5,2,p\n3,2.5,4,q\n",
    ],
)
def test_other_headers_over_row_names(write, content):
    assert read_dataset(write(content)).X.tolist() == [[1.5, 2], [2.5, 4]]


@pytest.mark.parametrize(
    "content",
    [
        *map(with_first, ["id", "sample_id", "PassengerId", "index", "X", "V1", "plot no"]),
        with_first("id", SPLIT.index % 30),
        with_first("id", [f"s{n}" for n in SPLIT.index]),
        SPLIT.assign(id=SPLIT.index)[["a", "id", "b", "kind"]].to_csv(index=False),
        saved_again(SPLIT)[["a", "Unnamed: 0", "b", "kind"]].to_csv(index=False),
        INDEXED["two levels"].reset_index().to_csv(index=False),
        SPLIT.to_csv(header=False),
        INDEXED["text"].to_csv(header=False),
    ],
    ids=lambda content: content[:16],
)
def test_ids_are_left_out_with_a_warning(write, content):
    with pytest.warns(DataWarning, match=r"Ids were left out.*keep="):
        assert read_dataset(write(content)).X.tolist() == X


def test_ids_in_other_formats(tmp_path, write):
    values = SPLIT.reset_index()[["index", "a", "b"]].to_numpy()
    np.savez(tmp_path / "t.npz", X=values, y=SPLIT["kind"].tolist())
    header = "".join(f"@attribute {name} real\n" for name in ("ID", "a", "b"))
    write(header + "@attribute k {p,q}\n@data\n" + SPLIT.to_csv(header=False), "t.arff")
    for name in ("t.npz", "t.arff"):
        with pytest.warns(DataWarning, match="Ids were left out"):
            assert read_dataset(tmp_path / name).X.tolist() == X


@pytest.mark.parametrize(
    "content",
    [
        with_first("x0", SPLIT["a"]),
        with_first("X", SPLIT.index // 3),
        with_first("ID", SPLIT["a"]),
        with_first("site_id", SPLIT.index % 4),
        with_first("level_0", SPLIT.index % 2),
        with_first("price", SPLIT.index**2 * 37),
        with_first("price", SPLIT.index**2 * 37).partition("\n")[2],
        "...1,...2,...3,class\n" + with_first("c", SPLIT["a"]).partition("\n")[2],
    ],
    ids=lambda content: content[:16],
)
def test_measurements_stay(write, content):
    assert read_dataset(write(content)).X.shape == (45, 3)


def test_an_index_that_repeats_is_left_out_with_a_warning(write):
    with pytest.warns(DataWarning, match="though they repeat"):
        assert read_dataset(write(SPLIT.set_axis(SPLIT.index % 30).to_csv())).X.tolist() == X


def test_fractions_without_a_name_have_two_readings(write):
    path = write(SPLIT.set_axis(SPLIT.index / 8).to_csv())
    with pytest.raises(DataError, match=r"drop=\['x0'\] or keep=\['x0'\]"):
        read_dataset(path)
    assert read_dataset(path, drop="x0").X.tolist() == X


def test_a_count_under_any_name_may_not_give_the_class_away(write):
    path = write(with_first("plot"))
    with pytest.raises(DataError, match=r"gives the class away.*drop=\['plot'\].*keep="):
        read_dataset(path)
    assert read_dataset(path, keep="plot").feature_names == ["plot", "a", "b"]
    with pytest.warns(DataWarning, match="looks like an id"):
        assert read_dataset(write(with_first("plot", range(45)))).X.shape == (45, 3)


@pytest.mark.parametrize("option", [{"keep": 0}, {"keep": "x0"}, {"columns": [0, 1, 2]}])
def test_row_names_are_kept_on_request(write, option):
    data = read_dataset(write(SPLIT.to_csv()), **option)
    assert (data.feature_names, data.X[:, 0].tolist()) == (["x0", "a", "b"], SPLIT.index.tolist())


def test_row_names_still_count_as_a_position(write):
    path = write(SPLIT.to_csv())
    assert read_dataset(path, 3, drop=0).X.tolist() == X
    assert (
        read_dataset(write(SPLIT.set_index("kind").rename_axis(None).to_csv()), 0).X.tolist() == X
    )
    with pytest.raises(DataError, match="keep= asks for 'x0'"):
        read_dataset(path, None, drop=0, keep=0)


@pytest.mark.parametrize("has_label", [True, False])
@pytest.mark.parametrize("new", range(4))
@pytest.mark.parametrize("training", range(4))
def test_either_file_may_have_an_index_or_a_header(write, training, new, has_label):
    forms = [
        {"header": header, "index": index} for header in (True, False) for index in (True, False)
    ]
    with catch_warnings(action="ignore"):
        recipe = read_dataset(write(SORTED.to_csv(**forms[training]))).recipe
    path = write((SPLIT if has_label else SPLIT[["a", "b"]]).to_csv(**forms[new]))
    data = read_dataset(path, recipe=recipe)
    assert data.X.tolist() == X
    assert (data.y is not None) == has_label


def test_an_index_does_not_take_the_name_of_a_feature(write):
    table = SPLIT.rename(columns={"a": "x0", "b": "x1"})
    recipe = read_dataset(write(table.to_csv(index=False))).recipe
    path = write(table.to_csv())
    assert read_dataset(path, recipe=recipe).X.tolist() == X
    assert read_dataset(path).feature_names == ["x0", "x1"]


def test_an_index_in_the_place_of_a_feature_is_pointed_out(write):
    recipe = read_dataset(write("1,2,3,p\n4,5,6,q\n")).recipe
    with pytest.warns(DataWarning, match="taken as the feature 'x0'"):
        read_dataset(write(SPLIT[["a", "b"]].to_csv()), recipe=recipe)


def test_positions_with_two_readings_are_refused(write):
    recipe = read_dataset(write("n,a,b,class\n7,1,2,0\n3,3,4,1\n"), drop="n").recipe
    with pytest.raises(DataError, match="more than one way"):
        read_dataset(write("5,6,1\n7,8,0\n"), None, recipe=recipe)
    recipe = read_dataset(write("1,2,0\n3,4,1\n"), -1).recipe
    with pytest.raises(DataError, match="would make 'class' a feature"):
        read_dataset(write("class,a,b\n0,1,2\n"), None, recipe=recipe)


@pytest.mark.parametrize("case", json.loads((FILES / "index-recipes.json").read_text()))
def test_a_stored_recipe_that_uses_the_index_still_gets_it(write, case):
    table = SPLIT.assign(kind=SPLIT.index // 30).set_axis(case["columns"], axis=1)
    for new in (table, table.iloc[:, :2]):
        path = write(new.to_csv(header=case["header"]))
        with catch_warnings(action="ignore"):
            data = read_dataset(path, None, recipe=case["recipe"])
        assert data.X.tolist() == table.iloc[:, :2].reset_index().to_numpy().tolist()


@pytest.mark.parametrize("name", ["rowid", "subject", "Sample code number"])
def test_a_named_id_with_gaps_never_gives_the_class_away(name, tmp_path):
    rows = np.random.default_rng(0).permutation(4000)[:100]
    table = pd.DataFrame({name: rows, "a": np.sin(rows), "class": rows // 2000})
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(DataError, match="gives the class away"):
        read_dataset(tmp_path / "t.csv")


def test_the_coordinates_row_and_col_are_features(tmp_path):
    draws = np.random.default_rng(0).integers(500, size=(40, 3)) % [500, 500, 2]
    pd.DataFrame(draws, columns=["row", "col", "class"]).to_csv(tmp_path / "t.csv", index=False)
    assert read_dataset(tmp_path / "t.csv").feature_names == ["row", "col"]


@pytest.mark.parametrize("remarks", [["ok"] * 19 + ["redo"], [""] * 16 + ["a", "b"] * 2])
def test_a_column_of_remarks_is_not_the_label(remarks, tmp_path):
    table = pd.DataFrame({"a": np.sin(range(20)), "variety": [1, 2] * 10, "Remarks": remarks})
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(DataError, match="Which is the label"):
        read_dataset(tmp_path / "t.csv")


def test_a_first_column_that_counts_does_not_show_which_name_is_missing(tmp_path):
    rows = [f"{day}\t0.{day}\t1.{day}\t{'pq'[day % 2]}" for day in range(1, 13)]
    (tmp_path / "t.tsv").write_text("\n".join(["day\theight\tweight", *rows]))
    with pytest.raises(DataError, match="row_names=False"):
        read_dataset(tmp_path / "t.tsv")


def test_row_numbers_never_shift_the_columns_of_a_short_file(tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 2))
    np.savetxt(tmp_path / "train.csv", np.c_[X, np.arange(30) % 2], "%g", ",")
    np.savetxt(tmp_path / "new.csv", np.c_[np.arange(5), X[:5]], "%g", ",")
    recipe = read_dataset(tmp_path / "train.csv", label=-1).recipe
    with pytest.raises(DataError, match="row numbers"):
        read_dataset(tmp_path / "new.csv", recipe=recipe, label=None)


def test_an_index_that_was_moved_to_the_end_is_no_feature(tmp_path):
    table = pd.read_csv(FILES / "pandas-index.csv", index_col=0)
    table.assign(**{"": table.index}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(DataWarning, match="Ids were left out"):
        assert read_dataset(tmp_path / "t.csv").feature_names == ["a", "b"]


@pytest.mark.parametrize("name", ["amount_paid", "Bid", "uric_acid", "prepaid"])
def test_a_word_that_ends_in_id_names_a_measurement(name, tmp_path):
    amounts = np.sort(np.random.default_rng(0).integers(10**7, size=60))[SPLIT.index]
    (tmp_path / "t.csv").write_text(with_first(name, amounts))
    assert read_dataset(tmp_path / "t.csv").feature_names == [name, "a", "b"]
    (tmp_path / "t.csv").write_text(with_first("userid", amounts))
    with pytest.raises(DataError, match="looks like an id"):
        read_dataset(tmp_path / "t.csv")
