"""The exact oracle over diagonally dominant matrices (SCLM's Eq. 11), with no p × p matrix.

The best pair minimises G_ii + G_jj − 2·|G_ij|. Write G = G⁺ − G⁻ by the sign of the pair weights.
Both parts are positive semidefinite, so with n_i = √(G⁻_ii) a pair scores at least −(n_i + n_j)².
Features are visited in decreasing n_i, a few rows of G at a time, and the search ends where that
bound rules out all that is left.
"""

import numpy as np

from workbench._threads import blocks, kernel
from workbench._typing import Array
from workbench.domains.gradients import RegionGradient
from workbench.domains.oracles.base import Answer, ExactOracle, lowest
from workbench.problems import RankOne

ROWS_PER_BLOCK = 64


class PairOracle(ExactOracle):
    """Offers each feature alone and with its best partner, which spreads the atoms well."""

    def minimise(self, gradient: RegionGradient, count: int) -> Answer:
        p = gradient.n_features
        single_scale, pair_scale = gradient.scales
        # A score is off by at most (√e_i + √e_j)² ≤ 2e_i + 2e_j, and a little in its own sum.
        diagonal = gradient.diagonal() - 3 * gradient.errors
        # Entry i is feature i with `partners[i]`, and entry p + i is feature i alone.
        scores = np.concatenate([np.full(p, np.inf), single_scale / pair_scale * diagonal])
        partners, signs = np.arange(p), np.zeros(p)

        if p <= ROWS_PER_BLOCK:
            order, reach = np.arange(p), np.full(p, np.inf)
        else:
            negative = gradient.negative_part()
            order = np.argsort(-negative, kind="stable")
            reach = np.sqrt(np.maximum(negative[order], 0.0)) * (1 + 1e-9)

        for part in blocks(p, ROWS_PER_BLOCK):
            limit = _limit(scores, count)
            stop = np.count_nonzero(reach > np.sqrt(-limit) - reach[part.start])
            if stop <= part.start + 1 or reach[part.start] == 0:
                break
            rows, columns = order[part], order[part.start : stop]
            block = np.ascontiguousarray(gradient.rows(rows, columns).T)
            offer_pairs(block, rows, columns, diagonal, limit, scores, partners, signs)

        best = lowest(scores, count)
        found = best[np.isfinite(scores[best])]
        own = found % p
        partners = np.where(found < p, partners[own], own)  # a feature with itself is a diagonal
        atoms = map(RankOne.pair, own.tolist(), partners.tolist(), signs[own].tolist())
        return Answer(list(dict.fromkeys(atoms)), float(pair_scale * scores[best[0]]))


def _limit(scores: Array, count: int) -> float:
    """The score that a pair must beat to be among the best `count`, and better than zero."""
    useful = scores[scores < 0]
    return float(np.partition(useful, count - 1)[count - 1]) if len(useful) >= count else 0.0


@kernel
def offer_pairs(
    block: Array,
    rows: Array,
    columns: Array,
    diagonal: Array,
    limit: float,
    scores: Array,
    partners: Array,
    signs: Array,
) -> None:
    """Update both features' best partner with each pair; block[c, r] = G[columns[c], rows[r]]."""
    own = diagonal[rows]
    for c in range(columns.size):
        j, line = columns[c], block[c]
        for r in range(rows.size):
            score = own[r] + diagonal[j] - 2 * abs(line[r])
            if score < limit and rows[r] != j:
                i = rows[r]
                if score < scores[i]:
                    scores[i], partners[i], signs[i] = score, j, -line[r]
                if score < scores[j]:
                    scores[j], partners[j], signs[j] = score, i, -line[r]
