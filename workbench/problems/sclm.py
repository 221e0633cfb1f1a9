"""SCLM (St.Amand and Huan, KDD 2017): local metrics around a shared diagonal."""

from typing import Any

import numpy as np

from workbench import _checks, _display
from workbench._typing import Array
from workbench.metrics import CompositionalMetric, LocalAtoms
from workbench.problems.atoms import dominant_atoms
from workbench.problems.base import TripletProblem


class SCLMProblem(TripletProblem):
    """Minimise Σ_t ℓ(margin_t + d²(i, j) − d²(i, k)) over compositional metrics.

    A triplet (i, j, k) is measured in the region l of its anchor i, where
    d²(x, y) = (x − y)ᵀ(M_G + M_l + floor·I)(x − y). M_G is diagonal and non-negative, with trace
    at most `lambda_global`. With λ = `lambda_local`, each M_l lies in one of four sets:

    ======  =======  ===================================  ====================
    cone    norm     set                                  in the paper
    ======  =======  ===================================  ====================
    "dd"    "trace"  diagonally dominant, tr M ≤ 2λ       the algorithm (§3.3)
    "dd"    "l1"     diagonally dominant, Σ|M_ij| ≤ λ
    "psd"   "trace"  M ⪰ 0, tr M ≤ 2λ
    "psd"   "l1"     M ⪰ 0, Σ|M_ij| ≤ λ                   the problem (Eq. 6)
    ======  =======  ===================================  ====================

    `X` is dense or sparse, `triplets` holds rows (anchor, friend, impostor), `regions` has one
    label per row of X, and `margin` is one number or one per triplet.
    """

    option_names = ("lambda_global", "lambda_local", "margin", "loss", "cone", "norm", "floor")

    def __init__(
        self,
        X: Any,
        triplets: Any,
        regions: Any = None,
        lambda_global: float = 10.0,
        lambda_local: float = 2.5,
        margin: Any = 1.0,
        loss: str = "smooth_hinge",
        cone: str = "dd",
        norm: str = "trace",
        floor: float = 0.0,
    ) -> None:
        X = _checks.as_matrix(X)
        regions = np.zeros(X.shape[0], np.int64) if regions is None else regions
        self.region_labels, codes = _checks.encode(regions, X.shape[0], "regions")
        self.regions = self.region_labels[codes]
        self._set_data(X, triplets, codes)
        self._set_options(lambda_global, lambda_local, margin, loss, cone, norm, floor)

    def _set_options(
        self,
        lambda_global: float,
        lambda_local: float,
        margin: Any,
        loss: str,
        cone: str,
        norm: str,
        floor: float,
    ) -> None:
        self._set_loss(margin, loss)
        self.lambda_global = _checks.number(lambda_global, "lambda_global")
        self.lambda_local = _checks.number(lambda_local, "lambda_local")
        self.cone = _checks.choice(cone, "cone", ("dd", "psd"))
        self.norm = _checks.choice(norm, "norm", ("trace", "l1"))
        self.floor = _checks.number(floor, "floor")

    @property
    def n_regions(self) -> int:
        return len(self.region_labels)

    @property
    def radius(self) -> float:
        """The bound on the trace or L1 norm of each M_l."""
        return self.lambda_local * (2 if self.norm == "trace" else 1)

    @property
    def has_atoms(self) -> bool:
        """Whether the feasible set has a linear oracle, which all but Eq. 6's do."""
        return (self.cone, self.norm) != ("psd", "l1") or self.lambda_local == 0

    def metric(self, diagonal: Array, local: list[LocalAtoms]) -> CompositionalMetric:
        """A metric with this problem's floor and regions."""
        return CompositionalMetric(diagonal, local, self.floor, self.region_labels)

    def pair_distances(self, metric: CompositionalMetric) -> Array:
        if not isinstance(metric, CompositionalMetric):
            self._check_fits(metric)
        regions = self.region_labels[self.pairs.region] if metric.n_regions > 1 else None
        return metric.powered_distances(self.X, self.pairs.first, self.pairs.second, regions)

    def violation(self, metric: CompositionalMetric) -> float:
        self._check_fits(metric)
        excess = [abs(metric.floor - self.floor), metric.diagonal.sum() - self.lambda_global]
        for atoms in metric.local:
            excess.append(self._size(atoms) - self.radius)
            if not self._in_cone(atoms):
                M = atoms.matrix()
                excess.append((abs(M).sum(axis=1) - 2 * M.diagonal()).max())
        return float(max(excess))

    def repair(self, metric: CompositionalMetric) -> CompositionalMetric:
        """Raise diagonals until they dominate, where they must, and shrink what is too large."""
        self._check_fits(metric)
        local = []
        for atoms in metric.local:
            if not self._in_cone(atoms):
                atoms = dominant_atoms(atoms.matrix())
            if (size := self._size(atoms)) > self.radius:
                atoms = LocalAtoms(atoms.vectors, atoms.weights * (self.radius / size))
            local.append(atoms)
        trace = metric.diagonal.sum()
        shrink = self.lambda_global / trace if trace > self.lambda_global else 1.0
        return self.metric(shrink * metric.diagonal, local)

    def _repr_html_(self) -> str:
        return _display.sclm_html(self)

    def _check_fits(self, metric: Any) -> None:
        fits = isinstance(metric, CompositionalMetric) and metric.n_features == self.n_features
        if not fits or metric.region_labels.tolist() != self.region_labels.tolist():
            raise ValueError(
                f"This problem needs a CompositionalMetric on {self.n_features} features with "
                f"the regions {self.region_labels.tolist()}; got {metric!r}."
            )

    def _in_cone(self, atoms: LocalAtoms) -> bool:
        """Whether every atom is in the cone, and so their sum."""
        starts, sizes = atoms.vectors.indptr, np.abs(atoms.vectors.data)
        lengths = np.diff(starts)
        if self.cone == "psd":
            return True
        short = ((lengths == 1) | (lengths == 2)).all()
        return bool(short and (sizes[starts[:-1]] == sizes[starts[1:] - 1]).all())

    def _size(self, atoms: LocalAtoms) -> float:
        if self.norm == "l1":
            return float(abs(atoms.matrix()).sum())
        lengths = np.diff(atoms.vectors.indptr)
        return float(np.repeat(atoms.weights, lengths) @ atoms.vectors.data**2)

    def collapse_reason(self, metric: CompositionalMetric) -> str | None:
        budget = self.lambda_global + self.n_regions * self.radius
        used = metric.diagonal.sum() + sum(map(self._size, metric.local))
        if self.floor > 0 or used > 1e-4 * budget or not self._is_negligible(metric):
            return None
        if budget == 0:
            return "lambda_global and lambda_local are both 0. Raise one, or set floor > 0."
        return (
            "no allowed direction puts impostors farther than friends on balance. Check that "
            "triplets are (anchor, friend, impostor), mine them by neighbor_triplets, or set "
            "floor > 0."
        )
