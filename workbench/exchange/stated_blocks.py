"""A `Problem`'s blocks in an exported file: JSON text, with each array under a key of its own."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench import _checks
from workbench.blocks import L1, Fixed, LogDet, Matrix, Ridge, Submodular, Trace, Weights
from workbench.blocks.metric import takes_columns
from workbench.blocks.options import Options
from workbench.data.errors import DataError
from workbench.problems import Problem

KINDS: dict[str, Any] = {
    kind.__name__: kind for kind in (Weights, Matrix, Submodular, Fixed, Trace, L1, Ridge, LogDet)
}


def stated(problem: Problem) -> dict[str, Any]:
    """`X`, `regions`, `blocks` and their arrays."""
    arrays: dict[str, Any] = {}

    def plain(item: Any) -> Any:
        if isinstance(item, Options):
            options = item.options if (kind := type(item).__name__) in KINDS else {}
            return {"kind": kind} | {name: plain(x) for name, x in options.items()}
        if np.ndim(item) and not isinstance(item, tuple):
            arrays[key := f"array{len(arrays)}"] = item
            return {"array": key, "ndim": item.ndim}
        return item

    # What `on` computes is stored, since another machine may round it differently.
    tables, places, blocks = [problem.X], {}, []
    for block in problem.blocks:
        if not takes_columns(block.on) and id(block.on) not in places:
            start = sum(table.shape[1] for table in tables)
            places[id(block.on)] = tuple(range(start, start + block.data.n_columns))
            tables.append(block.data.rows)
    for block in problem.blocks:
        on = places.get(id(block.on), block.on)
        on = tuple(range(problem.n_features)) if on is None and places else on
        blocks.append(plain(block.replace(on=on, region=block.data.region)))
    X = _checks.side_by_side(tables)
    codes = np.unique(problem.regions, return_inverse=True)[1]
    return arrays | {"X": X, "regions": codes, "blocks": json.dumps(blocks)}


def blocks_in(text: str, arrays: Mapping[str, Any]) -> list[Any]:
    """The inverse of `stated`."""

    def built(item: dict[str, Any]) -> Any:
        if "array" in item:
            return arrays[item["array"]].ravel() if item["ndim"] == 1 else arrays[item["array"]]
        if (kind := item.pop("kind")) not in KINDS:
            raise DataError(
                f"it has a {kind} block, which is code that no file holds. Build the problem again."
            )
        return KINDS[kind](**item)

    return json.loads(text, object_hook=built)
