"""cvxpy models that read like the papers' equations."""

from functools import singledispatch

import numpy as np

from workbench.formulations.base import Formulation
from workbench.formulations.hybrid import HybridFormulation
from workbench.formulations.leml import ValueFormulation
from workbench.formulations.mobius import MobiusFormulation
from workbench.formulations.sclm import SCLMFormulation
from workbench.problems import HybridProblem, LEMLProblem, SCLMProblem, TripletProblem


# cvxpy 1.9.2 finds a sum's shape by adding up uninitialised memory, which may overflow.
@np.errstate(over="ignore", invalid="ignore")
def formulate(problem: TripletProblem, constraints: str | None = None) -> Formulation:
    """The cvxpy model of a problem, to read, extend or solve.

    Parameters
    ----------
    problem : TripletProblem
    constraints : {"full", "elementary", "mobius"} or None
        LEML's formulation. By default "mobius" where that has a short form, and
        "elementary" otherwise.

    Returns
    -------
    Formulation
    """
    return formulation_of(problem, constraints)


@singledispatch
def formulation_of(problem: TripletProblem, constraints: str | None) -> Formulation:
    """`formulate`, for a new kind of problem to register with.

    Parameters
    ----------
    problem : TripletProblem
    constraints : {"full", "elementary", "mobius"} or None
        LEML's formulation.

    Returns
    -------
    Formulation
    """
    raise ValueError(f"{type(problem).__name__} has no cvxpy model. Use Frank-Wolfe.")


@formulation_of.register
def _(problem: LEMLProblem, constraints: str | None) -> Formulation:
    if constraints == "mobius" or (constraints is None and problem.has_atoms):
        return MobiusFormulation(problem)
    return ValueFormulation(problem, "elementary" if constraints is None else constraints)


@formulation_of.register
def _(problem: SCLMProblem, constraints: str | None) -> Formulation:
    _require_none(constraints, "SCLM")
    return SCLMFormulation(problem)


@formulation_of.register
def _(problem: HybridProblem, constraints: str | None) -> Formulation:
    _require_none(constraints, "the hybrid")
    return HybridFormulation(problem)


def _require_none(constraints: str | None, name: str) -> None:
    if constraints is not None:
        raise ValueError(f"constraints= picks one of LEML's formulations; {name} has only one.")


__all__ = [
    "Formulation",
    "HybridFormulation",
    "MobiusFormulation",
    "SCLMFormulation",
    "ValueFormulation",
    "formulate",
    "formulation_of",
]
