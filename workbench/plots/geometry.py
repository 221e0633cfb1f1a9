"""The shape of a unit ball in the span of a few features, the other differences being 0.

A ball is star-shaped: along a direction u its boundary lies at u / d(0, u). A Lovász ball is
smooth except where two coordinates are equal in size or one is 0, so those directions are always
among the samples and its corners are exact. Between them, each chord is halved until it follows
the boundary.
"""

from collections.abc import Mapping, Sequence
from itertools import permutations, product
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks
from workbench._typing import Array
from workbench.blocks import BlockMetric
from workbench.metrics import LovaszMetric, SetFunction
from workbench.metrics.hybrid import SumMetric
from workbench.metrics.subsets import subset_of
from workbench.plots._inputs import (
    Quadratic,
    QuadraticPart,
    form_of,
    positions_of,
    shared_names,
    units_of,
)
from workbench.plots.labels import plain

# Solvers leave noise of about this relative size in parameters that are really 0.
NOISE = 1e-6
HALVINGS = 60  # of the exponent's range, in the search for a hybrid ball's boundary
FAR = 100  # views away, an unbounded ball is closed
SAG = 1e-4  # of a chord from the boundary, as a share of the radius
BEND = np.radians(1.5)  # between the halves of a chord; at a thin ball's tip, more looks pointed
SPECK = 1e-5  # of the radius: so short a chord shows no bend
MAX_SPLITS = 60  # of a chord. Only a jump in a hybrid ball's radius uses them up.
MAX_POINTS = 20_000  # of an outline; far along a spike, rounding would split chords for ever
QUARTERINGS = 4  # of each of the 48 triangles that make a 3-D ball
GROWTH = 4  # of a ray at each step, in the search for where it first leaves a sum of blocks' ball
CHORDS = 4000  # whose middles must lie in such a ball for it to count as convex
NEEDLE = 100  # the ratio of widths past which a baseline's features are taken to differ in units


class Section:
    """A metric restricted to `features`. `convex` and `bounded` describe its unit ball.

    Points go in and out in the units of the data. Within, each feature is divided by its entry of
    `units`, so that a fitted model's ball is judged and sampled as it was learnt.
    """

    def __init__(self, source: Any, features: Sequence[int], region: Any = None) -> None:
        metric, self.units = form_of(source), units_of(source)[list(features)]
        self.power, self.dimension = metric.power, len(features)
        self._is_part = isinstance(metric, QuadraticPart)
        self._f: SetFunction | None = None
        self._directions = np.array(
            [signs for signs in product((-1.0, 0.0, 1.0), repeat=len(features)) if any(signs)]
        )
        self._survey(source, metric, features, region)

    def _survey(self, source: Any, metric: Any, features: Sequence[int], region: Any) -> None:
        """Keep what `_powered` needs, and find whether the ball is convex and bounded."""
        if isinstance(metric, LovaszMetric):
            masks = range(1 << len(features))
            values = np.array([metric.f(features[i] for i in subset_of(s)) for s in masks])
            f = self._f = SetFunction.from_values(values)
            self.convex = bool(
                values.max() <= 0 or (f.is_submodular(NOISE) and f.is_monotone(NOISE))
            )
            self.bounded = bool(values[1:].min() > NOISE * np.abs(values).max())
        else:
            if isinstance(metric, Quadratic):
                block = _checks.dense(metric.matrix[list(features)][:, list(features)])
                self.units = _own_units(block) if hasattr(source, "fit") else self.units
                self._matrix = block * np.outer(self.units, self.units)
            else:
                basis = np.zeros((len(features), metric.n_features))
                basis[range(len(features)), features] = self.units
                quadratic = metric.quadratic if isinstance(metric, SumMetric) else metric
                embedded = quadratic.embed(basis, region)
                self._matrix = embedded @ embedded.T
            sizes, vectors = np.linalg.eigh(self._matrix)
            self._directions = np.vstack([self._directions, vectors.T, -vectors.T])
            self.convex = bool(sizes.min() >= -NOISE * sizes.max() or sizes.max() <= 0)
            self.bounded = bool(sizes.min() > NOISE * sizes.max() / 100)  # scales come squared
        self._is_ellipsoid = self._f is None and self.bounded

    @property
    def remark(self) -> str:
        """What keeps the ball from being that of a norm, or of the whole metric, or nothing."""
        faults = {
            QuadraticPart.remark: self._is_part,
            "non-convex": not self.convex,
            "unbounded": not self.bounded,
        }
        return ", ".join(fault for fault, found in faults.items() if found)

    def _powered(self, points: Array) -> Array:
        if self._f is not None:
            return self._f.extension(np.abs(points) ** self.power)
        return np.sum(points @ self._matrix * points, axis=-1)

    def reach(self) -> Array:
        """The half-widths of a view that shows the ball, or the waist of an unbounded one."""
        return np.max(self._reach()) * self.units

    def half_widths(self) -> Array:
        """As `reach`, but each axis ends where a bounded ball does."""
        return self._reach() * self.units

    def _reach(self) -> Array | float:
        powered = self._powered(self._directions)
        if self.bounded:
            directions = self._directions
            if self._f is None:  # an ellipsoid is widest along the columns of its inverse
                directions = np.linalg.inv(self._matrix)
            return np.abs(self._boundary(directions, np.inf)).max(axis=0)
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

    def radii(self, rays: Array, box: Array) -> Array:
        """The multiple of each ray that lies on the boundary, or NaN if that is outside `box`."""
        limit, rays = float(np.max(box / self.units)), rays / self.units
        sizes = _size(self._boundary(rays, limit))
        return np.where(sizes < limit, sizes / _size(rays), np.nan)

    def outline(self, box: Any) -> Array:
        """The closed boundary of a 2-D ball, cut off outside a box of these half-widths."""
        limit = float(np.max(box / self.units))
        even = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        rays = np.vstack([self._directions, np.column_stack([np.cos(even), np.sin(even)])])
        rays = rays[np.unique(np.arctan2(rays[:, 1], rays[:, 0]), return_index=True)[1]]
        points = self._boundary(np.vstack([rays, rays[:1]]), limit)
        unsure = np.arange(len(rays))  # each chord goes by the position of its start
        for _ in range(MAX_SPLITS):
            middles, is_coarse = self._halved(points[unsure], points[unsure + 1], limit)
            if not is_coarse.any() or len(points) + is_coarse.sum() > MAX_POINTS:
                break
            points = np.insert(points, unsure[is_coarse] + 1, middles[is_coarse], axis=0)
            firsts = unsure[is_coarse] + np.arange(is_coarse.sum())
            unsure = np.column_stack([firsts, firsts + 1]).ravel()
        return points * self.units

    def _halved(self, starts: Array, ends: Array, limit: float) -> tuple[Array, Array]:
        """The boundary behind each chord's middle, and whether the chord strays from it.

        Halving chords, and not angles, treats a thin ball as it does a round one.
        """
        probes = starts + np.array([0.25, 0.5, 0.75])[:, None, None] * (ends - starts)
        found = self._boundary(probes, limit)
        sags, middles = np.abs(_size(probes) / _size(found) - 1).max(axis=0), found[1]
        before, after = ((step @ [1, 1j]) for step in (middles - starts, ends - middles))
        is_bent = np.abs(np.angle(after * before.conj())) > BEND
        return middles, (sags > SAG) | is_bent & (_size(ends - starts) > SPECK * _size(middles))

    def surface(self, box: Any) -> Array:
        """Triangles that cover a 3-D ball. None of them straddles an edge of a Lovász ball."""
        limit = float(np.max(box / self.units))
        # In each of these cones, the coordinates keep their signs and their order of size.
        cones = [np.tri(3)[:, list(order)] for order in permutations(range(3))]
        directions = np.array([c * signs for c in cones for signs in product((-1, 1), repeat=3)])
        is_inward = np.linalg.det(directions) < 0
        directions[is_inward] = directions[is_inward, ::-1]
        if self._is_ellipsoid:  # sample the ellipsoid evenly, as a mapped sphere
            directions = directions @ np.linalg.inv(np.linalg.cholesky(self._matrix))
        for _ in range(QUARTERINGS):
            directions = _quartered(
                self._boundary(directions, limit) if self.bounded else directions
            )
        for _ in range(3):  # finer triangles where the box cuts the ball, for a clean rim
            cut = np.abs(self._boundary(directions, limit)).max(axis=2) >= limit
            rim = cut.any(axis=1) & ~cut.all(axis=1)
            directions = np.concatenate([directions[~rim], _quartered(directions[rim])])
        return self._boundary(directions, limit) * self.units


class BentSection(Section):
    """A hybrid metric around a typical row. Its ball is star-shaped, but is that of no norm."""

    def _survey(self, source: Any, metric: Any, features: Sequence[int], region: Any) -> None:
        super()._survey(source, metric, features, region)
        self._find_rim(metric, features)

    def _find_rim(self, metric: Any, features: Sequence[int]) -> None:
        self._metric = metric
        self._features, self._is_ellipsoid = features, False
        grid = np.array(list(product(np.linspace(-1, 1, 17), repeat=len(features))))
        self._directions = np.vstack([self._directions, grid[np.abs(grid).max(axis=1) == 1]])
        self._rim = np.abs(self._boundary(self._directions, 1 / NOISE**2))
        self._sizes = self._rim.max(axis=1)
        self.bounded = bool(self._sizes.max() < self._sizes.min() / np.sqrt(NOISE / 100))
        self.bounded &= bool(self._sizes.max() < 0.5 / NOISE**2)

    def _powered(self, points: Array) -> Array:
        steps = np.moveaxis(points * self.units, -1, 0)
        return sum(map(self._metric.moved, self._features, steps), super()._powered(points))

    def _reach(self) -> Array | float:
        if self.bounded:
            return self._rim.max(axis=0)
        return 4 * float(self._sizes.min()) if self._sizes.min() < 0.5 / NOISE**2 else 1.0

    def _boundary(self, directions: Array, limit: float) -> Array:
        rays = directions / np.abs(directions).max(axis=-1, keepdims=True)
        inside, outside, halvings = self._bracket(rays, limit)
        for _ in range(halvings):
            middle = np.sqrt(inside * outside)
            is_in = self._powered(rays * middle[..., None]) <= 1
            inside, outside = np.where(is_in, middle, inside), np.where(is_in, outside, middle)
        return rays * outside[..., None]

    def _bracket(self, rays: Array, limit: float) -> tuple[Array, Array, int]:
        """Multiples of each ray on both sides of the boundary, and how often to halve them."""
        # The distance never falls along a ray.
        return np.full(rays.shape[:-1], limit * 1e-30), np.full(rays.shape[:-1], limit), HALVINGS


class BlockSection(BentSection):
    """Any sum of blocks, known only by measuring. Each ray ends where it first leaves the ball."""

    def _survey(self, source: Any, metric: Any, features: Sequence[int], region: Any) -> None:
        self._region, self._least, self._is_bent = region, NOISE**2, bool(metric.why_bent())
        self._axes = sparse.eye_array(metric.n_features, format="csr")[list(features)]
        self._find_rim(metric, features)
        self._least = self._sizes.min() / GROWTH
        rim = self._boundary(self._directions, FAR * self._sizes.min())
        ends = np.random.default_rng(0).integers(len(rim), size=(2, CHORDS))
        self.convex = bool(self._powered(rim[ends].mean(axis=0)).max() <= 1 + SAG)

    def _powered(self, points: Array) -> Array:
        steps = sparse.csr_array((points * self.units).reshape(-1, self.dimension)) @ self._axes
        return self._metric.moved(steps, self._region).reshape(points.shape[:-1])

    def _boundary(self, directions: Array, limit: float) -> Array:
        return (BentSection if self._is_bent else Section)._boundary(self, directions, limit)

    def _bracket(self, rays: Array, limit: float) -> tuple[Array, Array, int]:
        # Going outwards never asks a user's function for a far point, where it might overflow.
        outside = np.full(rays.shape[:-1], min(self._least, limit))
        inside, is_open = outside * NOISE, np.ones(outside.shape, bool)
        while is_open.any():
            is_in = self._powered(rays[is_open] * outside[is_open][:, None]) <= 1
            is_open[is_open] = is_in & (outside[is_open] < limit)
            inside[is_open] = outside[is_open]
            outside[is_open] = np.minimum(GROWTH * outside[is_open], limit)
        return inside, outside, HALVINGS // 2


def section_of(source: Any, features: Sequence[int], region: Any = None) -> Section:
    metric = form_of(source)
    region = region if getattr(metric, "n_regions", 1) > 1 else None
    if isinstance(metric, SumMetric) and metric.has_absolute_part:
        return BentSection(source, features)
    if isinstance(metric, BlockMetric) and not metric.is_quadratic(region):
        return BlockSection(source, features, region)
    return Section(source, features, region)


def named_sections(
    sources: Mapping[Any, Any], features: Sequence[Any], feature_names: Any, region: Any, count: int
) -> tuple[dict[Any, Section], list[str]]:
    """Each metric's section through the same `count` features, and their names for the axes."""
    names = shared_names(feature_names, sources)
    positions = positions_of(features, names, count)
    sections = {label: section_of(source, positions, region) for label, source in sources.items()}
    return sections, [plain(names[i]) for i in positions]


def shared_view(sections: Sequence[Section]) -> Array:
    """The half-widths of a view of all the balls. It is square in their units, if those agree."""
    shapes = np.array([section.units / section.units[0] for section in sections])
    is_alike = np.allclose(shapes / shapes[0], 1)
    return np.max([one.reach() if is_alike else one.half_widths() for one in sections], axis=0)


def _own_units(matrix: Array) -> Array:
    """A baseline keeps no scale of its features, so a needle is stretched to fill the view."""
    weights = np.sqrt(np.abs(matrix.diagonal()))
    is_needle = NEEDLE * weights.min() < weights.max() < weights.min() / NOISE**2
    return 1 / weights if is_needle else np.ones(len(matrix))


def _size(points: Array) -> Array:
    return np.abs(points).max(axis=-1)


def _quartered(triangles: Array) -> Array:
    middles = (triangles + np.roll(triangles, -1, axis=1)) / 2
    tips = np.stack([triangles, middles, np.roll(middles, 1, axis=1)], axis=2)
    return np.concatenate([middles, tips.reshape(-1, 3, 3)])
