"""Large-margin nearest neighbours."""

from functools import partial
from typing import Self

import numpy as np

from workbench import _checks
from workbench._refit import all_or_nothing
from workbench._typing import Array
from workbench.baselines.base import FEWER_FEATURES, LinearMetricLearner, check_fraction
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
    n_neighbors : int, default 3
        Target neighbours per row. A smaller class uses all its other rows.
    push_weight : float, default 0.5
        μ, from 0 to 1: the weight of pushing impostors out, against pulling neighbours in.
    max_iter : int, default 200
        The most L-BFGS iterations.
    tol : float, default 1e-5
        Stop when an iteration lowers the objective by less than this fraction.

    Attributes
    ----------
    components_ : ndarray of shape (features, features)
        The map L, with M = LᵀL.
    objective_ : float
        The objective at L.
    n_iter_ : int
        Iterations run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.
    """

    def __init__(
        self, n_neighbors: int = 3, push_weight: float = 0.5, max_iter: int = 200, tol: float = 1e-5
    ) -> None:
        self.n_neighbors = n_neighbors
        self.push_weight = push_weight
        self.max_iter = max_iter
        self.tol = tol

    @all_or_nothing
    def fit(self, X: Array, y: Array) -> Self:
        """Learn the metric from labelled rows.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Their classes.

        Returns
        -------
        Self
            This estimator, fitted.
        """
        _checks.count(self.n_neighbors, "n_neighbors")
        _checks.count(self.max_iter, "max_iter")
        check_fraction(self.push_weight, "push_weight")
        _checks.number(self.tol, "tol", positive=True)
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
