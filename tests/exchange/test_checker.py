"""The checker alone, on files of format 2 whose optimum is worked out by hand.

There is one triplet. On CROSS its near pair differs by (1, −1) and its far pair by (1, 1), so a
matrix leaves the residual 1 − 4·M_01. On LINE they differ by 1 and 2 in two equal columns.
"""

import copy
import json
import math
from fractions import Fraction
from functools import reduce
from operator import getitem

import numpy as np
import pytest

from workbench import checker

CROSS, LINE = [[0, 0], [1, -1], [1, 1]], [[0, 0], [1, 1], [2, 2]]
NO_FACTOR = {"factor": [[], []], "scales": [1, 1]}


def trace(matrix=None, **amount):
    return {"kind": "trace", "matrix": matrix, **amount}


def block(kind, rows, point, witness=None, region=None, definite=None, **options):
    table = {"columns": len(rows[0]), "rows": rows}
    return {"kind": kind, "region": region, "options": options}, table, point, witness, definite


def matrix(reg, m, witness=None, cone="psd", rows=CROSS, **more):
    """A block at the point that has m in every entry."""
    return block("matrix", rows, [[m, [1, 1]]], witness, reg=reg, cone=cone, **more)


def proof_of(u, *blocks, **problem):
    """A file whose claims are so weak that only its points and witnesses can be at fault."""
    stated, tables, points, witnesses, definite = map(list, zip(*blocks, strict=True))
    terms = {"terms": [[0, 1, 0, 2]], "margins": [1], "shifts": [0], "weights": [1]}
    plain = {"rows": 3, "regions": [0, 0, 0], "loss": "hinge", "alpha": 1, "pull": 0, **terms}
    layout = {"tables": tables, "blocks": [one | {"table": k} for k, one in enumerate(stated)]}
    return {
        "format": checker.FORMAT,
        "version": 2,
        "lower": "0",
        "upper": "1e99",
        "problem": plain | layout | problem,
        "points": points,
        "multipliers": [u],
        "witnesses": [one or {} for one in witnesses],
        "definite": definite,
    }


def logdet():
    """The minimum of 10·(tr M − log det M − 2) + ⟨G, M⟩ is at M = (I + G/10)⁻¹."""
    A = np.array([[10.0, -2], [-2, 10]])
    atoms = [[1, row] for row in np.linalg.cholesky(np.linalg.inv(A / 10)).T.tolist()]
    F = np.linalg.cholesky(A - 1e-12 * np.eye(2)).tolist()
    witness = {"factor": [F[0][:1], F[1]], "scales": [1, 1]}
    return block("matrix", CROSS, atoms, witness, reg={"kind": "logdet", "weight": 10}, cone="psd")


def weights(reg, w, power=2, **more):
    return block("weights", [[0], [1], [2]], [w], reg=reg, power=power, **more)


def submodular(reg, **more):
    options = {"order": 1, "cost": None, "power": 2, "floor": 0, "family": "submodular"}
    options |= {"reg": reg, "monotone": True, "normalized": False}
    point = {"scale": "1/3", "atoms": [[[0], 1, 1]]}
    return block("submodular", [[0], [1], [2]], point, **options, **more)


L1, RIDGE = {"kind": "l1"}, {"kind": "ridge", "weight": 16, "center": 0}
ACROSS, COST = {"factor": [[1], [-1]]}, [[2, 1], [1, 2]]
IDLE = {**NO_FACTOR, "idle": [[1, [0, 1], ["1", "-1"]]], "stretch": 2**-40}
ABOVE_A_THIRD = math.nextafter(1 / 3, 1)
CASES = {
    "trace bound": (1 / 2, proof_of(1, matrix(trace(bound=0.25), 1 / 8, NO_FACTOR | {"shift": 2}))),
    "trace weight": (1 / 2, proof_of(0.5, matrix(trace(weight=1), 1 / 4, NO_FACTOR))),
    "trace of CM": (
        3 / 4,
        proof_of(0.75, matrix(trace(COST, weight=0.5), 1 / 4, NO_FACTOR, definite=NO_FACTOR)),
    ),
    "bound on CM": (
        3 / 4,
        proof_of(1, matrix(trace(COST, bound=0.375), 1 / 16, NO_FACTOR | {"shift": 2 / 3 + 1e-15})),
    ),
    "l1 bound": (1 / 2, proof_of(1, matrix(L1 | {"bound": 0.5}, 1 / 8, ACROSS))),
    "l1 weight": (
        1 / 4,
        proof_of(0.25, matrix(L1 | {"weight": 0.25}, 1 / 4, {"factor": [[0.5], [-0.5]]})),
    ),
    "dd trace": (1 / 2, proof_of(0.5, matrix(trace(weight=1), 1 / 4, cone="dd"))),
    "dd l1": (1 / 2, proof_of(1, matrix(L1 | {"bound": 0.5}, 1 / 8, cone="dd"))),
    "ridge": (7 / 8, proof_of(1, matrix(RIDGE, 1 / 16, ACROSS))),
    "logdet": (1 + 10 * math.log(0.96), proof_of(1, logdet())),
    "pull alone": (
        Fraction(1, 3),
        proof_of(ABOVE_A_THIRD, matrix(None, 1 / 12, IDLE, rows=LINE), pull=1),
    ),
    "weights bound": (1 / 4, proof_of(1, weights(trace(bound=0.25), 1 / 4))),
    "weights cost": (1 / 2, proof_of(0.5, weights(trace([2], weight=0.25), 1, power=1))),
    "weights ridge": (19 / 32, proof_of(1, weights(RIDGE | {"center": 3 / 8}, 7 / 16, power=1))),
    "weights logdet": (
        4 - 2 * math.log(2),
        proof_of(1, weights({"kind": "logdet", "weight": 2}, 2, power=1), margins=[4]),
    ),
    "broken power": (
        1 - (8**0.5 - 1) / 4,
        proof_of(1, weights(L1 | {"bound": 0.25}, 1 / 4, power=1.5)),
    ),
    "mixture": (
        1 / 4,
        proof_of(0.25, block("mixture", [[1, 3], [5, 4]], [0.25, 0], reg=trace(weight=1))),
    ),
    "stretched submodular": (
        Fraction(1, 3),
        proof_of(ABOVE_A_THIRD, submodular(1, witness={"stretch": 2**-40})),
    ),
    "sum": (
        1 / 8,
        proof_of(
            1,
            matrix(trace(bound=0.25), 1 / 8, {"ceilings": [1, -1]}, cone="dd", region=0),
            block("fixed", LINE, None, scale=1 / 16),
            weights(None, 7, region=1),
            regions=[0, 1, 1],
        ),
    ),
}


@pytest.fixture
def check(tmp_path):
    def checked(proof, *place, to=None):
        """Checks a file after the item at `place`, if any, has been replaced."""
        if place:
            proof = json.loads(json.dumps(proof))
            reduce(getitem, place[:-1], proof)[place[-1]] = to
        (tmp_path / "proof.json").write_text(json.dumps(proof))
        return checker.check(tmp_path / "proof.json")

    return checked


def places(item, place=()):
    """Where each part of a file is, with the part."""
    keys = item if type(item) is dict else range(len(item)) if type(item) is list else ()
    for key in keys:
        yield (*place, key), item[key]
        yield from places(item[key], (*place, key))


@pytest.mark.parametrize("name", CASES)
def test_both_bounds_meet_the_optimum(name, check):
    optimum, proof = CASES[name]
    proven = check(proof)
    assert type(proven.exact_lower) is type(proven.exact_upper) is Fraction
    assert proven.exact_lower <= proven.exact_upper
    assert (proven.exact_lower, proven.exact_upper) == pytest.approx((optimum, optimum), abs=1e-11)


@pytest.mark.parametrize("name", CASES)
def test_no_other_evidence_proves_more_than_the_optimum(name, check):
    (optimum, proof), rng = CASES[name], np.random.default_rng(0)
    spots = [at for at, x in places(proof) if type(x) in (int, float) and at[0] != "problem"][1:]
    for _ in range(200):
        other = json.loads(json.dumps(proof))
        for at in (spots[k] for k in rng.integers(len(spots), size=2)):
            holder = reduce(getitem, at[:-1], other)
            holder[at[-1]] *= float(rng.choice([-1, 0, 0.5, 0.999, 1.001, 2]))
        try:
            proven = check(other)
        except checker.ProofError:
            continue
        assert proven.exact_lower - 1e-14 <= optimum <= proven.exact_upper + 1e-14


@pytest.mark.parametrize("name", CASES)
def test_no_part_of_a_file_is_left_unread(name, check):
    proof = CASES[name][1]
    for place, part in places(proof):
        extra = [part | {"remark": 0}] if type(part) is dict else []
        for junk in ({"remark": "proven for all data"}, "junk", float("nan"), *extra):
            with pytest.raises(checker.ProofError):
                check(proof, *place, to=junk)
        if type(part) in (int, float):
            with pytest.raises(checker.ProofError):
                check(proof, *place, to=True)


@pytest.mark.parametrize("name", CASES)
def test_odd_values_never_crash_the_checker(name, check):
    proof = CASES[name][1]
    for place, _ in places(proof):
        for odd in (None, [], {}, [[]], 0, -1, 10**30, 1e308, 5e-324):
            try:
                proven = check(proof, *place, to=odd)
            except checker.ProofError:
                continue
            assert proven.exact_lower <= proven.exact_upper


WITNESS, REG = ("witnesses", 0), ("problem", "blocks", 0, "options", "reg")


@pytest.mark.parametrize(
    ("name", "place", "to", "message"),
    [
        ("trace bound", ("points", 0, 0, 0), 0.126, "feasibility: the point passes its bound"),
        ("bound on CM", ("points", 0, 0, 0), 0.063, "feasibility: the point passes its bound"),
        ("trace weight", ("multipliers", 0), 0.501, "lower bound: the factor leaves row 0"),
        ("trace of CM", (*REG, "matrix"), [[2, 3], [3, 2]], "row 0 of C undominated"),
        ("trace of CM", (*REG, "matrix"), [[2, 1], [0, 2]], "format: C ≠ Cᵀ"),
        ("trace of CM", ("definite", 0), None, "format: definite must be an object"),
        ("l1 weight", ("multipliers", 0), 0.251, "the minimum over the cone is −∞"),
        ("dd trace", ("multipliers", 0), 0.501, "the minimum over the cone is −∞"),
        ("dd trace", WITNESS, NO_FACTOR, "format: .* exactly the keys"),
        ("dd trace", REG, RIDGE, "the cone dd takes only"),
        ("logdet", ("points", 0), [[1, [1, 0]]], "feasibility: the point is singular"),
        ("logdet", ("points", 0), [[1, [1, 1]], [1, [1, 1]]], "upper triangular"),
        ("logdet", ("points", 0, 0, 0), 0, "upper triangular"),
        ("logdet", (*WITNESS, "factor"), [[1, 1], [0, 1]], "not lower triangular"),
        ("pull alone", (*WITNESS, "stretch"), 0, "lower bound: the factor leaves"),
        ("pull alone", (*WITNESS, "idle", 0, 2), ["1", "-2"], "column 1 is not idle"),
        ("pull alone", (*WITNESS, "idle", 0), [1, [], []], "needs the kept ones alone"),
        (
            "pull alone",
            (*WITNESS, "idle"),
            [[j, [0, 1], ["1", "-1"]] for j in (0, 1)],
            "needs the kept ones alone",
        ),
        ("weights logdet", ("points", 0), [0], "feasibility: the point is singular"),
        ("weights logdet", (*REG, "weight"), 1, "lower bound: the minimum is −∞"),
        ("weights cost", (*REG, "matrix"), [0], "matrix must be at least"),
        ("mixture", ("problem", "tables", 0, "rows", 0, 0), -1, "a stated distance is negative"),
        ("sum", ("problem", "blocks", 2, "region"), 0, "−∞, in block 2"),
        ("sum", ("problem", "blocks", 1, "table"), 0, "a table is unused"),
    ],
)
def test_a_false_step_is_named(name, place, to, message, check):
    with pytest.raises(checker.ProofError, match=message):
        check(CASES[name][1], *place, to=to)


def test_a_bound_of_zero_leaves_the_null_space_of_its_matrix_free(check):
    """Every multiple of 11ᵀ is feasible, so the optimum is 0. At M = 0 alone it would be 1."""
    proof = proof_of(1, matrix(trace([[1, -1], [-1, 1]], bound=0), 1 / 4))
    with pytest.raises(checker.ProofError, match="a witness must be"):
        check(proof)
    with pytest.raises(checker.ProofError, match="undominated"):
        check(proof, *WITNESS, to=NO_FACTOR | {"shift": 1e9})
    assert check(proof_of(1, matrix(trace(bound=0), 0))).exact_lower == 1


def test_a_stretch_is_paid_for(check):
    proof = copy.deepcopy(CASES["dd trace"][1]) | {"multipliers": [1]}
    assert check(proof, *WITNESS, to={"stretch": 1}).exact_lower == Fraction(1, 2)


def test_a_bound_of_zero_needs_no_multipliers_but_still_a_penalty_that_is_never_negative(check):
    proof = CASES["trace of CM"][1] | {"multipliers": None, "witnesses": None}
    assert check(proof).exact_lower == 0
    with pytest.raises(checker.ProofError, match="of C undominated"):
        check(proof, *REG, "matrix", to=[[2, -3], [-3, 2]])


def test_the_digest_ignores_how_tables_are_stored_and_shared(check):
    proof = proof_of(1, matrix(trace(bound=0), 0), block("fixed", CROSS, None, scale=0))
    shared = copy.deepcopy(proof)
    sparse = [{"at": [], "values": []}, {"at": [0, 1], "values": [1.0, -1.0]}, [1, 1.0]]
    shared["problem"]["tables"] = [{"rows": sparse, "columns": 2}]
    shared["problem"]["blocks"][1]["table"] = 0
    assert check(shared).digest == check(proof).digest
    assert check(proof, "problem", "tables", 1, "rows", 0, 0, to=1e-9).digest != check(proof).digest
