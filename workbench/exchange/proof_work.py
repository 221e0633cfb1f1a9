"""The work that the checker will count for a proof, added up before the file is written."""

from typing import Any

import numpy as np

from workbench import checker
from workbench._checks import TooLargeError
from workbench.blocks.bound import Linear
from workbench.blocks.proof import Digits, Work
from workbench.problems import Problem
from workbench.problems.statement import pieces_of

SAFETY = 1.05  # the lengths of the numbers are known only to a few bits


def require_checkable(problem: Problem, proof: dict[str, Any], listed: Problem) -> None:
    width = max(table["columns"] for table in proof["problem"]["tables"])
    if width > checker.MAX_FEATURES:
        fault = f"has {width:,} features, past the checker's limit of {checker.MAX_FEATURES:,}"
    elif (steps := SAFETY * _all_steps(problem, proof, listed)) > checker.MAX_STEPS:
        fault = (
            f"takes {steps:.1e} steps to check, past the checker's limit of {checker.MAX_STEPS:.0e}"
        )
    else:
        return
    raise TooLargeError(
        f"This proof {fault}. Use fewer features or triplets. wb.verify rechecks a solution of "
        "any size."
    )


def _all_steps(problem: Problem, proof: dict[str, Any], listed: Problem) -> float:
    """Among all impostors the point is measured on all pairs, and the bound on those `listed`."""
    if "listed" not in proof:
        return foreseen_steps(problem, proof)
    classes, friends = problem.triplets.classes, problem.triplets.friends
    steps = foreseen_steps(listed, proof) + 2 * 50 * len(classes) * len(friends)
    if proof["listed"] is None:
        return steps
    anchors = np.unique(friends[:, 0])
    at, others = np.nonzero(classes[anchors, None] != classes)
    whole = problem.on_terms(np.tile(np.r_[friends, np.c_[anchors[at], others]], 2))
    alone = proof | {"multipliers": None, "witnesses": None}
    return steps + foreseen_steps(whole, alone) - 300 * (len(whole.terms) - len(friends))


def foreseen_steps(problem: Problem, proof: dict[str, Any]) -> float:
    """The highest count that the checker will hold against its limit."""
    terms, u = problem.terms, np.array(proof["multipliers"] or np.zeros(len(problem.terms)))
    g = terms.pair_weights(u, problem.alpha)
    pushed = Digits.of(problem.alpha).shift + Digits.of(u).shift
    counts = [Work(len(terms) * (3000 if proof["problem"]["loss"] == "logistic" else 300))]
    pieces, added = pieces_of(problem), proof["problem"].get("added", {"rows": [], "penalty": None})
    functions = [*added["rows"], *filter(None, [added["penalty"]])]
    counts.append(Work(30 * (len(pieces) + 1) * len(added["rows"])))
    counts.append(Work(checker.ENTRY_STEPS * sum(len(one["pairs"]) for one in functions)))
    if evidence := proof.get("added"):
        witness = problem.added.witness(evidence["multipliers"])
        tilt = problem.added.below(witness, Linear.of(problem, u), evidence["scale"])[2].tilt
        g, pushed = g + tilt.pairs, max(pushed, Digits.of(tilt.pairs).shift)
        for k, own in tilt.own.items():
            pieces[k].tilt = own
    for k, piece in enumerate(pieces):
        if keys := sum(len(one["values"][k]) for one in functions):
            point = proof["points"][k]
            atoms = point.get("atoms", ()) if isinstance(point, dict) else point
            longest = piece.table.shape[1] if "scale" in point else 2
            counts.append(Work(keys * (checker.ENTRY_STEPS + 10 * (len(atoms) + longest))))
        own, witness = g[piece.data.span], proof["witnesses"] and proof["witnesses"][k]
        stretch = Digits.of((witness or {}).get("stretch", 0) * bool(problem.pull))
        shift = max(pushed, Digits.of(problem.pull).shift + stretch.shift)
        bits = Digits.of(own).top + Digits.of(terms.weights).shift + shift
        counts.append(Work(10_000 + 30 * (len(own) + piece.table.shape[1])))
        counts += piece.work(proof["points"][k], witness, own, bits)
    spent = highest = 0.0
    for work in counts:
        total = spent + work.steps * max(1, work.bits / 500) ** 2
        spent, highest = spent if work.is_forecast else total, max(highest, total)
    return highest
