"""Dense sums Σ weight·δδᵀ with their rounding, and proofs that such a matrix is PSD."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from workbench import _checks, _rounding
from workbench._typing import Array, Matrix
from workbench.blocks.placement import PAIRS_PER_PART

MAX_DENSE_FEATURES = 4000
# Every `errors` pays ahead for so many more operations, so that `plus` need not add its own.
SPARE = 16
FAINTEST = 1e-290  # more than underflow can take from an entry
TOO_STEEP = 1e150  # a matrix past this would overflow when it is squared
TRIES = 40  # at a multiple, each four times as far beyond the estimate


class Factor(NamedTuple):
    """A − lower·lowerᵀ is diagonally dominant once its columns are scaled, so A is PSD."""

    lower: Array
    scales: Array

    @property
    def evidence(self) -> dict[str, Any]:
        """What a proof file needs of it."""
        return {"factor": self.lower, "scales": self.scales}


@dataclass(frozen=True)
class Moments:
    """Entry i, j is within √(errors_i·errors_j) of the exact one. With no error a row is 0."""

    matrix: Array
    errors: Array

    @classmethod
    def of_pairs(cls, data: Any, weights: Array, weight_errors: Array) -> Self:
        """Over a block's pairs, whose exact weights are within those errors."""
        if (p := data.n_columns) > MAX_DENSE_FEATURES:
            raise _checks.TooLargeError(
                f"A dense gradient on {p:,} features is past the limit of {MAX_DENSE_FEATURES:,}. "
                "Use cone='dd', or fewer columns."
            )
        G, errors, is_used, n_parts = np.zeros((p, p)), np.zeros(p), np.zeros(p, bool), 0
        sizes = np.zeros(p)
        for part, delta in data.differences():
            live = np.flatnonzero((weights[part] != 0) | (weight_errors[part] != 0))
            delta, own = _checks.dense(delta[live]), weights[part][live]
            G += delta.T * own @ delta
            squares, n_parts = delta**2, n_parts + 1
            sizes += np.abs(own) @ squares
            errors += 1.01 * weight_errors[part][live] @ squares
            is_used |= delta.any(axis=0)
        doubt = _rounding.gamma(min(len(weights), PAIRS_PER_PART) + n_parts + 6 + SPARE)
        return cls(G, errors + doubt * sizes + FAINTEST * is_used)

    @classmethod
    def given(cls, A: Matrix) -> Self:
        """A symmetric matrix that is exact as it stands."""
        sizes = abs(A).sum(axis=1)
        return cls(_checks.dense(A), _rounding.gamma(SPARE) * sizes + FAINTEST * (sizes > 0))

    @classmethod
    def definite(cls, C: Array) -> Self:
        """The same for a PSD matrix, whose diagonal bounds its entries at any scale."""
        return cls(C, _rounding.gamma(SPARE) * C.diagonal() + FAINTEST * C.any(axis=0))

    def plus(self, factor: float, other: "Moments") -> "Moments":
        if not factor:
            return self
        errors = factor * other.errors + FAINTEST * (other.errors > 0)
        return Moments(self.matrix + factor * other.matrix, self.errors + errors)

    def without(self, columns: list[int]) -> "Moments":
        kept = ~np.isin(np.arange(len(self.errors)), columns)
        return Moments(self.matrix * np.outer(kept, kept), self.errors * kept)

    def part_above(self, level: float) -> Array:
        """An F for which FFᵀ is about the part of the matrix above level·I."""
        if not np.abs(self.matrix).max() < TOO_STEEP:
            return np.empty((len(self.errors), 0))
        values, vectors = np.linalg.eigh(self.matrix)
        return vectors[:, values > level] * np.sqrt(values[values > level] - level)

    def entry_errors(self, F: Array) -> Array:
        """Those of each entry of matrix − FFᵀ."""
        roots = np.sqrt(self.errors + _rounding.gamma(F.shape[1] + 4) * (F**2).sum(axis=1))
        return 1.01 * np.outer(roots, roots)

    def lowered(self) -> Array:
        """The matrix, less a diagonal that outweighs its errors and those of a factorisation."""
        return self.matrix - np.diag(2 * len(self.errors) * self._slack)

    @property
    def _slack(self) -> Array:
        doubt = _rounding.gamma(2 * len(self.errors) + 8)
        return self.errors + doubt * np.abs(self.matrix.diagonal())

    def factor(self) -> Factor | None:
        """The proof that the exact matrix is PSD, if there is one. See `spectrum` for why."""
        is_zero = self.errors == 0
        if not np.isfinite(lowered := self.lowered()).all():
            return None
        lower, failed = lapack.dpotrf(lowered + np.diag(1.0 * is_zero), lower=True)
        return None if failed else Factor(lower * ~is_zero, (self._slack + is_zero) ** -0.5)

    def least_multiple(self, other: "Moments") -> tuple[float, Factor] | None:
        """About the least t ≥ 0 for which this + t·other is proven PSD, with the proof."""
        if (found := self.factor()) is not None:
            return 0.0, found
        used = np.ix_(*[self.errors + other.errors > 0] * 2)
        try:
            pencil = self.lowered()[used], other.lowered()[used]
            guess = max(-linalg.eigh(*pencil, eigvals_only=True)[0], 0.0)
        except (linalg.LinAlgError, ValueError):  # `other` is singular, or something overflowed
            guess = 0.0
        beyond = 1e-13 * (guess or 1.0)
        for _ in range(TRIES if other.errors.any() else 0):
            if (found := self.plus(guess + beyond, other).factor()) is not None:
                return guess + beyond, found
            beyond *= 4
        return None
