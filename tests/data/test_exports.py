"""Files as R, NumPy and other programs write them."""

from pathlib import Path

import pytest

from workbench.data import DataError, DataWarning, read_dataset

pytestmark = pytest.mark.filterwarnings("error::workbench.data.DataWarning")

FILES = Path(__file__).parents[1] / "fixtures" / "files"
R_TABLE = (FILES / "r-table.txt").read_text()
R_VALUES = [[1.5, 2], [3.5, 4], [2.5, 1]]


@pytest.mark.parametrize("delimiter", " \t,;")
def test_the_row_names_of_r_are_left_out(write, delimiter):
    data = read_dataset(write(R_TABLE.replace(" ", delimiter), "t.txt"))
    assert (data.feature_names, data.X.tolist()) == (["a", "b"], R_VALUES)
    assert data.y.tolist() == ["x", "y", "x"]


def test_unquoted_row_names_need_tabs_or_a_stated_header(write):
    bare = R_TABLE.replace('"', "")
    with pytest.raises(DataError, match="row 1 has 3 cells"):
        read_dataset(write(bare))
    for content, header in [(bare, True), (bare.replace(" ", "\t"), None)]:
        with pytest.warns(DataWarning, match="one name short"):
            assert read_dataset(write(content), header=header).X.tolist() == R_VALUES


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("form", ["{}", '"{}"'])
@pytest.mark.parametrize("delimiter", "\t ;,")
def test_a_short_header_has_two_readings(write, delimiter, form, header):
    lines = (FILES / "short-header.tsv").read_text().splitlines()
    path = write("\n".join(delimiter.join(map(form.format, line.split())) for line in lines))
    with pytest.raises(DataError, match=r"label, lacks a name.*False.*a row name.*row_names=True"):
        read_dataset(path, header=header)
    data = read_dataset(path, header=header, row_names=False)
    assert (data.feature_names, data.X[0].tolist()) == (
        ["age", "height", "weight"],
        [23, 170.5, 60.1],
    )
    assert data.y.tolist() == list("abab")
    data = read_dataset(path, header=header, row_names=True)
    assert (data.feature_names, data.X[0].tolist()) == (["age", "height"], [170.5, 60.1])


@pytest.mark.parametrize("row_names", [True, False])
def test_the_recipe_settles_a_short_header(row_names):
    data = read_dataset(FILES / "short-header.tsv", row_names=row_names)
    again = read_dataset(FILES / "short-header.tsv", recipe=data.recipe)
    assert (again.X.tolist(), again.y.tolist()) == (data.X.tolist(), data.y.tolist())


def test_a_count_is_a_row_name_if_the_header_ends_in_the_label(write):
    rows = "1\t1.5\t2\tx\n2\t3.5\t4\ty\n3\t2.5\t1\tx\n"
    with pytest.warns(DataWarning, match="one name short"):
        assert read_dataset(write("a\tb\tkind\n" + rows), label="kind").X.tolist() == R_VALUES
    with pytest.raises(DataError, match="row_names=False"):
        read_dataset(write("id\ta\tb\n" + rows))


def test_row_names_is_not_ignored_under_a_full_header():
    with pytest.raises(DataError, match="drop= and keep="):
        read_dataset(FILES / "pandas-index.csv", row_names=False)


def test_measurements_are_not_row_names(write):
    with pytest.raises(DataError, match="row 1 has 2 cells"):
        read_dataset(write("a\tb\n1.5\t2\tx\n3.5\t4\ty\n"))


def test_the_comment_of_savetxt_names_the_columns():
    data = read_dataset(FILES / "savetxt.csv")
    assert (data.label_name, data.y.tolist()) == ("label", [0, 1])
    assert (data.feature_names, data.X.tolist()) == (["a", "b"], [[1, 2], [3, 4]])


def test_a_number_sign_may_belong_to_a_name(write):
    assert read_dataset(write("# of seeds,class\n4,x\n")).feature_names == ["# of seeds"]
    recipe = read_dataset(write("class,# seeds\nx,4\n")).recipe
    assert read_dataset(write("# seeds,class\n7,x\n"), recipe=recipe).X.tolist() == [[7]]


def test_double_is_real_in_matrix_market():
    data = read_dataset(FILES / "double.mtx", label=None)
    assert data.X.toarray().tolist() == [[1.5, 0], [0, 2.5], [0, 0]]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_gives_the_encoding(write, encoding):
    assert read_dataset(write("\ufeffa,class\n1,α\n".encode(encoding))).y.tolist() == ["α"]


def test_no_other_code_page_is_guessed(write):
    with pytest.raises(DataError, match="Pass encoding="):
        read_dataset(write("größe,class\n1,grün\n2,müde\n".encode("cp850")))
