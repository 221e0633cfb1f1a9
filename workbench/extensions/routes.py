"""Which solvers take an extended problem."""

from workbench.extensions.problem import ExtendedProblem
from workbench.formulations.needs import needs_of
from workbench.metrics import Verdict
from workbench.solvers import Conic, FrankWolfe
from workbench.solvers.auto import Route, route_for
from workbench.solvers.backends import BACKENDS, takes
from workbench.solvers.frank_wolfe.support import has_oracle


@has_oracle.register
def _(problem: ExtendedProblem) -> Verdict:
    if not (obstacle := problem.obstacle):
        return has_oracle(problem.base)
    samples = needs_of(problem).cones.values()
    able = [name for name in BACKENDS if all(takes(name, sample) for sample in samples)]
    return Verdict(
        False,
        f"Frank-Wolfe takes linear and smooth penalties, and this problem adds {obstacle}. "
        f"Use one of {', '.join(map(repr, able))}.",
    )


@route_for.register
def _(problem: ExtendedProblem) -> Route:
    first, second, patience = route_for(problem.base)
    if isinstance(first, FrankWolfe) and first.supports(problem):
        return Route(first, second and Conic(), patience)
    return Route(Conic())
