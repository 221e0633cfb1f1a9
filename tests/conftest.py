import os
import signal
from importlib.util import find_spec

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture
def paper_data():
    """`load_dataset`, for tests that need the papers' data sets."""
    if not os.environ.get("WORKBENCH_DATA"):
        pytest.skip("set WORKBENCH_DATA to the folder of the papers' data sets")
    from workbench.data import load_dataset

    return load_dataset


def pytest_collection_modifyitems(items):
    for item in items:
        values = getattr(getattr(item, "callspec", None), "params", {}).values()
        is_named = any(isinstance(value, str) and value == "ecos" for value in values)
        if (is_named or item.get_closest_marker("ecos")) and not find_spec("ecos"):
            item.add_marker(pytest.mark.skip(reason="ECOS is not installed"))


@pytest.fixture
def terminal():
    """SIGINT works as in a terminal. A shell ignores it for a job in the background."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


@pytest.fixture
def so_far():
    """The result that a call's `Interrupted` carries. The call must raise one."""
    from workbench import Interrupted

    def result_of(call, *args, **options):
        with pytest.raises(KeyboardInterrupt) as caught:
            call(*args, **options)
        assert isinstance(caught.value, Interrupted)
        return caught.value.result

    return result_of
