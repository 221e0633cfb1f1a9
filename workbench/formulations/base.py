"""What the formulations share: the triplet loss, and room for a researcher's additions."""

from abc import ABC, abstractmethod
from typing import Any

import cvxpy as cp
import numpy as np

from workbench import _checks
from workbench._typing import Array
from workbench.problems import TripletProblem

MAX_ENTRIES = 30_000_000


class Formulation(ABC):
    """A problem as cvxpy objects.

    `distance` is the vector of d² on `problem.pairs`, `objective` is the expression to minimise,
    and `constraints` is a list. Extend them with `add_constraint` and `add_penalty` and pass the
    formulation to `solve`, or solve `cvxpy_problem()` yourself and call `metric()`.

    The certificate always refers to the original problem. Its bound also holds for the extended
    one if each added penalty is non-negative, and its gap then includes what the additions cost.
    """

    name: str
    needs_psd = False

    def __init__(self, problem: TripletProblem) -> None:
        self.problem: Any = problem
        self.added_constraints: list[Any] = []
        self.added_penalties: list[Any] = []

        pairs, n_triplets = problem.pairs, len(problem.triplets)
        # Back ends need numbers near 1, so variables and rows count in units of the mean margin.
        self._unit = unit = float(problem.margins.mean())
        self.distance = unit * cp.Variable(len(pairs), name="distance")
        slack = unit * cp.Variable(n_triplets, name="slack")
        residuals = problem.margins + self.distance[pairs.near] - self.distance[pairs.far]
        if problem.loss == "hinge":
            loss = cp.sum(slack)  # LEML's Eq. 17
            self._margin = (residuals - slack) / unit <= 0
        else:
            curved = cp.Variable(n_triplets, name="curved")
            loss = cp.sum(slack) + cp.sum_squares(curved) / 2  # SCLM's Eq. 5
            self._margin = (residuals - slack - curved) / unit <= 0
        self.objective: Any = problem.alpha * loss
        self.constraints: list[Any] = [self._margin, slack / unit >= 0]

    def _define_distances(self, span: slice, squared: Any) -> None:
        self.constraints.append((self.distance[span] - squared) / self._unit == 0)

    def add_constraint(self, *constraints: Any) -> None:
        for constraint in constraints:
            if not isinstance(constraint, cp.Constraint) or not constraint.is_dcp():
                raise ValueError(f"{constraint} is not a convex cvxpy constraint.")
        self.added_constraints += constraints
        self.constraints += constraints

    def add_penalty(self, penalty: Any) -> None:
        if not (isinstance(penalty, cp.Expression) and penalty.is_scalar() and penalty.is_convex()):
            raise ValueError(f"{penalty} is not a convex scalar cvxpy expression.")
        self.added_penalties.append(penalty)
        self.objective = self.objective + penalty

    @property
    def is_extended(self) -> bool:
        return bool(self.added_constraints or self.added_penalties)

    @property
    def is_narrow(self) -> bool:
        """Whether the model has so few parameters and pairs that a plain factorisation wins."""
        own = {self.distance, *self._margin.variables()}
        parameters = {v for c in self.constraints for v in c.variables()} - own
        return len(self.problem.pairs) <= 5000 and sum(v.size for v in parameters) <= 400

    def cvxpy_problem(self) -> Any:
        return cp.Problem(cp.Minimize(self.objective), self.constraints)

    def add_violated_rows(self) -> bool:
        """After a solve, add the lazy constraints that the point breaks. Say if there were any."""
        return False

    @abstractmethod
    def metric(self) -> Any:
        """The metric at the variables' values. `problem.repair` makes it exactly feasible."""

    def violation(self) -> float:
        """How far the variables break constraints that `metric()` already has to enforce."""
        return 0.0

    def multipliers(self) -> Array:
        """u, from the duals of the margin constraints."""
        return np.clip(dual_of(self._margin) / (self.problem.alpha * self._unit), 0.0, 1.0)

    @abstractmethod
    def dual_minimum(self, u: Array) -> float:
        """A lower bound on min over C of ⟨c + α·Aᵀu, θ⟩ from the other duals, for a set without
        a cheap oracle. It holds whatever their values are."""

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
    """A constraint's multipliers, with 0 wherever the solver gave no number."""
    dual = constraint.dual_value
    dual = np.zeros(constraint.shape) if dual is None else np.reshape(dual, constraint.shape)
    return np.nan_to_num(dual, posinf=0.0, neginf=0.0)


def check_entries(entries: float, what: str, remedy: str) -> None:
    if entries > MAX_ENTRIES:
        raise _checks.TooLargeError(
            f"{what} would hold about {entries:.2g} matrix entries, past the limit of "
            f"{MAX_ENTRIES:,}. {remedy}"
        )
