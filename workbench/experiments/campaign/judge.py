"""Solves a case, and has the exact checker judge the very numbers in the solution."""

import json
import tempfile
import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from workbench.blocks.quadratic.shared import ALWAYS_DIRECT
from workbench.checker import ProofError, Proven
from workbench.exchange import check_proof, write_proof
from workbench.experiments.campaign.cases import Case, draw
from workbench.solvers import CollapsedMetricWarning, Solution, Status, solve, verify

ROUNDING = 1e-11  # by which a returned metric may break a constraint, relative to its size
REFERENCE_SECONDS = 2


class Finding(NamedTuple):
    """One case's result. Each parameter is also an attribute.

    Attributes
    ----------
    seed : int
        The case's seed.
    scaling : str
        How its features were scaled or shifted.
    solver : str
        The solver's name, or "verify".
    status : str
        The solution's status, or "crashed".
    seconds : float
        The time of the solve.
    fault : str
        Empty unless the certificate was false or something crashed.
    """

    seed: int
    scaling: str
    solver: str
    status: str
    seconds: float
    fault: str


def run(seeds: Iterable[int], n_jobs: int = 1) -> Iterator[Finding]:
    """Judge the cases of these seeds.

    Parameters
    ----------
    seeds : iterable of int
        One per case.
    n_jobs : int, default 1
        Worker processes; -1 is one per core.

    Returns
    -------
    iterator of Finding
        The findings in the order of the seeds, each as soon as it is known.
    """
    return Parallel(n_jobs, return_as="generator")(map(delayed(judge), seeds))


def judge(seed: int) -> Finding:
    """Solve one case, and check its certificate in exact arithmetic.

    Parameters
    ----------
    seed : int
        The case's seed, as for `draw`.

    Returns
    -------
    Finding
        The outcome. An error or an unexpected warning becomes its `fault`.
    """
    case, status, fault, seconds = None, "crashed", "", 0.0
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", CollapsedMetricWarning)
        try:
            case, started = draw(seed), time.perf_counter()
            solution = solve_case(case)
            status, seconds = str(solution.status), time.perf_counter() - started
            fault = fault_in(case, solution)
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
    names = (case.scaling, case.solver or "verify") if case else ("unbuilt", "none")
    return Finding(seed, *names, status, seconds, fault)


def solve_case(case: Case) -> Solution:
    if case.solver is None:
        return verify(case.problem, case.start, case.tol, progress=False, **case.options)
    options: dict[str, Any] = case.options | {"warm_start": case.start, "progress": False}
    return solve(case.problem, case.solver, case.tol, **options)


def fault_in(case: Case, solution: Solution) -> str:
    """What is false about a solution, if anything."""
    problem, history = case.problem, solution.history
    lower, upper = solution.lower_bound, solution.objective
    try:
        if case.twin is None and not _is_within_span(problem):
            _prove(problem, solution, lower=lower, upper=upper)
        else:  # no proof file holds this witness, so only a good metric can refute the bound
            stated = case.twin or problem
            own = _prove(stated, solution, upper=upper)
            best = _prove(stated, solve(stated, max_time=REFERENCE_SECONDS, progress=False))
            if lower > min(own.exact_upper, best.exact_upper):
                return "False certificate. A feasible metric scores below the lower bound."
    except ProofError as error:
        return f"False certificate. {error}"
    # The rule is written out again, so that a fault in the solvers' own would show.
    allowed = max(case.tol * abs(upper), min(case.tol, 1e-9) * problem.zero_loss)
    if solution.status == "optimal" and not upper - lower <= allowed < float("inf"):
        return "It is called optimal with a gap above tol."
    if history.column("bound").max() > lower or history.column("objective").min() < upper:
        return "The history claims more than the certificate."
    if problem.relative_violation(solution.metric) > ROUNDING:
        return "The metric is not feasible."
    return ""


def _is_within_span(problem: Any) -> bool:
    """Whether the verifier bounds an eigenvalue in the rows' span, and so with less rounding."""
    psd = (block for block in problem.blocks if getattr(block, "cone", None) == "psd")
    return any(block.has_atoms and block.width > ALWAYS_DIRECT for block in psd)


def _prove(problem: Any, solution: Solution, **claims: float) -> Proven:
    """Check a solution's proof, with these claims in place of the recomputed ones."""
    with tempfile.TemporaryDirectory() as folder:
        repair = replace(solution, status=Status.INACCURATE)  # the numbers are of its metric
        write_proof(problem, repair, path := Path(folder) / "proof.json")
        proof = json.loads(path.read_text()) | {k: str(Decimal(x)) for k, x in claims.items()}
        path.write_text(json.dumps(proof))
        return check_proof(path)
