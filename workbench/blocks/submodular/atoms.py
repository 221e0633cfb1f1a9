"""The atoms whose convex combinations make up the monotone submodular functions up to order 3.

In coverage weights a(T), a function of order at most 3 is monotone and submodular exactly when
a(i) ≥ 0 and a(ij) ≥ Σ_k max(0, −a(ijk)). A negative a(ijk) can therefore borrow from its three
pairs, which gives f_ij + f_ik + f_jk − f_ijk = min(|S ∩ T|, 2). So these and the coverage functions
f_T generate the whole cone up to order 3.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from workbench.metrics.subsets import Subset, Terms


class Coverage(NamedTuple):
    """f(S) = min(|S ∩ features|, rank) / rank, whose extension is the mean of the top `rank`.

    Attributes
    ----------
    features : tuple of int
        Sorted.
    rank : int, default 1
        1, or 2 on three features.
    """

    features: Subset
    rank: int = 1

    def terms(self) -> Terms:
        if self.rank == 1:
            return {self.features: 1.0}
        return dict.fromkeys(combinations(self.features, 2), 0.5) | {self.features: -0.5}


def coverage_atoms(terms: Terms, *, rank_two: bool) -> dict[Coverage, float]:
    """Coverage weights as weights on atoms. One is negative if the function is outside the cone."""
    atoms: dict[Coverage, float] = defaultdict(float)
    for subset, weight in terms.items():
        if rank_two and len(subset) == 3 and weight < 0:
            atoms[Coverage(subset, 2)] = -2 * weight
            for pair in combinations(subset, 2):
                atoms[Coverage(pair)] += weight
        else:
            atoms[Coverage(subset)] += weight
    return dict(atoms)


def coverage_terms(atoms: Mapping[Coverage, float], n_features: int, floor: float) -> Terms:
    """The coverage weights of floor·|S|/m plus a combination of atoms."""
    terms: Terms = defaultdict(float, {(i,): floor / n_features for i in range(n_features)})
    for atom, weight in atoms.items():
        for subset, share in atom.terms().items():
            terms[subset] += weight * share
    return {subset: float(weight) for subset, weight in terms.items() if weight}
