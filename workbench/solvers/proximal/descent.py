"""FISTA (Beck and Teboulle, 2009), with backtracking and restarts (O'Donoghue and Candès, 2015).

A loss with a kink goes by the method of multipliers: its Moreau envelope is minimised at residuals
that are shifted by the last slopes, and the shift is renewed whenever that is nearly done.
"""

from typing import NamedTuple

import numpy as np

from workbench._typing import Array
from workbench.problems import HybridProblem
from workbench.solvers.proximal.coordinates import Coordinates

STEP_GROWTH = 1.25  # at each iteration, so that the step recovers where the loss straightens
MAX_HALVINGS = 200
ENVELOPE_WIDTH = 1.0  # in margins
SETTLED = 0.5


class Point(NamedTuple):
    coordinates: Array
    distances: Array

    def beyond(self, earlier: "Point", share: float) -> "Point":
        return Point(*(new + share * (new - old) for new, old in zip(self, earlier, strict=True)))


class Descent:
    """`objective` is F at `point`. `estimate` is about the bound that the slopes `u` prove."""

    def __init__(self, problem: HybridProblem, space: Coordinates, start: Array) -> None:
        self._problem, self._space, self._terms = problem, space, problem.terms
        self._loss, self._shift = problem.loss_function, np.zeros(len(problem.terms))
        self._width = 0.0 if self._loss.is_smooth else ENVELOPE_WIDTH * problem.terms.unit
        self._smooth = self._loss.smoothed(self._width) if self._width else self._loss
        self._step, self._momentum, self.evaluations = 1.0, 1.0, 0
        self.point = self._earlier = self._at(start)
        self._look_ahead(0.0)

    def _at(self, coordinates: Array) -> Point:
        return Point(coordinates, self._space.distances(coordinates))

    def _slopes(self, point: Point) -> Array:
        return self._smooth.derivative(self._terms.residuals(point.distances) + self._shift)

    def _bend(self, found: Point, move: Array) -> float:
        """How much the slope along a move rises. Values of F would lose half the digits of that."""
        change = self._terms.pairs.contrast(found.distances - self._ahead.distances)
        rise = self._terms.weights @ ((self._slopes(found) - self.u) * change)
        return float(self._problem.alpha * rise + self._space.ridge_bend(move))

    def _look_ahead(self, share: float) -> None:
        """Take the gradient at the extrapolated point, and see what its slopes would prove."""
        problem, terms, space = self._problem, self._terms, self._space
        self._ahead = self.point.beyond(self._earlier, share)
        self.u = self._slopes(self._ahead)
        pair_weights = terms.pair_weights(self.u, problem.alpha)
        slopes = space.slopes(pair_weights)
        self._gradient = space.units * slopes + space.ridge_gradient(self._ahead.coordinates)
        self.evaluations += 1

        minimum = space.minimum(slopes) + pair_weights @ problem.fixed_distances
        heights = self.u * terms.offsets - self._loss.conjugate(self.u)
        self.estimate = float(minimum + problem.alpha * (terms.weights @ heights))
        ridge, distances = space.ridge(self.point.coordinates), self.point.distances
        self.objective = (
            ridge + terms.pull @ distances + problem.total_loss(terms.residuals(distances))
        )
        self._above_minimum = ridge + pair_weights @ distances - minimum

    def _is_settled(self) -> bool:
        """Whether the envelope's own gap is small beside the slopes' move (Rockafellar, 1976)."""

        def away(slopes: Array) -> float:
            squares = self._terms.weights @ (self.u - slopes) ** 2
            return float(self._problem.alpha * self._width / 2 * squares)

        gap = self._above_minimum + away(self._slopes(self.point))
        return gap <= SETTLED * away(self._shift / self._width)

    def advance(self) -> None:
        ahead = self._ahead
        self._step *= STEP_GROWTH
        for _ in range(MAX_HALVINGS):
            found = self._at(self._space.project(ahead.coordinates - self._step * self._gradient))
            move = found.coordinates - ahead.coordinates
            if self._step * self._bend(found, move) <= move @ move:
                break
            self._step /= 2
        is_uphill = move @ (found.coordinates - self.point.coordinates) < 0
        if self._width and self._is_settled():
            self._shift, is_uphill = self._width * self.u, True
        self._earlier, self.point = self.point, found
        momentum = 1.0 if is_uphill else self._momentum
        self._momentum = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        self._look_ahead((momentum - 1) / self._momentum)
