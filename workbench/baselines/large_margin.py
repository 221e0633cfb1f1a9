"""The large-margin loss of an embedding, which GB-LMNN minimises.

With d the squared Euclidean distance between embedded rows, and j ⇝ i meaning that j is one of
the nearest rows of i's class in the input space (a target neighbour),

    loss = (1 − μ)·Σ_{j⇝i} d(i,j) + μ·Σ_{j⇝i} Σ_{l: y_l ≠ y_i} [1 + d(i,j) − d(i,l)]₊
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from workbench._typing import Array
from workbench.baselines.linalg import squared_norms
from workbench.problems import Impostors

# Distances held at once in the search for impostors: few enough to stay in the CPU's cache.
BLOCK_ENTRIES = 2**17


class LargeMarginLoss:
    """The loss above, with μ = `push_weight`. Call it on an embedding for a value and gradient."""

    def __init__(self, terms: Impostors, push_weight: float) -> None:
        self.labels, self.push_weight = terms.classes, push_weight
        (anchors, friends), rows = terms.friends.T, np.arange(len(self.labels))[:, None]
        slots = np.arange(len(anchors)) - np.searchsorted(anchors, anchors)
        self.targets = np.repeat(rows, slots.max() + 1, axis=1)  # a row pads its own
        self.targets[anchors, slots] = friends
        self.is_target = self.targets != rows

    def target_distances(self, Z: Array) -> Array:
        """Return d(i,j) for each j ⇝ i, with zeros for the padding."""
        return squared_norms(Z[:, None] - Z[self.targets])

    def __call__(self, Z: Array) -> tuple[float, Array]:
        n, k = self.targets.shape
        mu = self.push_weight
        near = self.target_distances(Z)
        reach = np.where(self.is_target, 1 + near, -np.inf)
        value = (1 - mu) * near.sum()
        pull = (1 - mu) * self.is_target
        gradient = np.zeros_like(Z)

        for rows, others, far in self._impostor_blocks(Z, reach.max(axis=1)):
            push = np.zeros(far.shape)
            for slot in range(k):
                violation = np.maximum(reach[rows, slot, None] - far, 0)
                active = violation > 0
                value += mu * violation.sum()
                pull[rows, slot] += mu * active.sum(axis=1)
                push += active
            _add_pair_gradient(gradient, Z, rows, others, -mu * push)

        weights = sparse.csr_array(
            (pull.ravel(), self.targets.ravel(), k * np.arange(n + 1)), (n, n)
        )
        _add_pair_gradient(gradient, Z, np.arange(n), np.arange(n), weights)
        return float(value), gradient

    def _impostor_blocks(self, Z: Array, radius: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Yield (rows, others, distances) for blocks that cover each d(i,l) < radius_i.

        Rows of a block share a class. Rows and others that take part in no such pair are left
        out, which is most of them once the classes have moved apart.
        """
        norms = squared_norms(Z)
        # One product gives ‖a‖² − 2a·b + ‖b‖².
        left = np.column_stack([-2 * Z, norms, np.ones(len(Z))])
        right = np.column_stack([Z, np.ones(len(Z)), norms])
        for label in np.unique(self.labels):
            members = np.flatnonzero(self.labels == label)
            others = np.flatnonzero(self.labels != label)
            columns = right[others].T
            step = max(1, BLOCK_ENTRIES // len(others))
            for start in range(0, len(members), step):
                rows = members[start : start + step]
                distances = left[rows] @ columns
                inside = distances < radius[rows, None]
                keep_rows, keep_others = inside.any(axis=1), inside.any(axis=0)
                if keep_rows.any():
                    yield rows[keep_rows], others[keep_others], distances[keep_rows][:, keep_others]


def _add_pair_gradient(
    gradient: Array, Z: Array, rows: Array, columns: Array, weights: Array
) -> None:
    """Add the gradient of Σ_ab weights[a, b]·‖Z[rows[a]] − Z[columns[b]]‖²."""
    A, B = Z[rows], Z[columns]
    gradient[rows] += 2 * (weights.sum(axis=1)[:, None] * A - weights @ B)
    gradient[columns] += 2 * (weights.sum(axis=0)[:, None] * B - weights.T @ A)
