"""Accelerated proximal gradient steps, for blocks that have a prox and beside them any hulls."""

from workbench.solvers.proximal.engine import Proximal

__all__ = ["Proximal"]
