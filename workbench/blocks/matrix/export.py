"""A matrix in standard form: its diagonal, and then its upper triangle."""

from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.blocks.program import Form, Program, check_entries, named, numbered, regularised_form


def matrix_form(block: Any, label: str) -> Form:
    p, data = block.width, block.data
    if not block.n_parameters:
        return Form([], lambda x: sparse.csr_array((p, p)))
    X = data.rows
    lengths = np.diff(X.indptr) if sparse.issparse(X) else np.full(X.shape[0], p / 2)
    widths = np.minimum(lengths[data.first] + lengths[data.second], p).astype(np.float64)
    entries = widths @ (widths + 1) / 2
    check_entries(max(entries, block.n_parameters * (block.cone == "psd")))
    delta = sparse.csc_array(X[data.first] - X[data.second])
    delta.eliminate_zeros()
    upper = _off_diagonals(block, delta)
    at = np.vstack([np.tile(np.arange(p), (2, 1)).T, upper])
    form = regularised_form(block, label, named(label, at.tolist()), *at.T)
    add_bound: Any = form.add_set

    def as_value(x: Array) -> Matrix:
        half = sparse.csr_array((x, at.T), (p, p))
        return half + sparse.triu(half, 1).T

    def add_set(program: Program, start: int) -> None:
        add_bound(program, start, _add_cone(program, block, label, start, upper))

    # δᵀMδ = Σ_i M_ii·δ_i² + 2·Σ_{i<j} M_ij·δ_i·δ_j
    form.design = lambda: sparse.hstack([delta.power(2), *_products(delta, upper)], "csr")
    form.entries, form.as_value, form.add_set = entries, as_value, add_set
    return form


def _off_diagonals(block: Any, delta: Matrix) -> Array:
    """The (i, j) with i < j that get a column.

    A dominant matrix gains nothing from an entry whose two features no pair changes together.
    """
    if block.cone == "psd":
        return np.column_stack(np.triu_indices(block.width, 1))
    changed = sparse.csr_array(delta != 0, dtype=np.float64)
    together = sparse.triu(changed.T @ changed, 1, format="csr").sorted_indices()
    return np.column_stack(together.tocoo().coords).astype(np.int64)


def _products(delta: Matrix, upper: Array) -> list[Matrix]:
    """2·δ_i·δ_j for each listed (i, j), a row of M at a time."""
    firsts, starts = np.unique(upper[:, 0], return_index=True)
    partners = np.split(upper[:, 1], starts[1:]) if len(upper) else []
    return [delta[:, js] * (2 * delta[:, [i]]) for i, js in zip(firsts, partners, strict=True)]


def _add_cone(program: Program, block: Any, label: str, start: int, upper: Array) -> dict[int, Any]:
    """Returns what the columns of the entries' sizes add to the regulariser's size."""
    p, size, pairs, reg = block.width, len(upper), upper.tolist(), block.regulariser
    if block.cone == "psd":
        positions, (i, j) = np.diag(start + np.arange(p)), upper.T
        positions[i, j] = positions[j, i] = start + p + np.arange(size)
        program.psd.append(positions)
        program.logdet.append(reg.price * reg.has_barrier)
        if not reg.has_absolute:
            return {}
    twice, each = 2.0 * reg.has_absolute, sparse.eye_array(size)
    absolute = program.add_columns(named(f"abs_{label}", pairs), c=twice * reg.price)
    for side, sign in (("plus", 1), ("minus", -1)):
        parts = {start + p: sign * each, absolute: -each}
        program.add_rows(named(f"{side}_{label}", pairs), parts, upper=0.0)
    if block.cone == "dd":
        ends = upper.T.ravel(), np.tile(np.arange(size), 2)
        sums = sparse.coo_array((np.ones(2 * size), ends), (p, size))
        parts = {start: -sparse.eye_array(p), absolute: sums}
        program.add_rows(numbered(f"dominant_{label}", p), parts, upper=0.0)
    return {absolute: np.full((1, size), twice)}
