"""LEML's linear program, over the values of f."""

from typing import Any

import cvxpy as cp
import numpy as np

from workbench import _checks
from workbench._typing import Array
from workbench.certificates import TableWitness
from workbench.formulations.base import Formulation, check_entries, dual_of, value_of
from workbench.metrics import LovaszMetric, SetFunction, subsets
from workbench.problems import LEMLProblem, leml_matrices as matrices

MAX_ALL_PAIRS_FEATURES = 9
MAX_ELEMENTARY_FEATURES = 14
USE_FRANK_WOLFE = "Use 'auto' or 'corrective-fw', or fewer triplets."


class ValueFormulation(Formulation):
    """Eq. 17 in the variable `f`, which has one value per bit mask.

    Submodularity is asked of every pair of sets ("full", Table 3), or of the "elementary" squares
    f(S+i) + f(S+j) ≥ f(S+i+j) + f(S), which imply the rest.

    Parameters
    ----------
    problem : LEMLProblem
    name : {"full", "elementary"}
    """

    def __init__(self, problem: LEMLProblem, name: str) -> None:
        self.name = self.form = _checks.choice(
            name, "constraints", ("full", "elementary", "mobius")
        )
        self._check_size(problem)
        super().__init__(problem)
        self._duals_of: dict[str, Any] = {}
        m, r, alpha = problem.n_features, problem.regulariser.table(), problem.alpha
        margin, near, far = problem.terms.offsets, problem.pairs.near, problem.pairs.far
        lovasz = matrices.value_design(problem.squared_differences())
        self.f = f = cp.Variable(1 << m, name="f")

        self._define_distances(lovasz @ f)  # Eq. 15
        residuals = margin + self.distance[near] - self.distance[far]  # Eq. 13
        self.objective = r @ f + alpha * self._loss(residuals) + self._pull()  # Eq. 17
        self.constraints += [*self._submodular(f), f[0] == 0, f[1:] >= 0, f[1:] <= 1]

        # What the paper's program leaves out.
        if problem.monotone:
            self._duals_of["gains"] = matrices.last_gain_rows(m) @ f >= problem.floor / m
            self.constraints.append(self._duals_of["gains"])
        if problem.normalized:
            self.constraints.append(f[-1] == 1)
        if problem.effective_order < m:
            self._duals_of["order"] = matrices.order_rows(m, problem.effective_order) @ f == 0
            self.constraints.append(self._duals_of["order"])

    def _submodular(self, f: Any) -> list[Any]:
        """Eq. 10."""
        if (m := self.problem.n_features) == 1:
            return []
        rows = matrices.all_pairs_rows if self.name == "full" else matrices.elementary_rows
        self._duals_of["squares"] = rows(m) @ f <= 0
        return [self._duals_of["squares"]]

    def _check_size(self, problem: LEMLProblem) -> None:
        m = problem.n_features
        if problem.family == "coverage":
            raise ValueError("family='coverage' needs constraints='mobius'.")
        if self.name == "full" and m > MAX_ALL_PAIRS_FEATURES:
            raise _checks.TooLargeError(
                f"constraints='full' on {m} features has about 4^{m}/2 rows; the limit is "
                f"{MAX_ALL_PAIRS_FEATURES} features. Use 'elementary' or 'mobius'."
            )
        if m > MAX_ELEMENTARY_FEATURES:
            raise _checks.TooLargeError(
                f"constraints='elementary' on {m} features has 2^{m} variables; the limit is "
                f"{MAX_ELEMENTARY_FEATURES} features. Use 'mobius' up to order 3, or 'auto'."
            )
        check_entries(len(problem.pairs) * m, "The distances", USE_FRANK_WOLFE)

    def value(self, subset: Any) -> Any:
        """f(subset), as a cvxpy expression."""
        return self.f[subsets.mask_of(subsets.as_subset(subset, self.problem.n_features))]

    def values_on(self, members: Array) -> Any:
        """f on the sets that the columns of `members` mark."""
        return self.f[(2.0 ** np.arange(len(members)) @ members).astype(np.int64)]

    def violation(self) -> float:
        return float(abs(value_of(self.f)[0]))

    def metric(self) -> LovaszMetric:
        values = value_of(self.f).copy()
        values[0] = 0.0
        return self.problem.metric(SetFunction.from_values(values))

    def _values_at(self, metric: LovaszMetric) -> list[tuple[Any, Array]]:
        return [(self.f, metric.f.values())]

    def witness(self, u: Array, tilt: Any = None) -> TableWitness | None:
        problem, m = self.problem, self.problem.n_features
        if problem.has_atoms:
            return None
        squares, gains, above = (
            dual_of(self._duals_of[name]) if name in self._duals_of else np.empty(0)
            for name in ("squares", "gains", "order")
        )
        if self.name == "full":
            squares = matrices.as_elementary(m, np.maximum(squares, 0.0))
        blind = above @ matrices.order_rows(m, problem.effective_order)
        return TableWitness.of(problem, squares, gains, blind)
