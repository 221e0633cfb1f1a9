"""Linear minimisation oracles: given a gradient, which atoms lower the objective fastest?

The heuristic ones live here, and the exact ones with the verifier's domains.
"""

from workbench.domains.gradients import LovaszGradient, RegionGradient
from workbench.domains.oracles.base import Answer, ExactOracle, Gradient, Oracle
from workbench.domains.oracles.coverage import CoverageOracle
from workbench.domains.oracles.diagonal import DiagonalOracle
from workbench.domains.oracles.eigenvector import EigenvectorOracle
from workbench.domains.oracles.linear_program import LinearProgramOracle
from workbench.domains.oracles.pairs import PairOracle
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
