"""HDSL's feasible set, for Frank-Wolfe and the verifier: one hull, without the zero atom."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks, _rounding
from workbench._typing import Array, Matrix
from workbench.baselines.hdsl.oracle import SimilarityOracle
from workbench.baselines.hdsl.problem import BilinearSimilarity, HDSLProblem
from workbench.certificates import FeasibleSet, feasible_set_of
from workbench.domains.base import Block, Combination, Domain, domain_of
from workbench.metrics import LocalAtoms
from workbench.problems import RankOne
from workbench.problems.atoms import stack, unstack
from workbench.solvers.oracles import Gradient


class SimilarityBlock(Block):
    """The atoms are `RankOne.pair` directions v, which stand for λ·v vᵀ."""

    has_zero = False

    def __init__(self, problem: HDSLProblem) -> None:
        self.problem, self.span = problem, slice(0, len(problem.pairs))
        X = problem.X
        is_sparse = (X != 0).sum() < X.shape[0] * X.shape[1] / 5
        self._Xt = sparse.csr_array(X.T) if is_sparse else np.ascontiguousarray(_checks.dense(X).T)
        self.exact_oracle = SimilarityOracle(self._Xt)

    def gradient(self, u: Array, weights: Array) -> Gradient:
        return Gradient(self, u, weights)

    def distances(self, atoms: Sequence[RankOne]) -> Matrix:
        pairs, projected = self.problem.pairs, stack(atoms, self.problem.n_features) @ self._Xt
        return -self.problem.scale * (projected[:, pairs.first] * projected[:, pairs.second])

    def admit(self, atom: Any) -> RankOne:
        if isinstance(atom, RankOne) and len(atom.features) == 2:
            i, j = atom.features
            is_pair = atom == RankOne.pair(i, j, atom.coefficients[1])
            if is_pair and i >= 0 and j < self.problem.n_features:
                return atom
        raise ValueError(
            f"The oracle returned {atom!r}. HDSL's atoms are RankOne.pair of two different "
            f"features numbered below {self.problem.n_features}."
        )


class HDSLDomain(Domain):
    def __init__(self, problem: HDSLProblem) -> None:
        self.problem = problem
        self.blocks = [SimilarityBlock(problem)]
        self.offset = np.zeros(len(problem.pairs))
        lengths = np.sqrt((problem.X * problem.X).sum(axis=1))  # M has the trace 2λ
        self.depth = (
            2 * problem.scale * lengths[problem.pairs.first] * lengths[problem.pairs.second]
        )

    def metric(self, combinations: Sequence[Combination]) -> BilinearSimilarity:
        (combination,) = combinations
        weights = self.problem.scale * np.array(list(combination.values()))
        vectors = stack(list(combination), self.problem.n_features)
        return BilinearSimilarity(LocalAtoms(vectors, weights))

    def decompose(self, metric: BilinearSimilarity) -> list[Combination]:
        combination: Combination = defaultdict(float)
        for atom, weight in zip(unstack(metric.atoms.vectors), metric.atoms.weights, strict=True):
            combination[atom] += weight / self.problem.scale
        return [dict(combination)]


class HDSLSet(FeasibleSet):
    def enclose(self, metric: BilinearSimilarity) -> tuple[Array, Array]:
        """A similarity can cancel, so its error is relative to the largest that it could be."""
        doubt = _rounding.gamma(2 * len(metric.atoms) + 16)
        return self.problem.pair_distances(metric), doubt * self.domain.depth


domain_of.register(HDSLProblem, HDSLDomain)
feasible_set_of.register(HDSLProblem, HDSLSet)
