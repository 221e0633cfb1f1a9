"""The distance between any two rows, as a linear expression in the blocks' values."""

from typing import Any

import cvxpy as cp
import numpy as np

from workbench import _checks
from workbench.blocks import Fixed, Matrix, Mixture, Submodular, Weights
from workbench.blocks.piece import check_entries


def between(model: Any, i: Any, j: Any) -> Any:
    problem, n = model.problem, model.problem.X.shape[0]
    for row in (i, j):
        if isinstance(row, bool) or not isinstance(row, int | np.integer) or not 0 <= row < n:
            raise ValueError(f"between takes two row numbers from 0 to {n - 1}; got {row!r}.")
    pairs, region = problem.pairs, np.searchsorted(problem.region_labels, problem.regions[i])
    is_same = (pairs.first == min(i, j)) & (pairs.second == max(i, j)) & (pairs.region == region)
    if is_same.any():
        return model.distance[int(is_same.argmax())]
    own = [block for block in problem.blocks if block.data.region in (None, region)]
    return sum((_of_block(block, model.values, i, j) for block in own), cp.Constant(0.0))


def _of_block(block: Any, values: Any, i: int, j: int) -> Any:
    A, B = (_checks.dense(block.data.rows[[row]]) for row in (i, j))
    delta, k = (A - B)[0], block.data.position
    if isinstance(block, Fixed):
        return block.scale * float(delta @ delta)
    if isinstance(block, Submodular):
        return values[k].extension(np.abs(delta) ** block.power)
    if not isinstance(block, Weights | Mixture | Matrix):
        raise TypeError(f"With {block.name}, between takes only the rows of one of problem.pairs.")
    if not (block.n_parameters and len(at := np.flatnonzero(delta))):
        return 0.0
    if isinstance(block, Weights):
        return np.abs(delta) ** block.power @ values[k]
    if isinstance(block, Mixture):
        return block.distances_between(A, B)[0] @ values[k]
    check_entries(5 * len(at) ** 2, f"This distance in {block.name}", "Use model.distance.")
    a, b = (at[one] for one in np.triu_indices(len(at)))
    return (2 - (a == b)) * delta[a] * delta[b] @ values[k][a, b]
