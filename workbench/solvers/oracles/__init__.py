"""Linear minimisation oracles: given a gradient, which atoms lower the objective fastest?"""

from workbench.solvers.oracles.base import Answer, ExactOracle, Gradient, Oracle
from workbench.solvers.oracles.coverage import CoverageOracle
from workbench.solvers.oracles.diagonal import DiagonalOracle
from workbench.solvers.oracles.eigenvector import EigenvectorOracle
from workbench.solvers.oracles.gradients import LovaszGradient, RegionGradient
from workbench.solvers.oracles.linear_program import LinearProgramOracle
from workbench.solvers.oracles.pairs import PairOracle
from workbench.solvers.oracles.row_column import RowColumnOracle
from workbench.solvers.oracles.sampled import SampledOracle

__all__ = [
    "Answer",
    "CoverageOracle",
    "DiagonalOracle",
    "EigenvectorOracle",
    "ExactOracle",
    "Gradient",
    "LinearProgramOracle",
    "LovaszGradient",
    "Oracle",
    "PairOracle",
    "RegionGradient",
    "RowColumnOracle",
    "SampledOracle",
]
