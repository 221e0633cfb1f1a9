"""Each compiled kernel against its slow twin, on small integers so that ties abound."""

import numpy as np
import pytest
import slow_twins
from scipy import sparse

from workbench.metrics import kernels
from workbench.metrics.neighbours import csr_parts

RNG = np.random.default_rng(0)
A = RNG.integers(-2, 3, size=(20, 5)) * (RNG.random((20, 5)) < 0.6) * 1.0
A[1], A[2] = A[0], 0
ROWS, COLUMNS = np.divmod(np.arange(400), 20)
BLOCK = RNG.integers(0, 40, size=(6, 150))


def test_chain_masks():
    masks = np.empty(5, np.int64)
    for z in A:
        kernels.chain_masks(z, masks)
        order = np.argsort(-z, kind="stable").tolist()
        assert masks.tolist() == [slow_twins.mask(order[: order.index(i)]) for i in range(5)]


def test_extensions():
    Z = np.tile(A, (7, 1))  # more rows than two chunks hold
    values = slow_twins.coverage_values({(1,): 2.0, (0, 1, 2, 4): -1.0, (3, 4): 0.5}, 5)
    expected = pytest.approx([slow_twins.lovasz(values, z) for z in Z])
    packed = np.array([0, 1, 5, 7]), np.array([1, 0, 1, 2, 4, 3, 4]), np.array([2.0, -1.0, 0.5])
    assert kernels.table_extension(Z, values) == expected
    assert kernels.coverage_extension(Z, *packed) == expected


def test_squared_distances():
    expected, parts = ((A[ROWS] - A[COLUMNS]) ** 2).sum(axis=1), csr_parts(sparse.csr_array(A))
    assert (kernels.dense_squared_distances(A, A, ROWS, COLUMNS) == expected).all()
    assert (kernels.sparse_squared_distances(parts, parts, ROWS, COLUMNS) == expected).all()


def test_sparse_bounds_lie_just_below_the_distances():
    left, right = csr_parts(sparse.csr_array(A)), csr_parts(sparse.csr_array(A.T))
    norms, exact = (A**2).sum(axis=1), ((A[1:5, None] - A) ** 2).sum(axis=2) / 7
    bounds = kernels.sparse_bounds(left, right, 1, norms[1:5], norms, 1 / 7)
    assert (bounds <= exact).all() and bounds == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_selections(dtype):
    block = BLOCK.astype(dtype)
    spans = np.array([[0, block.shape[1]], [3, 9], [5, 5], [70, 140], [0, 1], [10, 150]])
    for k in (1, 7, 100):
        seeds = kernels.small_columns(block, spans, k)
        for line, own, (start, stop) in zip(block, seeds, spans, strict=True):
            expected = start + np.argsort(line[start:stop], kind="stable")[:k]
            assert own[own >= 0].tolist() == expected.tolist()
    limits, found = np.array([-1, 0, 3, 20, 39, np.inf], dtype), np.empty(block.size + 1, np.int64)
    total, columns = kernels.entries_at_most(block, spans, limits, found), np.arange(block.shape[1])
    is_inside = (spans[:, :1] <= columns) & (columns < spans[:, 1:])
    assert found[:total].tolist() == np.flatnonzero(is_inside & (block <= limits[:, None])).tolist()


def test_seeds_of_a_long_row_are_distinct_and_hold_its_least_entry():
    block = np.random.default_rng(0).random((3, 2000))
    seeds = kernels.small_columns(block, np.tile([0, 2000], (3, 1)), 20)
    assert (seeds[:, 0] == block.argmin(axis=1)).all()
    assert all(len(set(own)) == 20 for own in seeds.tolist())


@pytest.mark.parametrize("power", [1.0, 1.5, 2.0])
def test_powered_gaps(power):
    rows, columns = np.array([0, 3, 3]), np.array([1, 3, 0])
    expected = np.abs(A[rows] - A[columns]) ** power
    assert kernels.powered_gaps(A, A, rows, columns, power) == pytest.approx(expected)
