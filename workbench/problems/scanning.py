"""One pass over all impostors, a block of rows at a time, in memory that is linear in the rows.

Most pairs lie too far apart to cost anything. The blocks that are quadratic forms show that by one
matrix product, and only the other pairs are measured.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workbench import _checks, _clock, _rounding
from workbench._threads import blocks
from workbench._typing import Array, Matrix
from workbench.blocks import sums
from workbench.metrics import CompositionalMetric
from workbench.problems.terms import residuals_above

ENTRIES_PER_BLOCK, PAIRS_AT_ONCE = 1 << 18, 1 << 17
LEEWAY = 1e-6  # the share of a screened distance that pays for the rounding of the rows' images


class Found(NamedTuple):
    """Some terms by their keys, each with at least its residual. An anchor's come together."""

    keys: Array
    residuals: Array


def near_terms(problem: Any, points: list[Any], reach: float = 0.0) -> Iterator[Found]:
    """Each term whose impostor may be within 1 + reach times the margin and the friend's d²."""
    impostors, n = problem.unlisted, problem.X.shape[0]
    anchors, margin = impostors.friends[:, 0], problem.margin
    near, doubts = (one[problem.pairs.near] for one in sums.enclose(problem.blocks, points))
    limits = np.nan_to_num((margin + near + doubts) * (1 + LEEWAY), nan=np.inf)
    radii = np.full(n, -np.inf)
    np.maximum.at(radii, anchors, limits + _rounding.UNDERFLOW)

    for heads, tails, far in _batched(_candidates(problem, points, (1 + reach) * radii)):
        errors = np.zeros(len(far))
        if len(at := np.flatnonzero(~(far > radii[heads]))):  # the others cost nothing
            own = problem.on_terms(np.column_stack([heads[at], tails[at]] * 2))
            far[at], errors[at] = (one[own.pairs.near] for one in sums.enclose(own.blocks, points))
        # Each pair makes a term with each friend of its anchor.
        starts, counts = np.searchsorted(anchors, heads), np.bincount(anchors, minlength=n)[heads]
        pair = np.repeat(np.arange(len(heads)), counts)
        friend = np.arange(len(pair)) - (np.cumsum(counts) - counts - starts)[pair]
        is_near = ~((far - errors)[pair] > (1 + reach) * limits[friend])
        pair, friend = pair[is_near], friend[is_near]
        residuals = residuals_above(margin, near[friend] - far[pair], doubts[friend] + errors[pair])
        yield Found(friend * n + tails[pair], residuals)


def _batched(parts: Iterator[Sequence[Array]]) -> Iterator[list[Array]]:
    held, size = [], 0
    for part in parts:
        held.append(part)
        if (size := size + len(part[0])) >= PAIRS_AT_ONCE:
            yield list(map(np.concatenate, zip(*held, strict=True)))
            held, size = [], 0
    if size:
        yield list(map(np.concatenate, zip(*held, strict=True)))


def _candidates(problem: Any, points: list[Any], radii: Array) -> Iterator[Sequence[Array]]:
    """Each anchor and row of another class that may be within its radius, and at most their d²."""
    classes, size = problem.unlisted.classes, ENTRIES_PER_BLOCK // len(radii)
    for region, label in enumerate(problem.region_labels):
        Z, norms = _images(problem, points, region)
        anchors = np.flatnonzero((problem.regions == label) & (radii > -np.inf))
        for rows in (anchors[part] for part in blocks(len(anchors), size)):
            _clock.checkpoint()
            lowest = _checks.dense((-2 * (1 - LEEWAY) * Z[rows]) @ Z.T)
            lowest += norms
            lowest += norms[rows, None]
            is_far = (lowest > radii[rows, None]) | (classes[rows, None] == classes)
            at, others = np.divmod(np.flatnonzero(~is_far), len(radii))
            yield rows[at], others, lowest[at, others]


def _images(problem: Any, points: list[Any], region: int) -> tuple[Matrix, Array]:
    """Z and s, such that d²(a, b) ≥ s_a + s_b − 2·(1 − LEEWAY)·⟨Z_a, Z_b⟩ in this region."""
    n = problem.X.shape[0]
    parts, slips = [np.zeros((n, 1))], np.zeros(n)
    for block, point in zip(problem.blocks, points, strict=True):
        is_here = block.is_built_in and block.data.region in (None, region)
        if not is_here or not isinstance(metric := block.metric(point), CompositionalMetric):
            continue
        (atoms,), diagonal, X = metric.local, metric.diagonal + metric.floor, block.data.rows
        roots = sparse.diags_array(np.sqrt(diagonal)).tocsr()[diagonal > 0]
        L = sparse.vstack([roots, atoms.vectors * np.sqrt(atoms.weights)[:, None]], format="csr").T
        X, L = (X, L) if sparse.issparse(X) else (X - np.median(X, axis=0), L.toarray())
        parts.append(X @ L)
        slips += ((_rounding.gamma(X.shape[1] + 8) * (abs(X) @ abs(L))) ** 2).sum(axis=1)
    Z = _checks.side_by_side(parts)
    share = 1 - LEEWAY - 4 * _rounding.gamma(Z.shape[1] + 16)
    return Z, share * (Z**2).sum(axis=1) - 3 * slips / LEEWAY
