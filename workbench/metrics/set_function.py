"""Set functions f on the subsets of m features, with f(∅) = 0.

Three descriptions are equivalent, and each gives the Lovász extension L_f:

    values      f(S)                              L_f(z) = Σ_k z_(k)·(f(top k) − f(top k−1))
    Möbius      f(S) = Σ_{T ⊆ S} μ(T)             L_f(z) = Σ_T μ(T)·min_{i ∈ T} z_i
    coverage    f(S) = Σ_{T meets S} a(T)         L_f(z) = Σ_T a(T)·max_{i ∈ T} z_i

A function given by its values keeps that table. Any other keeps its non-zero coverage weights
alone, so a low-order function on hundreds of features stays small.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench import _checks, _display
from workbench._typing import Array
from workbench.metrics import kernels, properties, subsets
from workbench.metrics.properties import Verdict
from workbench.metrics.subsets import Terms


class SetFunction:
    """A set function. Build one with `from_values`, `from_mobius` or `from_coverage`.

    Parameters
    ----------
    n_features : int
        The size m of the ground set.
    table : ndarray or None
        All 2^m values, by bit mask.
    terms : dict
        Without a table, the coverage weight of each set.

    Examples
    --------
    >>> f = SetFunction.from_values([0, 0.5, 0.5, 0.75])
    >>> f([0, 1]), f.mobius()
    (0.75, {(0,): 0.5, (1,): 0.5, (0, 1): -0.25})
    >>> bool(f.is_norm())
    True
    """

    def __init__(self, n_features: int, table: Array | None, terms: Terms) -> None:
        self.n_features = n_features
        self._table = table
        self._terms = terms

    @classmethod
    def from_values(cls, values: ArrayLike) -> "SetFunction":
        """From `values[s]` for each bit mask s, where bit i is feature i."""
        table = _as_table(values, "values")
        return cls(subsets.table_features(table), table, {})

    @classmethod
    def from_mobius(cls, coefficients: Any, n_features: int | None = None) -> "SetFunction":
        """From a mapping {features: μ(T)}, or from an array of μ indexed by bit mask."""
        if not isinstance(coefficients, Mapping):
            table = _as_table(coefficients, "coefficients")
            if n_features not in (None, subsets.table_features(table)):
                raise ValueError(f"{len(table)} coefficients do not fit n_features={n_features}.")
            return cls.from_values(subsets.zeta_transform(table))
        terms, n_features = _as_terms(coefficients, n_features)
        return cls(n_features, None, _swap_basis(terms))

    @classmethod
    def from_coverage(
        cls, weights: Mapping[Any, float], n_features: int | None = None
    ) -> "SetFunction":
        """From a mapping {features: a(T)}. Weights of at least 0 give a monotone submodular f."""
        terms, n_features = _as_terms(weights, n_features)
        return cls(n_features, None, terms)

    @property
    def is_tabulated(self) -> bool:
        """Whether the function is kept as 2^m values, not as terms."""
        return self._table is not None

    @property
    def size(self) -> int:
        """How many values or terms are kept."""
        return len(self._description)

    def __call__(self, subset: Iterable[int]) -> float:
        indicator = np.zeros(self.n_features)
        indicator[list(subsets.as_subset(subset, self.n_features))] = 1.0
        return float(self.extension(indicator))

    def values(self) -> Array:
        """All 2^m values, indexed by bit mask."""
        if self._table is not None:
            return self._table.copy()
        weights = np.zeros(subsets.table_size(self.n_features))
        weights[[subsets.mask_of(subset) for subset in self._terms]] = list(self._terms.values())
        within = subsets.zeta_transform(weights)
        return within[-1] - within[::-1]  # T meets S unless T lies within V∖S

    def mobius(self) -> Terms:
        """The non-zero Möbius coefficients, by subset."""
        if self._table is None:
            return _swap_basis(self._terms)
        return _significant(subsets.mobius_transform(self._table), self._table)

    def coverage(self) -> Terms:
        """The non-zero coverage weights, by subset. They may be negative."""
        if self._table is None:
            return dict(self._terms)
        return _significant(self._coverage_table(), self._table)

    def _coverage_table(self) -> Array:
        values = self.values()
        return subsets.mobius_transform(values[-1] - values[::-1])

    @cached_property
    def order(self) -> int:
        """The size of the largest set with a non-zero Möbius coefficient."""
        return max(map(len, self.coverage()), default=0)

    def total(self) -> float:
        """Σ_S f(S), LEML's regulariser."""
        if self._table is not None:
            return float(self._table.sum())
        share = sum(weight * (1 - 0.5 ** len(subset)) for subset, weight in self._terms.items())
        return float(np.ldexp(share, self.n_features))

    def extension(self, z: ArrayLike) -> Any:
        """The Lovász extension (LEML's Eq. 11) at a vector, or at each row of a matrix."""
        z = np.asarray(z, dtype=np.float64)
        if z.ndim == 0 or z.shape[-1] != self.n_features:
            raise ValueError(f"z must have {self.n_features} features; its shape is {z.shape}.")
        rows = np.ascontiguousarray(z.reshape(-1, self.n_features))
        if self._table is not None:
            result = kernels.table_extension(rows, self._table)
        else:
            result = kernels.coverage_extension(rows, *self._packed)
        return result.reshape(z.shape[:-1])[()]

    @cached_property
    def _packed(self) -> tuple[Array, Array, Array]:
        starts = np.cumsum([0, *map(len, self._terms)])
        members = np.array([i for subset in self._terms for i in subset], dtype=np.int64)
        return starts, members, np.array(list(self._terms.values()), dtype=np.float64)

    def shapley(self) -> Array:
        """Each feature's mean marginal contribution. The values sum to f(V)."""
        if self._table is not None:
            shares = self._coverage_table() / np.maximum(subsets.sizes(self.n_features), 1)
            return np.array(
                [shares.reshape(-1, 2, 1 << i)[:, 1].sum() for i in range(self.n_features)]
            )
        starts, members, weights = self._packed
        lengths = np.diff(starts)
        shares = np.repeat(weights / lengths, lengths)
        return np.bincount(members, shares, self.n_features).astype(np.float64)

    def interaction(self, subset: Iterable[int]) -> float:
        """Shapley's interaction index of a set U: Σ_{T ⊇ U} μ(T) / (|T| − |U| + 1)."""
        group = set(subsets.as_subset(subset, self.n_features))
        if not group:
            raise ValueError("An interaction needs at least one feature.")
        terms = self.coverage().items()
        total = sum(a / (len(T) - len(group) + 1) for T, a in terms if group.issubset(T))
        return float(total if len(group) % 2 else -total)

    def interactions(self) -> Array:
        """The m × m matrix of pairs' interaction indices. Negative means redundant."""
        matrix = np.zeros((self.n_features, self.n_features))
        for subset, weight in self.coverage().items():
            for pair in combinations(subset, 2):
                matrix[pair] -= weight / (len(subset) - 1)
        return matrix + matrix.T

    def is_submodular(self, tol: float = 1e-9) -> Verdict:
        """Whether f(A) + f(B) ≥ f(A ∪ B) + f(A ∩ B) always. A witness is the pair (A, B)."""
        return properties.submodular(self._description, tol)

    def is_monotone(self, tol: float = 1e-9) -> Verdict:
        """Whether f(A) ≤ f(B) whenever A ⊆ B. A witness is the pair (A, B)."""
        return properties.monotone(self._description, tol)

    def is_norm(self, tol: float = 1e-9) -> Verdict:
        """Whether L_f(|x|) is a norm: f is submodular, monotone and positive on each feature."""
        return properties.norm(self._description, self.n_features, tol)

    @property
    def _description(self) -> Array | Terms:
        return self._terms if self._table is None else self._table

    def _repr_html_(self) -> str:
        return _display.set_function_html(self)

    def __repr__(self) -> str:
        kept = f"{self.size} {'values' if self.is_tabulated else 'terms'}"
        whole = self(range(self.n_features))
        return f"SetFunction({self.n_features} features, {kept}, f(V)={whole:.4g})"


def _as_table(values: Any, name: str) -> Array:
    table = np.array(values, dtype=np.float64)
    if table.ndim != 1 or table.size < 2 or table.size & (table.size - 1):
        raise ValueError(f"{name} must hold 2^m numbers, one per subset; got shape {table.shape}.")
    subsets.table_size(subsets.table_features(table))
    if not np.isfinite(table).all():
        raise ValueError(f"{name}[{np.argmin(np.isfinite(table))}] is NaN or infinite.")
    if table[0] != 0:
        raise ValueError(f"{name}[0] belongs to the empty set and must be 0; got {table[0]:g}.")
    return table


def _as_terms(mapping: Mapping[Any, float], n_features: int | None) -> tuple[Terms, int]:
    if not isinstance(mapping, Mapping):
        raise ValueError("weights must map sets of features to numbers, as {(0, 1): 0.5}.")
    if n_features is not None:
        _checks.count(n_features, "n_features")
    terms: Terms = defaultdict(float)
    for features, weight in mapping.items():
        subset = subsets.as_subset(features, n_features)
        if not np.isfinite(weight) or (weight and not subset):
            raise ValueError(
                f"The set {subsets.format_subset(subset)} cannot have the weight {weight}: "
                "weights are finite, and the empty set has none."
            )
        terms[subset] += float(weight)
    if n_features is None:
        n_features = 1 + max((subset[-1] for subset in terms if subset), default=-1)
    return {T: a for T, a in terms.items() if a}, _checks.count(n_features, "n_features")


def _swap_basis(terms: Terms) -> Terms:
    """Möbius coefficients from coverage weights, or back: inclusion-exclusion is an involution."""
    subsets.table_size(max(map(len, terms), default=0))
    swapped: Terms = defaultdict(float)
    for subset, weight in terms.items():
        for part in subsets.subsets_up_to(subset, len(subset)):
            swapped[part] += weight if len(part) % 2 else -weight
    noise = 1e-15 * max(map(abs, terms.values()), default=0.0)
    return {subset: weight for subset, weight in swapped.items() if abs(weight) > noise}


def _significant(coefficients: Array, values: Array) -> Terms:
    """The entries above rounding error: that of T is a signed sum of 2^|T| values."""
    noise = 1e-14 * np.abs(values).max() * 2.0 ** subsets.sizes(subsets.table_features(values))
    masks = np.flatnonzero(np.abs(coefficients) > noise)
    return {subsets.subset_of(mask): float(coefficients[mask]) for mask in masks}
