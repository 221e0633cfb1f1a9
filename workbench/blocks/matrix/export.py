"""SCLM in standard form: M_G's diagonal, and each M_l's diagonal and upper triangle."""

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.exchange.program import (
    Parameters,
    Program,
    check_entries,
    named,
    numbered,
    parameters_of,
    program_of,
)
from workbench.problems import SCLMProblem


def _differences(problem: SCLMProblem) -> Matrix:
    X, pairs, p = problem.X, problem.pairs, problem.n_features
    lengths = np.diff(X.indptr) if sparse.issparse(X) else np.full(X.shape[0], p / 2)
    widths = np.minimum(lengths[pairs.first] + lengths[pairs.second], p).astype(np.float64)
    entries = widths * (widths + 3) / 2 if problem.radius else widths
    check_entries(entries.sum() * max(len(problem.terms) / len(pairs), 1) + p * problem.n_regions)
    check_entries(problem.n_parameters * (problem.cone == "psd"))
    return sparse.csr_array(X[pairs.first] - X[pairs.second])


def _off_diagonals(problem: SCLMProblem, delta: Matrix) -> dict[int, Array]:
    """For each region that has a matrix, the (i, j) with i < j that get a column.

    A dominant matrix gains nothing from an entry whose two features no pair changes together.
    """
    found = {}
    for region in np.flatnonzero(problem.radii).tolist():
        if problem.cone == "psd":
            found[region] = np.column_stack(np.triu_indices(problem.n_features, 1))
        else:
            changed = sparse.csr_array(delta[problem.pairs.span(region)] != 0, dtype=np.float64)
            together = sparse.triu(changed.T @ changed, 1, format="csr").sorted_indices()
            found[region] = np.column_stack(together.tocoo().coords).astype(np.int64)
    return found


def _parameters(problem: SCLMProblem, entries: dict[int, Array]) -> Parameters:
    p = problem.n_features
    names, places = numbered("g", p), {}
    for region, upper in entries.items():
        places[region] = len(names), np.vstack([np.tile(np.arange(p), (2, 1)).T, upper])
        names += named(f"M{region}", places[region][1].tolist())

    def as_answer(x: Array) -> tuple[Array, list[Matrix]]:
        local = [sparse.csr_array((p, p))] * problem.n_regions
        for region, (start, at) in places.items():
            half = sparse.csr_array((x[start : start + len(at)], at.T), (p, p))
            local[region] = half + sparse.triu(half, 1).T
        return x[:p], local

    return Parameters(names, as_answer)


@parameters_of.register
def _(problem: SCLMProblem) -> Parameters:
    return _parameters(problem, _off_diagonals(problem, _differences(problem)))


@program_of.register
def _(problem: SCLMProblem) -> Program:
    p, delta, program = problem.n_features, _differences(problem), Program()
    entries, squares = _off_diagonals(problem, delta), delta.power(2)
    program.add_columns(_parameters(problem, entries).names)
    program.columns["lower"][:p] = 0.0

    # δᵀMδ = Σ_i M_ii·δ_i² + 2·Σ_{i<j} M_ij·δ_i·δ_j
    design = [squares]
    for region, upper in entries.items():
        own = sparse.csc_array(delta * (problem.pairs.region == region)[:, None])
        own.eliminate_zeros()
        design += [own.power(2), *_products(own, upper)]
    program.add_terms(problem, sparse.hstack(design, "csr"), problem.floor * squares.sum(axis=1))

    program.add_rows(["budget_g"], {0: np.ones((1, p))}, upper=problem.lambda_global)
    start = p
    for region, upper in entries.items():
        _add_set(program, problem, region, start, upper)
        start += p + len(upper)
    return program


def _products(delta: Matrix, upper: Array) -> list[Matrix]:
    """2·δ_i·δ_j for each listed (i, j), a row of M at a time."""
    firsts, starts = np.unique(upper[:, 0], return_index=True)
    partners = np.split(upper[:, 1], starts[1:]) if len(upper) else []
    return [delta[:, js] * (2 * delta[:, [i]]) for i, js in zip(firsts, partners, strict=True)]


def _add_set(program: Program, problem: SCLMProblem, region: int, start: int, upper: Array) -> None:
    """The cone and the ball of the matrix whose columns begin at `start`."""
    p, size, pairs = problem.n_features, len(upper), upper.tolist()
    budget = {start: np.ones((1, p))}
    if problem.cone == "psd":
        block = np.diag(start + np.arange(p))
        block[upper[:, 0], upper[:, 1]] = block[upper[:, 1], upper[:, 0]] = (
            start + p + np.arange(size)
        )
        program.psd.append(block)
    if problem.cone == "dd" or problem.norm == "l1":
        absolute, each = program.add_columns(named(f"abs{region}", pairs)), sparse.eye_array(size)
        for side, sign in (("plus", 1), ("minus", -1)):
            parts = {start + p: sign * each, absolute: -each}
            program.add_rows(named(f"{side}{region}", pairs), parts, upper=0.0)
        if problem.norm == "l1":
            budget[absolute] = np.full((1, size), 2.0)
    if problem.cone == "dd":
        ends = upper.T.ravel(), np.tile(np.arange(size), 2)
        parts = {
            start: -sparse.eye_array(p),
            absolute: sparse.coo_array((np.ones(2 * size), ends), (p, size)),
        }
        program.add_rows(numbered(f"dominant{region}", p), parts, upper=0.0)
    program.add_rows([f"budget{region}"], budget, upper=problem.radii[region])
