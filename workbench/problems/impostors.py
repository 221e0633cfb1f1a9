"""LMNN's terms: each row, each of its friends, and every row of another class.

They number the square of the rows, and are never stored. A solver works on a list of some. Those
bound the optimum from below, since no term's loss is negative, and `scanning` adds up the rest.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from workbench import _checks, _labels
from workbench._readonly import ReadOnly
from workbench._typing import Array, Rows
from workbench.problems.triplets import survey

MAX_LISTED = 5_000_000


class Impostors(ReadOnly):
    """Every triplet of a row, one of its friends and a row of another class. See `all_impostors`.

    Parameters
    ----------
    y : array of shape (n,)
        The classes.
    friends : array of shape (F, 2)
        Row indices: an anchor, and another row of its class.

    Attributes
    ----------
    classes : ndarray of shape (n,)
        Numbered from 0.
    friends : ndarray of shape (F, 2)
        Sorted.
    listed : ndarray of shape (T, 3), or None
        If only some of the triplets count, those.
    """

    listed: Array | None = None

    def __init__(self, y: ArrayLike, friends: ArrayLike) -> None:
        labels, self.classes = _checks.encode(y, n := len(np.atleast_1d(y)), "y")
        friends = np.asarray(friends)
        is_table = friends.ndim == 2 and friends.shape[1] == 2 and friends.dtype.kind in "iu"
        if not (is_table and len(friends) and friends.min() >= 0 and friends.max() < n):
            raise ValueError(f"friends must be one or more pairs of rows from 0 to {n - 1}.")
        self.friends = np.unique(friends.astype(np.int64), axis=0)
        anchors, others = self.friends.T
        if len(labels) < 2:
            raise ValueError("y holds only one class, so no row has an impostor. Two are needed.")
        if (
            is_wrong := (anchors == others) | (self.classes[anchors] != self.classes[others])
        ).any():
            wrong = self.friends[is_wrong][0].tolist()
            raise ValueError(f"The friends {wrong} are not two rows of one class.")

    def __len__(self) -> int:
        return self.total if self.listed is None else len(self.listed)

    @property
    def total(self) -> int:
        """How many triplets there are, listed or not."""
        sizes = np.bincount(self.classes)[self.classes[self.friends[:, 0]]]
        return int((len(self.classes) - sizes).sum())

    def __repr__(self) -> str:
        return f"Impostors({len(self):,} triplets of {len(self.friends):,} friends)"

    @staticmethod
    def require_plain(margin: Any, weights: Any, loss: Any) -> None:
        if np.ndim(margin) or weights is not None:
            raise ValueError(
                "All impostors take one margin and no weights, as they are not listed."
            )
        if loss.value(np.zeros(1))[0] > 0:
            raise ValueError(
                "All impostors need a loss that is 0 once the margin is met, such as 'hinge' or "
                "'smooth_hinge'. Under any other, every term counts: use neighbor_triplets."
            )

    def keys(self, triplets: Array) -> Array:
        """A number for each triplet, or −1 if it is none of these."""
        n, (anchors, friends, others) = len(self.classes), triplets.clip(0, len(self.classes) - 1).T
        known, given = self.friends @ [n, 1], anchors * n + friends
        at = np.searchsorted(known, given).clip(max=len(known) - 1)
        is_term = (known[at] == given) & (self.classes[anchors] != self.classes[others])
        is_term &= ((triplets >= 0) & (triplets < n)).all(axis=1)
        return np.where(is_term, at * n + others, -1)

    def of_keys(self, keys: Array) -> Array:
        at, others = np.divmod(keys, len(self.classes))
        return np.column_stack([self.friends[at], others])

    def holds(self, triplets: Any) -> bool:
        """Whether these are some of the terms, each once."""
        triplets = np.asarray(triplets)
        if triplets.shape[1:] != (3,) or triplets.dtype.kind != "i" or not len(triplets):
            return False
        keys = np.sort(self.keys(triplets.astype(np.int64)))
        return bool(keys[0] >= 0 and np.diff(keys).all())

    def only(self, triplets: Any = None) -> Self:
        """With these triplets listed, or by default all."""
        if triplets is None:
            if len(self) > MAX_LISTED:
                raise _checks.TooLargeError(
                    f"All impostors make {len(self):,} triplets, and at most {MAX_LISTED:,} can be "
                    "listed. wb.solve and wb.verify need no such list."
                )
            is_term = self.classes[self.friends[:, :1]] != self.classes
            triplets = self.of_keys(np.flatnonzero(is_term))
        if not self.holds(triplets):
            raise ValueError(
                "Each listed triplet must be a row, one of its friends and a row of another class, "
                "and none may come twice."
            )
        other = self._draft()
        other.listed = np.array(triplets, np.int64)
        return other._seal()

    @property
    def sample(self) -> Array:
        """The listed triplets, or else one for each friend, which give the distances a scale."""
        if self.listed is not None:
            return self.listed
        order, sizes = np.argsort(self.classes, kind="stable"), np.bincount(self.classes)
        own, n = self.classes[self.friends[:, 0]], len(order)
        steps = np.random.default_rng(0).integers(n - sizes[own])  # past the end of its own class
        return np.column_stack([self.friends, order[(np.cumsum(sizes)[own] + steps) % n]])


def all_impostors(X: Rows, y: ArrayLike, n_neighbors: int = 3) -> Impostors:
    """LMNN's terms, which a problem takes in place of triplets.

    Each row has its nearest friends, against every row of another class. The pull then counts each
    friend once. Friends are those of `neighbor_triplets`.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, features)
        The rows.
    y : array of shape (n,)
        Their classes.
    n_neighbors : int, default 3
        Friends per row. A smaller class gives all its other rows.

    Returns
    -------
    Impostors

    Examples
    --------
    >>> all_impostors([[0], [1], [5], [6], [9]], [0, 0, 1, 1, 2])
    Impostors(12 triplets of 4 friends)
    """
    count = _checks.count(n_neighbors, "n_neighbors")
    _labels.require_aligned(X, y=y)
    return Impostors(y, survey(_checks.as_matrix(X), y, (count, 1)).triplets(count, 1)[:, :2])
