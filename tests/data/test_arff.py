"""ARFF as its specification describes it."""

from pathlib import Path

import pytest

from workbench.data import DataError, DataWarning, read_dataset

pytestmark = pytest.mark.filterwarnings("error::workbench.data.DataWarning")

FILES = Path(__file__).parents[1] / "fixtures" / "files"
HEADER = "@relation r\n@attribute a real\n@attribute b real\n@attribute class {x,y}\n@data\n"
X = [[1, 2], [3, 4]]


@pytest.mark.parametrize("missing", ["error", "impute"])
def test_a_declared_category_is_not_missing(missing):
    data = read_dataset(FILES / "category-na.arff", text="encode", missing=missing)
    assert data.feature_names == ["region=AS", "region=EU", "region=NA", "b"]
    assert data.X[0].tolist() == [0, 0, 1, 1]


def test_the_recipe_keeps_the_category_and_the_other_marks(write):
    recipe = read_dataset(FILES / "category-na.arff", text="encode", missing="impute").recipe
    new = read_dataset(write("region,b\nNA,?\n"), None, recipe=recipe)
    assert new.X.tolist() == [[0, 0, 1, 2.5]]


def test_a_category_is_missing_on_request():
    with pytest.raises(DataError, match="row 6, column 'region' has no value"):
        read_dataset(FILES / "category-na.arff", text="encode", missing_values=["NA"])


@pytest.mark.parametrize("kind", ["string", "date", 'DATE "yyy"'])
def test_strings_and_dates_are_text(write, kind):
    path = write((FILES / "string.arff").read_text().replace("string", kind), "t.arff")
    with pytest.raises(DataError, match="'007': the column is text"):
        read_dataset(path)
    assert read_dataset(path, text="encode").feature_names == ["a=007", "a=010", "b"]


@pytest.mark.parametrize(
    ("name", "first"), [("tabs", "a"), ("comment", "a"), ("escaped-name", "driver's age")]
)
def test_separators_comments_and_escapes(name, first):
    data = read_dataset(FILES / f"{name}.arff")
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, ["x", "y"], [first, "b"])


def test_dropped_weights_are_reported(write):
    sparse = write(HEADER + "{0 1, 1 2}, {5}\n{0 3,1 4,2 y} {2}\n", "t.arff")
    for path in (FILES / "weights.arff", sparse):
        with pytest.warns(DataWarning, match="weights of 2 rows were dropped"):
            assert read_dataset(path).X.tolist() == X


@pytest.mark.parametrize(
    "rows",
    ["1 2 x\n3 , 4,\ty", "1,2,x% it's first\n3,4,'y'%", "1,'2',x,{1}\n3,4,y,", "{0 1,1 2}\n3,4,y"],
)
def test_other_spellings_of_the_rows(write, rows):
    data = read_dataset(write(HEADER + rows, "t.arff"))
    assert (data.X.tolist(), data.y.tolist()) == (X, ["x", "y"])


def test_a_category_may_start_with_a_percent_sign(write):
    text = HEADER.replace("{x,y}", "{%a, %b} %note") + "1,2,%a %note\n3, 4, %b"
    assert read_dataset(write(text, "t.arff")).y.tolist() == ["%a", "%b"]


def test_quotes_protect_a_value(write):
    labels = ["'?'", "NA", "'a, {b} % c'", r'"\u03b1\"\\"', "10%", "''"]
    header = f"@relation r\n@attribute a real[0,9]\n@attribute class{{{','.join(labels)}}}\n@data\n"
    data = read_dataset(write(header + "".join(f"1,{label}\n" for label in labels), "t.arff"))
    assert data.y.tolist() == ["?", "NA", "a, {b} % c", 'α"\\', "10%", "''"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "1,2,z", "line 6: column 'class' holds 'z'.* declared 'x', 'y'"),
        (HEADER + "1,NA,x", "line 6: column 'b' holds 'NA'.* write \\?"),
        (HEADER + "1,,x\n3,4,y", "row 6, column 'b' has no value"),
        (HEADER + "1,5,2,x", "line 6: the row has 4 values"),
        (HEADER + "1,2,'x", "line 6: a quotation mark"),
        (HEADER + "1,2,x,{heavy}", "weight 'heavy'"),
        (HEADER + "{3 1}", "index '3'"),
        (HEADER + "{0 1, 0 2}", "index '0' is repeated"),
        (HEADER + "{0 1, 1", "sparse row"),
        (HEADER.replace("b real", "b relational") + "1,2,x", "line 3: .*'relational'"),
        (HEADER.replace("y}", "y") + "1,2,x", "line 4: the categories of 'class'"),
        ("@relation r\n@data\n1", "no @attribute"),
    ],
)
def test_refusals_name_the_line_and_the_cause(write, content, message):
    with pytest.raises(DataError, match=message):
        read_dataset(write(content, "t.arff"))
