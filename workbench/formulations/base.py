"""What the formulations share: the loss, the units, and room for a researcher's additions."""

from abc import ABCMeta, abstractmethod
from typing import Any

import cvxpy as cp
import numpy as np

from workbench import _checks
from workbench._typing import Array
from workbench.certificates import Verifier
from workbench.formulations.losses import epigraph
from workbench.problems import TripletProblem

MAX_ENTRIES = 30_000_000


class Extensible:
    """What takes a researcher's constraints and penalties."""

    def __init__(self) -> None:
        self.added_constraints: list[Any] = []
        self.added_penalties: list[Any] = []

    def add_constraint(self, *constraints: Any) -> None:
        for constraint in constraints:
            if not isinstance(constraint, cp.Constraint) or not constraint.is_dcp():
                raise ValueError(f"{constraint} is not a convex cvxpy constraint.")
        self.added_constraints += constraints

    def add_penalty(self, penalty: Any) -> None:
        if not (isinstance(penalty, cp.Expression) and penalty.is_scalar() and penalty.is_convex()):
            raise ValueError(f"{penalty} is not a convex scalar cvxpy expression.")
        self.added_penalties.append(penalty)


class _Remembering(ABCMeta):
    """Once a model is built, it notes what it holds, so that any later edit can be told apart."""

    def __call__(cls, *args: Any, **options: Any) -> Any:
        model = super().__call__(*args, **options)
        model.own_objective = model.objective
        model.own_constraints = list(model.constraints)
        return model


class Formulation(Extensible, metaclass=_Remembering):
    """A problem as cvxpy objects.

    `distance` is the vector of d² on `problem.pairs`, `objective` is the expression to minimise,
    and `constraints` is a list. Extend them with `add_constraint` and `add_penalty` and pass the
    formulation to `solve`, or solve `cvxpy_problem()` yourself and call `metric()`.

    `solve` certifies the problem as you have edited it, which `as_problem()` gives.

    Parameters
    ----------
    problem : TripletProblem
    """

    name: str
    form: str | None = None  # the `constraints=` that gives this formulation
    needs_psd = False
    objective: Any
    own_objective: Any
    own_constraints: list[Any]

    def __init__(self, problem: TripletProblem) -> None:
        super().__init__()
        self.problem: Any = problem
        self.constraints: list[Any] = []
        # Back ends need numbers near 1, so distances and residuals count in typical margins.
        self._unit = problem.terms.unit
        self.distance = self._in_margins(len(problem.pairs), "distance")

    def _in_margins(self, size: int, name: str) -> Any:
        return self._unit * cp.Variable(size, name=name)

    def _require_in_margins(self, constraint: Any) -> Any:
        scaled = type(constraint)(constraint.expr / self._unit, cp.Constant(0))
        self.constraints.append(scaled)
        return scaled

    def _define_distances(self, squared: Any, span: slice = slice(None)) -> None:
        self._require_in_margins(self.distance[span] == squared)

    def _loss(self, residuals: Any) -> Any:
        """Σ_t w_t·ℓ(r_t). For the hinge it is sum(slack), with slack ≥ residuals and slack ≥ 0."""
        terms = self.problem.terms
        total, ceiling, constraints = epigraph(
            self.problem.loss_function,
            terms.weights,
            lambda name: self._in_margins(len(terms), name),
        )
        self._margin = self._require_in_margins(residuals <= ceiling)
        for constraint in constraints:
            self._require_in_margins(constraint)
        return total

    def _pull(self) -> Any:
        return self.problem.terms.pull @ self.distance if self.problem.terms.pull.any() else 0

    def add_constraint(self, *constraints: Any) -> None:
        super().add_constraint(*constraints)
        self.constraints += constraints

    def add_penalty(self, penalty: Any) -> None:
        super().add_penalty(penalty)
        self.objective = self.objective + cp.sum(penalty)

    def as_problem(self) -> TripletProblem:
        """The problem that this model now states: `problem`, extended by all that was added."""
        from workbench.extensions.edits import as_problem

        return as_problem(self)

    @property
    def is_narrow(self) -> bool:
        """Whether the model has so few parameters and pairs that a plain factorisation wins."""
        own = set(self._margin.variables())
        parameters = {v for c in self.constraints for v in c.variables()} - own
        return len(self.problem.pairs) <= 5000 and sum(v.size for v in parameters) <= 400

    def cvxpy_problem(self) -> Any:
        return cp.Problem(cp.Minimize(self.objective), self.constraints)

    def constraints_without_loss(self, others: list[Any]) -> list[Any]:
        """Those on the metric alone, and those on the distances if `others` use them."""
        left_out = {variable.id for variable in self._margin.variables()}
        left_out -= {variable.id for one in others for variable in one.variables()}
        return [c for c in self.constraints if left_out.isdisjoint(v.id for v in c.variables())]

    def add_violated_rows(self) -> bool:
        """After a solve, add the lazy constraints that the point breaks. Say if there were any."""
        return False

    @abstractmethod
    def metric(self) -> Any:
        """The metric at the variables' values. `problem.repair` makes it exactly feasible."""

    def _values_at(self, metric: Any) -> list[tuple[Any, Array]]:
        """The inverse of `metric`: each variable of the parameters, with its value there."""
        return []

    def assign(self, metric: Any, multipliers: Array | None = None) -> None:
        """Give `distance` and the unknowns their values at this metric, and set `multipliers()`."""
        distances = self.problem.pair_distances(metric) / self._unit
        for variable, value in [
            *self._values_at(metric),
            (self.distance.variables()[0], distances),
        ]:
            variable.value = value
        if multipliers is not None:
            self._margin.save_dual_value(multipliers * self._costs)

    @property
    def _costs(self) -> Array:
        """The dual of each margin constraint at a slope of 1."""
        return self.problem.alpha * self._unit * self.problem.terms.weights

    def violation(self) -> float:
        """How far the variables break constraints that `metric()` already has to enforce."""
        return 0.0

    def multipliers(self) -> Array:
        """u, from the duals of the margin constraints."""
        problem, costs = self.problem, self._costs
        u = np.divide(dual_of(self._margin), costs, out=np.zeros(len(costs)), where=costs > 0)
        return np.clip(u, 0.0, problem.loss_function.max_slope)

    def witness(self, u: Array, tilt: Any = None) -> Any:
        """The other duals as a `Certificate` takes them, where the feasible set needs them."""
        return None

    def dual_minimum(self, u: Array) -> float:
        """The verifier's bound on min over C of R(θ) + ⟨g, d(θ)⟩, under this model's witness."""
        return Verifier(self.problem).minimum(u, self.witness(u))[0]

    def size(self) -> dict[str, int]:
        """The numbers of scalar variables and of constraint rows, as modelled."""
        variables = sum(variable.size for variable in self.cvxpy_problem().variables())
        return {"variables": variables, "constraints": sum(c.size for c in self.constraints)}

    def __repr__(self) -> str:
        size = self.size()
        return (
            f"{type(self).__name__}({self.name}, {size['variables']:,} variables, "
            f"{size['constraints']:,} constraints)"
        )


def value_of(expression: Any) -> Array:
    if expression.value is None:
        raise ValueError("The formulation has no values yet. Solve it first.")
    return np.asarray(expression.value, dtype=np.float64)


def dual_of(constraint: Any) -> Array:
    """A constraint's multipliers, with 0 wherever the solver gave no usable number."""
    if constraint.dual_value is None:
        return np.zeros(constraint.shape)
    dual = np.reshape(constraint.dual_value, constraint.shape)
    return np.where(np.abs(dual) < 1e150, dual, 0.0)


def check_entries(entries: float, what: str, remedy: str) -> None:
    if entries > MAX_ENTRIES:
        raise _checks.TooLargeError(
            f"{what} would hold about {entries:.2g} matrix entries, past the limit of "
            f"{MAX_ENTRIES:,}. {remedy}"
        )
