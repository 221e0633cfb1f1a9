"""The heuristic oracle of SCLM's §3.4 and of HDSL."""

from typing import Any

import numpy as np

from workbench.blocks import Fixed, Matrix, Mixture, RankOne, RegionGradient, Weights
from workbench.blocks.base import SUPPORTED
from workbench.metrics import Verdict

NO_PAIRS = "RowColumnOracle searches the pairs of a Matrix block, such as SCLM's, and no other."


class RowColumnOracle:
    """Takes a random row of G, finds its best column, and then that column's best row.

    It reads 2 of the p rows, so it can miss the best pair, and the Frank-Wolfe gap that it gives
    is then no bound on the error.

    Parameters
    ----------
    random_state : int or Generator, default 0
        The seed.
    """

    def __init__(self, random_state: Any = 0) -> None:
        self._rng = np.random.default_rng(random_state)

    def supports(self, problem: Any) -> Verdict:
        asked = [one for one in problem.blocks if not isinstance(one, Weights | Mixture | Fixed)]
        is_able = asked and all(isinstance(one, Matrix) for one in asked)
        return SUPPORTED if is_able else Verdict(False, NO_PAIRS)

    def __call__(self, gradient: RegionGradient, count: int) -> list[RankOne]:
        if not isinstance(gradient, RegionGradient):
            raise ValueError(NO_PAIRS)
        atoms = []
        for start in self._rng.integers(gradient.n_features, size=count):
            column, _ = _best_partner(gradient, int(start))
            atoms.append(RankOne.pair(column, *_best_partner(gradient, column)))
        return atoms


def _best_partner(gradient: RegionGradient, i: int) -> tuple[int, float]:
    single_scale, pair_scale = gradient.scales
    diagonal, row = gradient.diagonal(), gradient.rows([i])[0]
    scores = pair_scale * (diagonal[i] + diagonal - 2 * np.abs(row))
    scores[i] = single_scale * diagonal[i]
    j = int(np.argmin(scores))
    return j, -row[j]
