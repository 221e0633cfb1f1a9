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
    """

    def __init__(self, problem: Any) -> None:
        self.problem = problem

    @cached_property
    def domain(self) -> Domain:
        return domain_of(self.problem)

    @property
    def least(self) -> float:
        """No feasible point has a lower objective."""
        has_own = type(self.problem).penalty is not TripletProblem.penalty
        return -np.inf if has_own else self.problem.regulariser.least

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
    """The verifier's view of a problem. Register a subclass of `FeasibleSet` for a new kind."""
    return FeasibleSet(problem)


def as_defined(problem: TripletProblem, known: type[TripletProblem]) -> bool:
    """Whether a subclass of a known problem is still that problem.

    One that redefines the objective must bring its own `Domain`, or no solver would notice.
    """
    kind = type(problem)
    if domain_of.dispatch(kind) is not domain_of.dispatch(known):
        return False
    for name in DEFINITIONS:
        if hasattr(known, name) and getattr(kind, name) is not getattr(known, name):
            raise TypeError(
                f"{kind.__name__} overrides {name}, which the solvers would not optimise. Add a "
                "penalty with wb.extend, pass your own Loss, or register a Domain for the class."
            )
    return True
