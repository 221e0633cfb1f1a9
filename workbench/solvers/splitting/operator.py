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
from workbench.blocks.submodular import TableWitness, matrices
from workbench.metrics import subsets
from workbench.metrics.walsh import filtered
from workbench.problems import Problem
from workbench.solvers.splitting.deflated import DeflatedLeastSquares
from workbench.solvers.splitting.lattice import sweep_squares
from workbench.solvers.splitting.least_squares import LeastSquares
from workbench.solvers.splitting.stiffness import Stiffness, settle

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
    """With a `stiffness`, each row has the weight of its stiffest feature."""

    def __init__(self, problem: Problem, stiffness: Stiffness | None = None) -> None:
        (block,) = problem.blocks
        self.problem, self.m, self.stiffness = problem, block.n_features, stiffness
        m, n_triplets, z = self.m, len(problem.triplets), block.squared_differences()
        self._design = evened = matrices.value_design(z)
        on_features = np.ones(m) if stiffness is None else stiffness.weights
        if stiffness is not None:
            evened = matrices.value_design(z / on_features[:, None])
            # Less max z·f(∅), which is 0, a distance depends on the gains alone.
            self._design -= sparse.csr_array(z.max(axis=0)[:, None]) @ matrices.value_row(m, 0)
        first, second = np.triu_indices(m, 1)
        self._on_pairs = np.maximum(on_features[first], on_features[second])
        self._on_squares = np.repeat(self._on_pairs, (1 << m) // 4)
        self._corners = matrices.elementary_corners(m).astype(np.uint16)
        self._squares = matrices.elementary_rows(m)
        self._squares.data *= np.repeat(self._on_squares, 4)
        self._low, self._high = matrices.value_box(m, block.normalized)
        self._cuts = np.cumsum([len(self._corners), 1 << m])

        # The multiplier of a term's row is its weight times a slope of the loss.
        self._cost = block.set_cost.table() + problem.terms.pull @ self._design
        A = problem.terms.matrix() @ self._design
        norms = np.sqrt((problem.terms.matrix() @ evened).power(2).sum(axis=1))
        weight = TRIPLET_WEIGHT * min(1.0, 100 / n_triplets) ** (1 / 3)
        self._scales = np.r_[
            weight / np.maximum(norms, 1e-3 * norms.mean() or 1.0),
            MONOTONE_WEIGHT * on_features,
            END_WEIGHT,
            END_WEIGHT,
        ]
        ends = [matrices.value_row(m, 0), matrices.value_row(m, (1 << m) - 1)]
        rows = sparse.vstack([A, -matrices.last_gain_rows(m), *ends])
        self._extra = sparse.csr_array(rows * self._scales[:, None])
        self._extra_t = self._extra.T.tocsr()
        offsets = np.r_[problem.terms.offsets, np.full(m, block.floor / m), 0, -1]
        self._offset, self._terms = self._scales * offsets, slice(0, n_triplets)
        self._term_scales = self._scales[self._terms]
        self._steepness = problem.alpha * problem.terms.weights / self._term_scales
        self._y_low = np.r_[np.zeros(m), -np.inf, -np.inf if block.normalized else 0]
        self._y_high = np.r_[np.full(m, np.inf if block.is_monotone else 0.0), np.inf, np.inf]

        self._allowed = (subsets.sizes(m) <= block.effective_order).astype(np.float64)
        of_pairs, damping = np.zeros((2, 1 << m))
        of_pairs[1 << first | 1 << second] = 4 * self._on_pairs**2
        system = subsets.zeta_transform(of_pairs) + BOX_WEIGHT**2, self._allowed, self._extra
        damping[1 << np.arange(m)] = BOX_WEIGHT**2 * (on_features**2 - 1)  # no square holds these
        self._fit = DeflatedLeastSquares(*system, damping) if stiffness else LeastSquares(*system)
        self._aimed = self._cost
        self.penalty = 0.1 * problem.zero_loss / (1 << m) + block.set_cost.table().mean()
        self.steps = 0

    def objective(self, values: Array) -> float:
        residuals = self.problem.terms.residuals(self._design @ values)
        return float(self._cost @ values) + self.problem.total_loss(residuals)

    def aim(self, values: Array, target: float) -> None:
        """Set the surplus of any stiff features, for a solve that is near these values."""
        if self.stiffness:
            self._aimed = self._cost - self.stiffness.surplus(values, target)

    def reweighted(self, values: Array, y: Array) -> tuple["SplitOperator", Point]:
        """An operator whose weights suit these values, and its point of them and of y."""
        other = SplitOperator(self.problem, self.stiffness and self.stiffness.near(values))
        y = y * self._row_weights() / other._row_weights()
        penalty = np.linalg.norm(y) / (np.linalg.norm(other._apply(values)) + UNDERFLOW)
        return other, other.point_at(values, (y, float(penalty) or self.penalty))

    def _row_weights(self) -> Array:
        return np.r_[self._on_squares, np.ones(1 << self.m), self._scales]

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
        self._f = f = self._fit.solve(pull + held_pull - self._aimed / self.penalty)

        self.steps += 1
        keep = self.steps / (self.steps + 1)
        self._from_squares[:] = 0.0
        moved = sweep_squares(
            f, self._corners, self._on_pairs, squares, self._anchors[0], keep, self._from_squares
        )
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
        gains = (self._scales * extra)[self._terms.stop : -2]
        left = np.empty(0)
        if self.stiffness or not self._allowed.all():
            left = self._aimed + squares @ self._squares + self._extra_t @ extra + BOX_WEIGHT * box
        squares = self._on_squares * squares
        if self.stiffness:
            residual = filtered(left, self._allowed) + self._cost - self._aimed
            settle(residual, self.stiffness.slight, squares, gains)
        # At the optimum, what is left lies above the order.
        return u, TableWitness.of(self.problem.blocks[0], squares, gains, -left)
