"""Which problems have an oracle that Frank-Wolfe can call."""

from functools import singledispatch

from workbench.domains import domain_of
from workbench.domains.oracles.linear_program import MAX_FEATURES, too_large
from workbench.domains.sclm import NO_ORACLE
from workbench.metrics import Verdict
from workbench.problems import HybridProblem, LEMLProblem, SCLMProblem, TripletProblem
from workbench.solvers.base import SUPPORTED, Oversize


@singledispatch
def has_oracle(problem: TripletProblem) -> Verdict:
    if domain_of.dispatch(type(problem)) is domain_of.dispatch(object):
        return Verdict(False, f"Frank-Wolfe knows no feasible set for {type(problem).__name__}.")
    return SUPPORTED


@has_oracle.register
def _(problem: LEMLProblem) -> Verdict:
    if problem.has_atoms or problem.n_features <= MAX_FEATURES:
        return SUPPORTED
    return Oversize(False, too_large(problem.n_features))


@has_oracle.register
def _(problem: SCLMProblem) -> Verdict:
    return SUPPORTED if problem.has_atoms else Verdict(False, NO_ORACLE)


@has_oracle.register
def _(problem: HybridProblem) -> Verdict:
    return Verdict(False, "The hybrid's feasible set is a cone, which has no atoms. Use 'auto'.")
