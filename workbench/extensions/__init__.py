"""A researcher's constraints and penalties, as a problem with a certificate of its own."""

from workbench.extensions.hard_margin import hard_margin
from workbench.extensions.problem import ExtendedProblem, InfeasibleError, extend

__all__ = ["ExtendedProblem", "InfeasibleError", "extend", "hard_margin"]
