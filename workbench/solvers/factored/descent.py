"""L-BFGS on the roots, inside the same method of multipliers as the proximal steps.

Its line search reads only slopes (Hager and Zhang, 2005), as F's values lose half the digits.
"""

from collections import deque
from itertools import pairwise
from typing import Any

import numpy as np

from workbench._typing import Array
from workbench.solvers.factored.roots import root_of
from workbench.solvers.proximal.descent import Descent
from workbench.solvers.proximal.joint import Joint

MEMORY = 10
MAX_TRIALS = 30
FLATTENED = 0.9  # a step is taken if the slope there is below this share of that at its start
FIRST_STEP = 0.01  # of the roots' length, while nothing is known of the curvature
SETTLED = 0.1  # of what new multipliers would gain: they are due once the steps gain less
FADING = 0.7  # of an earlier step's gain, since one step alone may gain little by chance


class QuasiNewton(Descent):
    envelope_width, follows_kinks = 0.2, True
    rescaled_at, assessed_every = (100, 300, 1000, 4000), (3, 5)

    def __init__(self, *given: Any, rank: int | None) -> None:
        self._rank = rank
        self.patience = 1000 if rank is None else 200  # at a low rank the gap need not close
        super().__init__(*given)

    def restart(self, space: Joint) -> None:
        self._space, self._gained = space, 0.0
        self._roots = [root_of(one, x, self._rank) for one, x in space.each(space.start)]
        ends = np.cumsum([0, *(len(root.start) for root in self._roots)]).tolist()
        self._spans = [slice(*both) for both in pairwise(ends)]
        self._memory: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)
        self._move_to(np.concatenate([[], *(root.start for root in self._roots)]))

    def _move_to(self, y: Array) -> None:
        roots, parts = self._roots, [y[span] for span in self._spans]
        self._y, x = y, [root.square(own) for root, own in zip(roots, parts, strict=True)]
        self.point = self._at(np.concatenate([[], *x]))
        self._evaluate(self.point)
        gradients = (own for _, own in self._space.each(self._loss_gradient + self._force))
        self._parts = list(zip(roots, parts, gradients, strict=True))
        self._gradient = np.concatenate([[], *(root.pull_back(*at) for root, *at in self._parts)])

    def _direction(self) -> Array:
        inverses = [root.preconditioner(*at) for root, *at in self._parts]

        def eased(v: Array) -> Array:
            both = zip(inverses, self._spans, strict=True)
            return np.concatenate([[], *(inverse(v[span]) for inverse, span in both)])

        direction, shares = -self._gradient, []
        for move, rise, curvature in reversed(self._memory):
            shares.append(move @ direction / curvature)
            direction -= shares[-1] * rise
        direction = eased(direction)
        if not self._memory:
            return (
                direction * FIRST_STEP * np.sqrt(self._y @ self._y / (direction @ direction or 1))
            )
        _, rise, curvature = self._memory[-1]
        direction *= curvature / (rise @ eased(rise))
        for (move, rise, curvature), share in zip(self._memory, reversed(shares), strict=True):
            direction += (share - rise @ direction / curvature) * move
        return direction

    def advance(self) -> None:
        y, gradient, direction = self._y, self._gradient, self._direction()
        slope, step, low, high = direction @ gradient, 1.0, 0.0, np.inf
        for _ in range(MAX_TRIALS):
            self._move_to(y + step * direction)
            if abs(now := direction @ self._gradient) <= -FLATTENED * slope:
                break
            low, high = (step, high) if now < 0 else (low, step)
            step = 3 * step if high == np.inf else low + (high - low) * (0.5 if low else 0.3)
        else:  # rounding or the memory has misled it
            self._memory.clear()
            self._move_to(y + low * direction if low else y)
        move, rise = self._y - y, self._gradient - gradient
        if (curvature := move @ rise) > 0:
            self._memory.append((move, rise, curvature))
        self._gained = max(-move @ gradient, FADING * self._gained)
        if self._gained < SETTLED * self._gain():
            self._renew()
            self._move_to(self._y)
            self._gained = 0.0
