"""The hybrid problem's unknowns as one vector, in which the curvature is about even.

The ridge and the PSD cone do not change under a rotation, and the cone does not change under a
scaling of rows and columns alike. So M = BNBᵀ, where B holds the principal axes of the pairs'
differences, each divided by the root of its curvature. Projecting N is still one eigensolve.
"""

import numpy as np

from workbench._typing import Array
from workbench.metrics import HybridMetric
from workbench.metrics.quadratic_forms import laplacian_product, paired_products
from workbench.problems import HybridProblem

PEAK_CURVATURE = 0.04  # of a term per margin, allowing for the cancelling of its two pairs
STIFFEST = 1e280


class Coordinates:
    """A point holds N, flattened, and then the scaled weights. (M, v) is `units` times it.

    The curvature is taken `around` a metric, by default that of the cold start.
    """

    def __init__(self, problem: HybridProblem, around: HybridMetric | None = None) -> None:
        self._problem, self._p, pairs = problem, problem.n_features, problem.pairs
        diagonal, weights = problem.typical_sizes()
        self._cold = problem.metric(np.diag(np.sqrt(diagonal)), weights)
        stiffness = _stiffness(problem, around or self._cold)
        moments = sum(delta.T * stiffness[part] @ delta for part, delta in problem.differences())
        self._axes = np.linalg.eigh(moments)[1]
        self._rows = (problem.X - np.median(problem.X, axis=0)) @ self._axes
        self._ends = pairs.first, pairs.second

        along_axes, along_weights = np.zeros(self._p), np.zeros(problem.n_weights)
        for part, delta in problem.differences():
            gaps = problem.U[pairs.first[part]] - problem.U[pairs.second[part]]
            along_axes += stiffness[part] @ ((delta @ self._axes) ** 2) ** 2
            along_weights += stiffness[part] @ gaps**2
        self._on_axes = np.minimum(problem.reg_matrix + along_axes, STIFFEST) ** -0.25
        on_weights = np.minimum(problem.reg_weights + along_weights, STIFFEST) ** -0.5
        self.units = np.r_[np.outer(self._on_axes, self._on_axes).ravel(), on_weights]
        ones = np.ones(problem.n_weights)
        self._centre = np.r_[np.eye(self._p).ravel(), ones]
        self._ridge = np.r_[np.full(self._p**2, problem.reg_matrix), problem.reg_weights * ones]

    def _split(self, vector: Array) -> tuple[Array, Array]:
        return vector[: self._p**2].reshape(self._p, self._p), vector[self._p**2 :]

    def _matrix_gradient(self, pair_weights: Array) -> Array:
        G = self._rows.T @ laplacian_product(*self._ends, pair_weights, self._rows)
        return (G + G.T) / 2

    def start(self, metric: HybridMetric | None) -> Array:
        """The point of a metric. By default M = I and v = 1, shrunk where the data is large."""
        metric = self._cold if metric is None else metric
        factor = metric.factor @ self._axes
        return np.r_[(factor.T @ factor).ravel(), metric.weights] / self.units

    def metric(self, point: Array) -> HybridMetric:
        N, weights = self._split(point)[0], self._split(self.units * point)[1]
        factor = (_positive_factor(N) * self._on_axes) @ self._axes.T
        return self._problem.metric(factor, np.maximum(weights, 0.0))

    def project(self, point: Array) -> Array:
        N, weights = self._split(point)
        factor = _positive_factor(N)
        return np.r_[(factor.T @ factor).ravel(), np.maximum(weights, 0.0)]

    def distances(self, point: Array) -> Array:
        M, v = self._split(self.units * point)
        quadratic = paired_products(self._rows, self._rows @ M, *self._ends)
        return quadratic + self._problem.weighted_distances(v) + self._problem.fixed_distances

    def slopes(self, pair_weights: Array) -> Array:
        """The gradient of ⟨pair_weights, d⟩ in (M, v)."""
        G = self._matrix_gradient(pair_weights)
        return np.r_[G.ravel(), self._problem.weighted_sums(pair_weights)]

    def ridge(self, point: Array) -> float:
        return float(self._ridge @ (self.units * point - self._centre) ** 2) / 2

    def ridge_gradient(self, point: Array) -> Array:
        return self.units * self._ridge * (self.units * point - self._centre)

    def ridge_bend(self, move: Array) -> float:
        return float(self._ridge @ (self.units * move) ** 2)

    def minimum(self, slopes: Array) -> float:
        """The least of the ridge plus ⟨slopes, (M, v)⟩, with no regard for rounding."""
        G, h = self._split(slopes)
        total = 0.0
        for values, ridge in (
            (np.linalg.eigvalsh(G), self._problem.reg_matrix),
            (h, self._problem.reg_weights),
        ):
            cut = np.minimum(values, ridge)
            total += float(np.sum(cut - cut**2 / (2 * ridge)))
        return total


def _stiffness(problem: HybridProblem, metric: HybridMetric) -> Array:
    """About the loss's curvature in each pair's distance. A term far from its bend has little."""
    terms = problem.terms
    nearness = np.hypot(1, problem.residuals(metric) / (2 * terms.unit)) ** -4
    curvatures = PEAK_CURVATURE * problem.alpha / terms.unit * terms.weights * nearness
    return np.add(*terms.pairs.sides(curvatures))


def _positive_factor(N: Array) -> Array:
    values, vectors = np.linalg.eigh(N)
    return (vectors[:, values > 0] * np.sqrt(values[values > 0])).T
