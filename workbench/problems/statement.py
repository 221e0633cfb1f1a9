"""A problem as a proof file states it, and as its digest covers it. See `docs/proofs.md`."""

from typing import Any

import numpy as np

from workbench.blocks import Mixture
from workbench.blocks.proof import ProofPiece, require_bytes, stated_rows
from workbench.problems.comparisons import as_quadruplets
from workbench.problems.impostors import Impostors
from workbench.problems.losses import name_of

BYTES_PER_TERM = 20  # at the least


def pieces_of(problem: Any) -> list[ProofPiece]:
    """Each block's piece of a proof. It refuses a problem that says more than they do."""
    if problem.added is not None and problem.added.linear is None:
        names = ", ".join(sorted({node.name for node in problem.added.additions.nodes}))
        raise TypeError(
            "The proof format holds affine constraints and linear penalties, and not what extend "
            f"adds here: {names}. wb.verify rechecks a solution of any problem."
        )
    problem.require_as_defined()
    for block in problem.blocks:
        if not block.is_built_in or "proof" not in vars(type(block)):
            raise TypeError(
                f"The proof format cannot hold {block.name}. The checker knows only Weights, "
                "Mixture, Matrix, Submodular and Fixed, and runs no other code."
            )
    return [block.proof() for block in problem.blocks]


def statement_of(problem: Any) -> dict[str, Any]:
    pieces, terms = pieces_of(problem), problem.terms
    require_bytes(BYTES_PER_TERM * len(terms))
    if (loss := name_of(problem.loss_function)) is None:
        raise ValueError(
            f"A proof file holds only the built-in losses, since its checker runs no code of "
            f"yours. This problem has {problem.loss_function!r}."
        )
    own = [piece.table for piece in pieces]
    tables = {id(table): table for table in own}
    blocks = [
        {
            "kind": type(piece.block).__name__.lower(),
            "table": list(tables).index(id(table)),
            "region": piece.data.region,
            "options": piece.options(),
        }
        for piece, table in zip(pieces, own, strict=True)
    ]
    return {
        "loss": loss,
        "alpha": problem.alpha,
        "pull": problem.pull,
        "blocks": blocks,
        "rows": problem.X.shape[0],
        "regions": np.searchsorted(problem.region_labels, problem.regions).tolist(),
        "tables": [{"columns": X.shape[1], "rows": stated_rows(X)} for X in tables.values()],
        **_terms(problem),
    } | ({} if problem.added is None else {"added": _additions(problem.added, pieces)})


def _terms(problem: Any) -> dict[str, Any]:
    given, terms = problem.triplets, problem.terms
    if not isinstance(given, Impostors):
        rows, shifts = as_quadruplets(given)
        parts = {
            "terms": rows,
            "margins": terms.margins,
            "shifts": shifts,
            "weights": terms.weights,
        }
        return {name: values.tolist() for name, values in parts.items()}
    if len(given) < given.total or problem.weights is not None or np.ndim(problem.margin):
        raise TypeError(
            "A proof states all impostors alike, and not a list of some or their weights."
        )
    if any(isinstance(block, Mixture) for block in problem.blocks):
        raise TypeError(
            "A proof states a Mixture's distance on each pair, which all impostors make too many. "
            "Use neighbor_triplets."
        )
    each = {"margins": problem.margin, "shifts": 0, "weights": 1}
    stated = {"terms": given.friends.tolist(), "classes": given.classes.tolist()}
    return stated | {name: [x] * len(given.friends) for name, x in each.items()}


def _additions(added: Any, pieces: list[ProofPiece]) -> dict[str, Any]:
    constants, pairs, own, is_equality = added.linear
    pairs = pairs.sorted_indices()
    starts, at, values = pairs.indptr.tolist(), pairs.indices.tolist(), pairs.data.tolist()

    def function(r: int) -> dict[str, Any]:
        tilts = [own[k][r] if k in own else None for k in range(len(pieces))]
        both = zip(pieces, tilts, strict=True)
        return {
            "constant": float(constants[r]),
            "values": [[] if tilt is None else piece.entries(tilt) for piece, tilt in both],
            "pairs": [[[at[k]], values[k]] for k in range(starts[r], starts[r + 1])],
        }

    kinds = enumerate(zip(is_equality.tolist(), added.allowances.tolist(), strict=True))
    rows = [function(r) | {"equal": equal, "allowance": allowed} for r, (equal, allowed) in kinds]
    return {"rows": rows, "penalty": function(len(rows)) if added.counts[1] else None}
