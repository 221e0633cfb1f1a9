"""Workbooks, ARFF and the matrix formats."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from scipy import sparse
from scipy.io import mmwrite, savemat

from workbench.data import DataError, read_dataset

pytestmark = pytest.mark.filterwarnings("error::workbench.data.DataWarning")

X = np.array([[1.5, 0], [0, 2], [3, 4]])
Y = ["a", "b", "a"]
MTX = "%%MatrixMarket matrix coordinate real general\n"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_xlsx_with_notes_a_title_and_a_margin(tmp_path):
    rows = [["Title"], [], [None, "u", "v", "kind"], [None, 1.234, "2,5", "a"], [None, 3, 4, 7]]
    data = read_dataset(workbook(tmp_path / "t.xlsx", notes=[["Read me"]], data=rows))
    assert (data.X.tolist(), data.y.tolist()) == ([[1.234, 2.5], [3, 4]], ["a", "7"])
    assert (data.feature_names, data.rows.tolist()) == (["u", "v"], [4, 5])


def test_xlsx_with_two_tables(tmp_path):
    path = workbook(tmp_path / "t.xlsx", one=[["u", "k"], [1, "a"]], two=[["u", "k"], [2, "b"]])
    with pytest.raises(DataError, match=r"'one', 'two'.*sheet="):
        read_dataset(path)
    assert read_dataset(path, sheet="two").X.tolist() == [[2]]


@pytest.mark.parametrize("rows", ["1.5,0,a\n0,2,b\n3,4,a\n", "{0 1.5}\n{1 2,2 b}\n{0 3,1 4}\n"])
@pytest.mark.parametrize("name", ["t.arff", "t.txt"])
def test_arff(write, rows, name):
    header = "% note\n@RELATION r\n@attribute\t'größe x'\tINTEGER\n@attribute v real\n"
    data = read_dataset(write(header + "@attribute k {a,b}\n@data\n" + rows, name))
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), Y)
    assert data.feature_names == ["größe x", "v"]


def test_arff_nominal_and_missing(write):
    header = "@relation r\n@attribute g {1,2}\n@attribute v real\n@attribute k {a,b}\n@data\n"
    path = write(header + "1,5,a\n% note\n2,?,b\n", "t.arff")
    with pytest.raises(DataError, match="row 8, column 'v'"):
        read_dataset(path, text="encode")
    assert read_dataset(path, text="encode", missing="impute").X.tolist() == [[1, 0, 5], [0, 1, 5]]


@pytest.mark.parametrize("name", ["t.svm", "t.txt", "t"])
def test_svmlight(write, name):
    data = read_dataset(write("\ufeff+1 1:1.5\r\n-1 2:2 # note\r\n+1 1:3 2:4\r\n", name))
    assert (data.X.format, data.X.indices.dtype) == ("csr", np.int32)
    assert (data.X.toarray().tolist(), data.y.tolist()) == (X.tolist(), [1, -1, 1])


def test_svmlight_indices_keep_their_meaning_in_a_second_file(write):
    recipe = read_dataset(write("1 0:1 3:1\n2 1:1\n", "t.svm")).recipe
    for row, expected in [("0 1:7", [0, 7, 0, 0]), ("0 3:7 9:1", [0, 0, 0, 7])]:
        data = read_dataset(write(row, "new.svm"), None, recipe=recipe)
        assert data.X.toarray().tolist() == [expected]


def test_matrix_market_in_the_bbc_layout(tmp_path, write):
    stream = io.BytesIO()
    mmwrite(stream, sparse.coo_matrix(X.T))
    path = write(gzip.compress(stream.getvalue()), "t.mtx.gz")
    write("%Clusters 2 a,b\n%Objects\n1 1\n0 0\n2 0\n", "t.classes")
    write("null\n£5\n", "t.terms")
    data = read_dataset(path)
    assert (data.X.toarray().tolist(), data.y.tolist()) == (X.tolist(), Y)
    assert (data.name, data.feature_names) == ("t", ["null", "£5"])
    with pytest.raises(DataError, match="does not fit 4 labels"):
        read_dataset(path, label_file=write("a\nb\na\nb\n", "labels.txt"))


def test_square_matrix_market_needs_an_orientation(write):
    path, labels = write(MTX + "2 2 1\n1 2 5\n", "t.mtx"), write("a\nb\n", "y.txt")
    with pytest.raises(DataError, match="transpose="):
        read_dataset(path, label_file=labels)
    assert read_dataset(path, label_file=labels, transpose=True).X[1, 0] == 5


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.svm", "1 1:2\n1 1:2,5\n", "row 2 holds '1 1:2,5'"),
        ("t.svm", "1 1:nan\n", "row 1, column 'x1' has no value"),
        ("t.svm", "1 2000000000:1\n", "over the limit"),
        ("t.mtx", MTX + "2 3 1\n1 1 1,5\n", "row 3 holds '1 1 1,5'"),
        ("t.mtx", MTX.replace("real", "integer") + "2 3 1\n1 1 1.5\n", "row 3"),
        ("t.mtx", MTX + "2 3 2\n1 1 1\n", "Truncated"),
        ("t.mtx", MTX + "2 3 1\n9 1 1\n", "Matrix Market"),
        ("t.mtx", MTX + "2 3 1\n1 1 1\n", "label_file="),
        ("t.mtx", MTX + "9 9 90000000000\n", "over the limit"),
        ("t.arff", "@relation r\n@attribute a real\n@data\n1,2\n", "line 4"),
        *[(f"t.{kind}", "words " * 50, "not a readable") for kind in ("xlsx", "mat", "npz", "mtx")],
    ],
)
def test_damaged_files(write, name, content, message):
    with pytest.raises(DataError, match=message):
        read_dataset(write(content, name))


@pytest.mark.parametrize("labels", [np.array(Y), np.array(Y, dtype=object)])
def test_mat_with_text_labels(tmp_path, labels):
    savemat(tmp_path / "t.mat", {"fea": sparse.csc_matrix(X), "gnd": labels})
    data = read_dataset(tmp_path / "t.mat")
    assert (data.X.toarray().tolist(), data.y.tolist()) == (X.tolist(), Y)


def test_mat_variables_are_chosen_by_name(tmp_path):
    path = tmp_path / "t.mat"
    savemat(path, {"A": X, "B": X.T.astype(np.uint16), "p": [1.0, 2, 1], "q": [5, 5, 6]})
    with pytest.raises(DataError, match=r"'A', 'B'.*variable="):
        read_dataset(path)
    with pytest.raises(DataError, match=r"'p', 'q'.*label="):
        read_dataset(path, variable="A")
    data = read_dataset(path, "p", variable="B")
    assert (data.X.dtype, data.X.shape, data.y.tolist()) == (np.float64, (3, 2), [1, 2, 1])


def test_npz(tmp_path, write):
    path = tmp_path / "t.npz"
    np.savez(path, X=X.astype(np.float32), y=np.array(Y, dtype="S"), feature_names=["u", "v"])
    data = read_dataset(path, drop="u")
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == ([[0], [2], [4]], Y, ["v"])
    np.savez(path, table=X)
    assert read_dataset(path, -1).y.tolist() == [0, 2, 4]
    sparse.save_npz(path, sparse.csr_array(X))
    assert read_dataset(path, label_file=write("label\na\nb\na\n")).y.tolist() == Y


def test_no_format_picks_a_label_of_one_value(tmp_path, write):
    np.savez(tmp_path / "t.npz", X=X, weights=np.ones(3))
    savemat(tmp_path / "t.mat", {"X": X, "y": np.zeros(3)})
    workbook(tmp_path / "t.xlsx", one=[["u", "k", "note"], [1, "a", "ok"], [2, "b", "ok"]])
    write("@attribute u real\n@attribute note {ok,bad}\n@data\n1,ok\n2,ok\n", "t.arff")
    for kind in ("npz", "mat", "xlsx", "arff"):
        with pytest.raises(DataError, match=r"holds only .*label="):
            read_dataset(tmp_path / f"t.{kind}")


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "t.npz", X=X, y=np.array(Y, dtype=object))
    with pytest.raises(DataError, match="Object arrays"):
        read_dataset(tmp_path / "t.npz")


def test_npz_size_is_judged_by_its_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as archive, archive.open("X.npy", "w") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(stream, header)
    with pytest.raises(DataError, match="over the limit"):
        read_dataset(tmp_path / "t.npz")
