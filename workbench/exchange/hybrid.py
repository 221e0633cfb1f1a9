"""The hybrid problem in standard form: M's diagonal and upper triangle, and then v."""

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
from workbench.problems import HybridProblem
from workbench.problems.atoms import cross_products


def _positions(p: int) -> Array:
    """The column of each entry of M."""
    block, (i, j) = np.diag(np.arange(p)), np.triu_indices(p, 1)
    block[i, j] = block[j, i] = p + np.arange(len(i))
    return block


@parameters_of.register
def _(problem: HybridProblem) -> Parameters:
    p = problem.n_features
    entries = np.hstack([np.diag_indices(p), np.triu_indices(p, 1)]).T.tolist()
    names = named("M", entries) + numbered("v", problem.n_weights)
    return Parameters(names, lambda x: (x[_positions(p)], x[len(entries) :]))


@program_of.register
def _(problem: HybridProblem) -> Program:
    p, k, pairs, program = problem.n_features, problem.n_weights, problem.pairs, Program()
    check_entries(max(len(problem.terms), len(pairs)) * problem.n_parameters)

    # r/2·(x − 1)² = r/2·x² − r·x + r/2, and an entry off the diagonal counts twice.
    r, s, counts = problem.reg_matrix, problem.reg_weights, [p, p * (p - 1) // 2, k]
    costs = {"c": np.repeat([-r, 0, -s], counts), "quadratic": np.repeat([r, 2 * r, s], counts)}
    lower = np.repeat([-np.inf, -np.inf, 0], counts)
    program.add_columns(parameters_of(problem).names, lower=lower, **costs)
    program.add_columns(["ridge_constant"], c=(r * p + s * k) / 2, lower=1.0)
    program.psd.append(_positions(p))

    delta, gaps = (one[pairs.first] - one[pairs.second] for one in (problem.X, problem.U))
    design = np.hstack([delta**2, 2 * cross_products(delta), np.abs(gaps)])
    program.add_terms(problem, sparse.csr_array(design), problem.fixed_distances)
    return program
