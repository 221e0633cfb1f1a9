"""`verify`: a certificate for an answer from anywhere."""

import time
from typing import Any

import numpy as np

from workbench import _checks
from workbench.certificates import Certificate, Verifier
from workbench.problems import TripletProblem
from workbench.problems.base import Reading
from workbench.solvers.base import Solver
from workbench.solvers.outcome import Outcome, conclude, slopes_at
from workbench.solvers.solution import Solution, Status
from workbench.solvers.solve import make_solver, solve_quietly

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
        For the hybrid also (M, v).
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

    Raises
    ------
    KeyboardInterrupt
        At Ctrl-C, if the answer is infeasible. A feasible one gets the status "interrupted".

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
    if solver is not None:
        make_solver(problem, solver, **options)  # a mistake shows even if no search is needed
    verifier, reading = Verifier(problem), problem.read(answer)
    outcome = Outcome(reading.metric, violation=reading.lost)
    repaired = problem.repair(reading.metric)

    if certificate is None and (solver is None or problem.loss_function.is_smooth):
        certificate = slopes_at(problem, repaired)
    if certificate is not None and not verifier.needs_witness(certificate):
        verifier.offer(certificate.multipliers, certificate.witness)
    elif solver is None:
        outcome.notes += ("This problem's bound needs a witness, which only a solver can find.",)
    objective = verifier.objective(repaired)
    if solver is not None and objective - verifier.bound > tol * problem.zero_loss:
        aim = max(BOUND_SHARE * tol, TIGHTEST)
        found = solve_quietly(problem, solver, aim, repaired, options)
        if found.status == Status.INTERRUPTED:
            outcome.stopped_by = outcome.veto = found.status
        verifier.offer(found.multipliers, found.witness)
        outcome.notes += _search_notes(found, objective, tol)

    if fault := _fault(problem, reading, repaired, tol):
        if outcome.veto:  # one status cannot say both, and "interrupted" would pass as feasible
            raise KeyboardInterrupt
        outcome.veto, outcome.notes = Status.INFEASIBLE, (fault, *outcome.notes)
    return conclude(verifier, outcome, name, tol, started)


def _fault(problem: TripletProblem, reading: Reading, repaired: Any, tol: float) -> str:
    """Why the answer counts as infeasible. On a large feature a tiny violation can matter."""
    violation = max(reading.lost, problem.violation(reading.metric))
    given, mended = (
        problem.total_loss(problem.terms.residuals(distances))
        for distances in (reading.distances, problem.pair_distances(repaired))
    )
    share = problem.relative_violation(reading.metric, reading.lost)
    least, most = FEASIBILITY_RANGE
    is_felt = abs(given - mended) > max(tol, least) * max(problem.zero_loss, mended)
    if share <= np.clip(tol, least, most) and not (violation > 0 and is_felt):
        return ""
    return (
        f"The answer breaks a constraint by {violation:.3g}, and its loss is {given:.8g}. "
        "The objective is that of its repair."
    )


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
