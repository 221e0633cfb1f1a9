"""LEML in standard form: in Möbius coefficients where those have a short form, else in values."""

import numpy as np
from scipy import sparse

from workbench._typing import Array
from workbench.exchange.program import (
    Parameters,
    Program,
    check_entries,
    named,
    numbered,
    parameters_of,
    program_of,
)
from workbench.metrics import subsets
from workbench.problems import LEMLProblem, leml_matrices as matrices


@parameters_of.register
def _parameters(problem: LEMLProblem) -> Parameters:
    m = problem.n_features
    if not problem.has_atoms:
        names = named("f", map(subsets.subset_of, range(1, 1 << m)))
        return Parameters(names, lambda x: np.r_[0.0, x])
    check_entries(problem.n_parameters)
    sets = list(subsets.subsets_up_to(range(m), problem.effective_order))
    return Parameters(named("mu", sets), lambda x: dict(zip(sets, x.tolist(), strict=True)))


@program_of.register
def _(problem: LEMLProblem) -> Program:
    return _in_coefficients(problem) if problem.has_atoms else _in_values(problem)


def _in_values(problem: LEMLProblem) -> Program:
    """f(∅) = 0 has no column, so each matrix loses its first."""
    m, order, program = problem.n_features, problem.effective_order, Program()
    above = np.flatnonzero(subsets.sizes(m) > order)
    check_entries(2 * m * len(problem.terms) + (m * m << m) / 2 + (len(above) << order + 1))
    low, high = matrices.value_box(m, problem.normalized)
    cost = problem.regulariser.table()
    program.add_columns(_parameters(problem).names, c=cost[1:], lower=low[1:], upper=high[1:])
    program.add_terms(problem, matrices.value_design(problem.squared_differences())[:, 1:])

    base, with_i, with_j, _ = matrices.elementary_corners(m).T
    i, j = (np.log2(corner - base).astype(int) for corner in (with_i, with_j))
    squares = named("submodular", np.column_stack([i, j, base]).tolist())
    program.add_rows(squares, {0: matrices.elementary_rows(m)[:, 1:]}, upper=0.0)
    if problem.monotone:
        gains = matrices.last_gain_rows(m)[:, 1:]
        program.add_rows(numbered("monotone", m), {0: gains}, lower=problem.floor / m)
    if len(above):
        names = named("order", map(subsets.subset_of, above))
        program.add_rows(names, {0: matrices.order_rows(m, order)[:, 1:]}, 0.0, 0.0)
    return program


def _in_coefficients(problem: LEMLProblem) -> Program:
    m, order, program = problem.n_features, problem.effective_order, Program()
    check_entries((max(len(problem.terms), len(problem.pairs)) + 2**order) * problem.n_parameters)
    sets = list(subsets.subsets_up_to(range(m), order))
    sizes: Array = np.array([len(subset) for subset in sets])
    program.add_columns(_parameters(problem).names, c=problem.regulariser.of_coefficients(sets))
    program.add_terms(problem, matrices.mobius_design(problem.squared_differences(), sets))

    whole = {0: np.ones((1, len(sets)))}
    program.add_rows(["whole"], whole, 1.0 if problem.normalized else -np.inf, 1.0)
    gains = matrices.containment(sets[:m], sets)
    program.add_rows(numbered("monotone", m), {0: gains}, lower=problem.floor / m)
    by_size = {size: [T for T in sets if len(T) == size] for size in range(2, order + 1)}
    if problem.family == "coverage" or order == 2:  # a(T) = (−1)^(|T|+1)·Σ_{U ⊇ T} μ(U) ≥ 0
        for size, own in by_size.items():
            weights = (-1) ** (size + 1) * matrices.containment(own, sets)
            program.add_rows(named("coverage", own), {0: weights}, lower=0.0)
    elif order == 3:  # μ(ij) + Σ_k max(0, μ(ijk)) ≤ 0
        pairs, triples = by_size[2], by_size[3]
        first_pair, first_triple = np.searchsorted(sizes, [2, 3]).tolist()
        positive, each = (
            program.add_columns(named("positive", triples), lower=0.0),
            sparse.eye_array,
        )
        parts = {first_triple: each(len(triples)), positive: -each(len(triples))}
        program.add_rows(named("above", triples), parts, upper=0.0)
        parts = {first_pair: each(len(pairs)), positive: matrices.containment(pairs, triples)}
        program.add_rows(named("submodular", pairs), parts, upper=0.0)
    return program
