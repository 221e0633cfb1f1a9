"""The exact oracle for LEML at any order: a linear program over f's values.

Only the cost changes from call to call, so HiGHS restarts from its last basis. Submodularity rows
join as they are violated. The minimum is proved from the duals, not read off the solver.
"""

from typing import Any

import numpy as np

from workbench import _clock
from workbench._checks import TooLargeError
from workbench._typing import Array, Matrix
from workbench.domains.gradients import LovaszGradient
from workbench.domains.oracles.base import Answer, ExactOracle
from workbench.domains.table import NO_WITNESS, TableWitness
from workbench.metrics import SetFunction
from workbench.problems import LEMLProblem, leml_matrices

ALL_ROWS_UP_TO = 12_000
MAX_FEATURES = 12
SLICE_SECONDS = 0.5


class LinearProgramOracle(ExactOracle):
    def __init__(self) -> None:
        self._program: _Program | None = None

    def minimise(self, gradient: LovaszGradient, count: int) -> Answer:
        f, witness = self.solve(gradient)
        return Answer([f], gradient.block.table.minimum(gradient.weights, gradient.cost, witness))

    def solve(self, gradient: LovaszGradient) -> tuple[SetFunction, TableWitness]:
        """The best function, and the witness of how low the gradient can go."""
        problem = gradient.problem
        if problem.has_atoms:
            raise ValueError("This problem has a closed-form oracle. Use CoverageOracle.")
        if problem.n_features > MAX_FEATURES:
            raise TooLargeError(too_large(problem.n_features))
        if self._program is None or self._program.problem is not problem:
            self._program = _Program(problem)
        values, witness = self._program.solve(
            gradient.block.table.cost(gradient.weights, gradient.cost)
        )
        return SetFunction.from_values(problem.functions.repair_values(values)), witness


def too_large(m: int) -> str:
    return (
        f"Frank-Wolfe's oracle for this problem is a linear program in 2^{m} variables; the limit "
        f"is {MAX_FEATURES} features. Use 'auto' or 'splitting'."
    )


class _Program:
    """Its rows are the gains, then those of the order, then the squares as they joined."""

    def __init__(self, problem: LEMLProblem) -> None:
        import highspy

        self.problem = problem
        m, order = problem.n_features, problem.effective_order
        self.highs: Any = highspy.Highs()
        self.highs.setOptionValue("output_flag", False)
        self.highs.setOptionValue("presolve", "off")  # it would start again with each slice
        for side in ("primal", "dual"):
            self.highs.setOptionValue(f"{side}_feasibility_tolerance", 1e-10)
        self.highs.addVars(1 << m, *leml_matrices.value_box(m, problem.normalized))

        self.n_gains = m if problem.is_monotone else 0
        self.order_rows = leml_matrices.order_rows(m, order)
        self.squares, self.joined = leml_matrices.elementary_rows(m), np.empty(0, np.int64)
        self._add(-leml_matrices.last_gain_rows(m)[: self.n_gains], -np.inf, -problem.floor / m)
        self._add(self.order_rows, 0.0, 0.0)
        if self.squares.shape[0] <= ALL_ROWS_UP_TO:
            self._join(np.arange(self.squares.shape[0]))

    def _add(self, A: Matrix, lower: float, upper: float) -> None:
        limits = np.full(A.shape[0], lower), np.full(A.shape[0], upper)
        self.highs.addRows(A.shape[0], *limits, A.nnz, A.indptr[:-1], A.indices, A.data)

    def _join(self, chosen: Array) -> None:
        self._add(self.squares[chosen], -np.inf, 0.0)
        self.joined = np.concatenate([self.joined, chosen])

    def _run(self) -> None:
        """The simplex method goes on from its last basis, so it can run in slices."""
        status = None
        while status in (None, "kTimeLimit"):
            _clock.checkpoint()
            self.highs.setOptionValue("time_limit", self.highs.getRunTime() + SLICE_SECONDS)
            self.highs.run()
            status = self.highs.getModelStatus().name

    def solve(self, cost: Array) -> tuple[Array, TableWitness]:
        size = np.abs(cost).max() or 1.0
        self.highs.changeColsCost(len(cost), np.arange(len(cost)), cost / size)
        while True:
            self._run()
            solution = self.highs.getSolution()
            if not solution.dual_valid:  # any function and any witness keep the bounds true
                return np.zeros(len(cost)), NO_WITNESS
            values = np.array(solution.col_value)
            excess = self.squares @ values
            excess[self.joined] = 0.0
            violated = np.flatnonzero(excess > 1e-9)
            if not violated.size:
                break
            self._join(violated[np.argsort(-excess[violated])[: len(cost)]])
        ends = np.cumsum([self.n_gains, self.order_rows.shape[0]])
        gains, above, joined = np.split(-size * np.array(solution.row_dual), ends)
        squares = np.bincount(self.joined, joined, self.squares.shape[0])
        return values, TableWitness.of(self.problem, squares, gains, above @ self.order_rows)
