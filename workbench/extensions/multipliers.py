"""The method of multipliers, by which a first-order solver takes affine constraints.

The rows c ≤ 0, or c = 0, become a smooth penalty, the augmented Lagrangian:

    Σ (ŷ² − y²)/(2ρ),    where ŷ = y + ρ·c, raised to 0 for an inequality.

Its gradient in c is ŷ, which is also what the verifier needs for a lower bound. A solver minimises
for a while, and then calls `renew`, which makes ŷ the new y. Nothing here depends on the solver.
"""

from typing import Any

import numpy as np

from workbench._typing import Array

FIRST = 0.03  # ρ at the start, in the zero metric's loss per squared scale of the row
# ρ grows by these factors for a row that still moves by these shares of its last move. A row that
# is barely broken but has a large multiplier stays stuck until ρ is large.
SHARES, FACTORS = (0.8, 0.25), (100.0, 4.0)
RANGE = (1e-3, 1e13)  # of ρ, in its first value


class Multipliers:
    """The y and ρ of one solve. Each method takes the rows' values c at a point."""

    def __init__(self, problem: Any) -> None:
        added = problem.added
        self._is_equality, self._sizes = added.additions.is_equality, added.row_sizes
        self._free = added.allowances / 2
        # The terms of a long row mostly cancel or are 0, and its constant says more than its size.
        constants = np.abs(added.additions.rows.constant)
        scales = np.where(constants > 0, np.maximum(constants, self._sizes / 100), self._sizes)
        self.y, self.rho = np.zeros(len(scales)), FIRST * problem.zero_loss / scales**2
        self._range, self._moved = np.outer(RANGE, self.rho), np.full(len(scales), np.inf)
        self._markup = 0.0  # what the last repair cost, per unit of `breach`

    def slopes(self, c: Array) -> Array:
        """ŷ."""
        slopes = self.y + self.rho * c
        return np.where(self._is_equality, slopes, np.maximum(slopes, 0.0))

    def value(self, c: Array) -> float:
        moves = self._moves(c)
        return float(moves @ (self.y + self.rho * moves / 2))

    def curvature(self, c: Array) -> Array:
        """The diagonal of the Hessian in c."""
        return self.rho * (self._is_equality | (self.y + self.rho * c > 0))

    def _moves(self, c: Array) -> Array:
        """(ŷ − y)/ρ, which is 0 only if the rows are met and each one with room has y = 0."""
        return np.where(self._is_equality, c, np.maximum(c, -self.y / self.rho))

    def progress(self, c: Array) -> float:
        """How much `renew` would raise the dual. It is safe once the solver's gap is smaller."""
        return float(self.rho @ self._moves(c) ** 2) / 2

    def renew(self, c: Array, *, stiffen: bool) -> None:
        """Pass `stiffen` while the rows' `price` is the larger part of the gap."""
        moved = np.abs(self._moves(c)) / self._sizes
        self.y = self.slopes(c)
        if stiffen:
            factors = np.select([moved > share * self._moved for share in SHARES], FACTORS, 1)
            self.stiffen(factors ** (moved > moved.max() / 100))
        self._moved = moved

    def stiffen(self, factor: Any) -> None:
        """Multiply ρ. Lower it if the solver stalls although the rows' `price` is small."""
        self.rho = np.clip(self.rho * factor, *self._range)

    def _excess(self, c: Array) -> Array:
        return np.maximum(np.where(self._is_equality, np.abs(c), c) - self._free, 0.0)

    def breach(self, c: Array) -> float:
        """The most that a row is broken by, as a share of its size."""
        return float((self._excess(c) / self._sizes).max(initial=0.0))

    def debt(self, c: Array) -> float:
        """An estimate of what `problem.repair` would add to the objective."""
        return max(float(np.abs(self.slopes(c)) @ self._excess(c)), self._markup * self.breach(c))

    def note_repair(self, c: Array, cost: float) -> None:
        """Tell `debt` what a repair did add."""
        if breach := self.breach(c):
            self._markup = max(cost, 0.0) / breach

    def price(self, c: Array) -> float:
        """The part of the certified gap that is due to the rows, and that only `renew` closes."""
        return max(self.debt(c) - float(self.slopes(c) @ c), 0.0)
