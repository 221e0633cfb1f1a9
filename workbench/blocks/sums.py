"""The distances of a sum of blocks. Quadratic forms on the same columns take one pass together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from workbench import _rounding
from workbench._typing import Array
from workbench.blocks.placement import regions_among
from workbench.blocks.quadratic.atoms import joined
from workbench.metrics import CompositionalMetric


def distances(blocks: Sequence[Any], points: Sequence[Any]) -> Array:
    """d² on each of the problem's pairs."""
    total = np.zeros(len(blocks[0].data.terms.pairs))
    for span, (own, *_) in _parts(blocks, points, lambda block, x: [block.pair_distances(x)]):
        total[span] += own
    return total


def enclose(blocks: Sequence[Any], points: Sequence[Any]) -> tuple[Array, Array]:
    """The same, and how far each can be from that of the exact points."""
    total, errors = np.zeros((2, len(blocks[0].data.terms.pairs)))
    with np.errstate(over="ignore", invalid="ignore"):
        for span, (own, doubts) in _parts(blocks, points, lambda block, x: block.enclose(x)):
            total[span] += own
            errors[span] += doubts
        return total, 1.01 * errors + _rounding.gamma(len(blocks)) * np.abs(total)


def _parts(blocks: Sequence[Any], points: Sequence[Any], alone: Any) -> Iterator[tuple[slice, Any]]:
    groups = defaultdict(list)
    for block, point in zip(blocks, points, strict=True):
        if (form := block.quadratic(point)) is None:
            yield block.data.span, alone(block, point)
        else:
            groups[id(block.data.columns)].append((block.data, *form))
    for group in groups.values():
        data = group[0][0]
        pairs = data.terms.pairs
        for region in regions_among([one for one, _, _ in group]):
            own = [form for one, *form in group if one.region in (None, region)]
            diagonal = sum((weights for weights, _ in own), np.zeros(data.n_columns))
            atoms = [one for _, one in own if one is not None]
            metric = CompositionalMetric(diagonal, [joined(atoms)] if atoms else ())
            span = data.span if region is None else pairs.span(region)
            yield span, metric.enclose(data.rows, pairs.first[span], pairs.second[span], None)
