"""The blocks that a problem is a sum of, and their regularisers.

Each has one folder, with its distances, its repair, its share of the bound, its oracle or prox, and
its pieces of a cvxpy model, of an exported file and of a proof.
"""

from workbench.blocks.base import Block
from workbench.blocks.fixed import Fixed
from workbench.blocks.hull import Answer, ExactOracle, Gradient, Oracle
from workbench.blocks.matrix import Matrix
from workbench.blocks.matrix.gradient import RegionGradient
from workbench.blocks.metric import BlockMetric
from workbench.blocks.piece import Piece
from workbench.blocks.placement import Placement
from workbench.blocks.quadratic.atoms import RankOne
from workbench.blocks.regularisers import L1, LogDet, Ridge, Trace
from workbench.blocks.submodular import Coverage, Submodular
from workbench.blocks.submodular.gradient import LovaszGradient
from workbench.blocks.vector import Mixture, Weights

__all__ = [
    "L1",
    "Answer",
    "Block",
    "BlockMetric",
    "Coverage",
    "ExactOracle",
    "Fixed",
    "Gradient",
    "LogDet",
    "LovaszGradient",
    "Matrix",
    "Mixture",
    "Oracle",
    "Piece",
    "Placement",
    "RankOne",
    "RegionGradient",
    "Ridge",
    "Submodular",
    "Trace",
    "Weights",
]
