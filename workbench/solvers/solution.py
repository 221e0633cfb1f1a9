"""What every solver returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from workbench import _display
from workbench._typing import Array
from workbench.problems import Certificate
from workbench.solvers.gaps import relative_gap, relative_gaps

if TYPE_CHECKING:
    import pandas as pd


class Status(StrEnum):
    """Why a solve ended. Members equal their text, so `status == "optimal"` works."""

    OPTIMAL = "optimal"  # the certified gap is within tol, and nothing else earns it
    INACCURATE = "inaccurate"  # the solver finished or stalled, but the certificate disagrees
    ITERATION_LIMIT = "iteration_limit"
    TIME_LIMIT = "time_limit"
    INTERRUPTED = "interrupted"  # by Ctrl-C
    STOPPED = "stopped"  # by a callback
    INFEASIBLE = "infeasible"  # the answer that was checked breaks a constraint

    __repr__ = str.__repr__


class CollapsedMetricWarning(UserWarning):
    """The learnt metric is zero, so every point is as near as every other."""


class SolverError(RuntimeError):
    """A solver ended without a point to certify."""


class _State(NamedTuple):
    iteration: int
    time: float
    objective: float
    bound: float
    claimed_gap: float
    atoms: int
    active_triplets: int


class Record(_State):
    """The state at one iteration. It unpacks into its first seven fields.

    Attributes
    ----------
    iteration : int
    time : float
        In seconds.
    objective : float
    bound : float
        The best certified one so far.
    claimed_gap : float
        The solver's own.
    atoms : int
        How many have weight.
    active_triplets : int
        How many terms have a slope above 0.
    oracle_calls : int
        So far, and 0 for a solver that makes none.
    gradient_evaluations : int
        Likewise.
    """

    oracle_calls: int
    gradient_evaluations: int

    def __new__(
        cls, *state: Any, oracle_calls: int = 0, gradient_evaluations: int = 0, **named: Any
    ) -> Self:
        record = super().__new__(cls, *state, **named)
        record.oracle_calls, record.gradient_evaluations = oracle_calls, gradient_evaluations
        return record

    @classmethod
    def _make(cls, state: Iterable[Any]) -> Self:  # type: ignore[override]
        return cls(*state)

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**(self._asdict() | vars(self) | changes))


COLUMNS = (*Record._fields, "oracle_calls", "gradient_evaluations")


class History(list[Record]):
    """A solve's records. `history.column("bound")` gives one field as an array."""

    def column(self, name: str) -> Array:
        if name == "gap":
            return self.column("objective") - self.column("bound")
        return np.array([getattr(record, name) for record in self])

    def certified_gaps(self) -> Array:
        """The relative gap of the best point so far, at each record."""
        best = np.minimum.accumulate(self.column("objective"))
        return relative_gaps(best - self.column("bound"), best)

    def within(self, bound: float, objective: float) -> "History":
        """A copy in which no record claims more than these verified bounds."""
        return History(
            record
            if record.bound <= bound and record.objective >= objective
            else record._replace(
                bound=min(bound, record.bound), objective=max(objective, record.objective)
            )
            for record in self
        )

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        names = (*Record._fields, "gap", *COLUMNS[len(Record._fields) :])
        return pd.DataFrame({name: self.column(name) for name in names})

    def __repr__(self) -> str:
        return f"History({len(self)} records of {', '.join(COLUMNS)})"


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A feasible metric with a certificate: lower_bound ≤ optimum ≤ objective.

    Parameters
    ----------
    metric : Metric
        The solver's point, repaired into the feasible set.
    objective : float
        Recomputed from that metric's own distances, and rounded up.
    lower_bound : float
        Computed by the verifier from `certificate`, and rounded down.
    zero_loss : float
        The zero metric's loss. A gap under 1e-9 of it is optimal too, unless `tol` is lower.
    status : Status
        Why the solve ended.
    tol : float
        The relative gap that was asked for.
    solver : str
        The route that was taken, also when "auto" chose it.
    time : float
        Seconds from building the model to the certificate, less any compiling of kernels.
    iterations : int
        The solver's own count.
    claimed_gap : float
        The solver's own gap, NaN if it gives none. It is shown and never trusted.
    violation : float
        How far the solver's point broke a constraint before repair.
    multipliers : ndarray of shape (T,)
        The first part of `certificate`.
    history : History
        The state at each iteration.
    notes : tuple of str
        Anything that qualifies the result.
    duals : object, optional
        The solver's own dual state, if a warm start can use it. It is not saved to files.
    witness : object, optional
        The second part of `certificate`.
    """

    metric: Any
    objective: float
    lower_bound: float
    zero_loss: float
    status: Status
    tol: float
    solver: str
    time: float
    iterations: int
    claimed_gap: float
    violation: float
    multipliers: Array
    history: History = field(default_factory=History)
    notes: tuple[str, ...] = ()
    duals: Any = None
    witness: Any = None

    @property
    def certificate(self) -> Certificate:
        """The evidence for `lower_bound`."""
        return Certificate(self.multipliers, self.witness)

    @property
    def feasible(self) -> bool:
        """False if an answer from outside breaks a constraint; see `violation`."""
        return self.status != Status.INFEASIBLE

    @property
    def gap(self) -> float:
        return self.objective - self.lower_bound

    @property
    def relative_gap(self) -> float:
        """gap / |objective|."""
        return relative_gap(self.objective, self.lower_bound)

    def _repr_html_(self) -> str:
        return _display.solution_html(self)

    def __repr__(self) -> str:
        summary = (
            f"Solution({self.status} by {self.solver}: {self.lower_bound:.8g} ≤ optimum ≤ "
            f"{self.objective:.8g}, relative gap {self.relative_gap:.1e}, {self.time:.3g} s)"
        )
        return _display.printable("\n  ".join([summary, *self.notes]))
