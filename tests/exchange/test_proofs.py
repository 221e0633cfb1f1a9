"""The checker: it stands alone, accepts true proofs, and refuses all others."""

import ast
import json
import shutil
import subprocess
import sys
from contextlib import suppress
from fractions import Fraction
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from problems import instances, literal

import workbench as wb
from workbench import checker

pytestmark = pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")

PROBLEMS = {
    "atoms": instances.leml(order=3, reg=0.01, normalized=True, floor=0.1),
    "table": instances.leml(order=4, reg=0.01, normalized=True, floor=0.1, loss="smooth_hinge"),
    "dd": instances.sclm(density=0.9),
    "trace": instances.sclm(cone="psd"),
    "l1": instances.sclm(cone="psd", norm="l1", loss="logistic"),
}
TABLE, OPTIONS = ["problem", "tables", 0], ["problem", "blocks", 0, "options"]
FIXTURES = instances.CASES.parent / "fixtures"


@cache
def solved(name):
    return wb.solve(PROBLEMS[name], tol=1e-8)


@pytest.fixture
def tampered(tmp_path):
    """Checks a proof after `change` has replaced the item at `place`."""

    def check(name, place, change):
        wb.write_proof(PROBLEMS[name], solved(name), path := tmp_path / "proof.json")
        proof = json.loads(path.read_text())
        holder = reduce(getitem, place[:-1], proof)
        holder[place[-1]] = change(
            holder.get(place[-1]) if isinstance(holder, dict) else holder[place[-1]]
        )
        path.write_text(json.dumps(proof))
        return wb.check_proof(path)

    return check


def scaled(factor):
    def change(item):
        if isinstance(item, str):
            return (
                str(Fraction(item) * Fraction(factor))
                if "/" in item
                else repr(float(item) * factor)
            )
        if isinstance(item, dict):
            return item | {"values": change(item["values"])}
        return [change(one) for one in item] if isinstance(item, list) else item * factor

    return change


@pytest.mark.parametrize(("name", "problem", "optimum"), list(instances.reference_cases()))
def test_the_reference_optima_are_proven(name, problem, optimum, tmp_path):
    wb.write_proof(problem, wb.solve(problem, tol=1e-7), tmp_path / "proof.json")
    proven = wb.check_proof(tmp_path / "proof.json")
    assert proven.lower - 5e-7 <= optimum <= proven.upper + 5e-7
    assert proven.upper - proven.lower <= 1e-7 * problem.zero_loss
    assert type(proven.exact_lower) is type(proven.exact_upper) is Fraction


@pytest.mark.parametrize("problem", instances.varied())
def test_the_exact_bounds_are_those_of_the_literal_model(problem, tmp_path):
    solution = wb.solve(problem, "clarabel", max_iter=6)
    wb.write_proof(problem, solution, tmp_path / "proof.json")
    proven = wb.check_proof(tmp_path / "proof.json")
    assert proven.exact_upper == pytest.approx(literal.objective(problem, solution.metric))
    dual = max(literal.dual_value(problem, solution.multipliers), 0)
    assert proven.exact_lower <= dual + 1e-6
    assert not problem.has_atoms or proven.exact_lower == pytest.approx(dual, abs=1e-5)


@pytest.mark.parametrize("norm", ["trace", "l1"])
def test_the_checkers_pruned_search_misses_no_pair(norm, tmp_path):
    X, triplets = instances.data(40, 150, 80)
    X = instances.thinned(X * np.random.default_rng(0).lognormal(0, 1, 150), 0.2)
    problem = wb.SCLMProblem(X, triplets, None, 0, 0.003, norm=norm)
    solution = wb.solve(problem, "fw", max_iter=2)
    wb.write_proof(problem, solution, tmp_path / "proof.json")
    assert solution.lower_bound > 1
    assert wb.check_proof(tmp_path / "proof.json").exact_lower == pytest.approx(
        solution.lower_bound
    )


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize(
    ("place", "change", "step"),
    [
        (["lower"], scaled(1 + 1e-6), "lower bound"),
        (["upper"], scaled(1 - 1e-9), "upper bound"),
        (["multipliers"], scaled(0.9), "lower bound"),
        (["multipliers", 0], lambda u: 1.5, "lower bound: a multiplier is no slope"),
        (["multipliers", 0], lambda u: -1e-9, "lower bound: a multiplier is no slope"),
        ([*TABLE, "rows"], scaled(1.01), "(upper|lower) bound"),
        (["problem", "margins"], scaled(1.001), "upper bound"),
        (["problem", "weights"], scaled(0.999), "lower bound"),
        (["problem", "terms"], lambda terms: [[c, d, a, b] for a, b, c, d in terms], "upper bound"),
    ],
)
def test_a_tampered_proof_fails_at_its_step(name, place, change, step, tampered):
    with pytest.raises(wb.ProofError, match=f"^{step}"):
        tampered(name, place, change)


@pytest.mark.parametrize("name", PROBLEMS)
def test_one_changed_row_of_x(name, tampered):
    row = int(PROBLEMS[name].triplets[np.argmax(solved(name).multipliers), 1])
    with pytest.raises(wb.ProofError, match="bound"):
        tampered(name, [*TABLE, "rows", row], lambda x: [3.0] * PROBLEMS[name].n_features)


def bumped(mask, amount):
    return lambda values: [x + amount * (mask == S) for S, x in enumerate(values)]


@pytest.mark.parametrize(
    ("name", "place", "change", "message"),
    [
        ("atoms", ["points", 0, "scale"], scaled(1 + 2**-52), r"feasibility: f\(V\) is 1.0"),
        ("atoms", ["points", 0, "atoms", 0, 2], scaled(-1), "feasibility: .* negative weight"),
        ("atoms", ["points", 0, "atoms", 0, 0], lambda T: [0, 1, 2, 3], "feasibility: .* no atom"),
        ("atoms", ["points", 0, "atoms", 0], lambda atom: [[0, 1], 2, atom[2]], "no atom"),
        ("atoms", [*OPTIONS, "order"], lambda order: 4, "needs a witness"),
        ("table", ["points", 0, "scale"], scaled(1 - 2**-52), r"feasibility: f\(V\) is not 1"),
        ("table", ["points", 0, "values"], bumped(0, 1), r"feasibility: f\(∅\) = 0"),
        ("table", ["points", 0, "values"], bumped(3, 2**56), "feasibility: f is not submodular"),
        ("table", [*OPTIONS, "order"], lambda order: 3, "the order of f is above 3"),
        ("table", [*OPTIONS, "family"], lambda family: "coverage", "by its atoms"),
        ("table", ["witnesses", 0, "squares"], scaled(0.5), "lower bound: the multipliers prove"),
        ("table", ["witnesses", 0, "squares"], scaled(-1), "squares must be at least 0"),
        ("table", ["witnesses", 0, "walsh"], lambda w: {"at": [1], "values": [1]}, "Walsh term"),
        ("dd", ["points", 0], lambda g: [0.3, 1e-300, 0, 0], "feasibility: .* bound, in block 0"),
        ("dd", ["points", 0], scaled(-1), "feasibility: a weight is negative"),
        ("dd", ["points", 0], scaled(0.9), "upper bound"),
        ("dd", ["points", 1, 0, 0], scaled(1.001), "feasibility: .* bound, in block 1"),
        ("dd", ["points", 1, 0, 1], lambda v: [1, 0.5, 0, 0], "not e_i or e_i ± e_j"),
        ("dd", ["problem", "blocks", 1, "options", "cone"], lambda cone: "psd", "a witness must"),
        ("trace", ["points", 2, 0, 0], scaled(-1), "negative weight, in block 2"),
        ("trace", ["witnesses", 1, "shift"], scaled(1 - 1e-6), "lower bound: the factor leaves"),
        ("trace", ["witnesses", 1, "factor"], scaled(1.001), "lower bound: the factor leaves"),
        ("trace", ["witnesses", 1, "scales"], scaled(0), "scales must be at least"),
        ("l1", ["points", 1], lambda atoms: [[0.04, [1, 1, 1, 1]]], "its bound, in block 1"),
        ("l1", ["witnesses", 1, "factor"], scaled(0.5), "lower bound: the multipliers prove"),
    ],
)
def test_a_tampered_point_or_witness(name, place, change, message, tampered):
    with pytest.raises(wb.ProofError, match=message):
        tampered(name, place, change)


def test_a_weaker_claim_still_follows(tampered):
    proven = tampered("dd", ["lower"], lambda claim: "0.1")
    assert Fraction(proven.lower) <= Fraction(1, 10) < Fraction(np.nextafter(proven.lower, 1))


def places(item, place=()):
    children = (
        item.items()
        if isinstance(item, dict)
        else enumerate(item[:1])
        if isinstance(item, list)
        else ()
    )
    for key, child in children:
        yield (*place, key)
        yield from places(child, (*place, key))


@pytest.mark.parametrize("name", PROBLEMS)
def test_junk_anywhere_is_refused_or_harmless(name, tmp_path):
    wb.write_proof(PROBLEMS[name], solved(name), path := tmp_path / "proof.json")
    text, refused = path.read_text(), 0
    for place in places(json.loads(text)):
        for junk in (None, True, "1e999999999", [], {}, [[]], -1, 10**30, 1e308, float("nan")):
            proof = json.loads(text)
            reduce(getitem, place[:-1], proof)[place[-1]] = junk
            path.write_text(json.dumps(proof))
            try:
                assert wb.check_proof(path).lower == solved(name).lower_bound
            except wb.ProofError:
                refused += 1
    assert refused > 300


@pytest.mark.parametrize(
    "problem",
    [
        *PROBLEMS.values(),
        instances.sclm(cone="psd", lambda_local=[0, 0.2]),
        instances.sclm(cone="psd", norm="l1", lambda_local=[0, 0.2]),
        instances.sclm(cone="psd", lambda_local=0),
        wb.HybridProblem(*instances.data()),
        *sorted(FIXTURES.glob("v1-proof-*.json")),
    ],
)
def test_no_part_of_a_file_is_left_unread(problem, tmp_path):
    if isinstance(problem, Path):
        shutil.copy(problem, path := tmp_path / "proof.json")
    else:
        wb.write_proof(problem, wb.solve(problem, tol=1e-3), path := tmp_path / "proof.json")
    wb.check_proof(path)
    text = path.read_text()
    for place in places(json.loads(text)):
        proof = json.loads(text)
        reduce(getitem, place[:-1], proof)[place[-1]] = {"remark": "proven for all data"}
        path.write_text(json.dumps(proof))
        with pytest.raises(wb.ProofError):
            wb.check_proof(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON"),
        (b"\xff\x00\xfe", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "no proof file"),
        (b'{"format": "metric-workbench-proof", "version": 3}', "version must be 1 to 2"),
        (b'{"format": "metric-workbench-proof", "version": true}', "version must be 1 to 2"),
        (b'{"format": "metric-workbench-proof", "version": 1}', "exactly the keys"),
        (b'{"lower": "0", "lower": "9"}', "repeats a key"),
    ],
    ids=range(8),
)
def test_malformed_files(content, message, tmp_path):
    (tmp_path / "proof.json").write_bytes(content)
    with pytest.raises(wb.ProofError, match=f"^format: .*{message}"):
        wb.check_proof(tmp_path / "proof.json")


def test_a_key_that_the_checker_would_ignore_is_refused(tampered):
    with pytest.raises(wb.ProofError, match="exactly the keys"):
        tampered("dd", ["problem", "constraints"], lambda absent: [])


def restated(problem, table, **options):
    """A statement of one block, with this table and these options changed."""
    (block,) = problem["blocks"]
    return problem | {
        "tables": [table],
        "blocks": [block | {"options": block["options"] | options}],
    }


def test_oversize_files_and_work(tampered, tmp_path, monkeypatch):
    def widened(problem):
        X = [{"at": list(range(5)), "values": row} for row in problem["tables"][0]["rows"]]
        return restated(problem, {"columns": 900, "rows": X}, floor=0, normalized=False, reg=0)

    with pytest.raises(wb.ProofError, match=r"^size: checking takes"):
        tampered("atoms", ["problem"], widened)
    monkeypatch.setattr(checker, "MAX_BYTES", 3000)
    with pytest.raises(wb.ProofError, match=r"^size: the file"):
        wb.check_proof(tmp_path / "proof.json")
    with pytest.raises(wb.TooLargeError, match="checker's limit"):
        wb.write_proof(PROBLEMS["dd"], solved("dd"), tmp_path / "other.json")
    assert not (tmp_path / "other.json").exists()


def test_another_problems_solution_gives_a_true_proof(tmp_path):
    problem = PROBLEMS["dd"].replace(margin=3, lambda_local=0.5)
    wb.write_proof(problem, solved("dd"), tmp_path / "proof.json")
    proven = wb.check_proof(tmp_path / "proof.json")
    assert proven.lower <= literal.optimum(problem) <= proven.upper


def test_the_checker_stands_alone(tmp_path):
    tree = ast.parse(Path(checker.__file__).read_text(encoding="utf-8"))
    imported = [n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)]
    imported += [a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names]
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names

    wb.write_proof(PROBLEMS["l1"], solved("l1"), tmp_path / "good.json")
    (tmp_path / "bad.json").write_text("{}")
    for script in (checker.__file__, shutil.copy(checker.__file__, tmp_path)):
        for name, status, word in (
            ("good", 0, "PROVEN: "),
            ("bad", 1, "NOT PROVEN"),
            ("none", 1, "NOT"),
        ):
            command = [sys.executable, "-S", script, f"{name}.json"]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == status
            assert (done.stdout + done.stderr).startswith(word)


@pytest.mark.parametrize("name", PROBLEMS)
def test_version_1_proofs_still_check(name):
    proven = wb.check_proof(FIXTURES / f"v1-proof-{name}.json")
    assert proven.lower <= solved(name).objective and solved(name).lower_bound <= proven.upper


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v1-proof-*.json")), ids=lambda one: one.stem)
def test_junk_in_a_file_of_version_1_is_refused_or_harmless(path, tmp_path):
    text, lower = path.read_text(), wb.check_proof(path).lower
    for place in places(json.loads(text)):
        for junk in (None, True, [], {}, -1, 1e308):
            proof = json.loads(text)
            reduce(getitem, place[:-1], proof)[place[-1]] = junk
            (tmp_path / "proof.json").write_text(json.dumps(proof))
            with suppress(wb.ProofError):
                assert wb.check_proof(tmp_path / "proof.json").lower == lower


def test_cnae9_is_proven(paper_data, tmp_path):
    from workbench.experiments.benchmarks import inputs

    problem = inputs.text_problem(*inputs.text("cnae9"))
    solution = wb.solve(problem, tol=1e-4)
    wb.write_proof(problem, solution, tmp_path / "proof.json")
    assert wb.check_proof(tmp_path / "proof.json").exact_lower == pytest.approx(
        solution.lower_bound, 1e-8
    )


@pytest.mark.parametrize("cone", ["dd", "psd"])
def test_work_adds_up_over_regions(tampered, cone):
    def widened(problem):
        table = {"columns": 1_000_000 if cone == "dd" else 1000}
        table["rows"] = [{"at": [], "values": []}] * problem["rows"]
        block = problem["blocks"][1] | {"options": problem["blocks"][1]["options"] | {"cone": cone}}
        return problem | {"tables": [table], "blocks": [block | {"region": k} for k in range(100)]}

    with pytest.raises(wb.ProofError, match=r"^size: checking takes"):
        tampered("dd", ["problem"], widened)


def test_long_numbers_are_refused_before_they_are_made(tampered):
    def tiny(problem):
        X = [[5e-324 * (k + 1)] * 5 for k in range(problem["rows"])]
        return restated(problem, {"columns": 5, "rows": X}, power=63.5)

    with pytest.raises(wb.ProofError, match=r"^size: checking takes"):
        tampered("atoms", ["problem"], tiny)
