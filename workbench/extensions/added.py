"""Additions as the verifier, the solvers and a formulation see them: `problem.added`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from workbench import _rounding
from workbench._typing import Array, Matrix
from workbench.blocks.bound import Linear, Tilt
from workbench.blocks.hull import Curve, Hull
from workbench.extensions.additions import Additions
from workbench.extensions.lifting import Lifted, lift
from workbench.problems import AdditionsWitness


@dataclass(frozen=True, eq=False)
class Added:
    """Each row of a constraint has a size, and may be broken by its allowance."""

    additions: Additions
    row_sizes: Array
    allowances: Array
    counts: tuple[int, int]  # of the constraints and of the penalties

    def __str__(self) -> str:
        return "{} added constraint(s) and {} added penalty term(s)".format(*self.counts)

    @property
    def is_nonneg(self) -> bool:
        return self.additions.is_nonneg

    @property
    def obstacle(self) -> str:
        """What keeps the additions from being a smooth penalty, if anything."""
        if len(self.allowances):
            return "a constraint"
        return " and ".join(f"the atom {name}" for name in sorted(set(self.additions.kinks)))

    def above(self, points: list[Any]) -> float:
        """At least the penalty, and infinity if a constraint may be broken."""
        penalty, excess = self.additions.above(*self.additions.coordinates(points))
        return np.inf if (excess > self.allowances).any() else penalty

    def fits(self, witness: Any) -> bool:
        additions = self.additions
        return (
            type(witness) is AdditionsWitness
            and len(witness.point) == additions.n_coordinates
            and len(witness.rows) in (0, len(additions.is_equality))
            and len(witness.slopes) in (0, sum(node.width for node in additions.nodes))
        )

    def below(
        self, witness: Any, linear: Linear, factor: float = 1.0
    ) -> tuple[AdditionsWitness, float, Linear]:
        """The witness that was used, and an affine function below `linear` plus factor·penalty."""
        if not self.fits(witness):
            witness = AdditionsWitness(np.zeros(self.additions.n_coordinates), *np.empty((2, 0)))
        constant, tilt = self.additions.below(witness, self.allowances, factor)
        weights = _rounding.lowered(linear.weights + tilt.pairs, 1)
        return witness, constant, linear._replace(weights=weights, tilt=tilt)

    def curve(self, work: Any) -> Curve:
        return PenaltyCurve(self.additions, work)

    def lift(self, model: Any) -> Lifted:
        return lift(self.additions, model, self.row_sizes)

    def cones(self) -> dict[str, Any]:
        additions, cones = self.additions, {}
        in_rows = np.zeros(additions.width, bool)
        for affine in (additions.rows, *additions.arguments):
            in_rows[affine.matrix.indices] = True
        for node, own in zip(additions.nodes, additions.outputs, strict=True):
            outputs = node.expression(z := cp.Variable(node.width))
            ceiling = [outputs <= 1] if in_rows[own].any() else []
            cone = f"cone for {node.name}{' in a constraint' if ceiling else ''}"
            cones[cone] = cp.Problem(cp.Minimize(cp.sum(outputs)), [z <= 1, *ceiling])
        return cones


class PenaltyCurve(Curve):
    def __init__(self, additions: Additions, work: Any) -> None:
        self._additions = additions
        parts = (
            work.offset[0] if one is None else one.of_offset() for *_, one in additions.quantities
        )
        self.offset = np.concatenate([[], *parts])

    def of_atoms(self, hull: Hull, atoms: Sequence[Any], distances: Matrix) -> Matrix:
        parts = [sparse.csr_array((len(atoms), 0))]
        for _, units, one in self._additions.quantities:
            rows: Any = len(atoms), len(units)  # the shape of zeros
            if one is None:
                picks = sparse.eye_array(len(units), format="csr")[hull.span]
                rows = sparse.csr_array(distances) @ picks
            elif one.position == hull.block.data.position:
                rows = one.of_atoms(hull, atoms)
            parts.append(sparse.csr_array(rows))
        return sparse.hstack(parts, format="csr")

    def value(self, point: Array) -> float:
        return float(self._additions.penalty(self._additions.forward(point))[0])

    def gradient(self, point: Array) -> Array:
        return self._additions.gradient(point)

    def tilt(self, gradient: Array) -> Tilt:
        return self._additions.tilt(gradient, np.zeros(len(gradient)))

    def witness(self, point: Array) -> AdditionsWitness:
        return AdditionsWitness(point, np.empty(0), np.empty(0))
