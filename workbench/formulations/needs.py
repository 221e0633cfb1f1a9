"""What a problem's cvxpy model asks of a back end, known without building it."""

from functools import singledispatch
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from workbench.formulations.losses import epigraph, has_form, no_form
from workbench.problems import HybridProblem, LEMLProblem, SCLMProblem, TripletProblem


class Needs(NamedTuple):
    """Each cone beyond a linear program's, with a tiny problem that has it; or else a `refusal`."""

    cones: dict[str, Any]
    refusal: str = ""


@singledispatch
def needs_of(problem: TripletProblem) -> Needs:
    return Needs({}, f"{type(problem).__name__} has no cvxpy model. Use Frank-Wolfe.")


@needs_of.register
def _(problem: LEMLProblem) -> Needs:
    return needs_with(problem, psd=False)


@needs_of.register
def _(problem: SCLMProblem) -> Needs:
    return needs_with(problem, psd=problem.cone == "psd" and problem.radius > 0)


@needs_of.register
def _(problem: HybridProblem) -> Needs:
    return needs_with(problem, psd=True)


def needs_with(problem: TripletProblem, *, psd: bool) -> Needs:
    """Those of the problem's loss, and perhaps the PSD cone."""
    loss, cones = problem.loss_function, {}
    if not has_form(loss):
        return Needs({}, no_form(loss))
    if psd:
        M = cp.Variable((2, 2), symmetric=True)
        cones["PSD cone"] = cp.Problem(cp.Minimize(cp.trace(M)), [M >> 0])
    if not loss.is_piecewise_linear:
        total, ceiling, constraints = epigraph(loss, np.ones(1), lambda name: cp.Variable(1))
        cones["cone for this loss"] = cp.Problem(cp.Minimize(total), [ceiling >= 1, *constraints])
    return Needs(cones)
