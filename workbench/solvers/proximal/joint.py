"""All blocks' unknowns as one vector, in which the curvature is about even."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array
from workbench.blocks.bound import Minimum
from workbench.blocks.hull import Hull
from workbench.blocks.space import STIFFEST, Space, onto_simplices
from workbench.blocks.workspace import Workspace
from workbench.solvers.proximal.rows import Rows

PEAK_CURVATURE = 0.04  # of a term per margin, allowing for the cancelling of its two pairs
# Of that peak. With less, axes grow long enough to blow up their own rounding at each rescaling.
LEAST_NEARNESS = 1e-40


class HullSpace(Space):
    """The weights on some of a hull's atoms: those of the point, and any new ones.

    The zero atom comes first, if the hull has it.
    """

    def __init__(self, hull: Hull, stiffness: Array, point: Any, atoms: Sequence[Any]) -> None:
        super().__init__(hull.block)
        self.hull, self.atoms = hull, list(dict.fromkeys([*hull.decompose(point), *atoms]))
        rows = hull.distances(self.atoms) if self.atoms else np.zeros((0, len(stiffness)))
        self._rows, self._start = rows, int(hull.has_zero)
        self._costs = self._padded(hull.costs(self.atoms) if self.atoms else np.zeros(0))
        # What all atoms share moves nothing, unless weight can go to the zero atom.
        own = rows if hull.has_zero or sparse.issparse(rows) else rows - rows.mean(axis=0)
        curvatures = np.minimum(own**2 @ stiffness, STIFFEST)
        least = curvatures.min(where=curvatures > 0, initial=STIFFEST) if curvatures.any() else 1.0
        self.units = np.maximum(self._padded(curvatures), least) ** -0.5

    def _padded(self, values: Any) -> Array:
        return np.r_[np.zeros(self._start), values]

    def coordinates(self, point: Any) -> Array:
        combination = self.hull.decompose(point)
        weights = self._padded(np.array([combination.get(atom, 0.0) for atom in self.atoms]))
        weights[: self._start] = max(1 - weights.sum(), 0.0)
        return (
            weights / weights.sum() if weights.any() else weights + 1 / len(weights)
        ) / self.units

    def point(self, x: Array) -> Any:
        weights = (self.units * x)[self._start :].tolist()
        return self.hull.point({a: w for a, w in zip(self.atoms, weights, strict=True) if w > 0})

    def distances(self, x: Array) -> Array:
        return (self.units * x)[self._start :] @ self._rows

    def slopes(self, pair_weights: Array) -> Array:
        return self.units * self._padded(self._rows @ pair_weights)

    def tilted(self, added: Any) -> Array:
        return self.units * self._padded(
            self.hull.tilt_costs(self.atoms, added) if self.atoms else []
        )

    def prox(self, x: Array, step: float) -> Array:
        return onto_simplices(self.units * x, self.units**2, np.array([0, len(x)])) / self.units

    def penalty(self, x: Array) -> float:
        return float(self._costs @ (self.units * x))

    def force(self, x: Array) -> Array:
        return self.units * self._costs

    def estimate(self, x: Array, pair_weights: Array, slopes: Array) -> Minimum:
        """Over these atoms alone."""
        return self.hull.least_among(self._costs, slopes / self.units)


class Joint:
    """A space for each block that has parameters, and `start`, the vector of the given points.

    Spaces that hold multipliers carry over from an `earlier` one.
    """

    def __init__(
        self,
        work: Workspace,
        points: Sequence[Any],
        stiffness: Array,
        atoms: dict[int, list[Any]],
        earlier: "Joint | None" = None,
    ) -> None:
        self._work, self.stiffness, self.spaces = work, stiffness, dict[int, Space]()
        for k, (block, point) in enumerate(zip(work.problem.blocks, points, strict=True)):
            own = stiffness[block.data.span]
            if earlier and k in earlier.spaces and earlier.spaces[k].has_multipliers:
                self.spaces[k] = earlier.spaces[k]
            elif block.n_parameters and block.offers("prox"):
                self.spaces[k] = block.space(own, point)
            elif (hull := work.hull(block)) is not None:
                self.spaces[k] = HullSpace(hull, own, point, atoms.get(k, ()))
        parts = [space.coordinates(points[k]) for k, space in self.spaces.items()]
        self.start = np.concatenate([[], *parts])
        self._spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, parts)]).tolist())]
        self.rows: Any = work.problem.added and Rows(work, self, earlier.rows if earlier else None)

    def each(self, x: Array) -> Iterator[tuple[Space, Array]]:
        return zip(self.spaces.values(), (x[span] for span in self._spans), strict=True)

    def points(self, x: Array) -> list[Any]:
        own = {k: space.point(y) for k, (space, y) in zip(self.spaces, self.each(x), strict=True)}
        return self._work.all_points(own)

    def distances(self, x: Array) -> Array:
        total = self._work.offset[0].copy()
        for space, own in self.each(x):
            total[space.span] += space.distances(own)
        return total

    def slopes(self, pair_weights: Array) -> Array:
        parts = (space.slopes(pair_weights[space.span]) for space in self.spaces.values())
        return np.concatenate([[], *parts])

    def force(self, x: Array) -> Array:
        return np.concatenate([[], *(space.force(own) for space, own in self.each(x))])

    def prox(self, x: Array, step: float) -> Array:
        return np.concatenate([[], *(space.prox(own, step) for space, own in self.each(x))])

    def penalty(self, x: Array) -> float:
        return self._work.offset[1] + sum(space.penalty(own) for space, own in self.each(x))

    def shrunk(self, x: Array) -> Array:
        """A feasible point, which is x itself if that is one."""
        factors = [space.shrinkage(own) for space, own in self.each(x)]
        if min(factors, default=1) == 1:
            return x
        return x * np.repeat(factors, [span.stop - span.start for span in self._spans])

    def estimate(self, x: Array, pair_weights: Array, slopes: Array) -> Minimum:
        """The sum of the blocks' estimates, with a list of their witnesses."""
        found = {
            k: space.estimate(x[span], pair_weights[space.span], slopes[span])
            for (k, space), span in zip(self.spaces.items(), self._spans, strict=True)
        }
        distances, cost = self._work.offset
        return Minimum(
            sum((one.value for one in found.values()), cost + pair_weights @ distances),
            max((one.stretch for one in found.values()), default=0.0),
            [
                found[k].witness if k in found else None
                for k in range(len(self._work.problem.blocks))
            ],
        )


def stiffness_at(problem: Any, distances: Array) -> Array:
    """About the loss's curvature in each pair's distance. A term far from its bend has little."""
    terms = problem.terms
    nearness = np.hypot(1, terms.residuals(distances) / (2 * terms.unit)) ** -4 + LEAST_NEARNESS
    curvatures = PEAK_CURVATURE * problem.alpha / terms.unit * terms.weights * nearness
    return np.add(*terms.pairs.sides(curvatures))
