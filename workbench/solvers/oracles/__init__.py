"""Heuristic oracles, which propose atoms cheaply. Each block has its exact one."""

from workbench.solvers.oracles.row_column import RowColumnOracle
from workbench.solvers.oracles.sampled import SampledOracle

__all__ = ["RowColumnOracle", "SampledOracle"]
