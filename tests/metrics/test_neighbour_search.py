"""The pruned search returns what measuring every point would."""

import numpy as np
import pytest
import slow_twins
from scipy import sparse

from workbench import CompositionalMetric, LocalAtoms, LovaszMetric, SetFunction

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=(200, 4))
GRID = RNG.integers(0, 3, size=(200, 4))
DATA = {
    "normal": NORMAL,
    "ties": GRID,
    "identical": np.ones((200, 4)),
    "offset": NORMAL + 1e9,
    "far-clusters": NORMAL + 1e7 * (np.arange(200) % 2)[:, None],
    "badly-scaled": NORMAL * [1e-8, 1, 1e8, 1e3],
    "outlier": np.vstack([NORMAL[:-1], np.full(4, 1e30)]),
    "tiny": NORMAL * 1e-40,
    "float32": NORMAL.astype(np.float32) + 1000,
    "unsigned": (GRID * 120).astype(np.uint8),
    "fortran": np.asfortranarray(NORMAL),
    "sparse": sparse.csr_array(NORMAL * (GRID == 0)),
    "sparse-offset": sparse.csr_array(NORMAL * (GRID == 0) + [1e8, 0, 0, 0]),
    "sparse-tiny": sparse.csr_array(NORMAL * (GRID == 0) * 1e-40),
    "sparse-outlier": sparse.csr_array(np.vstack([(NORMAL * (GRID == 0))[1:], np.full(4, 1e30)])),
}
SIZES = np.array([len(S) for S in slow_twins.all_subsets(4)])
TERMS = SetFunction.from_coverage({(0, 1): 0.5, (1, 2, 3): 0.25, (3,): 1})
LOVASZ = {
    "concave": LovaszMetric(SetFunction.from_values(np.sqrt(SIZES))),
    "convex": LovaszMetric(SetFunction.from_values(SIZES**2)),
    "not-monotone": LovaszMetric(SetFunction.from_values(SIZES * (4.5 - SIZES))),
    "terms": LovaszMetric(TERMS),
    "terms-not-submodular": LovaszMetric(SetFunction.from_mobius({(0, 1): 1, (2, 3): 1})),
    "zero": LovaszMetric(SetFunction.from_coverage({}, 4)),
    "power-1": LovaszMetric(TERMS, 1),
    "power-3": LovaszMetric(TERMS, 3),
}
METRICS = LOVASZ | {
    "euclidean": CompositionalMetric.euclidean(4),
    "atoms": CompositionalMetric([2, 0, 0, 1], [LocalAtoms([[1, -1, 0, 0]], [3])]),
    "collapsed": CompositionalMetric(np.zeros(4)),
}


@pytest.mark.parametrize("data", DATA)
def test_search_equals_sorting_all_distances(data):
    points = DATA[data]
    queries = points[170:]
    for name, metric in METRICS.items():
        first, second = np.divmod(np.arange(30 * 200), 200)
        powered = metric.powered_distances(points, 170 + first, second).reshape(30, 200)
        for k in (1, 5, 70, 200):
            distances, indices = metric.kneighbors(queries, points, k)
            expected, columns = slow_twins.nearest(powered, k)
            np.testing.assert_array_equal(indices, columns, err_msg=f"{name}, k={k}")
            np.testing.assert_allclose(distances, expected ** (1 / metric.power), rtol=1e-14)


@pytest.mark.parametrize("data", DATA)
def test_distances_keep_their_digits(data):
    points = slow_twins.dense(DATA[data])[-30:]
    expected = {
        "euclidean": slow_twins.quadratic_distances(np.eye(4), points, points),
        "terms": slow_twins.lovasz_distances(TERMS.values(), points, points),
    }
    for name, distances in expected.items():
        np.testing.assert_allclose(METRICS[name].pairwise(DATA[data][-30:]), distances, rtol=1e-12)


def test_learnt_distances_do_not_depend_on_an_offset():
    moved = METRICS["atoms"].pairwise(GRID[:30] + 1e12)
    np.testing.assert_allclose(moved, METRICS["atoms"].pairwise(GRID[:30]), rtol=1e-12)


@pytest.mark.parametrize("name", ["concave", "power-1", "atoms"])
def test_no_queries_give_empty_results(name):
    distances, indices = METRICS[name].kneighbors(np.empty((0, 4)), NORMAL, 3)
    assert distances.shape == indices.shape == (0, 3)


def test_queries_span_several_blocks():
    points = np.random.default_rng(1).integers(0, 6, size=(700, 4))
    expected = slow_twins.nearest(slow_twins.quadratic_distances(np.eye(4), points, points), 6)[1]
    np.testing.assert_array_equal(METRICS["euclidean"].kneighbors(points, points, 6)[1], expected)
