"""LMNN (Weinberger and Saul, JMLR 10, 2009): one PSD matrix, against all impostors."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from workbench import _checks, blocks
from workbench._typing import Array, Rows
from workbench.blocks import Block, BlockMetric
from workbench.blocks.matrix.space import MAX_STEPPED_FEATURES
from workbench.metrics import LocalAtoms
from workbench.problems.impostors import all_impostors
from workbench.problems.problem import Problem

# Of a column's spread: what may be left of it beside the others. That covers single precision.
DEPENDENT = 1e-6


class LMNNProblem(Problem):
    """The semidefinite program of large-margin nearest neighbours, over all impostors.

        minimise (1 − μ)·Σ_{j⇝i} d²(i, j) + μ·Σ_{j⇝i} Σ_{l: y_l ≠ y_i} [1 + d²(i, j) − d²(i, l)]₊

    over M ⪰ 0, where d²(x, y) = (x − y)ᵀM(x − y), μ is `push_weight`, and j ⇝ i means that j is a
    friend of i. It is a `Matrix` block on `all_impostors`, and an answer is the p × p matrix M.

    A column that is constant, or a combination of the others, adds no distance that they cannot
    give. The block leaves it out, since M could otherwise magnify its rounding.

    Parameters
    ----------
    X : array of shape (n, p)
        With at most 2,000 columns.
    y : array of shape (n,)
        The classes.
    n_neighbors : int, default 3
        Friends per row: its nearest of its class. A smaller class gives all its other rows.
    push_weight : float, default 0.5
        Above 0, and at most 1.

    Examples
    --------
    >>> import workbench as wb
    >>> problem = LMNNProblem([[0], [1], [3], [4]], [0, 0, 1, 1], n_neighbors=1)
    >>> wb.solve(problem).metric.values[0].round(3).tolist()
    [[0.333]]
    """

    option_names = ("push_weight",)
    symbols: ClassVar[dict[str, Callable[[Any], Any]]] = {"M": lambda values: values[0]}

    def __init__(
        self, X: Rows, y: ArrayLike, n_neighbors: int = 3, push_weight: float = 0.5
    ) -> None:
        if (p := _checks.as_matrix(X).shape[1]) > MAX_STEPPED_FEATURES:
            raise _checks.TooLargeError(
                f"LMNN has a full matrix on its {p:,} features, and the limit is "
                f"{MAX_STEPPED_FEATURES:,}. Reduce them first, as by PCA, or use SCLM."
            )
        self._set_data(X, all_impostors(X, y, n_neighbors))
        self.n_neighbors = n_neighbors
        self._kept, self._fold = _independent(_checks.dense(self.X))
        self._construct({"push_weight": push_weight})

    def _set_options(self, **given: Any) -> None:
        self.push_weight = share = _checks.size(given["push_weight"], "push_weight", positive=True)
        if share > 1:
            raise ValueError(f"push_weight must be above 0 and at most 1; got {share!r}.")
        super()._set_options(margin=1.0, loss="hinge", alpha=share, pull=1 - share)

    def _blocks_of(self, options: dict[str, Any]) -> Sequence[Block]:
        return [blocks.Matrix(on=None if len(self._kept) == self.n_features else self._kept)]

    @property
    def notes(self) -> tuple[str, ...]:
        varies = np.flatnonzero(self._fold.any(axis=0))
        if not len(left := np.setdiff1d(varies, self._kept)):
            return super().notes
        return (
            *super().notes,
            f"{len(left)} column(s), first {left[0]}, depend on the others to within {DEPENDENT:g} "
            "of their spread. The bounds are for the problem without them.",
        )

    def metric_of(self, points: Sequence[Any]) -> BlockMetric:
        (atoms,), p = points, self.n_features
        vectors = atoms.vectors @ sparse.eye_array(p, format="csr")[self._kept]
        point = LocalAtoms(vectors, atoms.weights)
        return BlockMetric([blocks.Matrix()], [point], p, None, self.feature_names)

    def points_of(self, metric: Any) -> list[Any]:
        is_one = isinstance(metric, BlockMetric) and len(metric.points) == 1
        atoms = metric.points[0] if is_one else None
        if not isinstance(atoms, LocalAtoms) or atoms.vectors.shape[1] != self.n_features:
            raise ValueError(
                f"This problem needs a BlockMetric of one Matrix on {self.n_features} features; "
                f"got {metric!r}."
            )
        is_whole = len(self._kept) == self.n_features
        return [atoms if is_whole else LocalAtoms(atoms.vectors @ self._fold.T, atoms.weights)]

    def values_in(self, answer: Any) -> list[Any]:
        """M. Its part on a column that is left out moves to those that the column depends on."""
        (M,), p = super().values_in(answer), self.n_features
        is_full = np.shape(M) == (p, p) and len(self._kept) < p
        return [self._fold @ _checks.as_matrix(M, "M") @ self._fold.T if is_full else M]


def _independent(X: Array) -> tuple[Array, Array]:
    """The columns to keep, and B such that a difference of rows is about its kept part times B."""
    Z = X - X[0]
    lengths = np.linalg.norm(Z := Z - Z.mean(axis=0), axis=0)
    if not lengths.any():
        return np.arange(1), np.eye(1, X.shape[1])
    R, order = linalg.qr(Z / np.where(lengths > 0, lengths, 1.0), mode="r", pivoting=True)
    rank = int(np.count_nonzero(np.abs(R.diagonal()) > DEPENDENT))
    B = np.eye(rank, X.shape[1])
    shares = linalg.solve_triangular(R[:rank, :rank], R[:rank, rank:])
    B[:, rank:] = shares * lengths[order[rank:]] / lengths[order[:rank], None]
    return np.sort(order[:rank]), B[np.argsort(order[:rank])][:, np.argsort(order)]
