"""The distinct pairs behind a list of triplets.

3 friends × 8 impostors make 24 triplets out of 11 pairs, so distances are computed per pair.
"""

from dataclasses import dataclass

import numpy as np

from workbench._threads import kernel
from workbench._typing import Array


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pair q joins rows first[q] and second[q]; triplet t compares pairs near[t] and far[t].

    Pairs are sorted by the region in which they are measured.
    """

    first: Array
    second: Array
    region: Array
    near: Array
    far: Array

    @classmethod
    def of(cls, triplets: Array, n_rows: int, region_codes: Array | None = None) -> "Pairs":
        anchors, others = np.tile(triplets[:, 0], 2), triplets[:, 1:].T.ravel()
        keys = np.minimum(anchors, others) * n_rows + np.maximum(anchors, others)
        if region_codes is not None:
            keys += region_codes[anchors] * n_rows**2
        keys, inverse = np.unique(keys, return_inverse=True)
        region, rows = np.divmod(keys, n_rows**2)
        first, second = np.divmod(rows, n_rows)
        return cls(first, second, region, inverse[: len(triplets)], inverse[len(triplets) :])

    def __len__(self) -> int:
        return len(self.first)

    def span(self, region: int) -> slice:
        """The pairs of one region."""
        start, stop = np.searchsorted(self.region, [region, region + 1]).tolist()
        return slice(start, stop)

    def contrast(self, distances: Array) -> Array:
        """distance[near] − distance[far] for each triplet."""
        return distances.take(self.near) - distances.take(self.far)

    def weights(self, u: Array) -> Array:
        """The adjoint of `contrast`: Σ_t u_t·contrast(d)_t = ⟨weights(u), d⟩."""
        return _scatter(u, self.near, self.far, len(self.first))


@kernel
def _scatter(u: Array, near: Array, far: Array, n_pairs: int) -> Array:
    weights = np.zeros(n_pairs)
    for t in range(u.size):
        if u[t] != 0:
            weights[near[t]] += u[t]
            weights[far[t]] -= u[t]
    return weights
