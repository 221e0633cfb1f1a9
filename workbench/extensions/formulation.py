"""An extended problem in cvxpy: any formulation of the original, with the additions in place."""

from typing import Any

import cvxpy as cp
import numpy as np

from workbench._typing import Array
from workbench.certificates import AdditionsWitness
from workbench.extensions.lifting import lift
from workbench.extensions.problem import ExtendedProblem
from workbench.formulations import Formulation, formulate, formulation_of
from workbench.formulations.base import Extensible, value_of
from workbench.formulations.needs import Needs, needs_of


class ExtendedFormulation(Formulation):
    """It has the names of `original`, and shares its list of constraints."""

    def __init__(self, problem: ExtendedProblem, constraints: str | None) -> None:
        Extensible.__init__(self)
        self.problem, self.original = problem, formulate(problem.base, constraints)
        self._lifted = lift(problem._additions, self.original, problem.row_sizes)
        self.form = self.original.form
        self.objective = self.original.objective + self._lifted.penalty
        self.original.constraints += self._lifted.constraints

    def __getattr__(self, name: str) -> Any:
        if "original" not in vars(self):
            raise AttributeError(name)
        return getattr(self.original, name)

    def add_violated_rows(self) -> bool:
        known = len(self.constraints)
        self.original.add_violated_rows()
        self.own_constraints += self.constraints[known:]
        return len(self.constraints) > known

    def metric(self) -> Any:
        return self.original.metric()

    def _values_at(self, metric: Any) -> list[tuple[Any, Array]]:
        return self.original._values_at(metric)

    def violation(self) -> float:
        return self.original.violation()

    def witness(self, u: Array, tilt: Any = None) -> AdditionsWitness:
        additions, lifted = self.problem._additions, self._lifted
        point = value_of(lifted.point)[: additions.n_coordinates]
        own = AdditionsWitness(point, lifted.multipliers(self.problem.row_sizes), lifted.slopes())
        inner = self.original.witness(u, additions.below(own, self.problem.allowances)[1])
        return AdditionsWitness(own.point, own.rows, own.slopes, inner)


formulation_of.register(ExtendedProblem, ExtendedFormulation)


@needs_of.register
def _(problem: ExtendedProblem) -> Needs:
    needs, additions = needs_of(problem.base), problem._additions
    in_rows = np.zeros(additions.width, bool)
    for affine in (additions.rows, *additions.arguments):
        in_rows[affine.matrix.indices] = True
    for node, own in zip(additions.nodes, additions.outputs, strict=True):
        outputs = node.expression(z := cp.Variable(node.width))
        ceiling = [outputs <= 1] if in_rows[own].any() else []
        cone = f"cone for {node.name}{' in a constraint' if ceiling else ''}"
        needs.cones[cone] = cp.Problem(cp.Minimize(cp.sum(outputs)), [z <= 1, *ceiling])
    return needs
