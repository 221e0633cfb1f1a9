"""The regularisers of a vector or a matrix: the LEML paper's Table 2."""

from workbench.blocks.regularisers.base import Regulariser
from workbench.blocks.regularisers.l1 import L1
from workbench.blocks.regularisers.logdet import LogDet
from workbench.blocks.regularisers.ridge import Ridge
from workbench.blocks.regularisers.trace import Trace

__all__ = ["L1", "LogDet", "Regulariser", "Ridge", "Trace"]
