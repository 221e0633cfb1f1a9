"""Solvers, and the certificate that every one of them returns."""

from workbench.solvers.certificate import Outcome, certify, lower_bound
from workbench.solvers.compare import Comparison, compare
from workbench.solvers.conic import Conic
from workbench.solvers.frank_wolfe import FrankWolfe
from workbench.solvers.path import solve_path
from workbench.solvers.solution import (
    CollapsedMetricWarning,
    History,
    Record,
    Solution,
    SolverError,
    Status,
)
from workbench.solvers.solve import SOLVERS, Solver, solve
from workbench.solvers.splitting import Splitting

__all__ = [
    "SOLVERS",
    "CollapsedMetricWarning",
    "Comparison",
    "Conic",
    "FrankWolfe",
    "History",
    "Outcome",
    "Record",
    "Solution",
    "Solver",
    "SolverError",
    "Splitting",
    "Status",
    "certify",
    "compare",
    "lower_bound",
    "solve",
    "solve_path",
]
