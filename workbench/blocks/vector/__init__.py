"""The blocks whose value is a vector of weights."""

from workbench.blocks.vector.mixture import Mixture
from workbench.blocks.vector.weights import Weights

__all__ = ["Mixture", "Weights"]
