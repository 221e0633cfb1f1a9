"""Exported problems and proofs that commit 13ed2fc wrote. They must never be written again.

Each problem is there as .npz and .mat, with a proof that the same commit wrote of it.
"""

from pathlib import Path

import pytest

import workbench as wb

FOLDER = Path(__file__).parents[1] / "fixtures" / "v1-exports"
NAMES = ["leml-atoms", "leml-cost", "leml-pairs", "sclm-sparse", "sclm-psd", "sclm-l1", "hybrid"]


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
@pytest.mark.parametrize("name", NAMES)
def test_an_exported_problem_is_still_the_one_that_was_proven(name, suffix):
    problem = wb.read_problem(FOLDER / f"{name}{suffix}")
    proven = wb.check_proof(FOLDER / f"{name}.json", problem=problem)
    solution = wb.solve(problem)
    assert solution.lower_bound <= proven.upper and proven.lower <= solution.objective
    assert solution.objective == pytest.approx(proven.upper, rel=1e-4)
