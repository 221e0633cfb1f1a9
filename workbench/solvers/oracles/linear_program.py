"""The exact oracle for LEML at any order: a linear program over f's values.

Only the cost changes from call to call, so HiGHS restarts from its last basis. Submodularity rows
join as they are violated. The minimum is proved from the duals, not read off the solver.
"""

from typing import Any

import numpy as np
from scipy import sparse

from workbench._checks import TooLargeError
from workbench._typing import Array, Matrix
from workbench.metrics import SetFunction
from workbench.problems import LEMLProblem, leml_matrices
from workbench.problems.leml_feasibility import repair_values
from workbench.problems.leml_matrices import Rows, box_minimum
from workbench.solvers.oracles.base import Answer, ExactOracle
from workbench.solvers.oracles.gradients import LovaszGradient
from workbench.solvers.solution import SolverError

ALL_ROWS_UP_TO = 12_000
MAX_FEATURES = 12


class LinearProgramOracle(ExactOracle):
    def __init__(self) -> None:
        self._program: _Program | None = None

    def minimise(self, gradient: LovaszGradient, count: int) -> Answer:
        problem = gradient.problem
        if problem.has_atoms:
            raise ValueError("This problem has a closed-form oracle. Use CoverageOracle.")
        if problem.n_features > MAX_FEATURES:
            raise TooLargeError(
                f"Frank-Wolfe's oracle for this problem is a linear program in "
                f"2^{problem.n_features} variables; the limit is {MAX_FEATURES} features. "
                "Use 'auto' or 'splitting'."
            )
        if self._program is None or self._program.problem is not problem:
            self._program = _Program(problem)
        cost = problem.reg + gradient.weights @ gradient.block.design
        values, minimum = self._program.solve(cost)
        return Answer([SetFunction.from_values(repair_values(problem, values))], minimum)


class _Program:
    def __init__(self, problem: LEMLProblem) -> None:
        import highspy

        self.problem = problem
        m = problem.n_features
        self.low, self.high = leml_matrices.value_box(m, problem.normalized)
        self.highs: Any = highspy.Highs()
        self.highs.setOptionValue("output_flag", False)
        for side in ("primal", "dual"):
            self.highs.setOptionValue(f"{side}_feasibility_tolerance", 1e-10)
        self.highs.addVars(1 << m, self.low, self.high)

        self.rows: list[Rows] = []
        self.waiting = leml_matrices.elementary_rows(m)
        if problem.is_monotone:
            self._add(Rows(-leml_matrices.last_gain_rows(m), -problem.floor / m))
        if problem.effective_order < m:
            self._add(Rows(leml_matrices.order_rows(m, problem.effective_order), equality=True))
        if self.waiting.shape[0] <= ALL_ROWS_UP_TO:
            self._promote(np.arange(self.waiting.shape[0]))

    def _add(self, rows: Rows) -> None:
        A: Matrix = sparse.csr_array(rows.matrix)
        upper = np.full(A.shape[0], rows.limit, dtype=np.float64)
        lower = upper if rows.equality else np.full(A.shape[0], -np.inf)
        self.highs.addRows(A.shape[0], lower, upper, A.nnz, A.indptr[:-1], A.indices, A.data)
        self.rows.append(rows)

    def _promote(self, chosen: Array) -> None:
        self._add(Rows(self.waiting[chosen]))
        self.waiting = self.waiting[np.delete(np.arange(self.waiting.shape[0]), chosen)]

    def solve(self, cost: Array) -> tuple[Array, float]:
        size = np.abs(cost).max() or 1.0
        self.highs.changeColsCost(len(cost), np.arange(len(cost)), cost / size)
        while True:
            self.highs.run()
            solution = self.highs.getSolution()
            if not solution.dual_valid:
                raise SolverError(f"HiGHS failed in the oracle: {self.highs.getModelStatus()}.")
            values = np.array(solution.col_value)
            excess = self.waiting @ values
            violated = np.flatnonzero(excess > 1e-9)
            if not violated.size:
                break
            self._promote(violated[np.argsort(-excess[violated])[: len(cost)]])
        ends = np.cumsum([rows.matrix.shape[0] for rows in self.rows])
        duals = np.split(-size * np.array(solution.row_dual), ends[:-1])
        return values, box_minimum(cost, zip(self.rows, duals, strict=True), self.low, self.high)
