"""SCLM (St.Amand and Huan, KDD 2017): local metrics around a shared diagonal."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from workbench import _checks, _display, _labels, _rounding
from workbench._threads import blocks
from workbench._typing import Array, Matrix, Rows
from workbench.metrics import CompositionalMetric, LocalAtoms, Metric
from workbench.problems.atoms import dominant_atoms, eigen_atoms
from workbench.problems.base import Reading, TripletProblem
from workbench.problems.comparisons import PairTerms
from workbench.problems.losses import Loss

MAX_DENSE_FEATURES = 4000
SAMPLED_PAIRS = 5000
ENTRIES_PER_BLOCK = 10_000_000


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

    Parameters
    ----------
    X : array or sparse matrix of shape (n, p)
    triplets : array of shape (T, 3) or (T, 4), or PairTerms
        Row indices: anchor, friend, impostor; or a near pair and a far pair; or `pair_terms`.
        A pair is measured in the region of its first row.
    regions : array of shape (n,), optional
        Each row's region, by any labels.
    lambda_global : float, default 10
    lambda_local : float or array, default 2.5
        One λ for all regions, or one for each in the order of their sorted labels.
    margin : float or array of shape (T,), default 1
        Above 0, unless the loss at 0 is positive or the terms are labelled pairs.
    loss : {"hinge", "smooth_hinge", "squared_hinge", "logistic"} or Loss, default "smooth_hinge"
    cone : {"dd", "psd"}, default "dd"
    norm : {"trace", "l1"}, default "trace"
    floor : float, default 0
    weights : array of shape (T,), optional
        Each term's weight w_t in the loss and in the pull.
    pull : float, default 0
        Adds pull·Σ_t w_t·d²(i, j), as LMNN does.
    """

    option_names = (
        "lambda_global",
        "lambda_local",
        "margin",
        "loss",
        "cone",
        "norm",
        "floor",
        "weights",
        "pull",
    )
    idle_regions_count = False

    def __init__(
        self,
        X: Rows,
        triplets: ArrayLike | PairTerms,
        regions: ArrayLike | None = None,
        lambda_global: float = 10.0,
        lambda_local: ArrayLike = 2.5,
        margin: ArrayLike = 1.0,
        loss: str | Loss = "smooth_hinge",
        cone: str = "dd",
        norm: str = "trace",
        floor: float = 0.0,
        *,
        weights: ArrayLike | None = None,
        pull: float = 0.0,
    ) -> None:
        given = locals()
        _labels.require_aligned(X, regions=regions)
        X = _checks.as_matrix(X)
        regions = np.zeros(X.shape[0], np.int64) if regions is None else regions
        self.region_labels, codes = _checks.encode(regions, X.shape[0], "regions")
        self.regions = self.region_labels[codes]
        self._set_data(X, triplets, codes)
        self._construct({name: given[name] for name in SCLMProblem.option_names})

    def _set_options(self, **given: Any) -> None:
        self._set_loss(given["margin"], given["loss"], given["weights"], given["pull"])
        self.lambda_global = _checks.size(given["lambda_global"], "lambda_global")
        lambdas = _checks.numbers(given["lambda_local"], self.n_regions, "lambda_local", "region")
        self.lambda_local = lambdas if np.ndim(given["lambda_local"]) else float(lambdas[0])
        self.cone = _checks.choice(given["cone"], "cone", ("dd", "psd"))
        self.norm = _checks.choice(given["norm"], "norm", ("trace", "l1"))
        self.floor = _checks.size(given["floor"], "floor")
        self.radii = lambdas * (2 if self.norm == "trace" else 1)

    @property
    def n_regions(self) -> int:
        return len(self.region_labels)

    @property
    def radius(self) -> float:
        """The largest of `radii`, which bound the trace or L1 norm of each region's M_l."""
        return float(self.radii.max())

    @property
    def n_parameters(self) -> int:
        p = self.n_features
        return int(np.count_nonzero(self.radii)) * p * (p + 1) // 2 + p * (self.lambda_global > 0)

    @property
    def has_atoms(self) -> bool:
        """Whether the feasible set has a linear oracle, which all but Eq. 6's do."""
        return (self.cone, self.norm) != ("psd", "l1") or self.radius == 0

    def metric(self, diagonal: Array, local: list[LocalAtoms]) -> CompositionalMetric:
        """A metric with this problem's floor and regions."""
        return CompositionalMetric(diagonal, local, self.floor, self.region_labels)

    def read(self, answer: Any) -> Reading:
        """A metric, or the pair (M_G's diagonal, [M_l for each region]), without the floor."""
        if isinstance(answer, Metric):
            self._check_fits(answer)
            return super().read(answer)
        p, form = self.n_features, "An SCLM answer is a metric, or (diagonal, [M_l per region])"
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise ValueError(f"{form}; got {type(answer).__name__}.")
        diagonal, matrices = _checks.finite(answer[0], "The diagonal"), answer[1]
        if diagonal.size != p or p not in diagonal.shape:
            raise ValueError(f"{form}. The diagonal has shape {diagonal.shape}, not ({p},).")
        if getattr(matrices, "ndim", 0) == 2:  # one matrix, not in a list
            matrices = [matrices]
        if not isinstance(matrices, list | tuple | np.ndarray) or len(matrices) not in (
            0,
            self.n_regions,
        ):
            raise ValueError(f"{form}. This problem has {self.n_regions} region(s).")
        matrices = [_checks.as_matrix(M, f"M_{k}") for k, M in enumerate(matrices)]
        if wrong := [M.shape for M in matrices if M.shape != (p, p)]:
            raise ValueError(f"{form}. A matrix has shape {wrong[0]}, not ({p}, {p}).")
        metric, lost = self.from_matrices(diagonal.ravel(), matrices)
        X, pairs = self.X, self.pairs
        distances = np.empty(len(pairs))
        for region in range(self.n_regions):
            span = pairs.span(region)
            for part in blocks(span.stop - span.start, ENTRIES_PER_BLOCK // p):
                delta = X[pairs.first[span][part]] - X[pairs.second[span][part]]
                local = (delta @ matrices[region] * delta).sum(axis=1) if matrices else 0.0
                distances[span][part] = delta**2 @ (diagonal.ravel() + self.floor) + local
        return Reading(metric, lost, distances)

    def violation_scale(self, metric: CompositionalMetric) -> float:
        size = metric.diagonal.sum() + max(self._size(atoms)[0] for atoms in metric.local)
        return max(size, self.typical_weights(max(self.lambda_global, self.radius) or 1.0).min())

    def in_every_region(self) -> "SCLMProblem":
        """The same problem, for additions that give a region without terms a say."""
        if len(np.unique(self.pairs.region)) == self.n_regions:
            return self
        other = self._draft()
        other.idle_regions_count = True
        return other._seal()

    def between(
        self, start: CompositionalMetric, end: CompositionalMetric, share: float
    ) -> CompositionalMetric:
        """The metric at this share of the way."""
        local = [
            LocalAtoms(
                sparse.vstack([a.vectors, b.vectors]),
                np.r_[(1 - share) * a.weights, share * b.weights],
            )
            for a, b in zip(start.local, end.local, strict=True)
        ]
        return self.metric((1 - share) * start.diagonal + share * end.diagonal, local)

    def least_metric(self) -> CompositionalMetric:
        """The feasible metric that is nearest to zero."""
        return self.from_matrices(np.zeros(self.n_features), [])[0]

    def from_matrices(
        self, diagonal: Array, matrices: Iterable[Matrix]
    ) -> tuple[CompositionalMetric, float]:
        """The metric of M_G's diagonal and each M_l, and how far they were outside their cones.

        A metric cannot hold what lies outside, so that part is dropped, or the diagonal raised.
        """
        local, excess = [LocalAtoms.empty(self.n_features)] * self.n_regions, [-diagonal.min()]
        for region, given in enumerate(matrices):
            M = (given + given.T) / 2
            excess.append(abs(given - M).max())
            if self.cone == "dd":
                local[region] = dominant_atoms(M)
                excess.append((abs(M).sum(axis=1) - abs(M.diagonal()) - M.diagonal()).max())
            else:
                if self.n_features > MAX_DENSE_FEATURES:
                    raise _checks.TooLargeError(
                        f"A PSD matrix is checked by its eigenvalues, up to {MAX_DENSE_FEATURES:,} "
                        "features. Give it as the LocalAtoms of a CompositionalMetric."
                    )
                M, weights = _checks.dense(M), self.typical_weights(self.radii[region] or 1.0)
                local[region] = eigen_atoms(M, np.sqrt(weights))
                excess.append(-np.linalg.eigvalsh(M)[0])
        return self.metric(np.maximum(diagonal, 0.0), local), float(max(0.0, *excess))

    def typical_weights(self, budget: float) -> Array:
        """Diagonal weights, none above `budget`, that put a typical pair about a margin apart.

        Numerical code counts in these, which frees it of each feature's units. They are equal
        for features within a factor of 10 of each other.
        """
        X, pairs = self.X, self.pairs
        sample = slice(None, None, len(pairs) // SAMPLED_PAIRS + 1)
        squares = ((X[pairs.first[sample]] - X[pairs.second[sample]]) ** 2).mean(axis=0)
        if not squares.any():
            return np.full(self.n_features, budget)
        middle = np.median(squares[squares > 0])
        steps = np.trunc((np.log10(np.where(squares > 0, squares, middle)) - np.log10(middle)) / 2)
        spread = np.count_nonzero(squares) * 10 ** (np.log10(middle) + 2 * steps)
        return np.minimum(self.terms.unit / np.maximum(spread, _rounding.UNDERFLOW), budget)

    def pair_distances(self, metric: CompositionalMetric) -> Array:
        return self.enclose(metric)[0]

    def enclose(self, metric: CompositionalMetric) -> tuple[Array, Array]:
        """The metric's d² on each pair, and how far rounding can have moved it."""
        if not isinstance(metric, CompositionalMetric) or metric.n_features != self.n_features:
            self._check_fits(metric)
        is_global = metric.n_regions == 1
        X, pairs = self.X, self.pairs
        distances, errors = np.empty(len(pairs)), np.empty(len(pairs))
        for region in np.flatnonzero(np.bincount(pairs.region)).tolist():
            span, label = pairs.span(region), None if is_global else self.region_labels[region]
            found = metric.enclose(X, pairs.first[span], pairs.second[span], label)
            distances[span], errors[span] = found
        return distances, errors

    def violation(self, metric: CompositionalMetric) -> float:
        self._check_fits(metric)
        excess = [abs(metric.floor - self.floor), metric.diagonal.sum() - self.lambda_global]
        for atoms, radius in zip(metric.local, self.radii, strict=True):
            excess.append(self._size(atoms)[0] - radius)
            if not self._in_cone(atoms):
                M = atoms.matrix()
                excess.append((abs(M).sum(axis=1) - 2 * M.diagonal()).max())
        return float(max(excess))

    def repair(self, metric: CompositionalMetric) -> CompositionalMetric:
        """Raise diagonals until they dominate, where they must, and shrink what is too large.

        The result is feasible in exact arithmetic, and a second repair leaves it as it is.
        """
        self._check_fits(metric)
        local = []
        for atoms, radius in zip(metric.local, self.radii, strict=True):
            if not self._in_cone(atoms):
                atoms = dominant_atoms(atoms.matrix())
            # A new object checks its numbers again, which a caller may have changed in place.
            factor = _shrinkage(*self._size(atoms), radius)
            local.append(LocalAtoms(atoms.vectors.copy(), atoms.weights * factor))
        trace = metric.diagonal.sum()
        error = _rounding.gamma(int(np.count_nonzero(metric.diagonal))) * trace
        return self.metric(_shrinkage(trace, error, self.lambda_global) * metric.diagonal, local)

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
        if self.cone == "psd":
            return True
        starts, sizes = atoms.vectors.indptr, np.abs(atoms.vectors.data)
        lengths = np.diff(starts)
        short = ((lengths == 1) | (lengths == 2)).all()
        return bool(short and (sizes[starts[:-1]] == sizes[starts[1:] - 1]).all())

    def _size(self, atoms: LocalAtoms) -> tuple[float, float]:
        """The trace or L1 norm of a region's matrix, and how far rounding can have moved it."""
        if not atoms.weights.any():
            return 0.0, 0.0
        vectors = atoms.vectors
        if self.norm == "trace":
            weighted = np.repeat(atoms.weights, np.diff(vectors.indptr)) * vectors.data
            size = float(weighted @ vectors.data)
            return size, _rounding.gamma(vectors.nnz + 2) * size + _rounding.UNDERFLOW
        entries, lengths = np.abs(atoms.matrix().data), abs(vectors).sum(axis=1)
        operations = len(atoms) + _rounding.TOTAL + 2
        uncancelled = float(atoms.weights * lengths @ lengths)
        error = _rounding.gamma(operations) * uncancelled + _rounding.UNDERFLOW
        return _rounding.total(entries), error

    def collapse_reason(self, metric: CompositionalMetric) -> str | None:
        if self.floor > 0:
            return None
        budget = self.lambda_global + self.radii.sum()
        used = metric.diagonal.sum() + sum(self._size(atoms)[0] for atoms in metric.local)
        if used > 1e-4 * budget or not self._is_negligible(metric):
            return None
        if budget == 0:
            return "lambda_global and lambda_local are both 0. Raise one, or set floor > 0."
        return (
            "no allowed direction puts impostors farther than friends on balance. Check that "
            "triplets are (anchor, friend, impostor), mine them by neighbor_triplets, or set "
            "floor > 0."
        )


def _shrinkage(size: float, error: float, limit: float) -> float:
    """The factor that takes a size, known to within `error`, safely inside its limit."""
    return 1.0 if size + error <= limit else limit / (size + 4 * error)
