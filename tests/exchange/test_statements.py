"""A proof says which problem it is about, and can be held to one."""

import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest
from problems import instances
from scipy import sparse

import workbench as wb
from workbench import checker

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

X, TRIPLETS = instances.data()
SCLM = wb.SCLMProblem(X, TRIPLETS, lambda_global=0.3, lambda_local=0.2)
NUDGED = X.copy()
NUDGED[3, 2] = np.nextafter(X[3, 2], np.inf)
OTHERS = {
    "weights": SCLM.replace(weights=np.arange(30) >= 2),
    "margins": SCLM.replace(margin=0.5),
    "loss": SCLM.replace(loss="logistic"),
    "block 1's cone": SCLM.replace(cone="psd"),
    "block 0's reg, block 2's scale": SCLM.replace(lambda_global=1, floor=0.1),
    "block 0's table, block 1's table, block 2's table": wb.SCLMProblem(
        NUDGED, TRIPLETS, **SCLM.options
    ),
    "terms": wb.SCLMProblem(X, TRIPLETS[:, [0, 2, 1]], **SCLM.options),
    "blocks": wb.LEMLProblem(X, TRIPLETS, order=2, loss="smooth_hinge"),
}


@pytest.fixture
def proof(tmp_path):
    def written(problem):
        wb.write_proof(problem, wb.solve(problem, tol=1e-3), tmp_path / "proof.json")
        return tmp_path / "proof.json"

    return written


@pytest.mark.parametrize("part", OTHERS)
def test_a_proof_of_another_problem_is_refused_by_the_part_that_differs(part, proof):
    path = proof(other := OTHERS[part])
    assert wb.check_proof(path, problem=other).digest == other.digest != SCLM.digest
    with pytest.raises(wb.ProofError, match=f"^problem: .* differs in {part}\\.$"):
        wb.check_proof(path, problem=SCLM)


def test_the_description_shows_what_made_a_problem_easier(proof):
    plain, weighted, narrow = (
        wb.check_proof(proof(one)).problem for one in (SCLM, OTHERS["weights"], OTHERS["margins"])
    )
    assert "1. matrix on 5 columns, in region 0: cone = dd, reg = trace(bound = 0.4)" in plain
    assert plain.endswith("margins = 1, weights = 1")
    assert weighted.endswith("weights = 0 to 1 (2 at 0)") and "margins = 0.5," in narrow


def test_the_digest_is_the_one_that_the_manual_specifies():
    table = hashlib.sha256(b'{"columns":2,"rows":[[],[[1,0.5]],[[0,2]]]}').hexdigest()
    spelt = (
        '{"alpha":1,"blocks":[{"kind":"weights","options":{"power":2,"reg":{"kind":"l1",'
        '"weight":1e-07}},"region":null,"table":"' + table + '"}],"loss":"hinge","margins":[1],'
        '"pull":0,"regions":[0,0,0],"rows":3,"shifts":[0],"terms":[[0,1,0,2]],"weights":[1]}'
    )
    rows = np.array([[0, -0.0], [0, 0.5], [2, 0]])
    for stored in (rows, sparse.csr_array(rows)):
        problem = wb.Problem(stored, [[0, 1, 2]], [wb.Weights(wb.L1(1e-7))])
        assert problem.digest == hashlib.sha256(spelt.encode()).hexdigest()


def test_the_checker_prints_that_digest_however_the_file_is_spelt(proof):
    problem = wb.HybridProblem(X, TRIPLETS, U=np.maximum(X, 0), fixed=X[:, :2])
    content = json.loads((path := proof(problem)).read_text())
    content["problem"]["margins"] = [int(one) for one in content["problem"]["margins"]]
    path.write_text(json.dumps(content, sort_keys=True, indent=1))
    command = [sys.executable, "-S", checker.__file__, path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.endswith(f"SHA-256 of the problem: {problem.digest}\n")
    assert "1. weights on 5 columns" in printed and "2. fixed on 2 columns" in printed


@pytest.mark.parametrize("kind", [wb.LEML, wb.SCLM, wb.HybridLearner])
@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_saving_and_exporting_keep_the_digest(kind, suffix, tmp_path):
    model = kind(n_rounds=1).fit(X, np.arange(24) % 2, sample_weight=1 + np.arange(24) % 3)
    wb.save(model, tmp_path / "m.wb")
    wb.export(model.problem_, tmp_path / f"p{suffix}")
    again = wb.load(tmp_path / "m.wb").problem_, wb.read_problem(tmp_path / f"p{suffix}")
    assert {one.digest for one in again} == {model.problem_.digest}


def test_a_problem_with_additions_does_not_pass_for_its_base(proof):
    extended = wb.extend(SCLM, lambda model: model.add_constraint(model.shared[0] <= 0.1))
    with pytest.raises(wb.ProofError, match="differs in added"):
        wb.check_proof(proof(SCLM), problem=extended)
    assert extended.digest != SCLM.digest
    with pytest.raises(TypeError, match="proof format"):
        _ = wb.extend(SCLM, lambda model: model.add_penalty(model.shared[0] ** 2)).digest


def test_a_named_model_has_the_digest_of_its_blocks():
    local = wb.Matrix(wb.Trace(bound=0.4), "dd", region=0)
    blocks = [wb.Weights(wb.Trace(bound=0.3)), local, wb.Fixed(0)]
    assert wb.Problem(X, TRIPLETS, blocks, loss="smooth_hinge").digest == SCLM.digest


def test_a_model_in_place_of_its_problem_is_told_the_way(proof):
    with pytest.raises(TypeError, match="a fitted model's problem_"):
        wb.check_proof(proof(SCLM), problem=wb.SCLM())
