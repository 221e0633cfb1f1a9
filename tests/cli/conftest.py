import json
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from workbench.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        """The one line of a failure."""
        assert self.status != 0
        assert self.out == ""
        assert "Traceback" not in self.err
        last = self.err.splitlines()[-1]
        assert last.startswith("error: ")
        return last


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(shlex.split(line))
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def flowers(cli):
    """A table with a label column called `class`, also written to flowers.csv."""
    iris = load_iris()
    table = pd.DataFrame(iris.data[::3], columns=["sepal", "width", "petal", "größe"])
    table["class"] = np.array(["setosa", "versicolor", "virginica"])[iris.target[::3]]
    table.to_csv("flowers.csv", index=False)
    return table
