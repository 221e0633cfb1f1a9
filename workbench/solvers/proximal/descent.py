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
NOISE = 1e-14  # of the objective, within which two values cannot be told apart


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
        self._level = self._value(self.point)
        self._look_ahead(0.0)

    def _at(self, coordinates: Array) -> Point:
        return Point(coordinates, self._space.distances(coordinates))

    def _value(self, point: Point, *, smoothed: bool = True) -> float:
        r, loss = self._terms.residuals(point.distances), self._smooth if smoothed else self._loss
        losses = loss.value(r + self._shift if smoothed and self._width else r)
        linear = self._space.ridge(point.coordinates) + self._terms.pull @ point.distances
        return float(linear + self._problem.alpha * (self._terms.weights @ losses))

    def _look_ahead(self, share: float) -> None:
        """Take the gradient at the extrapolated point, and see what its slopes would prove."""
        problem, terms, space = self._problem, self._terms, self._space
        self._ahead = self.point.beyond(self._earlier, share)
        self.u = self._smooth.derivative(terms.residuals(self._ahead.distances) + self._shift)
        pair_weights = terms.pair_weights(self.u, problem.alpha)
        slopes = space.slopes(pair_weights)
        self._gradient = space.units * slopes + space.ridge_gradient(self._ahead.coordinates)
        self.evaluations += 1

        minimum = space.minimum(slopes) + pair_weights @ problem.fixed_distances
        heights = self.u * terms.offsets - self._loss.conjugate(self.u)
        self.estimate = float(minimum + problem.alpha * (terms.weights @ heights))
        self.objective = self._value(self.point, smoothed=False) if self._width else self._level
        # The part of the gap that more steps can close; the rest needs a new shift.
        own = space.ridge(self.point.coordinates) + pair_weights @ self.point.distances
        self._open = own - minimum

    def advance(self) -> None:
        ahead, height = self._ahead, self._value(self._ahead)
        self._step *= STEP_GROWTH
        for _ in range(MAX_HALVINGS):
            found = self._at(self._space.project(ahead.coordinates - self._step * self._gradient))
            move, level = found.coordinates - ahead.coordinates, self._value(found)
            if level <= height + move @ (self._gradient + move / (2 * self._step)) + NOISE * height:
                break
            self._step /= 2
        is_uphill = move @ (found.coordinates - self.point.coordinates) < 0
        self._earlier, self.point, self._level = self.point, found, level
        if self._width and 2 * self._open <= self.objective - self.estimate:
            self._shift, is_uphill = self._width * self.u, True
        momentum = 1.0 if is_uphill else self._momentum
        self._momentum = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        self._look_ahead((momentum - 1) / self._momentum)
