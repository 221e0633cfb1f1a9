"""What HDSL minimises. The engine sees a pair's "distance" as minus its similarity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks
from workbench._threads import blocks
from workbench._typing import Array, Matrix
from workbench.metrics import LocalAtoms
from workbench.problems import TripletProblem


@dataclass(frozen=True, eq=False, repr=False)
class BilinearSimilarity:
    """S(x, y) = xᵀMy, with M kept as its `atoms`.

    Parameters
    ----------
    atoms : LocalAtoms
        M.
    """

    atoms: LocalAtoms

    @property
    def n_features(self) -> int:
        return int(self.atoms.vectors.shape[1])

    def matrix(self) -> Matrix:
        """M as a sparse array."""
        return self.atoms.matrix()

    def embed(self, X: Any) -> Matrix:
        """Rows whose dot products are the similarities. Sparse rows stay sparse."""
        X = _checks.as_matrix(X, "X", self.n_features)
        return X @ (sparse.diags_array(np.sqrt(self.atoms.weights)) @ self.atoms.vectors).T

    def pairwise(self, A: Any, B: Any) -> Array:
        """The similarity of each row of A to each row of B."""
        return _checks.dense(self.embed(A) @ self.embed(B).T)

    def parameters(self) -> dict[tuple[int, int], float]:
        """The non-zero entries of M's upper triangle."""
        upper = sparse.triu(self.matrix(), format="dok")
        return {(int(i), int(j)): float(value) for (i, j), value in upper.items() if value}

    def __repr__(self) -> str:
        used = len(np.unique(self.atoms.vectors.indices))
        return (
            f"BilinearSimilarity({len(self.atoms)} atoms on {used} of {self.n_features} features)"
        )


class HDSLProblem(TripletProblem):
    """Minimise Σ_t ℓ(margin_t − x_iᵀM x_j + x_iᵀM x_k) over triplets (i, j, k).

    M lies in the convex hull of the atoms λ(e_a ± e_b)(e_a ± e_b)ᵀ with a ≠ b, where λ is `scale`.
    So M is diagonally dominant with trace 2λ. The paper divides the sum by the number of triplets.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, p)
    triplets : array of shape (T, 3)
        Row indices: anchor, friend, impostor.
    scale : float, default 1
        λ.
    margin : float or array of shape (T,), default 1
    loss : str, default "smooth_hinge"
    """

    option_names = ("scale", "margin", "loss")

    def __init__(
        self,
        X: Any,
        triplets: Any,
        scale: float = 1.0,
        margin: Any = 1.0,
        loss: str = "smooth_hinge",
    ) -> None:
        self._set_data(_checks.as_matrix(X), triplets)
        if self.terms.kind == "labelled pair":
            raise ValueError("HDSL takes triplets or quadruplets: a similarity has no threshold.")
        if self.n_features < 2:
            raise ValueError("HDSL's atoms join two features, but X has 1 feature(s).")
        self._set_options(scale, margin, loss)

    def _set_options(self, scale: float, margin: Any, loss: str) -> None:
        self._set_loss(margin, loss)
        self.scale = _checks.number(scale, "scale", positive=True)

    def pair_distances(self, metric: BilinearSimilarity) -> Array:
        Z, first, second = metric.embed(self.X), self.pairs.first, self.pairs.second
        Z = sparse.csr_array(Z) if sparse.issparse(Z) else np.ascontiguousarray(Z)
        parts = blocks(len(first), 4096)
        return -np.concatenate([(Z[first[q]] * Z[second[q]]).sum(axis=1) for q in parts])

    def violation(self, metric: BilinearSimilarity) -> float:
        return abs(self._total_weight(metric) - self.scale)

    def repair(self, metric: BilinearSimilarity) -> BilinearSimilarity:
        factor = self.scale / self._total_weight(metric)
        return BilinearSimilarity(LocalAtoms(metric.atoms.vectors, factor * metric.atoms.weights))

    def _total_weight(self, metric: Any) -> float:
        if isinstance(metric, BilinearSimilarity) and metric.n_features == self.n_features:
            vectors, total = metric.atoms.vectors, float(metric.atoms.weights.sum())
            if total and (np.diff(vectors.indptr) == 2).all() and (abs(vectors.data) == 1).all():
                return total
        raise ValueError(
            f"This problem needs a BilinearSimilarity of atoms e_a ± e_b on {self.n_features} "
            f"features; got {metric!r}."
        )
