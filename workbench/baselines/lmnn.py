"""Large-margin nearest neighbours."""

from functools import partial
from typing import Self

import numpy as np

from workbench._typing import Array
from workbench.baselines.base import FEWER_FEATURES, LinearMetricLearner
from workbench.baselines.large_margin import LargeMarginLoss
from workbench.baselines.linalg import DESCENT_MATRICES, feature_scales, minimize_over_maps


def lmnn_objective(L: Array, X: Array, loss: LargeMarginLoss) -> tuple[float, Array]:
    """Return the loss of the embedding XLᵀ and its gradient with respect to L."""
    value, gradient = loss(X @ L.T)
    return value, gradient.T @ X


class LMNN(LinearMetricLearner):
    """Pull each row's target neighbours in, and push other classes a margin beyond them.

        minimise (1 − μ)·Σ_{j⇝i} d(i,j) + μ·Σ_{j⇝i} Σ_{l: y_l ≠ y_i} [1 + d(i,j) − d(i,l)]₊

    over M = LᵀL, where d(i,j) = (x_i − x_j)ᵀM(x_i − x_j) and j ⇝ i means that j is one of the
    nearest rows of i's class. Every impostor l counts. L-BFGS works on the square matrix L,
    starting from a multiple of the identity.

    Weinberger and Saul, "Distance Metric Learning for Large Margin Nearest Neighbor
    Classification", JMLR 10, 2009.

    Parameters
    ----------
    n_neighbors : target neighbours per row. A smaller class uses all its other rows.
    push_weight : μ.
    max_iter : most L-BFGS iterations.
    tol : stop when an iteration lowers the objective by less than this fraction.

    Attributes
    ----------
    components_ : L.
    objective_ : the objective at L.
    n_iter_ : iterations run.
    """

    def __init__(
        self, n_neighbors: int = 3, push_weight: float = 0.5, max_iter: int = 200, tol: float = 1e-5
    ) -> None:
        self.n_neighbors = n_neighbors
        self.push_weight = push_weight
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Array, y: Array) -> Self:
        """Learn the metric from rows X and class labels y."""
        self._require_count("n_neighbors", "max_iter")
        self._require_fraction("push_weight")
        self._require_positive("tol")
        X, labels = self._training_data(X, y)
        loss = LargeMarginLoss(X, labels, self.n_neighbors, self.push_weight)

        # Start with the mean target neighbour one margin away, whatever the data's unit.
        spread = loss.target_distances(X).sum() / max(loss.is_target.sum(), 1)
        start = np.eye(X.shape[1]) / np.sqrt(spread or 1.0)
        self.components_, self.objective_, self.n_iter_, has_converged = minimize_over_maps(
            partial(lmnn_objective, X=X, loss=loss),
            start,
            feature_scales(X),
            self.max_iter,
            self.tol,
        )
        self._warn_unless(has_converged)
        return self

    def _needs(self, n_rows: int, n_features: int, n_classes: int) -> dict[str, float]:
        return {
            FEWER_FEATURES: DESCENT_MATRICES * n_features**2,
            # The first three target neighbours, as by default, count as copies of X.
            "Lower n_neighbors.": n_rows * max(self.n_neighbors - 3, 0) * (2 * n_features + 6),
        }
