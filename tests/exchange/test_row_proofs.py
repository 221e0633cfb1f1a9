"""Proofs of problems with added rows and linear penalties."""

import json

import cvxpy as cp
import numpy as np
import pytest
from problems import instances
from problems.rows import BLOCKS, X, literal_optimum, rows_on, with_block

import workbench as wb
from workbench import checker
from workbench.exchange.proof_work import foreseen_steps


def proof_of(problem, path, solver="auto", **options):
    solution = wb.solve(problem, solver, **options)
    wb.write_proof(problem, solution, path)
    return solution, json.loads(path.read_text())


def checked(proof, path):
    path.write_text(json.dumps(proof))
    return wb.check_proof(path)


@pytest.mark.parametrize("shift", [0, -100])
@pytest.mark.parametrize("name", BLOCKS)
def test_a_proof_brackets_cvxpys_optimum(name, shift, tmp_path):
    base, additions, path = with_block(name), rows_on(name, shift), tmp_path / "proof.json"
    variant, optimum = wb.extend(base, additions), literal_optimum(base, additions)
    _, proof = proof_of(variant, path, tol=1e-5)
    proven = wb.check_proof(path, problem=variant)
    assert proven.exact_lower - 1e-6 <= optimum <= proven.exact_upper + 1e-6
    assert proven.upper - proven.lower <= 1e-3 and (proven.upper < 0) == (shift < 0)
    assert proven.digest == variant.digest != base.digest
    assert checker.SPENT.get() == pytest.approx(foreseen_steps(variant, proof), rel=0.05)


@pytest.mark.parametrize("name", BLOCKS)
def test_rough_solutions_on_badly_scaled_rows_have_true_proofs(name, tmp_path):
    def additions(model):
        model.add_constraint(model.distance[2] <= 2 * model.between(1, 17) + 1e7)
        model.add_constraint(model.residuals[0] <= 1e8)
        value = model.values[0]
        entry = value([1]) if name.startswith("order") else value[(1,) * value.ndim]
        model.add_constraint(entry == 0.25)
        model.add_penalty(1e-3 * model.distance[5] + entry / 3)

    base, path = with_block(name, X * [1e-5, 1, 1e3, 1] + [0, 0, 0, 1e9]), tmp_path / "proof.json"
    variant, found = wb.extend(base, additions), []
    for solver, options in (("auto", {"tol": 1e-3}), ("scs", {"max_iter": 50})):
        solution, _ = proof_of(variant, path, solver, **options)
        found.append(proven := wb.check_proof(path, problem=variant))
        assert proven.upper == pytest.approx(solution.objective)
        # Far from the optimum, a file and the verifier pay for a large stretch in different ways.
        assert solution.status != "optimal" or proven.lower == pytest.approx(proven.upper, 2e-3)
    assert max(one.exact_lower for one in found) <= min(one.exact_upper for one in found)


@pytest.mark.parametrize(
    "name", ["weights-l1", "dd-trace", "psd-l1", "psd-ridge", "order-2", "order-4"]
)
def test_no_multipliers_prove_more_than_the_optimum(name, tmp_path):
    base, additions, path = with_block(name), rows_on(name, -100), tmp_path / "proof.json"
    _, proof = proof_of(wb.extend(base, additions), path)
    optimum, rng, n_taken = literal_optimum(base, additions), np.random.default_rng(0), 0
    for size in np.tile([0, 1e-3, 0.1, 1, 10], 4):
        y = np.array(proof["added"]["multipliers"]) + size * rng.normal(size=3)
        own = [
            {k: x for k, x in one.items() if k != "tilt" or not size} for one in proof["witnesses"]
        ]
        if name in ("weights-l1", "dd-trace", "psd-l1") and size:
            own[0]["stretch"] = 64.0 * size
        added = {
            "multipliers": [abs(y[0]), y[1], abs(y[2])],
            "scale": proof["added"]["scale"] + 65 * size * ("stretch" in own[0]),
        }
        try:
            proven = checked(proof | {"lower": "-1e30", "added": added, "witnesses": own}, path)
        except wb.ProofError as error:
            assert str(error).startswith("lower bound")
        else:
            n_taken += 1
            assert proven.exact_lower <= optimum + 1e-6
    assert n_taken > 4


def changed(proof, keys, change):
    for key in keys[:-1]:
        proof = proof[key]
    proof[keys[-1]] = change(proof[keys[-1]])


ROWS, PENALTY = ("problem", "added", "rows"), ("problem", "added", "penalty")


@pytest.mark.parametrize(
    ("keys", "change", "message"),
    [
        ((*ROWS, 0, "constant"), lambda x: x + 5, "feasibility: .* added row 0"),
        ((*ROWS, 1, "constant"), lambda x: x - 1e-6, "feasibility: .* added row 1"),
        ((*ROWS, 1, "constant"), lambda x: x + 1e-6, "feasibility: .* added row 1"),
        ((*ROWS, 1, "allowance"), lambda x: 0.1, "lower bound: the multipliers prove"),
        ((*ROWS, 0, "constant"), lambda x: x - 0.1, "lower bound: the multipliers prove"),
        ((*ROWS, 1, "allowance"), lambda x: -x, "format: allowance"),
        ((*ROWS, 1, "equal"), int, "format: equal"),
        ((*ROWS, 1, "values", 0, 0, 0), lambda key: key[::-1], "format: a key"),
        ((*ROWS, 1, "values", 0, 0, 0), lambda key: [0, 1, 2], "format: the key"),
        ((*ROWS, 1, "values", 0), lambda own: own * 2, "format: the key .* comes twice"),
        ((*ROWS, 1, "values", 1), lambda _: [[[0], 1]], "format: the key"),
        ((*ROWS, 2, "pairs", 0, 0), lambda _: [10**6], "format: a key"),
        (ROWS, lambda rows: rows[:2], "format: the rows' multipliers"),
        ((*PENALTY, "constant"), lambda x: x + 0.1, "upper bound"),
        ((*PENALTY, "constant"), lambda x: x - 0.1, "lower bound"),
        (("added", "multipliers", 0), lambda _: -1e-9, "lower bound: an inequality's"),
        (("added", "multipliers", 1), lambda y: y + 5, "lower bound"),
        (("added", "scale"), lambda _: 0.5, "format: scale"),
        (("added",), lambda _: None, "format"),
        (("witnesses", 0), lambda own: own | {"stretch": 1}, "a stretch passes the scale"),
        (("witnesses", 0, "tilt", 0, 1), lambda x: x + 1e-6, "the stated tilt is too high"),
        (("lower",), lambda _: "0", "lower bound: the multipliers prove"),
    ],
)
def test_a_tampered_file_is_refused(keys, change, message, tmp_path):
    variant = wb.extend(with_block("psd-bound"), rows_on("psd-bound", -100))
    _, proof = proof_of(variant, path := tmp_path / "proof.json", "clarabel")
    changed(proof, keys, change)
    with pytest.raises(wb.ProofError, match=message):
        checked(proof, path)


def test_a_penalty_that_can_be_negative_gives_no_free_bound_of_0(tmp_path):
    base, path = with_block("dd-l1"), tmp_path / "proof.json"
    bare = {"lower": "0", "multipliers": None, "witnesses": None, "added": None}
    _, proof = proof_of(wb.extend(base, lambda m: m.add_penalty(m.values[0][0, 0])), path)
    assert checked(proof | bare, path).exact_lower == 0
    _, proof = proof_of(wb.extend(base, lambda m: m.add_penalty(1e3 * m.values[0][0, 1])), path)
    assert wb.check_proof(path).upper < 0
    with pytest.raises(wb.ProofError, match="format"):
        checked(proof | bare, path)


def test_the_verdict_names_the_rows_and_any_allowance(tmp_path):
    base, path = with_block("weights-bound"), tmp_path / "proof.json"
    strict = wb.extend(base, lambda m: m.add_constraint(m.values[0][1] >= 0.25))
    proof_of(strict, path)
    verdict = checker.verdict(wb.check_proof(path))
    assert "0.25 -1 * block 0[1] <= 0" in verdict and "ALLOWANCE" not in verdict
    proof_of(wb.extend(base, lambda m: m.add_constraint(m.values[0][1] == 0.25)), path)
    assert "ALLOWANCE: 1 row(s) may be broken" in checker.verdict(wb.check_proof(path))
    for other in (strict, base):
        with pytest.raises(wb.ProofError, match="differs in added"):
            wb.check_proof(path, problem=other)


def test_a_signed_penalty_above_an_l1_weight_keeps_its_bound(tmp_path):
    def additions(model):
        model.add_penalty(3 * (np.array([1, -1, 0, 0]) @ model.values[0] @ np.array([1, -1, 0, 0])))

    variant = wb.extend(with_block("psd-l1"), additions)
    solution, proof = proof_of(variant, path := tmp_path / "proof.json", "scs", max_iter=100)
    assert proof["added"]["scale"] > 1
    assert (
        solution.lower_bound
        <= wb.check_proof(path).lower
        <= literal_optimum(variant.base, additions)
    )


def test_a_hard_margin_and_linear_norms_have_proofs(tmp_path):
    base = wb.SCLMProblem([[0, 0], [0, 1], [1, 0]], [[0, 1, 2]], lambda_local=2)
    priced = wb.extend(
        base, lambda m: m.add_penalty(cp.norm1(m.shared) + 2 * cp.normNuc(m.local[0]))
    )
    proof_of(variant := wb.hard_margin(priced), path := tmp_path / "proof.json")
    proven = wb.check_proof(path, problem=variant)
    assert 1 - 1e-5 <= proven.exact_lower <= 1 <= proven.exact_upper <= 1 + 1e-5


def test_entries_of_a_wide_matrix_in_a_region_without_terms(tmp_path):
    rows, triplets = instances.data(n_features=90)
    for cone in ("dd", "psd"):
        base = wb.SCLMProblem(
            np.vstack([rows, rows[:1]]), triplets, [0] * 24 + [1], 0, [0, 1], cone=cone
        )
        variant = wb.extend(base, lambda m: m.add_penalty(m.local[1][3, 80] + m.local[0][1, 2]))
        proof_of(variant, path := tmp_path / "proof.json", "corrective-fw")
        proven = wb.check_proof(path, problem=variant)
        assert proven.lower <= base.zero_loss - 1 <= proven.upper <= proven.lower + 1e-3


@pytest.mark.parametrize("scale", [1, 1e-20])
def test_the_verdict_shows_a_loose_row_wherever_it_is(scale, tmp_path):
    def additions(model):
        model.add_constraint(*[model.values[0][1] == 0.25] * 6)

    _, proof = proof_of(wb.extend(with_block("weights-bound"), additions), path := tmp_path / "p")
    rows = proof["problem"]["added"]["rows"]
    values = [[[[0], 1e15 * scale], [[1], scale]], *rows[0]["values"][1:]]
    rows.append(rows[0] | {"constant": -1e30 * scale, "equal": False, "values": values})
    rows[-1]["allowance"] = 2000 * scale
    proof["added"]["multipliers"].append(0)
    verdict = checker.verdict(checked(proof, path))
    assert f"<= 0, to within {2000 * scale:.3g}" in verdict and "2e+03 times" in verdict
    assert scale < 1 or "each by up to 2e+03" in verdict


def test_a_set_that_a_row_names_twice_is_written_once(tmp_path):
    def additions(model):
        model.add_constraint(model.shapley[0] + model.values[0]([0]) >= 0.3)

    variant = wb.extend(with_block("order-2"), additions)
    solution, _ = proof_of(variant, path := tmp_path / "proof.json")
    assert wb.check_proof(path, problem=variant).upper == pytest.approx(solution.objective)
