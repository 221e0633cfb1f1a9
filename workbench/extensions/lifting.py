"""Compiled additions as cvxpy objects again, on any formulation's variables."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from workbench._typing import Array
from workbench.extensions.additions import Additions
from workbench.formulations.base import dual_of


class Lifted(NamedTuple):
    """`rows` pairs each constraint with its rows, and `links` tie each node to its argument."""

    point: Any
    penalty: Any
    constraints: list[Any]
    rows: list[tuple[Array, Any]]
    links: list[tuple[Any, Array]]

    def multipliers(self, row_sizes: Array) -> Array:
        y = np.zeros(len(row_sizes))
        for at, constraint in self.rows:
            y[at] = dual_of(constraint) / row_sizes[at]
        return y

    def slopes(self) -> Array:
        return np.concatenate([[], *(dual_of(link) / units for link, units in self.links)])


def lift(additions: Additions, model: Any, row_sizes: Array, room: Any = 0) -> Lifted:
    """Each inequality is met with `room` to spare, as a share of its size."""
    parts = [one.within(model) for one in additions.quantities] or [cp.Constant(np.zeros(1))]
    point, n = cp.hstack(parts), additions.n_coordinates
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
    return Lifted(point, cp.sum(applied(additions.penalty)), constraints, rows, links)
