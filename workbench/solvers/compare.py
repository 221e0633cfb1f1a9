"""Several solvers on one problem, side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench import _checks, _display
from workbench.problems import TripletProblem
from workbench.solvers.conic import BACKENDS, Conic
from workbench.solvers.solution import Solution, Status
from workbench.solvers.solve import SOLVERS, Solver, field_names, solve
from workbench.solvers.splitting import Splitting

if TYPE_CHECKING:
    import pandas as pd

# Column name: its heading and number format.
COLUMNS = {
    "status": ("status", ""),
    "objective": ("objective", ".8g"),
    "lower_bound": ("bound", ".8g"),
    "gap": ("gap", ".1e"),
    "relative_gap": ("rel. gap", ".1e"),
    "claimed_gap": ("claimed", ".1e"),
    "violation": ("violation", ".0e"),
    "time": ("seconds", ".3f"),
    "nonzeros": ("nonzeros", ".0f"),
    "parameter_distance": ("Δ params", ".0e"),
    "induced_distance": ("Δ dists", ".0e"),
}
NEGLIGIBLE = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`solutions` and `errors` map each solver's name to its result or to why it failed.

    In the table, `nonzeros` counts parameters above 1e-5 of the largest. The two distances from
    the best solution are Euclidean and relative: one over the parameters, one over the distances
    that the metric gives to the problem's pairs.
    """

    problem: TripletProblem
    names: tuple[str, ...]
    solutions: dict[str, Solution]
    errors: dict[str, str]

    def __getitem__(self, name: str) -> Solution:
        if name in self.errors:
            raise KeyError(f"{name} failed: {self.errors[name]}")
        return self.solutions[name]

    @property
    def best(self) -> Solution:
        """The solution with the lowest objective."""
        if not self.solutions:
            raise ValueError("No solver succeeded, so there is no best solution.")
        return min(self.solutions.values(), key=lambda solution: solution.objective)

    @property
    def interval(self) -> tuple[float, float]:
        """The highest bound and the lowest objective."""
        high = self.best.objective
        return max(s.lower_bound for s in self.solutions.values()), high

    @property
    def intervals_overlap(self) -> bool:
        """Whether one value lies in every solver's interval, up to rounding."""
        if not self.solutions:
            return False
        low, high = self.interval
        return low <= high + 1e-10 * max(self.problem.zero_loss, high)

    @property
    def verdict(self) -> str:
        if not self.solutions:
            return "No solver succeeded."
        low, high = self.interval
        if not self.intervals_overlap:
            return f"The intervals do NOT overlap: a bound of {low:.10g} is above {high:.10g}."
        return (
            f"All {len(self.solutions)} intervals overlap: the optimum lies in "
            f"[{min(low, high):.8g}, {high:.8g}]. Optimal metrics need not be unique."
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row per solver."""
        import pandas as pd

        rows = {name: {"status": "failed", "error": text} for name, text in self.errors.items()}
        table = pd.DataFrame.from_dict(rows | self._measurements(), orient="index")
        return table.reindex(self.names, columns=[*COLUMNS, "error"]).rename_axis("solver")

    def _measurements(self) -> dict[str, dict[str, Any]]:
        if not self.solutions:
            return {}
        best = self.best.metric
        best_parameters, best_distances = best.parameters(), self._distances(best)
        rows = {}
        for name, solution in self.solutions.items():
            parameters = solution.metric.parameters()
            keys = list(parameters | best_parameters)
            own, other = (
                np.array([found.get(key, 0.0) for key in keys])
                for found in (parameters, best_parameters)
            )
            rows[name] = {column: getattr(solution, column, None) for column in COLUMNS} | {
                "status": str(solution.status),
                "nonzeros": np.count_nonzero(abs(own) > NEGLIGIBLE * abs(own).max(initial=0)),
                "parameter_distance": _relative(own, other),
                "induced_distance": _relative(self._distances(solution.metric), best_distances),
            }
        return rows

    def _distances(self, metric: Any) -> Any:
        squared = self.problem.pair_distances(metric)
        return np.sign(squared) * np.sqrt(abs(squared))  # a similarity may be negative

    def plot(self, axes: Any = None) -> Any:
        """Certified gaps against time and against iteration."""
        from workbench.plots import plot_comparison

        return plot_comparison(self, axes)

    def _formatted(self) -> "pd.DataFrame":
        table = self.to_frame()
        for column, (heading, spec) in COLUMNS.items():
            values = table.pop(column)
            table[heading] = [format(v, spec) if v == v else "–" for v in values]
        return table.drop(columns="error").rename_axis(None)

    def _footnotes(self) -> list[str]:
        notes = dict.fromkeys(note for s in self.solutions.values() for note in s.notes)
        return [
            *(f"{name} failed: {text}" for name, text in self.errors.items()),
            *notes,
            self.verdict,
        ]

    def __repr__(self) -> str:
        return "\n".join([self._formatted().to_string(), *self._footnotes()])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{_display.text(note)}</p>" for note in self._footnotes())
        table = self._formatted().rename(index=_display.text).to_html(border=0, escape=False)
        return table.replace("<td>", '<td style="white-space:nowrap">') + notes


def compare(
    problem: TripletProblem,
    solvers: Iterable[str | Solver] | Mapping[str, str | Solver] = (
        "clarabel",
        "scs",
        "corrective-fw",
    ),
    tol: float = 1e-6,
    **options: Any,
) -> Comparison:
    """Solve with each solver in turn. One that fails becomes a row with its error.

    `solvers` holds names or solver objects, or maps labels to them. Each `option` goes to the
    solvers that have it. Ctrl-C keeps the rows so far.
    """
    if not isinstance(problem, TripletProblem):
        raise TypeError(f"compare takes a problem; got {type(problem).__name__}.")
    tol = _checks.number(tol, "tol")
    labelled = _labelled([solvers] if isinstance(solvers, str) else solvers)
    if unknown := sorted(set(options) - set().union(*map(_option_names, labelled.values()))):
        raise ValueError(f"None of these solvers has the option {unknown[0]!r}.")
    solutions, errors, interrupted = {}, {}, False
    for name, solver in labelled.items():
        own = {key: value for key, value in options.items() if key in _option_names(solver)}
        try:
            if interrupted:
                raise KeyboardInterrupt
            solutions[name] = solve(problem, solver, tol, **own)
            interrupted = solutions[name].status == Status.INTERRUPTED
        except KeyboardInterrupt:
            errors[name], interrupted = "interrupted", True
        except Exception as error:
            errors[name] = str(error) or type(error).__name__
    return Comparison(problem, tuple(labelled), solutions, errors)


def _option_names(solver: Any) -> set[str]:
    if isinstance(solver, str):
        solver = SOLVERS.get(solver.lower(), Splitting)()  # every route of "auto" has its limits
    names = set(field_names(solver))
    if isinstance(solver, Conic) and BACKENDS[solver.backend].max_time is None:
        names.remove("max_time")
    return names


def _labelled(solvers: Any) -> dict[str, Any]:
    if isinstance(solvers, Mapping):
        labelled = dict(solvers)
    else:
        labelled = {}
        for solver in solvers:
            name = label = (
                solver if isinstance(solver, str) else getattr(solver, "name", repr(solver))
            )
            copies = 1
            while label in labelled:
                copies += 1
                label = f"{name} ({copies})"
            labelled[label] = solver
    if not labelled:
        raise ValueError("compare needs at least one solver.")
    return labelled


def _relative(own: Any, best: Any) -> float:
    size = np.linalg.norm(best)
    return float(np.linalg.norm(own - best) / (size if size > 1e-6 else 1.0))
