import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from workbench.data import (
    DataError,
    balance_scale,
    data_folder,
    list_datasets,
    load_dataset,
    read_dataset,
)

NON_ZEROS = {"cnae9": 7233, "bbcsport": 85576, "bbc": 286774, "tdt2": 1224135, "dexter": 51911}


@pytest.mark.parametrize("entry", list_datasets(), ids=lambda entry: entry.name)
def test_every_data_set_loads(paper_data, entry):
    data = paper_data(entry.name, download=False)
    assert (data.X.shape, data.X.dtype) == (entry.shape, np.float64)
    assert len(set(data.feature_names)) == entry.shape[1]
    assert data.credit and data.terms
    assert sparse.issparse(data.X) == entry.sparse == (entry.name in NON_ZEROS)
    if entry.sparse:
        assert (data.X.format, data.X.nnz) == ("csr", NON_ZEROS[entry.name])
        assert np.array_equal(data.X.data, np.round(data.X.data))  # raw counts


def test_the_generated_balance_scale_is_the_published_one(paper_data):
    path = data_folder() / "balance-scale" / "balance-scale.data"
    if not path.exists():
        pytest.skip("the UCI file of Balance Scale is not in WORKBENCH_DATA")
    published, generated = read_dataset(path, 0), balance_scale()
    assert np.array_equal(published.X, generated.X)
    assert np.array_equal(published.y, generated.y)


def test_two_sets_need_no_files(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DATA", str(tmp_path))
    entries = json.loads(json.dumps([entry.to_json() for entry in list_datasets()]))
    assert [entry["name"] for entry in entries if entry["present"]] == ["balance", "digits"]
    assert load_dataset("Balance-Scale", download=False).X.shape == (625, 4)
    assert load_dataset("digits", download=False).X.shape == (1797, 64)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(DataError, match=r"'iris'.*seeds, sonar"):
        load_dataset("iris", download=False)


def test_the_package_needs_no_solver_and_no_plotting():
    code = "import sys, workbench.data; print({'cvxpy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
