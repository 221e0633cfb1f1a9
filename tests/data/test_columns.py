"""Labels, missing cells, text columns, and reading a second file like the first."""

import json
from pathlib import Path
from warnings import catch_warnings

import pytest

from workbench.data import DataError, DataWarning, read_dataset

pytestmark = pytest.mark.filterwarnings("error::workbench.data.DataWarning")

PLAIN = "a,b,kind\n1,2,x\n5,4,y\n"
MIXED = "size,colour,kind\n1,red,x\n,blue,y\n8,,x\n3,red,y\n"


@pytest.mark.parametrize("label", ["b", "B", 1, -2, "1"])
def test_label_by_name_or_position(write, label):
    data = read_dataset(write(PLAIN), label, drop="kind")
    assert (data.X.tolist(), data.y.tolist(), data.label_name) == ([[1], [5]], [2, 4], "b")


def test_default_label(write):
    assert read_dataset(write("Class,a\n1,2\n3,4\n")).label_name == "Class"
    with pytest.warns(DataWarning, match="last column, 'b'"):
        assert read_dataset(write("a,b\n1,2\n3,4\n")).label_name == "b"
    with pytest.raises(DataError, match="label='kind' if it is the label"):
        read_dataset(write("kind,a,b\nx,1,2\ny,3,4\n"), -1)
    with pytest.raises(DataError, match="a measurement and not a class"):
        read_dataset(write("a,b\n1,2.5\n3,4.1\n"), -1)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["+1", "-1"], [1, -1]),
        (["1.0", "2.000000e+00"], [1, 2]),
        (["01", "1"], ["01", "1"]),
        (["None", "Na"], ["None", "Na"]),
    ],
)
def test_label_values(write, cells, labels):
    content = "a,class\n" + "".join(f"5,{cell}\n" for cell in cells)
    assert read_dataset(write(content)).y.tolist() == labels


def test_labels_that_look_alike(write):
    with pytest.warns(DataWarning, match="row 4, column 'kind' holds 'X'"):
        assert len(read_dataset(write(PLAIN + "2,2,X\n9,9,x\n")).class_counts) == 3


def test_missing_labels_are_never_imputed(write):
    path = write(PLAIN + "7,8,NA\n")
    with pytest.raises(DataError, match="row 4, column 'kind'"):
        read_dataset(path)
    with pytest.warns(DataWarning, match="starting with row 4"):
        assert read_dataset(path, missing="impute").y.tolist() == ["x", "y"]
    assert read_dataset(path, missing_values=[]).y[-1] == "NA"


def test_missing_cells_and_text(write):
    path = write(MIXED)
    with pytest.raises(DataError, match="row 2, column 'colour' holds 'red'"):
        read_dataset(path)
    with pytest.raises(DataError, match="row 3, column 'size' has no value"):
        read_dataset(path, text="encode")
    data = read_dataset(path, text="encode", missing="impute")
    assert data.feature_names == ["size", "colour=blue", "colour=red"]
    assert data.X.tolist() == [[1, 0, 1], [3, 1, 0], [8, 0, 1], [3, 0, 1]]
    with pytest.warns(DataWarning, match="left out"):
        data = read_dataset(path, text="drop", missing="drop")
    assert (data.X.tolist(), data.rows.tolist()) == ([[1], [8], [3]], [2, 4, 5])
    assert data.y.tolist() == ["x", "x", "y"]


def test_numbers_with_a_word_are_encoded_only_on_request(write):
    path = write("doors,kind\n2,x\n4,y\nmore,x\n")
    with pytest.raises(DataError, match=r"categorical=\['doors'\]"):
        read_dataset(path, text="encode")
    assert read_dataset(path, categorical="doors").feature_names[-1] == "doors=more"


def test_a_column_of_names_is_not_encoded(write):
    path = write("who,a,kind\n" + "".join(f"p{n},1,{'xy'[n % 2]}\n" for n in range(12)))
    with pytest.raises(DataError, match=r"drop=\['who'\]"):
        read_dataset(path, text="encode")


def test_a_column_of_one_value_is_never_the_label(write):
    path = Path(__file__).parents[1] / "fixtures" / "files" / "remarks.csv"
    for content in (path.read_text(), path.read_text().replace("Kama,checked", "Kama,")):
        with pytest.raises(DataError, match=r"'Remarks' holds only 'checked'.*label=.*drop="):
            read_dataset(write(content), missing="drop")
    data = read_dataset(path, drop="Remarks")
    assert (data.label_name, data.feature_names) == ("variety", ["area"])
    with pytest.raises(DataError, match="'target' holds only '0'"):
        read_dataset(write("a,target,kind\n1,0,x\n2,0,y\n"))


def test_one_class_is_read_on_request_and_for_prediction(write):
    recipe, path = read_dataset(write(PLAIN)).recipe, write("a,b,kind\n1,2,x\n5,4,x\n")
    assert read_dataset(path, "kind").y.tolist() == ["x", "x"]
    assert read_dataset(path, recipe=recipe).y.tolist() == ["x", "x"]


def test_a_last_column_that_hardly_repeats_is_not_the_label(write):
    path = write("kind,a,price\n" + "".join(f"{n % 2},0.5,{n * n % 23}\n" for n in range(14)))
    with pytest.raises(DataError, match=r"'price' has 12 different values in 14 rows.*label="):
        read_dataset(path)
    assert read_dataset(path, "kind").feature_names == ["a", "price"]


@pytest.mark.parametrize(("written", "name"), [("class", "class (2)"), ("class.1", "class.1")])
def test_a_second_copy_of_the_label_is_no_feature(write, written, name):
    path = write(f"class,a,{written}\n0,1.5,0\n1,2.5,1\n")
    with catch_warnings(action="ignore"):
        with pytest.raises(DataError, match="repeats the label"):
            read_dataset(path)
        assert read_dataset(path, drop=name).feature_names == ["a"]


def test_a_category_is_the_same_with_a_decimal_zero(write):
    recipe = read_dataset(write("doors,kind\n2,x\n4.0,y\n"), categorical="doors").recipe
    assert read_dataset(write("doors\n4\n2.0\n"), recipe=recipe).X.tolist() == [[0, 1], [1, 0]]


def test_repeated_names(write):
    with pytest.warns(DataWarning, match="share a name"):
        assert read_dataset(write("a,a,kind\n1,2,x\n")).feature_names == ["a", "a (2)"]


def test_columns_select_and_reorder(write):
    data = read_dataset(write(PLAIN), None, columns=["b", "a"])
    assert (data.X.tolist(), data.y) == ([[2, 1], [4, 5]], None)
    assert read_dataset(write("1,2\n"), None, columns=["b", "a"]).feature_names == ["b", "a"]
    with pytest.raises(DataError, match="no column 'c', 'd'"):
        read_dataset(write(PLAIN), None, columns=["a", "c", "d"])
    with pytest.raises(DataError, match="both the label and a feature"):
        read_dataset(write(PLAIN), "a", columns=["a"])


@pytest.fixture
def recipe(write):
    data = read_dataset(write(MIXED), text="encode", missing="impute")
    return json.loads(json.dumps(data.recipe, allow_nan=False))


def test_recipe_applies_the_training_values(write, recipe):
    data = read_dataset(write("note;Colour;size\nhi;blue;\nho;;100,5\n"), None, recipe=recipe)
    assert data.feature_names == ["size", "colour=blue", "colour=red"]
    assert data.X.tolist() == [[3, 1, 0], [100.5, 0, 1]]


def test_recipe_finds_the_label_if_there_is_one(write, recipe):
    assert read_dataset(write("kind,size,colour\ny,1,red\n"), recipe=recipe).y.tolist() == ["y"]
    assert read_dataset(write("size,colour,kind\n1,red,\n"), recipe=recipe).y is None
    assert read_dataset(write("size,colour\n1,red\n"), recipe=recipe).y is None


def test_recipe_reports_what_differs(write, recipe):
    with pytest.warns(DataWarning, match="row 2, column 'colour' holds 'green'"):
        assert read_dataset(write("size,colour\n2,green\n"), recipe=recipe).X.tolist() == [
            [2, 0, 0]
        ]
    with pytest.raises(DataError, match="no column 'colour'"):
        read_dataset(write("size,kind\n2,x\n"), recipe=recipe)
    with pytest.raises(DataError, match="version 2"):
        read_dataset(write(MIXED), recipe=recipe | {"version": 2})


def test_recipe_without_headers_matches_by_count(write):
    recipe = read_dataset(write("x,1,2\ny,3,4\n"), 0).recipe
    for content in ("x,5,6\n", "5,6\n", "left,right\n5,6\n"):
        assert read_dataset(write(content), None, recipe=recipe).X.tolist() == [[5, 6]]
    with pytest.raises(DataError, match="4 columns"):
        read_dataset(write("1,2,3,4\n"), None, recipe=recipe)
