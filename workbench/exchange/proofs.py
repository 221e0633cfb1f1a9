"""Proof files: a problem, a point and a certificate, for `checker.py` to check without us.

`docs/proofs.md` specifies the format.
"""

import json
import os
from decimal import Decimal
from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from workbench import checker
from workbench._atomic import check_writable, replacing
from workbench._checks import TooLargeError
from workbench._interrupts import carrying
from workbench._typing import Array, Matrix
from workbench.certificates.feasible_set import as_defined
from workbench.certificates.hybrid import ConeSet
from workbench.checker import MAX_PSD_FEATURES
from workbench.domains.oracles.eigenvector import shift_of
from workbench.domains.sclm import SCLMDomain
from workbench.domains.table import NO_WITNESS
from workbench.exchange.proof_work import require_checkable
from workbench.metrics import CompositionalMetric, HybridMetric, LovaszMetric
from workbench.problems import HybridProblem, LEMLProblem, Problem, SCLMProblem, Verifier
from workbench.problems.comparisons import as_quadruplets
from workbench.problems.losses import name_of
from workbench.solvers import Outcome, Solution, verify
from workbench.solvers.certificate import fault_of, offer

SETTLED = 1e-12  # a metric with no larger violation is written as it is


def write_proof(problem: Problem, solution: Any, path: str | os.PathLike[str]) -> None:
    """Write a proof that `lower ≤ optimum ≤ upper`, which anyone can check in exact arithmetic.

    The file holds the problem with all its rows. Its claims are recomputed, so they are true even
    if the solution was found for another problem.

    Parameters
    ----------
    problem : LEMLProblem, SCLMProblem or HybridProblem
        With a built-in loss.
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
    metric, verifier = solution.metric, Verifier(problem)
    if not is_settled(problem, metric):
        metric = problem.repair(metric)
    if (certificate := Outcome.of(solution, problem).certificate) is not None:
        offer(verifier, certificate)
    witness, lower = witness_of(problem, verifier)
    proof = {
        "format": checker.FORMAT,
        "version": checker.VERSION,
        "lower": _exactly(lower),
        "upper": _exactly(verifier.objective(metric)),
        "problem": statement,
        "metric": point_of(problem, metric),
        "multipliers": verifier.certificate.multipliers.tolist(),
        "witness": witness,
    }
    require_checkable(problem, proof)
    lines = (f"{json.dumps(key)}: {json.dumps(proof[key], separators=(',', ':'))}" for key in proof)
    data = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    _check_bytes(len(data))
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
    problem : LEMLProblem, SCLMProblem or HybridProblem, optional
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


def statement_of(problem: Problem) -> dict[str, Any]:
    """The problem as the file states it."""
    kind, options = options_of(problem)
    X, terms = problem.X, problem.terms
    _check_bytes(20 * len(terms))
    if (loss := name_of(problem.loss_function)) is None:
        raise ValueError(
            f"A proof file holds only the built-in losses, since its checker runs no code of "
            f"yours. This problem has {problem.loss_function!r}."
        )
    rows, shifts = as_quadruplets(terms.comparisons)
    return {
        "kind": kind,
        "features": problem.n_features,
        "loss": loss,
        "alpha": problem.alpha,
        "pull": problem.pull,
        "options": options,
        "X": _table(X),
        "terms": rows.tolist(),
        "margins": terms.margins.tolist(),
        "shifts": shifts.tolist(),
        "weights": terms.weights.tolist(),
    }


def is_settled(problem: Problem, metric: Any) -> bool:
    """Whether the verifier can bound a metric as it is, so that a solution keeps its claims."""
    return isinstance(metric, LovaszMetric) and problem.violation(metric) <= SETTLED


@singledispatch
def options_of(problem: Problem) -> tuple[str, dict[str, Any]]:
    kind = type(problem).__name__
    raise TypeError(f"The proof format holds hybrid, LEML and SCLM problems; got {kind}.")


@singledispatch
def point_of(problem: Problem, metric: Any) -> dict[str, Any]:
    raise NotImplementedError


@singledispatch
def witness_of(problem: Problem, verifier: Verifier) -> tuple[Any, float]:
    """The witness as the file holds it, and the lower bound that it proves."""
    raise NotImplementedError


@options_of.register
def _(problem: LEMLProblem) -> tuple[str, dict[str, Any]]:
    _check_kind(problem, LEMLProblem)
    names = "reg", "power", "floor", "monotone", "normalized", "family"
    cost = None if problem.cost is None else problem.cost.tolist()
    options = {name: getattr(problem, name) for name in names}
    return "leml", {"order": problem.effective_order, **options, "cost": cost}


@point_of.register
def _(problem: LEMLProblem, metric: LovaszMetric) -> dict[str, Any]:
    exact = problem.functions.exact(metric.f)
    if not isinstance(exact.shape, dict):
        return {"scale": str(exact.scale), "values": exact.shape.tolist()}
    atoms = [[list(map(int, T)), rank, weight] for (T, rank), weight in exact.shape.items()]
    return {"scale": str(exact.scale), "atoms": atoms}


@witness_of.register
def _(problem: LEMLProblem, verifier: Verifier) -> tuple[Any, float]:
    if problem.has_atoms:
        return None, verifier.bound
    witness = verifier.certificate.witness or NO_WITNESS
    gains = witness.gains * problem.is_monotone
    above = np.bitwise_count(np.arange(len(witness.walsh))) > problem.effective_order
    parts = {"squares": witness.squares, "gains": gains, "walsh": witness.walsh * above}
    return {name: _vector(values) for name, values in parts.items()}, verifier.bound


@options_of.register
def _(problem: SCLMProblem) -> tuple[str, dict[str, Any]]:
    _check_kind(problem, SCLMProblem)
    if problem.cone == "psd" and problem.radius and problem.n_features > MAX_PSD_FEATURES:
        raise TooLargeError(
            f"A proof for cone='psd' holds a p × p factor, up to {MAX_PSD_FEATURES:,} features; "
            f"this problem has {problem.n_features:,}. cone='dd' needs none."
        )
    return "sclm", {
        **{name: getattr(problem, name) for name in ("lambda_global", "floor", "cone", "norm")},
        "lambda_local": np.broadcast_to(problem.lambda_local, problem.n_regions).tolist(),
        "regions": np.searchsorted(problem.region_labels, problem.regions).tolist(),
    }


@point_of.register
def _(problem: SCLMProblem, metric: CompositionalMetric) -> dict[str, Any]:
    local = [zip(one.weights.tolist(), _rows(one.vectors), strict=True) for one in metric.local]
    return {"diagonal": _vector(metric.diagonal), "local": [list(atoms) for atoms in local]}


@witness_of.register
def _(problem: SCLMProblem, verifier: Verifier) -> tuple[Any, float]:
    witness: list[Any] = [None] * problem.n_regions
    u, factors = verifier.certificate.multipliers, verifier.certificate.witness
    if problem.cone == "dd" or not problem.radius:
        return witness, verifier.bound
    if problem.norm == "l1":
        none = [np.empty((problem.n_features, 0))] * problem.n_regions
        return [
            {"factor": F.tolist()} for F in (factors.factors if factors else none)
        ], verifier.bound

    # On wide data the verifier works in the span of the rows, and the checker on all features.
    weights, loss = problem.terms.pair_weights_below(u, problem.alpha)[0], 0.0
    for block in SCLMDomain(problem).local:
        gradient = block.gradient(u, weights)
        shift = shift_of(gradient)
        rows = [row[: i + 1] for i, row in enumerate(shift.factor.tolist())]
        witness[block.region] = {
            "factor": rows,
            "shift": shift.t,
            "scales": shift.scales.tolist(),
        }
        loss += max(block.radius * shift.t + block.exact_oracle.minimise(gradient, 1).minimum, 0)
    return witness, max(verifier.bound - 2 * loss, 0.0)


@options_of.register
def _(problem: HybridProblem) -> tuple[str, dict[str, Any]]:
    _check_kind(problem, HybridProblem)
    if problem.n_features > MAX_PSD_FEATURES:
        raise TooLargeError(f"A proof of the hybrid takes up to {MAX_PSD_FEATURES:,} features.")
    tables = {"U": problem.U, "fixed": problem.fixed}
    return "hybrid", {
        **{name: getattr(problem, name) for name in ("reg_matrix", "reg_weights")},
        **{name: {"columns": one.shape[1], "rows": _table(one)} for name, one in tables.items()},
    }


@point_of.register
def _(problem: HybridProblem, metric: HybridMetric) -> dict[str, Any]:
    return {"factor": metric.factor.tolist(), "weights": metric.weights.tolist()}


@witness_of.register
def _(problem: HybridProblem, verifier: Verifier) -> tuple[Any, float]:
    u, cone = verifier.certificate.multipliers, ConeSet(problem)
    weights = problem.terms.pair_weights_below(u, problem.alpha)[0]
    factor = cone.factor(cone.gradient(weights)[0])
    return {"factor": factor.tolist(), "ceilings": weights.tolist()}, verifier.bound


def _check_kind(problem: Problem, known: type[Problem]) -> None:
    if not as_defined(problem, known):
        options_of.dispatch(object)(problem)


def _table(X: Matrix) -> list[Any]:
    _check_bytes(4 * X.size)  # of a sparse matrix, that counts the stored entries
    return _rows(X) if sparse.issparse(X) else X.tolist()


def _rows(X: Matrix) -> list[dict[str, Any]]:
    starts, at, values = X.indptr.tolist(), X.indices.tolist(), X.data.tolist()
    return [{"at": at[row], "values": values[row]} for row in map(slice, starts, starts[1:])]


def _vector(values: Array) -> dict[str, Any]:
    at = np.flatnonzero(values)
    return {"at": at.tolist(), "values": values[at].tolist()}


def _exactly(bound: float) -> str:
    """All the digits of a float, so that the claim is the very number in the solution."""
    if not np.isfinite(bound):
        raise ValueError("This metric's objective overflows, so it proves no bound. Rescale X.")
    return str(Decimal(bound))


def _check_bytes(size: int) -> None:
    if size > checker.MAX_BYTES:
        raise TooLargeError(
            f"This proof would take over {size:,} bytes, past the checker's limit of "
            f"{checker.MAX_BYTES:,}. wb.verify rechecks a solution of any size."
        )
