"""Accelerated projected gradient steps, for the hybrid problem."""

from workbench.solvers.proximal.engine import Proximal

__all__ = ["Proximal"]
