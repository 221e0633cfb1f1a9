"""One Frank-Wolfe engine for every problem, with its variants and step rules."""

from workbench.solvers.frank_wolfe.engine import FrankWolfe
from workbench.solvers.frank_wolfe.iterate import ActiveSet
from workbench.solvers.frank_wolfe.run import Run
from workbench.solvers.frank_wolfe.steps import AdaptiveStep, ExactStep, Line, OpenLoopStep, Step
from workbench.solvers.frank_wolfe.variants import Variant

__all__ = [
    "ActiveSet",
    "AdaptiveStep",
    "ExactStep",
    "FrankWolfe",
    "Line",
    "OpenLoopStep",
    "Run",
    "Step",
    "Variant",
]
