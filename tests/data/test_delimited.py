"""A table as people save it gives the clean table's result, or a message with the cause."""

import gzip

import numpy as np
import pytest

from workbench.data import DataError, DataWarning, limits, read_dataset

pytestmark = pytest.mark.filterwarnings("error::workbench.data.DataWarning")

CLEAN = "größe,mass,kind\n1.5,1250.5,Rosé\n-2.25,980,Kama\n3,12,Rosé\n0.5,7,Kama\n"
BODY = CLEAN.partition("\n")[2]
X = [[1.5, 1250.5], [-2.25, 980], [3, 12], [0.5, 7]]
Y = ["Rosé", "Kama", "Rosé", "Kama"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "doubled tab": CLEAN.replace(",", "\t").replace("3\t", "3\t\t"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "thousands points": GERMAN.replace("1250", "1.250"),
    "thousands spaces": GERMAN.replace("1250", "1 250"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Harvest, 2024\n\n" + CLEAN,
    "padded title": "Harvest 2024,,\n,,\n" + CLEAN,
    "title over spaces": "Seeds of the 2024 harvest\n" + CLEAN.replace(",", " "),
    "blank rows": CLEAN.replace("Kama\n", "Kama\n\n  \n,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "padded quotes": CLEAN.replace("Kama", ' "Kama" '),
    "minus sign": CLEAN.replace("-", "−"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
}


@pytest.mark.parametrize("form", SAME)
def test_same_result_as_the_clean_file(write, form):
    data = read_dataset(write(SAME[form]))
    assert data.X.dtype == np.float64
    assert data.X.tolist() == X
    assert data.y.tolist() == Y
    assert data.feature_names == ["größe", "mass"]


def test_windows_encodings(write):
    with pytest.warns(DataWarning, match="Windows-1252"):
        assert read_dataset(write(CLEAN.encode("cp1252"))).y.tolist() == Y
    russian = write("вес,вид\n1,а\n2,б\n".encode("cp1251"))
    assert read_dataset(russian, encoding="cp1251").feature_names == ["вес"]


@pytest.mark.parametrize("sign", ["−", "é", "€", "µ", "草"])
def test_a_lone_sign_is_still_utf8(write, sign):
    assert read_dataset(write(f"a,b\n1,{sign}\n")).y.tolist() == [sign]


def test_no_header(write):
    data = read_dataset(write(BODY))
    assert (data.X.tolist(), data.feature_names) == (X, ["x0", "x1"])


def test_rows_are_numbered_as_in_an_editor(write):
    assert read_dataset(write("Title\n\n" + CLEAN)).rows.tolist() == [4, 5, 6, 7]


def test_a_title_over_bare_data_is_reported(write):
    with pytest.warns(DataWarning, match="Row 1, 'Harvest', was skipped"):
        assert read_dataset(write("Harvest\n" + BODY)).X.tolist() == X


@pytest.mark.parametrize(
    ("content", "message", "option", "first_row"),
    [
        ("a;k\n1,234;x\n2,500;y\n", "row 2, column 'a' holds '1,234'", {"decimal": ","}, [1.234]),
        ("a;k\n1.234;x\n2.500;y\n", "1.234 or 1234", {"decimal": ","}, [1234]),
        ('a,k\n"1,234",x\n5,y\n', "decimal=", {"decimal": "."}, [1234]),
        ("400,410,kind\n" + BODY, "header=True", {"header": True}, X[0]),
        ("9,8,rare\n" + BODY, "header=False", {"header": False}, [9, 8]),
        (CLEAN.replace("kind\n", "kind\nmm,g,\n"), r"skip_rows=\[2\]", {"skip_rows": [2]}, X[0]),
        ("a,b,c\n" + CLEAN, "row 2, column 'a'", {"skip_rows": 1}, X[0]),
    ],
)
def test_ambiguity_is_named_and_an_option_settles_it(write, content, message, option, first_row):
    with pytest.raises(DataError, match=message):
        read_dataset(write(content))
    assert read_dataset(write(content), **option).X[0].tolist() == first_row


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\ufeff", "empty"),
        ("".encode("utf-16"), "empty"),
        ("\n\n", "no rows"),
        ("a,b,kind\n", "no data below"),
        (CLEAN + "1,Kama\n", "row 6 has 2 cells"),
        (CLEAN + "1,2,Kama,4\n", "row 6 has 4 cells"),
        ("Kama,1\nKama,1,2\nRosa,3,4\n", "row 1 has 2 cells"),
        ("a,kind\n1,5,x\n2,5,y\n3,5,x\n", "row 1 has 2 cells"),
        ("oops,8,Kama\n" + BODY, "row 1 may be column names or data"),
        (CLEAN.replace("Kama", '"Kama', 1), "row 3 .* quotation marks"),
        (CLEAN.replace("980", "98O"), "row 3, column 'mass' holds '98O'"),
        (CLEAN.replace("980", "9_80"), "row 3, column 'mass' holds '9_80'"),
        (CLEAN.replace("980", "inf"), "row 3, column 'mass' holds 'inf'"),
        (CLEAN.replace("980", "1e999"), "not a finite number"),
        (CLEAN + CLEAN, "row 6, column 'größe'"),
        ("a;b;k\n1,5;2.5;x\n", "one decimal mark"),
        (bytes(range(256)), "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip"),
    ],
)
def test_refusals_name_the_cause(write, content, message):
    with pytest.raises(DataError, match=message):
        read_dataset(write(content))


@pytest.mark.parametrize("names", ["400,410,420", "400.5,410.5,1", "1,2,0", ",400,410,1"])
def test_a_header_of_numbers_is_not_taken_for_a_row(write, names):
    index = names.startswith(",")
    rows = "".join(f"{n}," * index + f"{n % 5}.25,{n % 3}.5,{n % 2}\n" for n in range(12))
    with pytest.raises(DataError, match="header=True or header=False"):
        read_dataset(write(f"{names}\n{rows}"), -1)
    assert read_dataset(write(f"{names}\n{rows}"), -1, header=True).X.shape == (12, 2)


def test_a_first_row_of_zeros_is_data(write):
    rows = "".join(f"{n % 5}.25,{n % 3}.5,{n % 2}\n" for n in range(12))
    assert read_dataset(write("0,0,0\n" + rows), -1).X.shape == (13, 2)


def test_paths_that_cannot_be_read(tmp_path, write):
    with pytest.raises(DataError, match=r"absent\.csv: cannot open"):
        read_dataset(tmp_path / "absent.csv")
    with pytest.raises(DataError, match="Save the data as CSV"):
        read_dataset(write("x", "old.xls"))


@pytest.mark.parametrize(
    "option",
    [{"header": 0}, {"missing": "mean"}, {"delimiter": ";;"}, {"sheet": 0}, {"format": "doc"}],
)
def test_wrong_options_are_named(write, option):
    with pytest.raises(DataError, match=f"{next(iter(option))}="):
        read_dataset(write(CLEAN), **option)


def test_size_limits(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(DataError, match="limit of 1,000 bytes"):
        read_dataset(write(gzip.compress(b"1,2\n" * 1000, mtime=0)))
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    with pytest.raises(DataError, match="limit of 10 cells"):
        read_dataset(write(CLEAN))
