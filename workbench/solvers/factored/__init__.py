"""Quasi-Newton steps on a factor L of each PSD matrix M = LLᵀ (Burer and Monteiro, 2003)."""

from workbench.solvers.factored.engine import Factored

__all__ = ["Factored"]
