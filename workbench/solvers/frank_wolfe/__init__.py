"""One Frank-Wolfe engine for every problem, with its variants and step rules."""

from workbench.solvers.frank_wolfe.engine import FrankWolfe
from workbench.solvers.frank_wolfe.steps import AdaptiveStep, ExactStep, Line, OpenLoopStep, Step

__all__ = ["AdaptiveStep", "ExactStep", "FrankWolfe", "Line", "OpenLoopStep", "Step"]
