"""A cone of matrices up to some size, as the hull of its rank-one atoms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench._typing import Array, Matrix
from workbench.blocks.bound import Minimum
from workbench.blocks.hull import Combination, ComputedRows, Hull
from workbench.blocks.matrix.eigenvector import EigenvectorOracle
from workbench.blocks.matrix.gradient import RegionGradient
from workbench.blocks.matrix.pairs import PairOracle
from workbench.blocks.quadratic.atoms import RankOne, stack, stacked_parts, unstack
from workbench.blocks.quadratic.shared import Shared
from workbench.metrics import LocalAtoms

SHORTLIST_FROM_FEATURES = 5000


class MatrixHull(Hull):
    """The atoms are `RankOne` directions, each scaled to the size `radius`."""

    gradient_class = RegionGradient

    def __init__(self, block: Any, work: Any) -> None:
        super().__init__(block, work.problem)
        self._shared, self.radius = Shared.of(block, work), work.radius(block.regulariser)
        self.differences = self._shared.whole(block.data)
        if block.cone == "psd":
            self.exact_oracle = EigenvectorOracle()
            self.patience = 3  # old eigenvectors help to turn new ones
        else:
            self.exact_oracle = PairOracle()
            if block.width >= SHORTLIST_FROM_FEATURES and self._shared.rows is not None:
                self.quick_oracle = self.exact_oracle.among_shortlist

    def scales(self, atoms: Sequence[RankOne]) -> Array:
        """The factor that takes each v vᵀ to that size."""
        if self.block.regulariser.has_absolute:
            sizes = [sum(map(abs, atom.coefficients)) ** 2 for atom in atoms]
        else:
            sizes = [sum(v * v for v in atom.coefficients) for atom in atoms]
        return self.radius / np.array(sizes, dtype=np.float64)

    def linear(self, function: Any, atoms: Sequence[RankOne]) -> Any:
        """A linear function of the atoms, from the same of rank-one matrices."""
        return function(atoms)

    def distances(self, atoms: Sequence[RankOne]) -> Matrix:
        return self.differences.squares(stacked_parts(atoms), self.scales(atoms))

    def computed_rows(self, atoms: Sequence[Any]) -> ComputedRows | None:
        if self._shared.rows is None:
            return None
        roots = stack(atoms[1:], self.block.width) * np.sqrt(self.scales(atoms[1:]))[:, None]
        return self._shared.computed_rows(self.block.data, roots)

    def costs(self, atoms: Sequence[RankOne]) -> Array:
        return np.full(len(atoms), self.block.regulariser.price * self.radius)

    def least_among(self, costs: Array, slopes: Array) -> Minimum:
        return self.block.regulariser.at_level(-slopes.min(initial=0.0) / self.radius)

    def tilt_costs(self, atoms: Sequence[RankOne], added: Matrix) -> Array:
        V = stack(atoms, self.block.width)
        return self.scales(atoms) * (V @ added * V).sum(axis=1)

    def point(self, combination: Combination) -> LocalAtoms:
        atoms, shares = list(combination), np.array(list(combination.values()))
        return LocalAtoms(stack(atoms, self.block.width), shares * self.scales(atoms))

    def decompose(self, point: LocalAtoms) -> Combination:
        used = np.flatnonzero(abs(point.vectors).sum(axis=1))
        atoms = unstack(point.vectors[used])
        combination: Combination = {}
        for atom, share in zip(atoms, point.weights[used] / self.scales(atoms), strict=True):
            combination[atom] = combination.get(atom, 0.0) + share
        return combination

    def admit(self, atom: Any) -> RankOne:
        p = self.block.width
        is_vector = (
            isinstance(atom, RankOne)
            and len(set(atom.features)) == len(atom.features) == len(atom.coefficients)
            and 0 < np.abs(atom.coefficients).sum() < np.inf
        )
        if not is_vector or not all(0 <= i < p for i in atom.features):
            raise ValueError(
                f"The oracle returned {atom!r}. This problem's atoms are non-zero RankOne "
                f"directions on features numbered below {p}."
            )
        if self.block.cone == "dd" and not atom.is_dominant:
            raise ValueError(
                f"The oracle's {atom!r} is not diagonally dominant. Return RankOne.pair or "
                "RankOne.diagonal, or use cone='psd'."
            )
        return atom
