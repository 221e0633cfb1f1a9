"""What keeps a combination of entries PSD: the barrier −μ·log det M, and its dual matrix Z.

Both are on the linked features alone, which are those with an entry off the diagonal. At the
barrier's optimum Z = μ·M⁻¹, so ⟨M, Z⟩ is μ times their number. Z is the bound's witness. The steps
are those of Helmberg, Rendl, Vanderbei and Wolkowicz (1996).
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from workbench._threads import kernel
from workbench._typing import Array, Matrix
from workbench.solvers.frank_wolfe.iterate import ActiveSet

TO_BOUNDARY = 0.9  # the share of the way that one step may go


class Direction(NamedTuple):
    """A change of M, with the eigenvalues of M⁻¹ times it."""

    change: Array
    rates: Array


class Cone:
    """For one active set of an `EntryHull`. Call `link` whenever its atoms have changed."""

    def __init__(self, active: ActiveSet) -> None:
        self.active = active
        self._hull: Any = active.hull
        self.features, self.Z = np.empty(0, np.int64), np.empty((0, 0))
        self._placed: tuple[Any, ...] = (None,)

    def _places(self) -> tuple[Array, ...]:
        """Which atoms lie on the linked features, and their i, j and c there."""
        atoms = self.active.atoms
        if self._placed[0] is not atoms:
            i, j, sizes = self._hull.places(atoms[1:])
            at = np.flatnonzero(np.isin(i, self.features) & np.isin(j, self.features))
            ends = np.searchsorted(self.features, [i[at], j[at]])
            self._placed = atoms, at + 1, *ends, sizes[at]
        return self._placed[1:]

    def matrix(self, weights: Array) -> Array:
        at, i, j, sizes = self._places()
        half = np.zeros((len(self.features),) * 2)
        np.add.at(half, (i, j), sizes * weights[at] / 2)
        return half + half.T

    def inner(self, A: Array) -> Array:
        """⟨A, atom⟩ for each atom."""
        (at, i, j, sizes), values = self._places(), np.zeros(len(self.active.atoms))
        values[at] = sizes * A[i, j]
        return values

    @property
    def gap(self) -> float:
        return float(self.inner(self.Z) @ self.active.weights)

    @property
    def factor(self) -> Matrix:
        """The witness F, with FFᵀ = Z and a row for every feature."""
        picks = sparse.eye_array(self._hull.block.width, format="csr")[self.features].T
        lower, failed = linalg.lapack.dpotrf(self.Z, lower=True) if len(self.Z) else (self.Z, 0)
        return sparse.csr_array(picks @ sparse.csr_array(lower * (not failed)))

    def _ends(self) -> tuple[Array, Array]:
        """i and j of each atom. The zero atom has −1."""
        i, j, _ = self._hull.places(self.active.atoms[1:])
        return np.r_[-1, i], np.r_[-1, j]

    @property
    def wanted(self) -> Array:
        """The features that the atoms now link."""
        i, j = self._ends()
        return np.unique([i[i != j], j[i != j]])

    def shrink(self, factor: float, features: Array) -> None:
        """Scale the entries off the diagonal at these features. The zero atom takes the rest."""
        i, j = self._ends()
        weights = self.active.weights * np.where((i != j) & np.isin(i, features), factor, 1.0)
        weights[0] = max(1 - weights[1:].sum(), 0.0)
        self.active.weights = weights

    def enter(self) -> None:
        """Make a warm start definite. It may be singular, or have lost its lightest entries."""
        trial = Cone(self.active)
        trial.features = self.wanted
        for factor in 1 - 10.0 ** np.arange(-12, 1):
            M = trial.matrix(self.active.weights)
            if not len(M) or not linalg.lapack.dpotrf(M)[1]:
                return
            self.shrink(factor, trial.features)

    def link(self, features: Array, mu: float) -> None:
        """Go on with these features. The new ones need M_ii > 0, and start at Z = μ·M⁻¹."""
        is_old, kept = np.isin(features, self.features), np.isin(self.features, features)
        self.features, self._placed, Z = features, (None,), np.zeros((len(features),) * 2)
        self.shrink(TO_BOUNDARY, features[~is_old])
        new = np.ix_(~is_old, ~is_old)
        root = _inverse(np.linalg.cholesky(self.matrix(self.active.weights)[new]))
        Z[new], Z[np.ix_(is_old, is_old)] = mu * root.T @ root, self.Z[np.ix_(kept, kept)]
        self.Z = Z

    def prepare(self) -> None:
        """Invert M for the next three methods."""
        lower = np.linalg.cholesky(self.matrix(self.active.weights))
        self._root = _inverse(lower)
        self.inverse = self._root.T @ self._root

    def add_hessian(self, H: Array) -> None:
        """Add ⟨atom, M⁻¹·atom·Z⟩ for each two atoms."""
        add_kronecker(H, self.inverse, self.Z, *self._places())

    def direction(self, change: Array) -> Direction:
        D = self.matrix(change)
        return Direction(D, np.linalg.eigvalsh(self._root @ D @ self._root.T))

    def follow(self, direction: Direction, mu: float) -> None:
        """Move Z towards what Z·M = μ·I asks after that change, as far as it stays definite."""
        turn = self.inverse @ (sparse.csr_array(direction.change) @ self.Z)
        change = mu * self.inverse - self.Z - (turn + turn.T) / 2
        root = _inverse(np.linalg.cholesky(self.Z))
        self.Z = self.Z + longest_step(np.linalg.eigvalsh(root @ change @ root.T)) * change


def longest_step(rates: Array) -> float:
    return TO_BOUNDARY / max(-rates.min(initial=0.0), TO_BOUNDARY)


def _inverse(lower: Array) -> Array:
    return linalg.lapack.dtrtri(lower, lower=True)[0] if len(lower) else lower


@kernel
def add_kronecker(H: Array, W: Array, Z: Array, at: Array, i: Array, j: Array, c: Array) -> None:
    for a in range(at.size):
        Wi, Wj, Zi, Zj, line = W[i[a]], W[j[a]], Z[i[a]], Z[j[a]], H[at[a]]
        for b in range(at.size):
            k, m = i[b], j[b]
            total = Wi[k] * Zj[m] + Wj[m] * Zi[k] + Wi[m] * Zj[k] + Wj[k] * Zi[m]
            line[at[b]] += c[a] * c[b] * total / 4
