"""Solves a case, and has the exact checker judge the very numbers in the solution."""

import json
import tempfile
import time
import warnings
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed

from workbench.checker import ProofError
from workbench.exchange import check_proof, write_proof
from workbench.experiments.campaign.cases import Case, draw
from workbench.solvers import CollapsedMetricWarning, Solution, solve, verify

ROUNDING = 1e-11  # by which a returned metric may break a constraint, relative to its size


class Finding(NamedTuple):
    """One case's result. `fault` is empty unless the certificate was false or something crashed."""

    seed: int
    scaling: str
    solver: str
    status: str
    seconds: float
    fault: str


def run(seeds: Iterable[int], n_jobs: int = 1) -> Iterator[Finding]:
    """The findings of these seeds, in their order."""
    return Parallel(n_jobs, return_as="generator")(map(delayed(judge), seeds))


def judge(seed: int) -> Finding:
    case, started = draw(seed), time.perf_counter()
    status, fault, seconds = "crashed", "", 0.0
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", CollapsedMetricWarning)
        try:
            solution = solve_case(case)
            status, seconds = str(solution.status), time.perf_counter() - started
            fault = fault_in(case, solution)
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
    return Finding(seed, case.scaling, case.solver or "verify", status, seconds, fault)


def solve_case(case: Case) -> Solution:
    if case.solver is None:
        return verify(case.problem, case.start, case.tol, progress=False)
    options = case.options | {"warm_start": case.start, "progress": False}
    return solve(case.problem, case.solver, case.tol, **options)


def fault_in(case: Case, solution: Solution) -> str:
    """What is false about a solution, if anything."""
    problem, history = case.problem, solution.history
    with tempfile.TemporaryDirectory() as folder:
        write_proof(problem, solution, path := Path(folder) / "proof.json")
        claims = {"lower": solution.lower_bound, "upper": solution.objective}
        proof = json.loads(path.read_text()) | {k: str(Decimal(x)) for k, x in claims.items()}
        path.write_text(json.dumps(proof))
        try:
            proven = check_proof(path)
        except ProofError as error:
            return f"False certificate. {error}"
    if (
        solution.status == "optimal"
        and proven.upper - proven.lower > case.tol * problem.zero_loss * (1 + 1e-9)
    ):
        return "It is called optimal with a gap above tol."
    if (
        history.column("bound").max() > proven.lower
        or history.column("objective").min() < proven.upper
    ):
        return "The history claims more than the certificate."
    if problem.violation(solution.metric) > ROUNDING * problem.violation_scale(solution.metric):
        return "The metric is not feasible."
    return ""
