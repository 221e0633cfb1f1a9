"""Affine additions in a space's coordinates: a linear penalty, and rows that go by multipliers."""

from typing import Any

import numpy as np

from workbench._typing import Array

# Of each row's penalty: at first, its growth, and at most. The loss's is about 1.
STIFFNESS, GROWTH, STIFFEST = 10.0, 5.0, 1e5
# A multiplier's pace is its move in so many renewals, and counts from this share of its size.
RENEWALS, FAR = 10, 0.01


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
        self._stiffness: Array = earlier._stiffness if earlier else np.full(len(lengths), STIFFNESS)
        self._units = np.divide(
            1, lengths, self.multipliers.rho / self._stiffness, where=lengths > 0
        )
        self.multipliers.rho = self._stiffness * self._units
        self._before, self._count = (self.multipliers.y, np.zeros(len(lengths))), 0

    def renew(self, c: Array) -> None:
        """The multipliers. One that keeps its pace stiffens its row, until it turns back."""
        multipliers, (y, pace) = self.multipliers, self._before
        multipliers.renew(c, stiffen=False)
        self._count += 1
        if self._count % RENEWALS == 0:
            moved = multipliers.y - y
            is_far = (np.abs(moved - pace) < np.abs(moved)) & (np.abs(moved) > FAR * np.abs(y))
            factors = np.select([is_far, moved * pace < 0], [GROWTH, 1 / GROWTH], 1)
            self._stiffness = np.clip(self._stiffness * factors, STIFFNESS, STIFFEST)
            multipliers.rho, self._before = self._stiffness * self._units, (multipliers.y, moved)

    def values(self, x: Array, distances: Array) -> Array:
        return self.constants + self._pairs @ distances + self._own @ x

    def on_pairs(self, slopes: Array) -> Array:
        """What these slopes in c add to each pair's weight."""
        return self._on_pairs @ slopes

    def on_coordinates(self, slopes: Array) -> Array:
        """And what they add beside that to the gradient in x."""
        return slopes @ self._own
