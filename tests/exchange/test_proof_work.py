"""The writer foresees the checker's work, and writes no file that would be refused for it."""

import json

import numpy as np
import pytest
from problems import instances

import workbench as wb
from workbench import checker
from workbench.exchange import proof_work
from workbench.experiments.campaign.cases import IMPOSTORS_EVERY, draw

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")


def test_a_proof_that_the_checker_would_refuse_is_not_written(tmp_path):
    rng = np.random.default_rng(0)
    X, triplets = rng.normal(size=(1500, 200)), rng.integers(1500, size=(10_000, 3))
    problem = wb.LEMLProblem(X, triplets, order=2, reg=0, normalized=True, loss="smooth_hinge")
    solution = wb.solve(problem, tol=0.1)
    with pytest.raises(wb.TooLargeError, match="steps to check"):
        wb.write_proof(problem, solution, tmp_path / "proof.json")
    assert not list(tmp_path.iterdir())


def wide_text():
    X, triplets = instances.data(n_rows=80, n_features=400, n_triplets=300)
    return wb.SCLMProblem(instances.thinned(X, 0.05), triplets, np.arange(80) % 2)


@pytest.mark.parametrize("seed", [None, *(s for s in range(70) if s % IMPOSTORS_EVERY != 6)])
def test_the_checkers_work_is_foreseen(seed, tmp_path, monkeypatch):
    problem = wide_text() if seed is None else draw(seed).twin or draw(seed).problem
    wb.write_proof(problem, wb.solve(problem, max_iter=20), path := tmp_path / "proof.json")
    foreseen = proof_work.foreseen_steps(problem, json.loads(path.read_text()))
    monkeypatch.setattr(checker, "MAX_STEPS", foreseen * proof_work.SAFETY)
    wb.check_proof(path)
    monkeypatch.setattr(checker, "MAX_STEPS", foreseen / 1.1)
    with pytest.raises(wb.ProofError, match="size"):
        wb.check_proof(path)
