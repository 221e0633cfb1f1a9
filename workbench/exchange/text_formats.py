"""A standard form as free MPS or as sparse SDPA. Numbers keep all their digits."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from workbench.blocks.program import Program


def mps_lines(program: Program) -> Iterator[str]:
    """With a QUADOBJ section if the loss is quadratic."""
    rows, columns, A = program.row_names, program.column_names, program.matrix().tocsc()
    low, high = program.row_lower, program.row_upper
    yield from ("NAME workbench", "ROWS", " N objective")
    senses = np.where(low == high, "E", np.where(high < np.inf, "L", "G"))
    yield from (f" {sense} {name}" for sense, name in zip(senses, rows, strict=True))

    yield "COLUMNS"
    for j, (name, cost) in enumerate(zip(columns, program.columns["c"].tolist(), strict=True)):
        yield f" {name} objective {cost!r}"
        own = slice(A.indptr[j], A.indptr[j + 1])
        entries = zip(A.indices[own].tolist(), A.data[own].tolist(), strict=True)
        yield from (f" {name} {rows[i]} {value!r}" for i, value in entries if value)

    yield "RHS"
    sides = np.where(high < np.inf, high, low).tolist()
    yield from (f" rhs {name} {side!r}" for name, side in zip(rows, sides, strict=True) if side)

    yield "BOUNDS"
    bounds = zip(
        columns, *(program.columns[end].tolist() for end in ("lower", "upper")), strict=True
    )
    for name, lower, upper in bounds:
        if lower == -np.inf:
            yield f" FR bound {name}"
        elif lower:
            yield f" LO bound {name} {lower!r}"
        if upper < np.inf:
            yield f" UP bound {name} {upper!r}"

    if program.columns["quadratic"].any():
        yield "QUADOBJ"
        weights = zip(columns, program.columns["quadratic"].tolist(), strict=True)
        yield from (f" {name} {name} {weight!r}" for name, weight in weights if weight)
    yield "ENDATA"


def sdpa_lines(program: Program) -> Iterator[str]:
    """Minimise cᵀx with Σ_k x_k·F_k − F_0 ⪰ 0. The first block is diagonal, and holds the rows.

    An equality is two inequalities. Each square x² gets a further column s, with [[s, x], [x, 1]]
    as a block of its own.
    """
    n, curved = len(program.column_names), np.flatnonzero(program.columns["quadratic"])
    A = sparse.vstack([program.matrix(), sparse.eye_array(n)], format="csr")
    low = np.concatenate([program.row_lower, program.columns["lower"]])
    high = np.concatenate([program.row_upper, program.columns["upper"]])
    has_low, has_high = np.flatnonzero(low > -np.inf), np.flatnonzero(high < np.inf)
    sides = np.concatenate([low[has_low], -high[has_high]])
    linear = sparse.hstack([sides[:, None], sparse.vstack([A[has_low], -A[has_high]])], "csc")
    linear.eliminate_zeros()
    sizes = [-len(sides), *map(len, program.psd), *[2] * len(curved)]
    costs = np.concatenate([program.columns["c"], program.columns["quadratic"][curved] / 2])

    yield '"metric-workbench: the first variables are those of the metric'
    yield from (str(len(costs)), str(len(sizes)), " ".join(map(str, sizes)))
    yield " ".join(map(repr, costs.tolist()))
    entries = linear.tocoo()
    for row, k, value in zip(
        *(one.tolist() for one in (*entries.coords, entries.data)), strict=True
    ):
        yield f"{k} 1 {row + 1} {row + 1} {value!r}"
    for block, places in enumerate(program.psd, 2):
        for i, j in zip(*np.triu_indices(len(places)), strict=True):
            yield f"{places[i, j] + 1} {block} {i + 1} {j + 1} 1.0"
    for count, column in enumerate(curved.tolist()):
        block = 2 + len(program.psd) + count
        yield from (f"{n + count + 1} {block} 1 1 1.0", f"{column + 1} {block} 1 2 1.0")
        yield f"0 {block} 2 2 -1.0"
