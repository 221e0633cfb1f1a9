from itertools import product

import numpy as np
import pytest
import slow_twins
from scipy import sparse

import workbench as wb
from workbench.problems import Terms

RNG = np.random.default_rng(0)
GRID = RNG.integers(0, 3, size=(60, 3))
NORMAL = RNG.normal(size=(60, 3))
Y = np.array(["lone", "two", "two", *RNG.choice(["a", "b"], 57)])
REGIONS = np.array([*RNG.choice(["n", "s"], 59), "alone"])
DATA = {
    "duplicates": GRID // 2,
    "unsigned": (GRID * 100).astype(np.uint8),
    "offset": NORMAL + 1e9,
    "badly-scaled": NORMAL * [1e-6, 1, 1e6],
    "float32": NORMAL.astype(np.float32),
    "sparse": sparse.csr_array(GRID),
}


def test_random_triplets_reach_exactly_the_valid_ones():
    y = ["a", "b", "a", "c", "b", "a"]
    valid = {
        (i, j, k) for i, j, k in product(range(6), repeat=3) if i != j and y[i] == y[j] != y[k]
    }
    drawn = wb.random_triplets(y, 2000, random_state=0)
    assert set(map(tuple, drawn.tolist())) == valid
    assert (drawn == wb.random_triplets(y, 2000, random_state=0)).all()


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("regions", [None, REGIONS], ids=["global", "regions"])
def test_mining_equals_brute_force(data, regions):
    X = DATA[data]
    distances = slow_twins.quadratic_distances(np.eye(3), X, X)
    for counts in ((3, 8), (1, 1), (60, 2)):
        found = wb.neighbor_triplets(X, Y, *counts, regions=regions)
        slow = np.array(slow_twins.neighbor_triplets(distances, Y, *counts, regions))
        assert (found[:, 0] == slow[:, 0]).all() and len(np.unique(found, axis=0)) == len(slow)
        for side in (1, 2):  # which of several tied rows is taken is a matter of lots
            assert (
                distances[found[:, 0], found[:, side]] == distances[slow[:, 0], slow[:, side]]
            ).all()
        anchor, friend, impostor = found.T
        assert ((anchor != friend) & (Y[anchor] == Y[friend]) & (Y[anchor] != Y[impostor])).all()
        assert regions is None or (regions[found] == regions[found[:, :1]]).all()


@pytest.mark.parametrize("within", [True, False])
def test_mining_uses_the_anchors_own_metric(within):
    local = [wb.LocalAtoms([v], [4.0]) for v in np.eye(3)]
    metric = wb.CompositionalMetric(np.ones(3), local, region_labels=["s", "n", "alone"])
    distances = [
        slow_twins.quadratic_distances(metric.matrix(region).toarray(), [x], NORMAL)[0]
        for x, region in zip(NORMAL, REGIONS, strict=True)
    ]
    found = wb.neighbor_triplets(NORMAL, Y, regions=REGIONS, metric=metric, within_regions=within)
    expected = slow_twins.neighbor_triplets(distances, Y, 3, 8, REGIONS if within else None)
    assert found.tolist() == expected


def test_triplets_share_their_pairs():
    triplets = np.array([[0, j, k] for j in range(1, 4) for k in range(4, 12)])
    assert len(Terms(triplets, 12).pairs) == 11


def test_pair_weights_sum_the_multipliers():
    triplets = np.random.default_rng(1).integers(0, 5, size=(50, 3))
    pairs, u = Terms(triplets, 5).pairs, np.arange(50) % 3 / 2
    expected = np.zeros((5, 5))
    for (i, j, k), weight in zip(triplets, u, strict=True):
        expected[min(i, j), max(i, j)] += weight
        expected[min(i, k), max(i, k)] -= weight
    assert (pairs.weights(u) == expected[pairs.first, pairs.second]).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 1, 1], "only one class"),
        ([1, 2, 3], "class of its own"),
        ([1, 1, np.nan], r"missing \(NaN\) at row 2"),
        (["a", "a", np.nan], "missing"),
        (["a", "a", None], "missing labels"),
        (["1", 1, 2], "mixes text and numbers"),
        ([[1], [1], [2]], "one label for each of the 3 rows"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        wb.random_triplets(y)
    with pytest.raises(ValueError, match=message):
        wb.neighbor_triplets(np.eye(3), y)
