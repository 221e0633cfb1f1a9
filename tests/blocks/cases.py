"""The problems of tests/cases/blocks.json, whose optima come from a literal formulation."""

import json
from functools import partial

import numpy as np
from problems.instances import CASES

import workbench as wb


def largest_squares(k, A, B):
    return np.sort((A - B) ** 2, axis=1)[:, -k:].sum(axis=1)


def block_of(name, options):
    options = dict(options)
    if isinstance(options.get("reg"), dict):
        ((kind, own),) = options["reg"].items()
        options["reg"] = getattr(wb, kind)(**own)
    if name == "Submodular":
        options |= {"reg": 0, "normalized": True}
    if "top" in options:
        options["distances"] = [partial(largest_squares, k) for k in options.pop("top")]
    return getattr(wb, name)(**options)


def reference_cases():
    """(name, problem, optimum) for each case. The optima are rounded to six decimals."""
    content = json.loads((CASES / "blocks.json").read_text())
    X, triplets, regions = (content[key] for key in ("X", "triplets", "regions"))
    for number, case in enumerate(content["cases"]):
        blocks = [block_of(*one) for one in case["blocks"]]
        name = "+".join(kind for kind, _ in case["blocks"])
        problem = wb.Problem(X, triplets, blocks, regions, **case["options"])
        yield f"{number}-{name}", problem, case["optimum"]
