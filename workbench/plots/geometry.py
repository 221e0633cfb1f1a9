"""The shape of a unit ball in the span of a few features, the other differences being 0.

A ball is star-shaped: along a direction u its boundary lies at u / d(0, u). A Lovász ball is
smooth except where two coordinates are equal in size or one is 0, so those directions are always
among the samples and its corners are exact.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from workbench._typing import Array
from workbench.metrics import LovaszMetric, SetFunction
from workbench.metrics.hybrid import SumMetric
from workbench.metrics.subsets import subset_of
from workbench.plots._inputs import metric_of, units_of

# Solvers leave noise of about this relative size in parameters that are really 0.
NOISE = 1e-6
HALVINGS = 60  # of the exponent's range, in the search for a hybrid ball's boundary


class Section:
    """A metric restricted to `features`. `convex` and `bounded` describe its unit ball.

    Points go in and out in the units of the data. Within, each feature is divided by its entry of
    `units`, so that a fitted model's ball is judged and sampled as it was learnt.
    """

    def __init__(self, source: Any, features: Sequence[int], region: Any = None) -> None:
        metric, self.units = metric_of(source), units_of(source)[list(features)]
        self.power, self.dimension = metric.power, len(features)
        self._f: SetFunction | None = None
        self._directions = np.array(
            [signs for signs in product((-1.0, 0.0, 1.0), repeat=len(features)) if any(signs)]
        )
        if isinstance(metric, LovaszMetric):
            masks = range(1 << len(features))
            values = np.array([metric.f(features[i] for i in subset_of(s)) for s in masks])
            f = self._f = SetFunction.from_values(values)
            self.convex = bool(
                values.max() <= 0 or (f.is_submodular(NOISE) and f.is_monotone(NOISE))
            )
            self.bounded = bool(values[1:].min() > NOISE * np.abs(values).max())
        else:
            basis = np.zeros((len(features), metric.n_features))
            basis[range(len(features)), features] = self.units
            quadratic = metric.quadratic if isinstance(metric, SumMetric) else metric
            embedded = quadratic.embed(basis, region)
            self._matrix = embedded @ embedded.T
            sizes, vectors = np.linalg.eigh(self._matrix)
            self._directions = np.vstack([self._directions, vectors.T, -vectors.T])
            self.convex = True
            self.bounded = bool(sizes.min() > NOISE * sizes.max() / 100)  # scales come squared
        self._is_ellipsoid = self._f is None and self.bounded

    @property
    def remark(self) -> str:
        """What keeps the ball from being that of a norm, or nothing."""
        faults = {"non-convex": not self.convex, "unbounded": not self.bounded}
        return ", ".join(fault for fault, found in faults.items() if found)

    def _powered(self, points: Array) -> Array:
        if self._f is not None:
            return self._f.extension(np.abs(points) ** self.power)
        return np.sum(points @ self._matrix * points, axis=-1)

    def reach(self) -> Array:
        """The half-widths of a view that shows the ball, or the waist of an unbounded one."""
        return self._reach() * self.units

    def _reach(self) -> float:
        powered = self._powered(self._directions)
        if self.bounded:
            directions = self._directions
            if self._f is None:  # an ellipsoid is widest along the columns of its inverse
                directions = np.linalg.inv(self._matrix)
            return float(np.abs(self._boundary(directions, np.inf)).max())
        if powered.max() <= 0:
            return 1.0
        finite = self._directions[powered > 1e-2 * powered.max()]
        return 2 * float(np.abs(self._boundary(finite, np.inf)).max())

    def _boundary(self, directions: Array, limit: float) -> Array:
        """Where each ray leaves the ball, or the box of half-width `limit` if that comes first."""
        rays = directions / np.abs(directions).max(axis=-1, keepdims=True)
        with np.errstate(divide="ignore"):
            radii = np.maximum(self._powered(rays), 0.0) ** (-1 / self.power)
        return rays * np.minimum(radii, limit)[..., None]

    def outline(self, box: Any) -> Array:
        """The closed boundary of a 2-D ball, cut off outside a box of these half-widths."""
        limit = float(np.max(box / self.units))
        special = np.arctan2(self._directions[:, 1], self._directions[:, 0])
        angles = np.union1d(special, np.linspace(-np.pi, np.pi, 97))
        step = min(self._reach(), limit) / 40
        for _ in range(24):  # a long thin ball needs its samples crowded towards the tips
            points = self._boundary(np.column_stack([np.cos(angles), np.sin(angles)]), limit)
            sizes = np.abs(points[1:]).max(axis=1)
            coarse = np.hypot(*np.diff(points, axis=0).T) > np.maximum(step, sizes / 20)
            if not coarse.any():
                break
            angles = np.union1d(angles, (angles[:-1] + angles[1:])[coarse] / 2)
        return points * self.units

    def surface(self, box: Any, steps: int = 12) -> Array:
        """Triangles that cover a 3-D ball. None of them straddles an edge of a Lovász ball."""
        limit = float(np.max(box / self.units))
        ticks = np.linspace(-1, 1, 2 * steps + 1)
        triangles = []
        for i, j in product(range(2 * steps), repeat=2):
            (a, b), (c, d) = ticks[i : i + 2], ticks[j : j + 2]
            ring = [(a, c), (b, c), (b, d), (a, d)]
            if (a + b) * (c + d) < 0:  # cut each cell along the diagonal of its own quadrant
                ring = ring[1:] + ring[:1]
            triangles += [ring[:3], [ring[0], *ring[2:]]]
        top = np.insert(np.array(triangles), 2, 1.0, axis=2)
        faces = [np.roll(side, k, axis=2) for side in (top, -top[:, ::-1]) for k in range(3)]
        directions = np.concatenate(faces)
        if self._is_ellipsoid:  # sample the ellipsoid evenly, as a mapped sphere
            directions = directions @ np.linalg.inv(np.linalg.cholesky(self._matrix))
        for _ in range(3):  # finer triangles where the box cuts the ball, for a clean rim
            cut = np.abs(self._boundary(directions, limit)).max(axis=2) >= limit
            rim = cut.any(axis=1) & ~cut.all(axis=1)
            directions = np.concatenate([directions[~rim], _quartered(directions[rim])])
        return self._boundary(directions, limit) * self.units


class BentSection(Section):
    """A hybrid metric around a typical row. Its ball is star-shaped, but is that of no norm."""

    def __init__(self, source: Any, features: Sequence[int]) -> None:
        super().__init__(source, features)
        self._metric: Any = metric_of(source)
        self._features, self._is_ellipsoid = features, False
        grid = np.array(list(product(np.linspace(-1, 1, 17), repeat=len(features))))
        self._directions = np.vstack([self._directions, grid[np.abs(grid).max(axis=1) == 1]])
        self._sizes = np.abs(self._boundary(self._directions, 1 / NOISE**2)).max(axis=1)
        self.bounded = bool(self._sizes.max() < self._sizes.min() / np.sqrt(NOISE / 100))
        self.bounded &= bool(self._sizes.max() < 0.5 / NOISE**2)

    def _powered(self, points: Array) -> Array:
        steps = np.moveaxis(points * self.units, -1, 0)
        return sum(map(self._metric.moved, self._features, steps), super()._powered(points))

    def _reach(self) -> float:
        if self.bounded:
            return float(self._sizes.max())
        return 4 * float(self._sizes.min()) if self._sizes.min() < 0.5 / NOISE**2 else 1.0

    def _boundary(self, directions: Array, limit: float) -> Array:
        rays = directions / np.abs(directions).max(axis=-1, keepdims=True)
        inside, outside = np.full(rays.shape[:-1], limit * 1e-30), np.full(rays.shape[:-1], limit)
        for _ in range(HALVINGS):  # the distance never falls along a ray
            middle = np.sqrt(inside * outside)
            is_in = self._powered(rays * middle[..., None]) <= 1
            inside, outside = np.where(is_in, middle, inside), np.where(is_in, outside, middle)
        return rays * outside[..., None]


def section_of(source: Any, features: Sequence[int], region: Any = None) -> Section:
    metric = metric_of(source)
    if isinstance(metric, SumMetric) and metric.has_absolute_part:
        return BentSection(source, features)
    return Section(source, features, region)


def _quartered(triangles: Array) -> Array:
    middles = (triangles + np.roll(triangles, -1, axis=1)) / 2
    tips = np.stack([triangles, middles, np.roll(middles, 1, axis=1)], axis=2)
    return np.concatenate([middles, tips.reshape(-1, 3, 3)])
