"""Each block and regulariser reaches its known optimum, and the checker agrees."""

import pytest
from blocks.cases import reference_cases

import workbench as wb

CASES = [pytest.param(problem, optimum, id=name) for name, problem, optimum in reference_cases()]


@pytest.mark.parametrize("solver", ["auto", "conic"])
@pytest.mark.parametrize(("problem", "optimum"), CASES)
def test_the_optimum_is_found_and_proven(problem, optimum, solver, tmp_path):
    if solver == "conic":  # Clarabel can fail on log_det
        solver = "scs" if "LogDet" in repr(problem.blocks) else "clarabel"
    solution = wb.solve(problem, solver, tol=1e-6)
    assert solution.status == "optimal"
    wb.write_proof(problem, solution, tmp_path / "proof.json")
    proven = wb.check_proof(tmp_path / "proof.json", problem=problem)
    assert (proven.lower, proven.upper) == (solution.lower_bound, solution.objective)
    assert proven.lower - 5e-7 <= optimum <= proven.upper + 5e-7
    assert proven.digest == problem.digest
