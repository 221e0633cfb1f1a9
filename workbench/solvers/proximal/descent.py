"""FISTA (Beck and Teboulle, 2009), with backtracking and restarts (O'Donoghue and Candès, 2015).

A loss with a kink goes by the method of multipliers: its Moreau envelope is minimised at residuals
that are shifted by the last slopes, and the shift is renewed whenever that is nearly done. So are
the multipliers of any regulariser that has no prox, and those of added constraints.
"""

from typing import Any, NamedTuple

import numpy as np

from workbench._typing import Array
from workbench.problems import Problem
from workbench.solvers.proximal.joint import Joint

STEP_GROWTH = 1.25  # at each iteration, so that the step recovers where the loss straightens
LONGEST_STEP = 1e12  # where nothing bends, a longer one would magnify rounding until it overflows
MAX_HALVINGS = 200
SETTLED = 0.02
NO_ROWS = np.empty(0)


class Point(NamedTuple):
    coordinates: Array
    distances: Array
    rows: Array  # the values of any additions

    def beyond(self, earlier: "Point", share: float) -> "Point":
        return Point(*(new + share * (new - old) for new, old in zip(self, earlier, strict=True)))


class Assessment(NamedTuple):
    """A feasible point x with its objective, and about what the slopes and witnesses prove.

    Under added constraints the point is nearly feasible, and the objective is a guess at its
    repair's. `rows` holds their values, and `y` their multipliers.
    """

    space: Joint
    x: Array
    objective: float
    u: Array
    witnesses: list[Any]
    estimate: float
    rows: Array
    y: Array


class Descent:
    envelope_width = 2.0  # in margins
    patience = 3000  # iterations, within which the gap must halve
    # The iterations by which the curvature has moved far from what it was
    rescaled_at: tuple[int, ...] = (15, 60, 250, 1000, 4000)
    follows_kinks = False  # whether that holds for a kink too, which has no curvature of its own
    # Up to iteration 100, and after it. An assessment costs about as much as a step.
    assessed_every = (1, 5)

    def __init__(self, problem: Problem, space: Joint, slopes: Array) -> None:
        self._problem, self._terms = problem, problem.terms
        self._loss = problem.loss_function
        self._width = 0.0 if self._loss.is_smooth else self.envelope_width * problem.terms.unit
        self._shift = self._width * slopes
        self._smooth = self._loss.smoothed(self._width) if self._width else self._loss
        self.evaluations = 0
        self.restart(space)

    def restart(self, space: Joint) -> None:
        """Go on from the start of other coordinates."""
        self._space, self._step, self._momentum = space, 1.0, 1.0
        self.point = self._earlier = self._at(space.start)
        self._look_ahead(0.0)

    def _at(self, coordinates: Array) -> Point:
        distances, rows = self._space.distances(coordinates), self._space.rows
        return Point(
            coordinates, distances, rows.values(coordinates, distances) if rows else NO_ROWS
        )

    def _slopes(self, point: Point) -> Array:
        return self._smooth.derivative(self._terms.residuals(point.distances) + self._shift)

    def _bend(self, found: Point, move: Array) -> float:
        """How much the slope along a move rises. Values of F would lose half the digits of that."""
        change = self._terms.pairs.contrast(found.distances - self._ahead.distances)
        rise = self._terms.weights @ ((self._slopes(found) - self.u) * change)
        forces = self._space.force(found.coordinates) - self._force
        bend = self._problem.alpha * rise + forces @ move
        if rows := self._space.rows:
            bend += (rows.curve.gradient(found.rows) - self._row_slopes) @ (
                found.rows - self._ahead.rows
            )
        return float(bend)

    def _look_ahead(self, share: float) -> None:
        self._evaluate(self.point.beyond(self._earlier, share))

    def _evaluate(self, ahead: Point) -> None:
        """Take the gradient there."""
        problem, terms, space, self._ahead = self._problem, self._terms, self._space, ahead
        self.u, self._force = self._slopes(self._ahead), space.force(self._ahead.coordinates)
        self._pair_weights = terms.pair_weights(self.u, problem.alpha)
        self._row_slopes = space.rows.curve.gradient(ahead.rows) if space.rows else NO_ROWS
        if space.rows:
            self._pair_weights += space.rows.on_pairs(self._row_slopes)
        self._loss_gradient = space.slopes(self._pair_weights)
        if space.rows:
            self._loss_gradient += space.rows.on_coordinates(self._row_slopes)
        self.evaluations += 1

    def assess(self) -> Assessment:
        problem, terms, space = self._problem, self._terms, self._space
        least = space.estimate(self._ahead.coordinates, self._pair_weights, self._loss_gradient)
        heights = self.u * terms.offsets - self._loss.conjugate(self.u)
        total = least.value + problem.alpha * (terms.weights @ heights)
        x, point = space.shrunk(self.point.coordinates), self.point
        if x is not point.coordinates:
            point = self._at(x)
        linear = space.penalty(x) + terms.pull @ point.distances
        objective = linear + problem.total_loss(terms.residuals(point.distances))
        if space.rows:
            objective += point.rows[0] + space.rows.multipliers.debt(point.rows[1:])
            total += self._row_slopes @ space.rows.constants
        estimate = total / (1 + least.stretch)
        if total < 0 and least.stretch:  # a negative penalty; dividing would raise the bound
            estimate = total * (1 + least.stretch)
        evidence = self.u, least.witness, estimate
        return Assessment(space, x, objective, *evidence, point.rows[1:], self._row_slopes[1:])

    def _gain(self) -> float:
        """Of new multipliers. They are due once a step gains far less (Rockafellar, 1976)."""
        gain = sum(space.drift(x) for space, x in self._space.each(self._ahead.coordinates))
        if self._width:
            squares = float(self._terms.weights @ (self.u - self._shift / self._width) ** 2)
            gain += self._problem.alpha * self._width / 2 * squares
        if rows := self._space.rows:
            gain += rows.multipliers.progress(self._ahead.rows[1:])
        return gain

    def _renew(self) -> None:
        self._shift = self._width * self.u
        for space, x in self._space.each(self._ahead.coordinates):
            space.renew(x)
        if rows := self._space.rows:
            rows.renew(self._ahead.rows[1:])

    def advance(self) -> None:
        ahead, gradient = self._ahead, self._loss_gradient + self._force
        self._step = min(self._step * STEP_GROWTH, LONGEST_STEP)
        for _ in range(MAX_HALVINGS):
            target = ahead.coordinates - self._step * gradient
            found = self._at(self._space.prox(target, self._step))
            move = found.coordinates - ahead.coordinates
            if self._step * self._bend(found, move) <= move @ move:
                break
            self._step /= 2
        is_uphill = move @ (found.coordinates - self.point.coordinates) < 0
        if move @ move / self._step < SETTLED * self._gain():
            is_uphill = True
            self._renew()
        self._earlier, self.point = self.point, found
        momentum = 1.0 if is_uphill else self._momentum
        self._momentum = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        self._look_ahead((momentum - 1) / self._momentum)
