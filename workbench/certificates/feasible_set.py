"""What the verifier must know about a kind of problem."""

from collections.abc import Sequence
from functools import cached_property, singledispatch
from typing import Any

import numpy as np

from workbench import _rounding
from workbench._typing import Array
from workbench.domains import Domain, domain_of
from workbench.domains.base import Search
from workbench.domains.tilt import Tilt
from workbench.problems import TripletProblem
from workbench.problems.regularisers import NoRegulariser, Ridge, SetCost

# The methods that say what the objective is.
DEFINITIONS = (
    "penalty",
    "pair_distances",
    "residuals",
    "total_loss",
    "squared_differences",
    "enclose",
)


class FeasibleSet:
    """Bounds on linear functions over a problem's set, and on the distances of a point in it.

    This base serves any problem with a registered `Domain`. That problem's own distances, repair
    and oracles define it, so they are taken as right up to the rounding of a plain sum.

    Parameters
    ----------
    problem : TripletProblem
    """

    def __init__(self, problem: Any) -> None:
        self.problem = problem

    @cached_property
    def domain(self) -> Domain:
        return domain_of(self.problem)

    @property
    def least(self) -> float:
        """No feasible point has a lower objective."""
        has_own = self._overrides("penalty") or self._overrides("objective")
        return -np.inf if has_own else self.problem.regulariser.least

    def _overrides(self, name: str) -> bool:
        return getattr(type(self.problem), name) is not getattr(TripletProblem, name)

    def surplus(self, metric: Any) -> float:
        """What a subclass's `objective` adds, which only a `Domain` of its own can optimise."""
        if not self._overrides("objective"):
            return 0.0
        own, plain = self.problem.objective(metric), TripletProblem.objective(self.problem, metric)
        if own != plain and type(self) is not FeasibleSet:
            raise not_optimised(self.problem, "objective")
        return own - plain + self._doubt * abs(own - plain)

    def needs(self, witness: Any) -> bool:
        """Whether a solver would have to find a witness before `minimum` could be tight."""
        return False

    def minimum(
        self, u: Array, weights: Array, witness: Any, tilt: Tilt | None = None
    ) -> tuple[float, Any]:
        """At most R(θ) + ⟨weights, d(θ)⟩ for every feasible θ, and the witness that shows it."""
        found = self.domain.search(u, weights, None, tilt)
        return found.minimum, found.witness

    def search(self, u: Array, weights: Array, counts: Sequence[int], witness: Any) -> Search:
        """`minimum`, with about `counts` of each block's best atoms."""
        return self.domain.search(u, weights, counts)

    def shortfall(self, errors: Array) -> float:
        """What the minimum can lose if the exact weights are higher by up to `errors`."""
        return 1.01 * float(np.sum(errors * self.domain.depth))

    def stand_in(self, metric: Any) -> Any:
        """A metric like this repaired one that is, or rounds, an exactly feasible point."""
        return metric

    def enclose(self, metric: Any) -> tuple[Array, Array]:
        """The pairs' distances, and how far they can be from those of the exact point."""
        distances = self.problem.pair_distances(metric)
        return distances, self._doubt * np.abs(distances)

    def penalty_above(self, metric: Any) -> float:
        penalty = self.problem.penalty(metric)
        return penalty + self._doubt * abs(penalty)

    @property
    def _doubt(self) -> float:
        return _rounding.gamma(self.problem.n_features + len(self.problem.pairs))


@singledispatch
def feasible_set_of(problem: TripletProblem) -> FeasibleSet:
    """The verifier's view of a problem. Register a subclass of `FeasibleSet` for a new kind.

    Parameters
    ----------
    problem : TripletProblem

    Returns
    -------
    FeasibleSet
    """
    return FeasibleSet(problem)


def as_defined(problem: TripletProblem, known: type[TripletProblem]) -> bool:
    """Whether a subclass of a known problem is still that problem.

    One that redefines the objective must bring its own `Domain`, or no solver would notice.
    """
    kind = type(problem)
    if domain_of.dispatch(kind) is not domain_of.dispatch(known):
        return False
    names = [name for name in DEFINITIONS if hasattr(known, name)]
    changed = [name for name in names if getattr(kind, name) is not getattr(known, name)]
    if type(problem.regulariser) not in (NoRegulariser, Ridge, SetCost):
        changed.append("regulariser")
    if changed:
        raise not_optimised(problem, changed[0])
    return True


def not_optimised(problem: TripletProblem, name: str) -> TypeError:
    return TypeError(
        f"{type(problem).__name__} overrides {name}, which the solvers would not optimise. Add a "
        "penalty with wb.extend, pass your own Loss, or register a Domain for the class."
    )
