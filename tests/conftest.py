import os

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture
def paper_data():
    """`load_dataset`, for tests that need the papers' data sets."""
    if not os.environ.get("WORKBENCH_DATA"):
        pytest.skip("set WORKBENCH_DATA to the folder of the papers' data sets")
    from workbench.data import load_dataset

    return load_dataset
