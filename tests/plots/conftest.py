import matplotlib.pyplot as plt
import numpy as np
import pytest

import workbench as wb


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def points():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    return rng.normal(size=(40, 3)) + np.outer(y, [1.5, 1.0, 0.0]), y


@pytest.fixture(scope="session")
def comparison(points):
    problem = wb.SCLMProblem(points[0], wb.neighbor_triplets(*points, 2, 2), floor=0.1)
    return wb.compare(problem, ["clarabel", "fw", "corrective-fw", "missing"], max_iter=150)


@pytest.fixture
def two_regions():
    local = [wb.LocalAtoms([[1.0, -1.0, 0.0]], [2.0]), wb.LocalAtoms([[0.0, 1.0, 1.0]], [3.0])]
    return wb.CompositionalMetric([1.0, 0.0, 0.5], local, 0.1, ["east", "west"])
