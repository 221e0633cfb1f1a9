"""LEML as min ⟨c, f⟩ + h(Kf), and the Peaceman-Rachford step on it.

K stacks three kinds of rows, and h treats each row alone:

    squares   Bf ≤ 0, the elementary submodularity rows
    box       0 ≤ f ≤ 1
    extra     the triplets' residuals, monotonicity, f(∅) = 0 and f(V) ≤ 1 or = 1

A state s splits into z = prox(s) and multipliers y = ρ·(s − z). A step reflects s to 2z − s, fits f
to that by least squares, and reflects again.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from workbench._rounding import UNDERFLOW
from workbench._typing import Array
from workbench.certificates import TableWitness
from workbench.metrics import subsets
from workbench.problems import LEMLProblem
from workbench.problems import leml_matrices as matrices
from workbench.solvers.splitting.lattice import sweep_squares
from workbench.solvers.splitting.least_squares import LeastSquares

# Row norms beside the squares' 2. Any positive values converge; these balance the kinds of rows.
BOX_WEIGHT = 0.3
TRIPLET_WEIGHT = 2.0  # for up to 100 triplets; more of them share the weight
MONOTONE_WEIGHT = 10.0
END_WEIGHT = 30.0


class Point(NamedTuple):
    """f, with z and y over the squares, the box and the extra rows."""

    f: Array
    z: Array
    y: Array


class SplitOperator:
    def __init__(self, problem: LEMLProblem) -> None:
        self.problem, self.m = problem, problem.n_features
        m, n_triplets = self.m, len(problem.triplets)
        self._design = matrices.value_design(problem.squared_differences())
        self._corners = matrices.elementary_corners(m).astype(np.uint16)
        self._squares = matrices.elementary_rows(m)
        self._low, self._high = matrices.value_box(m, problem.normalized)
        self._cuts = np.cumsum([len(self._corners), 1 << m])

        # The multiplier of a term's row is its weight times a slope of the loss.
        self._cost = problem.regulariser.table() + problem.terms.pull @ self._design
        A = problem.terms.matrix() @ self._design
        norms = np.sqrt(A.power(2).sum(axis=1))
        weight = TRIPLET_WEIGHT * min(1.0, 100 / n_triplets) ** (1 / 3)
        self._scales = np.r_[
            weight / np.maximum(norms, 1e-3 * norms.mean() or 1.0),
            np.full(m, MONOTONE_WEIGHT),
            END_WEIGHT,
            END_WEIGHT,
        ]
        ends = [matrices.value_row(m, 0), matrices.value_row(m, (1 << m) - 1)]
        rows = sparse.vstack([A, -matrices.last_gain_rows(m), *ends])
        self._extra = sparse.csr_array(rows * self._scales[:, None])
        self._extra_t = self._extra.T.tocsr()
        offsets = np.r_[problem.terms.offsets, np.full(m, problem.floor / m), 0, -1]
        self._offset, self._terms = self._scales * offsets, slice(0, n_triplets)
        self._term_scales = self._scales[self._terms]
        self._steepness = problem.alpha * problem.terms.weights / self._term_scales
        self._y_low = np.r_[np.zeros(m), -np.inf, -np.inf if problem.normalized else 0]
        self._y_high = np.r_[np.full(m, np.inf if problem.is_monotone else 0.0), np.inf, np.inf]

        sizes = subsets.sizes(m)
        self._allowed = (sizes <= problem.effective_order).astype(np.float64)
        eigenvalues = 2 * sizes * (sizes - 1) + BOX_WEIGHT**2
        self._fit = LeastSquares(eigenvalues, self._allowed, self._extra)
        self.penalty = 0.1 * problem.zero_loss / (1 << m) + problem.regulariser.table().mean()
        self.steps = 0

    def objective(self, values: Array) -> float:
        residuals = self.problem.terms.residuals(self._design @ values)
        return float(self._cost @ values) + self.problem.total_loss(residuals)

    def point_at(self, values: Array, duals: tuple[Array, float] | None) -> Point:
        """The point of a function, near earlier multipliers and at their ρ if they fit."""
        state = self._apply(values)
        if duals is not None and duals[0].shape == state.shape:
            self.penalty = duals[1]
            state += duals[0] / self.penalty
        return Point(values, *self._split(state))

    def _apply(self, f: Array) -> Array:
        return np.concatenate([self._squares @ f, BOX_WEIGHT * f, self._extra @ f])

    def _into_box(self, box: Array) -> Array:
        return np.minimum(np.maximum(box, BOX_WEIGHT * self._low), BOX_WEIGHT * self._high)

    def _extra_multipliers(self, extra: Array) -> Array:
        y, terms = extra + self._offset, self._terms
        steps = np.maximum(self._steepness / (self._term_scales * self.penalty), UNDERFLOW)
        slopes = self.problem.loss_function.prox_slope(y[terms] / self._term_scales, steps)
        y[terms] = self._steepness * slopes
        rest = self.penalty * y[terms.stop :]
        y[terms.stop :] = np.minimum(np.maximum(rest, self._y_low), self._y_high)
        return y

    def _split(self, state: Array) -> tuple[Array, Array]:
        squares, box, extra = np.split(state, self._cuts)
        outside = [np.maximum(squares, 0.0), box - self._into_box(box)]
        y = np.concatenate([self.penalty * np.concatenate(outside), self._extra_multipliers(extra)])
        return state - y / self.penalty, y

    def balance(self, before: Point, after: Point) -> None:
        """Move ρ towards the ratio of the distances that y and z have travelled."""
        primal, dual = np.linalg.norm(after.z - before.z), np.linalg.norm(after.y - before.y)
        if primal > 1e-14 and dual > 1e-14 * self.penalty:
            self.penalty = float(np.sqrt(self.penalty * dual / primal))

    def restart(self, point: Point) -> None:
        self._state = point.z + point.y / self.penalty
        # The last two parts are the state of the fit's proximal term Q: a function, and Q of it.
        self._parts = [
            *np.split(self._state, self._cuts),
            point.f.copy(),
            self._fit.excess(point.f),
        ]
        self._anchors = [part.copy() for part in self._parts]
        self._from_squares = -np.abs(self._parts[0]) @ self._squares
        self.steps = 0

    def step(self) -> float:
        """One step, averaged with the last restart's state. Returns the full step's length."""
        squares, box, extra, held, held_pull = self._parts
        box_mirror = 2 * self._into_box(box) - box
        extra_mirror = extra - 2 / self.penalty * self._extra_multipliers(extra)
        pull = self._from_squares + BOX_WEIGHT * box_mirror + self._extra_t @ extra_mirror
        self._f = f = self._fit.solve(pull + held_pull - self._cost / self.penalty)

        self.steps += 1
        keep = self.steps / (self.steps + 1)
        self._from_squares[:] = 0.0
        moved = sweep_squares(f, self._corners, squares, self._anchors[0], keep, self._from_squares)
        changes = [
            2 * BOX_WEIGHT * f - box_mirror - box,
            2 * (self._extra @ f) - extra_mirror - extra,
            2 * (f - held),
            2 * (self._fit.excess(f) - held_pull),
        ]
        moved += changes[0] @ changes[0] + changes[1] @ changes[1] + abs(changes[2] @ changes[3])
        for part, change, anchor in zip(self._parts[1:], changes, self._anchors[1:], strict=True):
            part[:] = anchor + keep * (part + change - anchor)
        return float(np.sqrt(moved))

    def checked_step(self) -> tuple[Point, float]:
        """A step, with the point halfway along it, which is the one that converges."""
        y = self._split(self._state)[1]
        moved = self.step()
        return Point(self._f, *self._split(self._apply(self._f) + y / self.penalty)), moved

    def evidence(self, point: Point) -> tuple[Array, TableWitness]:
        """The point's multipliers, as the verifier takes them."""
        squares, box, extra = np.split(point.y, self._cuts)
        u = extra[self._terms] / np.where(self._steepness > 0, self._steepness, 1.0)
        gains = MONOTONE_WEIGHT * extra[self._terms.stop : -2]
        blind = np.empty(0)
        if not self._allowed.all():  # at the optimum, what is left lies above the order
            blind = -(self._cost + squares @ self._squares + self._extra_t @ extra)
            blind -= BOX_WEIGHT * box
        return u, TableWitness.of(self.problem, squares, gains, blind)
