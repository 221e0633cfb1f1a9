"""The gradient that a matrix's oracle receives. It is never formed whole unless it is asked for."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workbench import _checks, _rounding
from workbench._docstrings import complete
from workbench._readonly import locked
from workbench._typing import Array, Matrix
from workbench.blocks.bound import Linear
from workbench.blocks.hull import Gradient
from workbench.blocks.quadratic.differences import Differences
from workbench.blocks.quadratic.moments import MAX_DENSE_FEATURES


@complete
class RegionGradient(Gradient):
    """The gradient in a `Matrix` block: the p × p matrix G = Σ_q weights[q]·δ_q δ_qᵀ.

    δ_q is the difference of pair q, so G = XᵀLX with L the Laplacian of the weighted pairs.
    """

    @cached_property
    def _diagonal(self) -> Array:
        diagonal = self.hull.differences.diagonal(self.weights)
        return locked(diagonal if self.added is None else diagonal + self.added.diagonal())

    def negative_part(self) -> Array:
        """N with vᵀGv ≥ −(Σ_i |v_i|·√N_i)² for every v."""
        return self._negative_part

    @cached_property
    def _negative_part(self) -> Array:
        negative = self.hull.differences.diagonal(np.maximum(-self.weights, 0.0)) + self.errors
        if self.added is not None:  # a positive diagonal lowers no value
            harmless = sparse.diags_array(np.maximum(self.added.diagonal(), 0.0))
            negative += abs(self.added - harmless).sum(axis=1)
        return locked(negative)

    def diagonal(self) -> Array:
        return self._diagonal

    @cached_property
    def errors(self) -> Array:
        """e such that each computed G_ij is within √(e_i·e_j) of the exact one."""
        errors = self.hull.differences.errors(self.weights)
        if self.added is not None:
            errors += _rounding.gamma(8) * abs(self.added).sum(axis=1)
        return locked(errors)

    @cached_property
    def weight_errors(self) -> Array:
        """How far the weights can be from the exact ones of the multipliers.

        Raising a weight never lowers the minimum, but a witness must fit the exact G.
        """
        problem = self.problem
        weights, errors = problem.terms.pair_weights_below(self.multipliers, problem.alpha)
        linear = Linear(self.multipliers, weights, errors)
        return (linear.plus(self.tilt) if self.tilt else linear).errors[self.hull.span]

    def rows(self, rows: Any, columns: Any = None) -> Array:
        """`G[rows][:, columns]`, by default with every column."""
        columns = np.arange(self.n_features) if columns is None else np.asarray(columns)
        return self.columns_at(np.asarray(rows))(columns).T

    def columns_at(self, rows: Array) -> "Band":
        """A function from columns to `G[columns][:, rows]`. Its calls share the rows' work."""
        added = None if self.added is None else self.added[rows]
        return Band(self.hull.differences, self._images(rows), added)

    @cached_property
    def _images(self) -> Callable[[Array], Array]:
        return self.hull.differences.images(self.weights)

    def toarray(self) -> Array:
        if self.n_features > MAX_DENSE_FEATURES:
            raise _checks.TooLargeError(
                f"A dense gradient on {self.n_features:,} features is past the limit of "
                f"{MAX_DENSE_FEATURES:,}. Ask for its rows instead."
            )
        return self.rows(np.arange(self.n_features))

    @property
    def scales(self) -> tuple[float, float]:
        """The factors s of the atoms s·e_i e_iᵀ and s·(e_i ± e_j)(e_i ± e_j)ᵀ."""
        radius = self.hull.radius
        return radius, radius / (4 if self.block.regulariser.has_absolute else 2)


class Band(NamedTuple):
    """Some rows of a region's G, as L @ X on their features and the tilt's part."""

    differences: Differences
    images: Array
    added: Matrix | None

    def __call__(self, columns: Array) -> Array:
        block = self.differences.products(columns, self.images)
        return block if self.added is None else block + self.added[:, columns].T.toarray()

    def largest(self, columns: Array) -> Array:
        """At least the largest size that a call would give for each column."""
        largest = self.differences.largest_products(columns, self.images)
        if self.added is None:
            return largest
        return largest + abs(self.added).max(axis=0).toarray().ravel()[columns]
