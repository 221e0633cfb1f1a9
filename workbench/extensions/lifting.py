"""Compiled additions as cvxpy objects again, on any formulation's variables."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from workbench._typing import Array
from workbench.blocks.piece import dual_of, value_of
from workbench.extensions.additions import Additions
from workbench.problems import AdditionsWitness


class Lifted(NamedTuple):
    """`rows` pairs each constraint with its rows, and `links` tie each node to its argument."""

    point: Any
    penalty: Any
    constraints: list[Any]
    rows: list[tuple[Array, Any]]
    links: list[tuple[Any, Array]]
    row_sizes: Array
    n_coordinates: int

    def witness(self) -> AdditionsWitness:
        """What the duals give, after a solve."""
        y = np.zeros(len(self.row_sizes))
        for at, constraint in self.rows:
            y[at] = dual_of(constraint) / self.row_sizes[at]
        slopes = np.concatenate([[], *(dual_of(link) / units for link, units in self.links)])
        return AdditionsWitness(value_of(self.point)[: self.n_coordinates], y, slopes)


def lift(additions: Additions, model: Any, row_sizes: Array, room: Any = 0) -> Lifted:
    """Each inequality is met with `room` to spare, as a share of its size."""
    parts = [
        model.distance if one is None else one.within(model.pieces[one.position])
        for *_, one in additions.quantities
    ]
    point, n = cp.hstack(parts or [cp.Constant(np.zeros(1))]), additions.n_coordinates
    outputs: list[Any] = []

    def applied(affine: Any, at: Any = slice(None)) -> Any:
        matrix, result = affine.matrix[at], affine.constant[at]
        result = result + (matrix[:, :n] @ point if matrix[:, :n].nnz else cp.Constant(0))
        for own, output in zip(additions.outputs, outputs, strict=False):
            result = result + matrix[:, own] @ output if matrix[:, own].nnz else result
        return result

    inner = np.zeros(additions.width, bool)
    for argument in additions.arguments:
        inner[argument.matrix.indices] = True
    links, constraints = [], []
    for node, argument, own in zip(
        additions.nodes, additions.arguments, additions.outputs, strict=True
    ):
        units = np.abs(argument.constant) + abs(argument.matrix) @ additions.units
        units = np.where(units > 0, units, units.max() or 1.0)
        units = units if node.degree else np.minimum(units, 1.0)  # only then can a factor come out
        scaled, common = cp.Variable(node.width), units.max() if node.degree else 1.0
        links.append((applied(argument) / units == scaled, units))
        output = node.expression(cp.multiply(units / common, scaled))
        if inner[own].any():  # an argument is linked by an equality, which takes no convex function
            ceiling = cp.Variable(node.size)
            constraints.append(output <= ceiling)
            output = ceiling
        outputs.append(common**node.degree * output)

    rows = []
    if len(at := np.flatnonzero(additions.is_equality)):
        rows.append((at, applied(additions.rows, at) / row_sizes[at] == 0))
    if len(at := np.flatnonzero(~additions.is_equality)):
        rows.append((at, applied(additions.rows, at) / row_sizes[at] + room <= 0))
    constraints += [*(link for link, _ in links), *(row for _, row in rows)]
    penalty = cp.sum(applied(additions.penalty))
    return Lifted(point, penalty, constraints, rows, links, row_sizes, n)
