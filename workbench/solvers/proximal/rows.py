"""Affine additions in a space's coordinates: a linear penalty, and rows that go by multipliers."""

from typing import Any

import numpy as np

from workbench._typing import Array

STIFFNESS = 10.0  # of each row's penalty at first; the loss's is about 1


class Rows:
    """Their values c are the penalty and then each row, as in `curve`, and are affine in x."""

    def __init__(self, work: Any, space: Any, earlier: "Rows | None") -> None:
        form = work.problem.added.linear
        self.curve: Any = earlier.curve if earlier else work.problem.added.curve(work)
        self.multipliers = self.curve.multipliers
        order = np.roll(np.arange(len(form.constants)), 1)
        self._pairs, parts = form.pairs[order], [np.zeros((len(order), 0))]
        self._on_pairs = self._pairs.T.tocsr()
        for (k, one), (_, x) in zip(space.spaces.items(), space.each(space.start), strict=True):
            one.block.require_entries(len(order) * len(x))
            tilts = [form.own[k][r] if k in form.own else None for r in order]
            parts.append(np.array([0 * x if tilt is None else one.tilted(tilt) for tilt in tilts]))
        self._own = np.hstack(parts)
        self.constants = self.curve.offset - self._pairs @ work.offset[0]

        whole = self._own.copy()
        for r in np.flatnonzero(np.diff(self._pairs.indptr)):
            whole[r] += space.slopes(self._pairs[[r]].toarray()[0])
        lengths = (whole[1:] ** 2).sum(axis=1)
        self.multipliers.rho = np.divide(
            STIFFNESS, lengths, self.multipliers.rho, where=lengths > 0
        )

    def values(self, x: Array, distances: Array) -> Array:
        return self.constants + self._pairs @ distances + self._own @ x

    def on_pairs(self, slopes: Array) -> Array:
        """What these slopes in c add to each pair's weight."""
        return self._on_pairs @ slopes

    def on_coordinates(self, slopes: Array) -> Array:
        """And what they add beside that to the gradient in x."""
        return slopes @ self._own
