"""A problem in the standard form that other solvers take:

    minimise    cᵀx + ½·Σ_j quadratic_j·x_j² + Σ_j logistic_j·log(1 + exp(x_j))
    subject to  row_lower ≤ Ax ≤ row_upper,  lower ≤ x ≤ upper,  and x[block] ⪰ 0 for each PSD block

Its optimum is the problem's own, with no constant to add, and its first columns are the metric's
parameters. Nothing is rescaled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workbench._checks import TooLargeError
from workbench._typing import Array, Matrix
from workbench.problems import TripletProblem
from workbench.problems.losses import Hinge, Logistic

MAX_ENTRIES = 30_000_000
COLUMN_FIELDS = {"c": 0.0, "quadratic": 0.0, "logistic": 0.0, "lower": -np.inf, "upper": np.inf}


class Parameters(NamedTuple):
    """The names of the first columns, and what turns their values into an answer for `verify`."""

    names: list[str]
    as_answer: Callable[[Array], Any]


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

    def add_terms(self, problem: TripletProblem, design: Matrix, fixed: Any = 0.0) -> None:
        """The loss and the pull, where the pairs' distances are design @ parameters + fixed."""
        terms, loss, size = problem.terms, problem.loss_function, len(problem.terms)
        costs, fixed = problem.alpha * terms.weights, np.broadcast_to(fixed, len(terms.pairs))
        self.columns["c"][: design.shape[1]] += terms.pull @ design
        if constant := float(terms.pull @ fixed):
            self.add_columns(["constant"], c=constant, lower=1.0)

        ceilings: list[tuple[str, dict[str, Any]]] = []
        if type(loss) is Logistic:
            ceilings.append(("residual", {"logistic": costs}))
        elif type(loss) is Hinge:
            if loss.cap < np.inf:
                ceilings.append(("slack", {"c": loss.cap * costs, "lower": 0.0}))
            if loss.width:
                ceilings.append(("curved", {"quadratic": costs / loss.width}))
        parts = {0: terms.matrix() @ sparse.csr_array(design)}
        for name, given in ceilings:
            parts[self.add_columns(numbered(name, size), **given)] = -sparse.eye_array(size)
        self.add_rows(numbered("term", size), parts, upper=-terms.residuals(fixed))


@singledispatch
def parameters_of(problem: TripletProblem) -> Parameters:
    raise not_exported(problem)


@singledispatch
def program_of(problem: TripletProblem) -> Program:
    raise not_exported(problem)


def not_exported(problem: TripletProblem) -> TypeError:
    kind = type(problem).__name__
    return TypeError(f"Only hybrid, LEML and SCLM problems are exported; got {kind}.")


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
