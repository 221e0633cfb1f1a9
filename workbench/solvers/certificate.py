"""The certificate: bounds on the optimum that rest on no solver's word.

With residuals r(θ) = b + Aθ and any u in [0, 1]^T, the loss is at least its minorant, so

    optimum ≥ α·Σ_t (u_t·b_t − μ/2·u_t²) + min over θ in C of ⟨c + α·Aᵀu, θ⟩.

The minimum comes from an exact oracle where C has a cheap one, and from weak duality otherwise.
The upper bound is F at a point repaired into C. Both hold up to floating-point rounding.
"""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench._typing import Array
from workbench.problems import TripletProblem, losses
from workbench.solvers.domains import domain_of
from workbench.solvers.solution import History, Record, Solution, SolverError, Status


def dual_value(problem: TripletProblem, u: Array, minimum: float) -> float:
    """The bound above, given a lower bound on its `minimum`."""
    return problem.alpha * losses.minorant(u, problem.margins, problem.smoothing) + minimum


def lower_bound(problem: TripletProblem, multipliers: Any) -> float:
    """The bound that any multipliers give, one per triplet in [0, 1], by exact oracle calls."""
    u = np.asarray(multipliers, dtype=np.float64)
    if u.shape != problem.margins.shape or not ((u >= 0) & (u <= 1)).all():
        raise ValueError(f"multipliers must be {len(problem.margins)} numbers in [0, 1].")
    return dual_value(problem, u, domain_of(problem).minimum(u))


@dataclass
class Outcome:
    """A solver's raw result. `bound` is a certified lower bound that `multipliers` gave."""

    metric: Any
    bound: float
    multipliers: Array
    stopped_by: Status = Status.INACCURATE
    iterations: int = 0
    claimed_gap: float = np.nan
    violation: float = 0.0  # of constraints that the metric's own form cannot show
    history: History = field(default_factory=History)
    notes: tuple[str, ...] = ()
    duals: Any = None


def certify(
    problem: TripletProblem, outcome: Outcome, *, solver: str, tol: float, started: float
) -> Solution:
    """Repair the point, recompute its objective, and let the gap alone decide on "optimal"."""
    violation = max(problem.violation(outcome.metric), outcome.violation)
    metric = problem.repair(outcome.metric)
    residuals = problem.residuals(metric)
    objective = problem.penalty(metric) + problem.alpha * losses.total(residuals, problem.smoothing)
    zero_loss = problem.zero_loss

    bound, multipliers = outcome.bound, outcome.multipliers
    if not bound > 0:  # no objective is negative, as u = 0 shows
        bound, multipliers = 0.0, np.zeros_like(residuals)
    if not bound <= objective + 1e-9 * max(zero_loss, objective):
        raise SolverError(
            f"The bound {bound:.10g} is above the feasible objective {objective:.10g}, so "
            "rounding has swamped this problem. Centre and rescale the features."
        )
    bound = min(bound, objective)

    elapsed = time.perf_counter() - started
    history = outcome.history
    if not history:
        atoms, active = len(metric.parameters()), int(np.count_nonzero(residuals > 0))
        history.append(
            Record(
                outcome.iterations, elapsed, objective, bound, outcome.claimed_gap, atoms, active
            )
        )
    failed = Status.INACCURATE if outcome.stopped_by == Status.OPTIMAL else outcome.stopped_by
    status = Status.OPTIMAL if (objective - bound) / zero_loss <= tol else failed
    notes = outcome.notes + problem.notes
    if status != Status.OPTIMAL and (size := abs(residuals / problem.margins).max()) > 1e4:
        notes += (f"Distances reach {size:.0e} margins, which costs accuracy. Scale X down.",)
    return Solution(
        metric=metric,
        objective=objective,
        lower_bound=bound,
        zero_loss=zero_loss,
        status=status,
        tol=tol,
        solver=solver,
        time=elapsed,
        iterations=outcome.iterations,
        claimed_gap=outcome.claimed_gap,
        violation=violation,
        multipliers=multipliers,
        history=history,
        notes=notes,
        duals=outcome.duals,
    )
