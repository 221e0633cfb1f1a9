"""SCLM's feasible set: one block for each region's M_l, then one for the shared diagonal."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks, _rounding
from workbench._threads import map_blocks
from workbench._typing import Array, Matrix
from workbench.domains.base import Block, Combination, Domain, domain_of
from workbench.domains.differences import Differences, centred, differences_of
from workbench.domains.gradients import DiagonalGradient, RegionGradient
from workbench.domains.oracles.diagonal import DiagonalOracle
from workbench.domains.oracles.eigenvector import ALWAYS_DIRECT, EigenvectorOracle
from workbench.domains.oracles.pairs import PairOracle
from workbench.domains.rows import COMPUTED_FROM_PAIRS, ComputedRows, QuadraticRows, SparseRows
from workbench.domains.tilt import Tilt
from workbench.metrics import CompositionalMetric, LocalAtoms
from workbench.problems import RankOne, SCLMProblem
from workbench.problems.atoms import stack, stacked_parts, unstack

# Once an atom could put centred rows this many margins apart, their rounding shows in the bound.
STORED_FROM_MARGINS = 1e4
COMPUTED_LEEWAY = 1e4  # times that, since computed rows only steer the steps
MAX_COMPUTED_FEATURES = 100  # each product with computed rows costs their square
SHORTLIST_FROM_FEATURES = 5000
NO_ORACLE = (
    "The PSD L1 ball (cone='psd', norm='l1') has no linear oracle, which Frank-Wolfe needs. "
    "Use 'clarabel' or 'scs', or norm='trace'."
)


class _QuadraticBlock(Block):
    """`rows` are those of X, if the atoms' distances should be computed from them."""

    rows: Matrix | None = None

    @abstractmethod
    def roots(self, atoms: Sequence[Any]) -> Matrix:
        """For each atom, the v whose v vᵀ it is."""

    def computed_rows(self, atoms: Sequence[Any]) -> ComputedRows | None:
        if (X := self.rows) is None:
            return None
        zero, pairs = sparse.csr_array((1, X.shape[1])), self.problem.pairs  # the first atom
        vectors = sparse.vstack([zero, self.roots(atoms[1:])], format="csr")
        kind = SparseRows if sparse.issparse(X) else QuadraticRows
        return kind(X, pairs.first[self.span], pairs.second[self.span], vectors)


class LocalBlock(_QuadraticBlock):
    """The atoms are `RankOne` directions, each scaled to the boundary of the region's ball."""

    def __init__(self, problem: SCLMProblem, region: int, differences: Differences) -> None:
        self.problem, self.region, self.differences = problem, region, differences
        self.span, self.radius = problem.pairs.span(region), float(problem.radii[region])
        self.exact_oracle = PairOracle() if problem.cone == "dd" else EigenvectorOracle()
        self.patience = 0 if problem.cone == "dd" else 3  # old eigenvectors help to turn new ones

    def scales(self, atoms: Sequence[RankOne]) -> Array:
        """The factor that takes each v vᵀ to the boundary."""
        if self.problem.norm == "trace":
            sizes = [sum(v * v for v in atom.coefficients) for atom in atoms]
        else:
            sizes = [sum(map(abs, atom.coefficients)) ** 2 for atom in atoms]
        return self.radius / np.array(sizes, dtype=np.float64)

    def roots(self, atoms: Sequence[RankOne]) -> Matrix:
        return stack(atoms, self.problem.n_features) * np.sqrt(self.scales(atoms))[:, None]

    def gradient(self, u: Array, weights: Array) -> RegionGradient:
        return RegionGradient(self, u, weights[self.span])

    def distances(self, atoms: Sequence[RankOne]) -> Matrix:
        return self.differences.squares(stacked_parts(atoms), self.scales(atoms))

    def tilt_costs(self, atoms: Sequence[RankOne], tilt: Tilt) -> Array:
        if (L := tilt.local.get(self.region)) is None:
            return np.zeros(len(atoms))
        V = stack(atoms, self.problem.n_features)
        return self.scales(atoms) * (V @ L * V).sum(axis=1)

    def admit(self, atom: Any) -> RankOne:
        p = self.problem.n_features
        is_vector = (
            isinstance(atom, RankOne)
            and len(set(atom.features)) == len(atom.features) == len(atom.coefficients)
            and 0 < np.abs(atom.coefficients).sum() < np.inf
        )
        if not is_vector or not all(0 <= i < p for i in atom.features):
            raise ValueError(
                f"The oracle returned {atom!r}. This problem's atoms are non-zero RankOne "
                f"directions on features numbered below {p}."
            )
        if self.problem.cone == "dd" and not atom.is_dominant:
            raise ValueError(
                f"The oracle's {atom!r} is not diagonally dominant. Return RankOne.pair or "
                "RankOne.diagonal, or use cone='psd'."
            )
        return atom


class SharedBlock(_QuadraticBlock):
    """The atoms are features i, which stand for lambda_global·e_i e_iᵀ."""

    is_shared = True

    def __init__(self, problem: SCLMProblem, parts: list[tuple[slice, Differences]]) -> None:
        self.problem, self.parts = problem, parts
        self.span = slice(0, len(problem.pairs))
        self.exact_oracle = DiagonalOracle()

    def gradient(self, u: Array, weights: Array) -> DiagonalGradient:
        return DiagonalGradient(self, u, weights)

    def diagonals(self, atoms: Sequence[int]) -> Matrix:
        """Each atom's diagonal of M_G."""
        each = sparse.eye_array(self.problem.n_features, format="csr")
        return self.problem.lambda_global * each[list(atoms)]

    def roots(self, atoms: Sequence[int]) -> Matrix:
        return self.diagonals(atoms).sqrt()

    def tilt_costs(self, atoms: Sequence[int], tilt: Tilt) -> Array:
        return self.diagonals(atoms) @ np.broadcast_to(tilt.shared, self.problem.n_features)

    def distances(self, atoms: Sequence[int]) -> Matrix:
        vectors = np.arange(len(atoms) + 1), np.array(atoms, np.int32), np.ones(len(atoms))
        scales = np.full(len(atoms), self.problem.lambda_global)
        rows = [differences.squares(vectors, scales) for _, differences in self.parts]
        if len(rows) == 1:
            return rows[0]
        if any(map(sparse.issparse, rows)):
            return sparse.hstack([sparse.csr_array(part) for part in rows], format="csr")
        return np.hstack(rows)


class SCLMDomain(Domain):
    blocks: list[Any]

    def __init__(self, problem: SCLMProblem) -> None:
        self.problem = problem
        pairs = problem.pairs
        regions = np.flatnonzero(np.bincount(pairs.region)).tolist()
        if problem.idle_regions_count:
            regions = list(range(problem.n_regions))
        spans = [pairs.span(region) for region in regions]

        budget = max(problem.lambda_global, problem.radius, problem.floor, _rounding.UNDERFLOW)
        largest = STORED_FROM_MARGINS * problem.terms.unit / budget
        if problem.cone == "psd" and problem.n_features > ALWAYS_DIRECT:
            largest = np.inf  # that oracle's work grows with the cube of the rows
        X = problem.X

        def prepare(one: slice) -> Differences:
            span = spans[one.start]
            return differences_of(X, pairs.first[span], pairs.second[span], largest)

        differences = map_blocks(prepare, len(spans), 1)
        self.local = [
            LocalBlock(problem, region, part)
            for region, part in zip(regions, differences, strict=True)
            if problem.radii[region] > 0
        ]
        self.blocks = [*self.local]
        if problem.lambda_global > 0:
            self.blocks.append(SharedBlock(problem, list(zip(spans, differences, strict=True))))
        if len(pairs) >= COMPUTED_FROM_PAIRS and not any(one.is_stored for one in differences):
            self._economise(largest)
        self.offset = np.zeros(len(pairs))
        if problem.floor:
            self.offset = problem.floor * np.concatenate([d.squared_norms() for d in differences])
            self.offset_sizes = problem.floor * np.concatenate(
                [d.norm_sizes() for d in differences]
            )

    def _economise(self, largest: float) -> None:
        """On many pairs, compute the atoms' distances where that pays, and search shortlists."""
        X, is_dominant = self.problem.X, self.problem.cone == "dd"
        if X.shape[1] <= MAX_COMPUTED_FEATURES:
            X = centred(_checks.dense(X))
        elif sparse.issparse(X) and is_dominant:
            X = centred(X).tocsc()
        else:
            return
        if (X**2).sum(axis=0).max() > COMPUTED_LEEWAY * largest * X.shape[0]:
            return  # as when regions lie far apart
        for block in self.blocks:
            block.rows = X
            if isinstance(block.exact_oracle, PairOracle) and X.shape[1] >= SHORTLIST_FROM_FEATURES:
                block.quick_oracle = block.exact_oracle.among_shortlist

    def metric(self, combinations: Sequence[Combination]) -> CompositionalMetric:
        p = self.problem.n_features
        diagonal, local = np.zeros(p), {}
        for block, combination in zip(self.blocks, combinations, strict=True):
            atoms, weights = list(combination), np.array(list(combination.values()))
            if isinstance(block, LocalBlock):
                local[block.region] = LocalAtoms(stack(atoms, p), weights * block.scales(atoms))
            else:
                diagonal[atoms] = self.problem.lambda_global * weights
        regions = range(self.problem.n_regions)
        return self.problem.metric(diagonal, [local.get(k) or LocalAtoms.empty(p) for k in regions])

    def decompose(self, metric: CompositionalMetric) -> list[Combination]:
        combinations: list[Combination] = []
        for block in self.local:
            local = metric.local[block.region]
            used = np.flatnonzero(abs(local.vectors).sum(axis=1))
            atoms, weights = unstack(local.vectors[used]), local.weights[used]
            combinations.append({})
            for atom, weight in zip(atoms, weights / block.scales(atoms), strict=True):
                combinations[-1][atom] = combinations[-1].get(atom, 0.0) + weight
        if self.problem.lambda_global > 0:
            shares = metric.diagonal / self.problem.lambda_global
            combinations.append({i: shares[i] for i in np.flatnonzero(shares).tolist()})
        return combinations


@domain_of.register
def _(problem: SCLMProblem) -> Domain:
    if not problem.has_atoms:
        raise ValueError(NO_ORACLE)
    return SCLMDomain(problem)
