"""A sum of blocks on new rows, against its formula written out."""

import pickle

import numpy as np
import pandas as pd
import pytest
from own_blocks import Roots, canberra, cityblock, squares
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import StandardScaler

import workbench as wb

rng = np.random.default_rng(0)
X, NEW = (rng.normal(size=(n, 4)) * (rng.random((n, 4)) < 0.7) for n in (60, 25))
X[1], NEW[0] = X[0], X[0]
y, REGIONS = np.arange(60) % 3, np.array(["east", "west", "north"])[np.arange(60) // 20]
TRIPLETS, NAMES = wb.random_triplets(y, 80, random_state=0), list("abcd")
B, L, W = rng.normal(size=(4, 3)), rng.normal(size=(3, 3)), np.array([0.5, 2.0, 0.0, 1.0])
F = wb.SetFunction.from_coverage({(0, 1): 0.6, (1,): 0.3}, 2)
REG = wb.Trace(bound=50)
# A block, its value, and its distance between two rows.
TWINS = [
    (wb.Weights(REG), W, lambda x, z: W @ (x - z) ** 2),
    (wb.Weights(REG, power=1, on=B), W[:3], lambda x, z: W[:3] @ abs((x - z) @ B)),
    (wb.Weights(REG, power=3, on=squares), W, lambda x, z: W @ abs(x * x - z * z) ** 3),
    (wb.Matrix(REG, on=B, region="west"), L.T @ L, lambda x, z: sum((L @ ((x - z) @ B)) ** 2)),
    (
        wb.Submodular(on=[3, 1], region="east"),
        F,
        lambda x, z: 0.6 * max((x - z)[[3, 1]] ** 2) + 0.3 * (x - z)[1] ** 2,
    ),
    (
        wb.Mixture([cityblock, canberra], REG),
        W[:2],
        lambda x, z: 0.5 * sum(abs(x - z)) + 2 * sum(abs(x - z) / (1 + abs(x) + abs(z))),
    ),
    (wb.Fixed(0.1, on=[0, 2]), None, lambda x, z: 0.1 * sum((x - z)[[0, 2]] ** 2)),
    (Roots(9.0), W, lambda x, z: W @ np.sqrt(abs(x - z))),
]
SUMS = [*([k] for k in range(len(TWINS))), [0, 3, 6], [1, 4], list(range(len(TWINS)))]


def built(chosen, rows=X):
    blocks, values, twins = zip(*(TWINS[k] for k in chosen), strict=True)

    def slow(A, B, regions):
        def one(x, z, region):
            both = zip(blocks, twins, strict=True)
            return sum(d(x, z) for block, d in both if block.region in (None, region))

        regions = [None] * len(A) if regions is None else regions
        return np.sqrt([[one(x, z, r) for z in B] for x, r in zip(A, regions, strict=True)])

    return wb.Problem(rows, TRIPLETS, blocks, REGIONS).metric(*values), slow


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("chosen", SUMS, ids=str)
def test_distances_and_neighbours_match_the_formula(chosen, stored):
    metric, slow = built(chosen, stored(X))
    regions = REGIONS[::2][:25] if metric.n_regions > 1 else None
    expected, close = slow(NEW, X, regions), {"atol": 1e-7, "rtol": 1e-9}
    metric = pickle.loads(pickle.dumps(metric))
    assert np.allclose(metric.pairwise(stored(NEW), stored(X), regions), expected, **close)
    assert np.allclose(metric.paired(stored(NEW), X[:25], regions), expected.diagonal(), **close)
    distances, indices = metric.kneighbors(stored(NEW), stored(X), 6, regions)
    assert np.allclose(distances, np.sort(expected, axis=1)[:, :6], **close)
    assert np.allclose(distances, np.take_along_axis(expected, indices, 1), **close)
    assert indices[0, :2].tolist() == [0, 1]


def test_a_frames_columns_are_matched_by_name():
    frame, new = pd.DataFrame(X, columns=NAMES), pd.DataFrame(NEW, columns=NAMES)
    scaler = ColumnTransformer([("some", StandardScaler(), ["b", "c"])]).fit(frame)
    blocks = [wb.Weights(REG, on=["d", "a"]), wb.Fixed(on=scaler)]
    metric = wb.Problem(frame, TRIPLETS, blocks).metric([2.0, 3.0], None)
    weights = [3, *(1 / X[:, 1:3].var(axis=0)), 2]
    expected = np.sqrt((NEW[:, None] - X) ** 2 @ weights)
    for rows in (new, new[NAMES[::-1]], NEW, sparse.csr_array(NEW)):
        assert np.allclose(metric.pairwise(rows, frame), expected)


def test_quadratic_blocks_have_a_matrix_and_an_embedding():
    metric, slow = built([0, 3, 6])
    metric = metric.rescaled(units := np.array([1.0, 10.0, 0.1, 2.0]))
    z = NEW - X[:25]
    for region in ("east", "west"):
        expected = slow(NEW / units, X / units, [region] * 25).diagonal() ** 2
        assert np.allclose(metric.paired(NEW, X[:25], region) ** 2, expected)
        assert np.allclose((z @ metric.matrix(region) * z).sum(axis=1), expected)
        assert np.allclose((metric.embed(z, region) ** 2).sum(axis=1), expected)


def test_refusals_name_the_block():
    metric = built([0, 4, 5])[0]
    with pytest.raises(TypeError, match=r"Submodular \(block 1\) is no quadratic form"):
        metric.embed(X, "east")
    with pytest.raises(TypeError, match=r"Mixture \(block 2\) is no quadratic form"):
        metric.matrix("west")
    with pytest.raises(ValueError, match="Name one of this metric's regions"):
        metric.pairwise(X)
    with pytest.raises(ValueError, match=r"Mixture \(block 2\) depends on where"):
        metric.importances()
    assert metric.around(X[0]).importances()["Weights (block 0)"] == pytest.approx(W)


def test_an_on_that_changes_its_width_is_refused():
    blocks = [wb.Weights(REG, on=lambda rows: rows[:, : 2 + (3 < len(rows) < 60)])]
    metric = wb.Problem(X, TRIPLETS, blocks).metric([1.0, 1.0])
    with pytest.raises(ValueError, match=r"Weights \(block 0\) has 2 columns, and on gave 3"):
        metric.pairwise(NEW)


@pytest.fixture
def problem():
    blocks = [wb.Matrix(wb.Trace(bound=1), on=[0, 1]), wb.Mixture([cityblock], wb.Ridge())]
    return wb.Problem(X, TRIPLETS, [*blocks, wb.Submodular(2, 0.0, on=[2, 3]), wb.Fixed(0.1)])


def test_compare_takes_a_sum_of_blocks(problem):
    found = wb.compare(problem, ["clarabel", "auto"], tol=1e-4)
    assert found.intervals_overlap
    assert found.to_frame()["status"].tolist() == ["optimal"] * 2


def test_a_path_moves_an_option_of_a_block(problem):
    path = wb.solve_path(problem, tol=1e-5, blocks__0__reg__bound=[0.001, 0.01, 1])
    alone = wb.solve(problem.replace(blocks__0__reg=wb.Trace(bound=0.01)), "clarabel")
    assert path[1].objective == pytest.approx(alone.objective, rel=1e-4)
    with pytest.raises(ValueError, match="'bond' is not an option of Trace"):
        wb.solve_path(problem, blocks__0__reg__bond=[1])
    with pytest.raises(ValueError, match=r"The scale of Fixed is 0\.1, which has no option 'x'"):
        problem.replace(blocks__3__scale__x=1)


def test_a_race_tells_problems_apart_by_their_blocks(problem, tmp_path):
    def race(given):
        return wb.benchmark(given, ["clarabel", "splitting"], folder=tmp_path, progress=False).runs

    first, second = race(problem), race(problem.replace(blocks__3__scale=2.0))
    assert first["status"].tolist() == ["optimal", "unsupported"]
    assert second["objective"][0] > first["objective"][0]
