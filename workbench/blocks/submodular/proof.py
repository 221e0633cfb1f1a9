"""A set function in a proof file: an exactly feasible one, and multipliers if it has no atoms."""

from collections.abc import Iterator
from fractions import Fraction
from math import comb, fsum
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench._typing import Array
from workbench.blocks.bound import Linear, Minimum
from workbench.blocks.proof import Digits, ProofPiece, Work, stated_vector
from workbench.metrics import SetFunction

if TYPE_CHECKING:
    from workbench.blocks.workspace import Workspace

SETTLED = 1e-12  # a function with no larger violation stays, so that a solution keeps its claims
DECIMAL_BITS = 233  # of the 70 digits to which the checker takes a broken power


class SubmodularProof(ProofPiece):
    def options(self) -> dict[str, Any]:
        block, names = self.block, ("reg", "floor", "monotone", "normalized", "family")
        return {name: getattr(block, name) for name in names} | {
            "order": block.effective_order,
            "power": block.power,
            "cost": None if block.cost is None else block.cost.tolist(),
        }

    def settled(self, point: SetFunction) -> SetFunction:
        is_settled = max(self.block.violations(point).values()) <= SETTLED
        return point if is_settled else self.block.repair(point)

    def point(self, point: SetFunction) -> Any:
        exact = self.block.functions.exact(point)
        if not isinstance(exact.shape, dict):
            return {"scale": str(exact.scale), "values": exact.shape.tolist()}
        atoms = [[list(map(int, T)), rank, weight] for (T, rank), weight in exact.shape.items()]
        return {"scale": str(exact.scale), "atoms": atoms}

    def entries(self, tilt: Any) -> list[Any]:
        both = (pair for one in tilt for pair in zip(one.members.T, one.weights, strict=True))
        totals: dict[tuple[int, ...], list[float]] = {}  # a file names each set once
        for S, x in both:
            totals.setdefault(tuple(np.flatnonzero(S).tolist()), []).append(x)
        return sorted([list(S), fsum(parts)] for S, parts in totals.items() if S)

    def witness(self, work: "Workspace", linear: Linear, share: Minimum) -> tuple[Any, Minimum]:
        block, found = self.block, share.witness
        if block.has_atoms:
            return {}, share
        above = np.bitwise_count(np.arange(len(found.walsh))) > block.effective_order
        gains, walsh = found.gains * block.is_monotone, found.walsh * above
        parts = {"squares": found.squares, "gains": gains, "walsh": walsh}
        return {name: stated_vector(values) for name, values in parts.items()}, share

    def work(self, point: Any, witness: Any, g: Array, bits: int) -> Iterator[Work]:
        block, m, order = self.block, self.block.n_features, self.block.effective_order
        is_broken = block.power % 1
        yield Work(len(g) * (m * (4000 if is_broken else 100) + 200), self.raised_bits(block.power))

        z = block.power * (Digits.of(self.table).bits + 1)
        if is_broken:  # the digits count from the smallest power on
            z = Digits.of(block.squared_differences()).bits + DECIMAL_BITS - 53
        scale, floor = Fraction(point["scale"]), Fraction(block.floor) / m
        shape = Digits.of([atom[2] for atom in point["atoms"]] if "atoms" in point else 1.0)
        f = scale.denominator.bit_length() + floor.denominator.bit_length() + shape.shift
        per_atom = 100 + 50 * (0 if block.cost is None else len(block.cost))
        if "atoms" not in point:
            yield Work(m * m << m, f)
            return
        yield Work((m + len(point["atoms"])) * (4 * len(g) + per_atom) * order, z + f)
        if witness is not None:
            atoms = block.n_parameters + (block.family == "submodular" and order == 3) * comb(m, 3)
            columns = int(np.count_nonzero(g)) + len(
                {(*S,) for S, _ in self.entries(self.tilt or ())}
            )
            yield Work(atoms * (4 * columns + per_atom) * order, z + bits)
