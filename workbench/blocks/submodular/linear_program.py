"""The exact oracle for LEML at any order: a linear program over f's values.

Only the cost changes from call to call, so HiGHS restarts from its last basis. Submodularity rows
join as they are violated. The minimum is proved from the duals, not read off the solver.
"""

from functools import cached_property
from typing import Any

import numpy as np

from workbench import _clock
from workbench._typing import Array, Matrix
from workbench.blocks.submodular import matrices
from workbench.blocks.submodular.gradient import LovaszGradient
from workbench.blocks.submodular.table import NO_WITNESS, TableWitness
from workbench.metrics import SetFunction

ALL_ROWS_UP_TO = 12_000
MAX_FEATURES = 12
SLICE_SECONDS = 0.5


class LinearProgramOracle:
    def __init__(self, block: Any) -> None:
        self._block = block

    @cached_property
    def _program(self) -> "_Program":
        return _Program(self._block)

    def __call__(self, gradient: LovaszGradient, count: int) -> list[SetFunction]:
        return [self.solve(gradient)[0]]

    def solve(self, gradient: LovaszGradient) -> tuple[SetFunction, TableWitness]:
        """The best function, and the witness of how low the gradient can go."""
        cost = gradient.hull.table.cost(gradient.weights, gradient.cost)
        values, witness = self._program.solve(cost)
        return SetFunction.from_values(self._block.functions.repair_values(values)), witness


class _Program:
    """Its rows are the gains, then those of the order, then the squares as they joined."""

    def __init__(self, block: Any) -> None:
        import highspy

        self.block = block
        m, order = block.n_features, block.effective_order
        self.highs: Any = highspy.Highs()
        self.highs.setOptionValue("output_flag", False)
        self.highs.setOptionValue("presolve", "off")  # it would start again with each slice
        for side in ("primal", "dual"):
            self.highs.setOptionValue(f"{side}_feasibility_tolerance", 1e-10)
        self.highs.addVars(1 << m, *matrices.value_box(m, block.normalized))

        self.n_gains = m if block.is_monotone else 0
        self.order_rows = matrices.order_rows(m, order)
        self.squares, self.joined = matrices.elementary_rows(m), np.empty(0, np.int64)
        self._add(-matrices.last_gain_rows(m)[: self.n_gains], -np.inf, -block.floor / m)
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
        return values, TableWitness.of(self.block, squares, gains, above @ self.order_rows)
