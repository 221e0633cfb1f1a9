"""What a researcher has added to a formulation, as the additions that `extend` takes."""

from dataclasses import dataclass
from typing import Any

from cvxpy.atoms.affine.add_expr import AddExpression

from workbench.extensions.problem import extend
from workbench.formulations import Formulation
from workbench.problems import Problem


def as_problem(model: Formulation) -> Problem:
    """The model's problem, extended by what has joined its objective and its constraints."""
    penalties = _added(_summands(model.objective), _summands(model.own_objective), "objective")
    constraints = _added(model.constraints, model.own_constraints, "constraints")
    if not penalties and not constraints:
        return model.problem
    places: list[Any] = [(model.distance, None, "distance")]
    for position, piece in enumerate(model.pieces):
        places += [(expression, position, name) for expression, name in piece.unknowns()]
    return extend(model.problem, Edits(penalties, constraints, places))


@dataclass(frozen=True, eq=False)
class Edits:
    """Writes a formulation's additions again on another model.

    Each of the `places` is an expression of the formulation, any position among the model's
    `values`, and any name under that.
    """

    penalties: list[Any]
    constraints: list[Any]
    places: list[tuple[Any, int | None, str | None]]

    def __call__(self, model: Any) -> None:
        model.add_constraint(*(self._moved(one, model) for one in self.constraints))
        for penalty in self.penalties:
            model.add_penalty(self._moved(penalty, model))

    def _moved(self, node: Any, model: Any) -> Any:
        for expression, position, name in self.places:
            if node is expression:
                owner = model if position is None else model.values[position]
                return owner if name is None else getattr(owner, name)
        return node.copy([self._moved(arg, model) for arg in node.args]) if node.args else node


def _summands(expression: Any) -> list[Any]:
    if not isinstance(expression, AddExpression):
        return [expression]
    return [term for arg in expression.args for term in _summands(arg)]


def _added(now: list[Any], before: list[Any], name: str) -> list[Any]:
    """The items of `now` that are left once each of `before` is taken out."""
    left = list(now)
    for own in before:
        if (at := next((k for k, one in enumerate(left) if one is own), None)) is None:
            raise ValueError(
                f"A part of this formulation's own {name} was changed or removed, and a "
                "certificate covers only what is added. Use problem.replace, add_penalty and "
                "add_constraint, or solve model.cvxpy_problem() yourself."
            )
        del left[at]
    return left
