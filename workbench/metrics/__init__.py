"""Set functions, the metrics, and exact neighbour search under them."""

from workbench.metrics.base import Metric
from workbench.metrics.compositional import CompositionalMetric, LocalAtoms
from workbench.metrics.hybrid import HybridMetric, Warp, WarpedMetric
from workbench.metrics.lovasz import LovaszMetric
from workbench.metrics.properties import Verdict
from workbench.metrics.set_function import SetFunction

__all__ = [
    "CompositionalMetric",
    "HybridMetric",
    "LocalAtoms",
    "LovaszMetric",
    "Metric",
    "SetFunction",
    "Verdict",
    "Warp",
    "WarpedMetric",
]
