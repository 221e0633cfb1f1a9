"""`verify`: a certificate for an answer from anywhere."""

import time
from typing import Any

import numpy as np

from workbench import _checks
from workbench.certificates import Certificate, Verifier
from workbench.problems import TripletProblem
from workbench.solvers.base import Solver
from workbench.solvers.certificate import offer
from workbench.solvers.outcome import Outcome, conclude, slopes_at
from workbench.solvers.solution import Solution, Status
from workbench.solvers.solve import solve_quietly

BOUND_SHARE = 0.1  # of `tol` that the search for a bound aims at, so the gap is mostly the answer's
TIGHTEST = 1e-10
FEASIBILITY_RANGE = (1e-9, 1e-4)  # the relative violation that counts is `tol`, within these


def verify(
    problem: TripletProblem,
    answer: Any,
    tol: float = 1e-6,
    *,
    certificate: Any = None,
    solver: str | Solver | None = "auto",
    **options: Any,
) -> Solution:
    """Say whether an answer is feasible, and prove how far it can be from optimal.

    Nothing that comes with the answer is believed. If its own evidence leaves a gap above `tol`,
    a solver starts from it to find a tight lower bound. The answer itself is never improved.

    Parameters
    ----------
    problem : TripletProblem
    answer : Solution, metric or arrays
        For LEML also a `SetFunction`, its 2^m values by bit mask, or its Möbius coefficients as
        a mapping. For SCLM also (M_G's diagonal, [M_l for each region]), without the floor.
    tol : float, default 1e-6
        The relative gap that counts as optimal, and the relative violation that counts as feasible.
    certificate : Certificate or array of shape (T,), optional
        The answer's own multipliers, which can save the search.
    solver : str, Solver or None, default "auto"
        What searches for the bound. With None, only the answer's own evidence counts.
    **options
        For that solver, such as `max_time`.

    Returns
    -------
    Solution
        `feasible` and `violation` describe the answer as given, and its status is "infeasible"
        if it breaks a constraint. `metric`, `objective` and `gap` are those of its repair.

    Examples
    --------
    >>> from workbench.problems import LEMLProblem
    >>> problem = LEMLProblem([[0, 0], [0, 1], [1, 0]], [[0, 1, 2]], reg=0)
    >>> verify(problem, [0, 1, 0, 1]).status, verify(problem, [0, 1, 0, 2]).violation
    ('optimal', 1.0)
    """
    if not isinstance(problem, TripletProblem):
        raise TypeError(f"verify takes a problem and then an answer; got {type(problem).__name__}.")
    tol, started, name = _checks.number(tol, "tol"), time.perf_counter(), "answer"
    if certificate is not None and not isinstance(certificate, Certificate):
        certificate = Certificate(certificate)
    if isinstance(answer, Solution):
        certificate = certificate or Outcome.of(answer, problem).certificate
        name, answer = answer.solver, answer.metric
    verifier = Verifier(problem)
    metric, violation = problem.read(answer)
    outcome, repaired = Outcome(metric, violation=violation), problem.repair(metric)

    if certificate is None and (solver is None or problem.loss_function.is_smooth):
        certificate = slopes_at(problem, metric)
    if certificate is not None and (solver is None or not verifier.needs_witness(certificate)):
        offer(verifier, certificate)
    objective = verifier.objective(repaired)
    if solver is not None and objective - verifier.bound > tol * problem.zero_loss:
        aim = max(BOUND_SHARE * tol, TIGHTEST)
        found = solve_quietly(problem, solver, aim, repaired, options)
        if found.status == Status.INTERRUPTED:
            outcome.stopped_by = found.status
        verifier.offer(found.multipliers, found.witness)
        outcome.notes += _search_notes(found, objective, tol)

    if problem.relative_violation(metric, violation) > np.clip(tol, *FEASIBILITY_RANGE):
        violation = max(violation, problem.violation(metric))
        outcome.veto = Status.INFEASIBLE
        note = f"The answer breaks a constraint by {violation:.3g}. The objective is its repair's."
        outcome.notes = (note, *outcome.notes)
    return conclude(verifier, outcome, name, tol, started)


def _search_notes(found: Solution, objective: float, tol: float) -> tuple[str, ...]:
    if objective - found.lower_bound <= tol * found.zero_loss:
        return ()
    if objective - found.objective > found.gap:
        return (
            f"It is not optimal: {found.solver} found a metric that scores {found.objective:.8g}.",
        )
    return (
        f"The bound may be loose: {found.solver} ended ({found.status}) at a relative gap of "
        f"{found.relative_gap:.1e}.",
    )
