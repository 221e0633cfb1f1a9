"""The terms of an objective: Σ_t w_t·ℓ(b_t + (S·d)_t), plus the pull ⟨pull, d⟩.

d holds the distances of the distinct pairs. Row t of S is +1 at the pair that should be near and
−1 at the pair that should be far.
"""

from typing import Any, Self

import numpy as np
from scipy import sparse

from workbench import _checks, _rounding
from workbench._readonly import ReadOnly
from workbench._typing import Array, Matrix
from workbench.problems.comparisons import as_comparisons, as_quadruplets, kind_of
from workbench.problems.impostors import Impostors
from workbench.problems.pairs import Pairs


class Terms(ReadOnly):
    """Comparisons of rows, reduced to distinct pairs.

    Parameters
    ----------
    comparisons : array of shape (T, 3) or (T, 4), PairTerms or Impostors
        Triplets, quadruplets or labelled pairs. Of all impostors, this holds only their `sample`.
    n_rows : int
        The number of rows that they refer to.
    region_codes : array of shape (n_rows,), optional
        Each row's region, numbered from 0.

    Attributes
    ----------
    kind : str
        What one comparison is called.
    pairs : Pairs
        The distinct pairs, and which two each term compares.
    margins : ndarray of shape (T,)
    offsets : ndarray of shape (T,)
        b: the margin, moved by any threshold.
    weights : ndarray of shape (T,)
    pull : ndarray
        Each pair's weight in the pull term.
    """

    margins: Array
    offsets: Array
    weights: Array
    pull: Array

    def __init__(self, comparisons: Any, n_rows: int, region_codes: Array | None = None) -> None:
        is_all = isinstance(comparisons, Impostors)
        if is_all and (size := len(comparisons.classes)) != n_rows:
            raise ValueError(f"The impostors are of {size} rows, and X has {n_rows}.")
        self.comparisons = comparisons if is_all else as_comparisons(comparisons, n_rows)
        self.kind = kind_of(self.comparisons)
        quadruplets, self._shifts = as_quadruplets(self.comparisons)
        friends = comparisons.friends if is_all else None
        self.pairs = pairs = Pairs(quadruplets, n_rows, region_codes, friends)
        # No pair's weight is a sum of more terms than this.
        self._crowding = int(max(np.bincount(pairs.near).max(), np.bincount(pairs.far).max()))

    def weighted(self, margin: Any, weights: Any, pull: float, *, zero_margin: bool) -> Self:
        """The same comparisons with these margins and weights."""
        other, size = self._draft(), len(self)
        other.margins = _checks.numbers(margin, size, "margin", self.kind, positive=not zero_margin)
        other.offsets = other.margins + self._shifts
        other.weights = _checks.numbers(
            1 if weights is None else weights, size, "weights", self.kind
        )
        if not other.weights.any():
            raise ValueError("weights are all 0, so there is nothing to learn from.")
        # Among all impostors the pull counts each friend once, whichever triplets are listed.
        pairs = self.pairs
        at, shares = (pairs.pulled, None) if len(pairs.pulled) else (pairs.near, other.weights)
        other.pull = pull * np.bincount(at, shares, len(pairs))
        return other._seal()

    def __len__(self) -> int:
        return len(self.pairs.near)

    @property
    def unit(self) -> float:
        """The size of a typical residual, in which solvers count."""
        return float(np.abs(self.offsets).mean()) or 1.0

    def matrix(self) -> Matrix:
        """S, terms × pairs."""
        picks = sparse.eye_array(len(self.pairs), format="csr")
        return picks[self.pairs.near] - picks[self.pairs.far]

    def residuals(self, distances: Array) -> Array:
        """b + S·d."""
        return self.offsets + self.pairs.contrast(distances)

    def pair_weights(self, u: Array, alpha: float) -> Array:
        """g = α·Sᵀ(w∘u) + pull: what a unit of each pair's distance costs under the slopes u."""
        return alpha * self.pairs.weights(self.weights * u) + self.pull

    def pair_weights_below(self, u: Array, alpha: float) -> tuple[Array, Array]:
        """Weights that are at most the exact g, and how far below it they can be."""
        pulled, pushed = self.pairs.sides(self.weights * u)
        pulled, pushed = alpha * pulled + self.pull, alpha * pushed
        error = _rounding.gamma(self._crowding + 6) * (pulled + pushed)
        return pulled - pushed - error, 2 * error

    def residuals_above(self, distances: Array, errors: Array) -> Array:
        """At least the exact residuals, if each distance is known to within its error."""
        near, far = self.pairs.near, self.pairs.far
        doubt = np.where(near == far, 0.0, errors.take(near) + errors.take(far))
        return residuals_above(self.offsets, self.pairs.contrast(distances), doubt)

    def pull_above(self, distances: Array, errors: Array) -> float:
        """At least the exact pull term, likewise."""
        if not self.pull.any():
            return 0.0
        operations = self._crowding + _rounding.TOTAL + 4
        pull = _rounding.total(self.pull * (distances + errors))
        return pull * (1 + _rounding.gamma(operations)) + _rounding.UNDERFLOW


def residuals_above(offsets: Any, contrast: Array, doubt: Array) -> Array:
    """At least offsets + contrast, if the contrast is known to within `doubt`."""
    doubt = doubt + _rounding.gamma(2) * (np.abs(offsets) + np.abs(contrast) + doubt)
    return offsets + contrast + (doubt + _rounding.UNDERFLOW)
