import pytest

import workbench as wb


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.wb"


@pytest.fixture
def reloaded(path):
    def reload(item):
        wb.save(item, path)
        return wb.load(path)

    return reload
