"""A problem in the standard form that other solvers take:

    minimise    cᵀx + ½·Σ_j quadratic_j·x_j² + Σ_j logistic_j·log(1 + exp(x_j))
                − Σ_j log_j·log x_j − Σ_k logdet_k·log det x[PSD block k]
    subject to  row_lower ≤ Ax ≤ row_upper,  lower ≤ x ≤ upper,  and x[block] ⪰ 0 for each PSD block

Its optimum is the problem's own, with no constant to add, and its first columns are the metric's
parameters. Nothing is rescaled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from workbench._checks import TooLargeError
from workbench._typing import Array, Matrix

MAX_ENTRIES = 30_000_000
COLUMN_FIELDS = {
    **dict.fromkeys(("c", "quadratic", "logistic", "log"), 0.0),
    **{"lower": -np.inf, "upper": np.inf},
}


@dataclass
class Form:
    """One block's part of the standard form. Nothing large is built until it is called for.

    `as_value` turns the values of the columns with these `names` into the block's value. Its
    distances are design() @ columns + fixed, with about so many `entries`. `add_set` adds the
    block's rows and any further columns, given the position of its first.
    """

    names: list[str]
    as_value: Callable[[Array], Any]
    columns: dict[str, Any] = field(default_factory=dict)
    constant: float = 0.0
    fixed: Any = 0.0
    entries: float = 0
    design: Callable[[], Matrix] | None = None
    add_set: Callable[["Program", int], None] = lambda program, start: None


@dataclass
class Program:
    """`columns` maps each of `COLUMN_FIELDS` to one number per column."""

    column_names: list[str] = field(default_factory=list)
    row_names: list[str] = field(default_factory=list)
    columns: dict[str, Array] = field(
        default_factory=lambda: dict.fromkeys(COLUMN_FIELDS, np.empty(0))
    )
    row_lower: Array = field(default_factory=lambda: np.empty(0))
    row_upper: Array = field(default_factory=lambda: np.empty(0))
    psd: list[Array] = field(default_factory=list)  # square arrays of column positions
    logdet: list[float] = field(default_factory=list)  # one for each of those
    _blocks: list[Matrix] = field(default_factory=list)

    def add_columns(self, names: Sequence[str], **given: Any) -> int:
        """Add columns with these `COLUMN_FIELDS`, and return the position of the first."""
        for name, default in COLUMN_FIELDS.items():
            added = np.broadcast_to(given.get(name, default), len(names))
            self.columns[name] = np.concatenate([self.columns[name], added])
        self.column_names += names
        return len(self.column_names) - len(names)

    def add_rows(
        self,
        names: Sequence[str],
        parts: dict[int, Matrix],
        lower: Any = -np.inf,
        upper: Any = np.inf,
    ) -> None:
        """`parts` maps the position of a column to the block of A that starts there."""
        shape = len(names), len(self.column_names)
        placed = [(start, sparse.coo_array(part)) for start, part in parts.items()]
        self._blocks.append(
            sum(sparse.csr_array((A.data, (A.row, A.col + start)), shape) for start, A in placed)
        )
        self.row_names += names
        self.row_lower = np.concatenate([self.row_lower, np.broadcast_to(lower, len(names))])
        self.row_upper = np.concatenate([self.row_upper, np.broadcast_to(upper, len(names))])

    def matrix(self) -> Matrix:
        """A, as a CSR array."""
        for block in self._blocks:
            block.resize(block.shape[0], len(self.column_names))
        return sparse.vstack(self._blocks, format="csr")


def regularised_form(block: Any, label: str, names: list[str], i: Array, j: Array) -> Form:
    """The columns of these entries of a vector or matrix, under its regulariser."""
    reg, p, is_diagonal = block.regulariser, block.width, i == j
    twice = np.where(is_diagonal, 1.0, 2.0)  # an entry off the diagonal stands for two
    costs = is_diagonal * float(not reg.has_squares)
    if reg.matrix is not None:
        costs = reg.cost(p, True) if block.is_vector else twice * reg.cost(p, False)[i, j]
    # (x − center)²/2 = x²/2 − center·x + center²/2
    columns = {
        "c": reg.price * (costs - reg.center * is_diagonal),
        "quadratic": reg.price * reg.has_squares * twice,
        "log": reg.price * reg.has_barrier * block.is_vector,
    }
    constant = reg.price * p * (reg.center**2 / 2 - reg.has_barrier)

    def add_bound(program: Program, start: int, others: dict[int, Matrix] | None = None) -> None:
        if reg.bound is not None:
            parts = {start: costs[None]} | (others or {})
            program.add_rows([f"budget_{label}"], parts, upper=reg.bound)

    return Form(names, lambda x: x, columns, constant, add_set=add_bound)


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{k}" for k in range(count)]


def named(prefix: str, indices: Any) -> list[str]:
    """One name for each tuple of indices."""
    return ["_".join([prefix, *map(str, one)]) for one in indices]


def check_entries(entries: float) -> None:
    if entries > MAX_ENTRIES:
        raise TooLargeError(
            f"The standard form would hold about {entries:.2g} matrix entries, past the limit of "
            f"{MAX_ENTRIES:,}. An .npz or .mat file can still hold the data and the options."
        )
