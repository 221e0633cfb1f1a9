"""Certifying what comes from outside: a user's solver, or bare multipliers."""

from dataclasses import replace
from typing import Any

from workbench._typing import Array
from workbench.certificates import Certificate, Verifier
from workbench.problems import TripletProblem
from workbench.solvers.auto import solve_automatically
from workbench.solvers.outcome import Outcome, conclude, slopes_at
from workbench.solvers.solution import Solution, Status

WITNESS_TOL = 1e-8
WITNESS_ROUNDS = 8


def lower_bound(problem: TripletProblem, multipliers: Any) -> float:
    """The lower bound on the optimum that any multipliers prove.

    Parameters
    ----------
    problem : TripletProblem
    multipliers : Certificate, Solution or array of shape (T,)
        A slope of the loss for each term: from 0 to 1 for all but the squared hinge. Where the
        feasible set needs a witness and none is given, a solver looks for one first.

    Returns
    -------
    float
    """
    certificate = getattr(multipliers, "certificate", multipliers)
    if not isinstance(certificate, Certificate):
        certificate = Certificate(multipliers)
    u, steepest = certificate.multipliers, problem.loss_function.max_slope
    if u.shape != (len(problem.terms),) or not ((u >= 0) & (u <= steepest)).all():
        raise ValueError(f"multipliers must be {len(problem.terms)} numbers in [0, {steepest:g}].")
    return offer(Verifier(problem), certificate)


def certify(
    problem: TripletProblem, outcome: Outcome, *, solver: str, tol: float, started: float
) -> Solution:
    """Repair the point, have the verifier bound the optimum, and let the gap decide on "optimal".

    Parameters
    ----------
    problem : TripletProblem
    outcome : Outcome
        What a solver proposes.
    solver : str
        Its name.
    tol : float
    started : float
        The `time.perf_counter()` at which it began.

    Returns
    -------
    Solution
    """
    verifier, certificate = Verifier(problem), outcome.certificate
    if certificate is None and outcome.multipliers is not None:
        certificate = Certificate(outcome.multipliers)
    try:
        offer(verifier, certificate or slopes_at(problem, outcome.metric))
    except KeyboardInterrupt:
        outcome = replace(outcome, veto=Status.INTERRUPTED)
    return conclude(verifier, outcome, solver, tol, started)


def recertify(
    problem: TripletProblem, result: Any, solver: str, tol: float, started: float
) -> Solution:
    """Certify what a user's solver returned. A `Solution` may be about another problem."""
    if isinstance(result, Solution):
        solver, result = result.solver, Outcome.of(result, problem)
    if not isinstance(result, Outcome):
        raise TypeError(
            f"{solver} must return an Outcome or a Solution; got {type(result).__name__}."
        )
    return certify(problem, result, solver=solver, tol=tol, started=started)


def offer(verifier: Verifier, certificate: Certificate) -> float:
    """Offer a certificate to the verifier, with a witness found for it if it lacks one."""
    u, witness = verifier.as_slopes(certificate.multipliers), certificate.witness
    if verifier.needs_witness(certificate):
        witness = _find_witness(verifier.problem, u)
    return verifier.offer(u, witness)


def _find_witness(problem: TripletProblem, u: Array) -> Any:
    """Under margins that no metric meets, a weighted hinge is the linear function to minimise."""
    if not (problem.terms.weights * u).any():
        return None
    margin = 4 * abs(problem.terms.offsets).max() or 1.0
    for _ in range(WITNESS_ROUNDS):
        linear = problem.with_slopes(u, margin)
        found = solve_automatically(linear, WITNESS_TOL * problem.zero_loss / linear.zero_loss)
        if found.status == Status.INTERRUPTED:
            raise KeyboardInterrupt
        if (least := linear.residuals(found.metric)[u > 0].min()) > margin / 100:
            break
        margin = 4 * (margin - least)
    return found.witness
