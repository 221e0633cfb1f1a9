"""Proof files: a problem, a point and a certificate, for `checker.py` to check without us.

`docs/proofs.md` specifies the format.
"""

import json
import os
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from workbench import checker
from workbench._atomic import check_writable, replacing
from workbench._interrupts import carrying
from workbench.blocks.bound import Linear
from workbench.blocks.proof import ProofPiece, require_bytes
from workbench.exchange.proof_work import require_checkable
from workbench.problems import Problem, Verifier
from workbench.problems.statement import pieces_of, statement_of
from workbench.solvers import Outcome, Solution, verify
from workbench.solvers.certificate import fault_of, offer


def write_proof(problem: Problem, solution: Any, path: str | os.PathLike[str]) -> None:
    """Write a proof that `lower ≤ optimum ≤ upper`, which anyone can check in exact arithmetic.

    The file holds the problem with all its rows. Its claims are recomputed, so they are true even
    if the solution was found for another problem.

    Parameters
    ----------
    problem : Problem
        With built-in blocks and a built-in loss.
    solution : Solution
        Or any answer that `verify` takes.
    path : path-like
        The JSON file, which appears whole or not at all.

    Raises
    ------
    ValueError
        If the answer is infeasible. To prove its repair, pass `verify(problem, answer).metric`.
    TooLargeError
        If the checker would refuse the file for its size, or for the work of checking it.
    """
    check_writable(target := Path(path).expanduser())
    statement = statement_of(problem)
    if not isinstance(solution, Solution):
        with carrying():
            solution = verify(problem, solution)
    _require_feasible(problem, solution)
    pieces, verifier = pieces_of(problem), Verifier(problem)
    given = zip(pieces, problem.points_of(solution.metric), strict=True)
    metric = problem.metric_of([piece.settled(point) for piece, point in given])
    if (certificate := Outcome.of(solution, problem).certificate) is not None:
        offer(verifier, certificate)
    lower, multipliers, witnesses = _lower_bound(verifier, pieces)
    points = zip(pieces, problem.points_of(metric), strict=True)
    proof = {
        "format": checker.FORMAT,
        "version": checker.VERSION,
        "lower": _exactly(lower),
        "upper": _exactly(verifier.objective(metric)),
        "problem": statement,
        "points": [piece.point(point) for piece, point in points],
        "multipliers": multipliers,
        "witnesses": witnesses,
        "definite": [piece.definite() for piece in pieces],
    }
    require_checkable(problem, proof)
    lines = (f"{json.dumps(key)}: {json.dumps(proof[key], separators=(',', ':'))}" for key in proof)
    data = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    require_bytes(len(data))
    with replacing(target) as file:
        file.write(data)


def _require_feasible(problem: Problem, solution: Solution) -> None:
    violation = solution.violation
    if solution.feasible:  # for its own problem, which may be another
        metric, violation = solution.metric, problem.violation(solution.metric)
        if violation <= 0 or not fault_of(problem, problem.read(metric), solution.tol):
            return
    raise ValueError(
        f"This answer is infeasible: it breaks a constraint by {violation:.3g}, so it has no "
        "proof. To prove its repair, which is another point, pass "
        "wb.verify(problem, answer).metric."
    )


def check_proof(path: str | os.PathLike[str], problem: Problem | None = None) -> checker.Proven:
    """Check a proof file in exact arithmetic, with the checker that also runs on its own.

    Parameters
    ----------
    path : path-like
    problem : Problem, optional
        The problem that the file must state: the same rows, terms and options, to the last digit.

    Returns
    -------
    Proven
        `lower` and `upper` are the claims. `problem` and `digest` say what they are about.

    Raises
    ------
    ProofError
        A `ValueError` that names the first step that fails.
    """
    if not isinstance(problem, Problem | None):
        raise TypeError(
            f"problem must be a problem, such as a fitted model's problem_ or the result of "
            f"wb.read_problem; got {type(problem).__name__}."
        )
    expected = None if problem is None else statement_of(problem)
    return checker.check(Path(path).expanduser(), expected)


def _lower_bound(verifier: Verifier, pieces: list[ProofPiece]) -> tuple[float, Any, Any]:
    """The bound that the verifier's certificate proves in a file, with its slopes and witnesses."""
    if not verifier.bound > 0:
        return 0.0, None, None
    problem, certificate = verifier.problem, verifier.certificate
    found = verifier.dual(certificate.multipliers, certificate.witness)
    linear = Linear.of(problem, found.u)
    witnesses, shares = [], []
    for piece, share in zip(pieces, found.shares, strict=True):
        witness, share = piece.witness(verifier.workspace, linear, share)
        witnesses.append(witness | ({"stretch": share.stretch} if share.stretch else {}))
        shares.append(share)
    return max(verifier.added_up(found.u, shares), 0.0), found.u.tolist(), witnesses


def _exactly(bound: float) -> str:
    """All the digits of a float, so that the claim is the very number in the solution."""
    if not np.isfinite(bound):
        raise ValueError("This metric's objective overflows, so it proves no bound. Rescale X.")
    return str(Decimal(bound))
