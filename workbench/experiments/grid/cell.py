"""A cell of a grid, and the key that identifies its result."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from workbench.experiments.grid.fingerprints import fingerprint

# The columns that a run adds to every row of its table.
RUN_COLUMNS = ("cell_status", "cell_error", "cell_seconds", "cell_key", "cell_traceback")


@dataclass(frozen=True, eq=False)
class Cell:
    """The call `function(**settings, **inputs)`, which returns a JSON-able dict.

    Everything but the labels is part of the cell's key.

    Parameters
    ----------
    function : callable
        A picklable function. Those defined in a script or a notebook will do.
    settings : mapping, optional
        JSON-able arguments. They become columns of the table.
    inputs : mapping, optional
        Other picklable arguments, such as data and estimators. They are not columns.
    labels : mapping, optional
        JSON-able columns that are not arguments, such as a method's display name.
    seed : int, default 0
        Seeds the global generators of NumPy and Python before the call.
    """

    function: Callable[..., Mapping[str, Any]]
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, Any] = field(default_factory=dict, repr=False)
    labels: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"A cell needs a function to call, not {self.function!r}.")
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**32:
            raise ValueError(f"A cell's seed is an integer from 0 to 2³² − 1, not {self.seed!r}.")
        # Copy, so that a loop which updates one dict does not rewrite the cells it already made.
        for name in ("settings", "inputs", "labels"):
            object.__setattr__(self, name, dict(getattr(self, name)))
        clashes = self.settings.keys() & {*self.inputs, *self.labels}
        clashes |= {*self.settings, *self.labels} & set(RUN_COLUMNS)
        if clashes:
            raise ValueError(f"The names {sorted(clashes)} are taken twice in a cell. Rename them.")
        try:
            self.columns()
        except TypeError as error:
            raise TypeError(
                f"A cell's settings and labels must be JSON-able, but {error}. "
                "Pass data and estimators in `inputs`."
            ) from None

    def columns(self) -> dict[str, Any]:
        """Return the labels and settings as they appear in the table.

        Returns
        -------
        dict
            Plain JSON values, by column name.
        """
        return as_json({**self.labels, **self.settings})


def as_json(value: Any) -> Any:
    """Return `value` as it would be read back from JSON, with NumPy's types made Python's."""

    def convert(item: Any) -> Any:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        raise TypeError(f"a {type(item).__name__} object cannot be written as JSON")

    return json.loads(json.dumps(value, default=convert))


def cell_identities(cells: Iterable[Cell], versions: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return, for each cell, a JSON-able account of its call, with a digest of that as "key"."""
    # Cells share their data and estimators: digest each once. Holding a value keeps its id unique.
    known: dict[int, tuple[Any, str]] = {}

    def digest(value: Any) -> str:
        if id(value) not in known:
            known[id(value)] = value, fingerprint(value)
        return known[id(value)][1]

    identities = []
    for cell in cells:
        call = {
            "code": digest(cell.function),
            "settings": dict(sorted(cell.settings.items())),
            "inputs": {name: digest(cell.inputs[name]) for name in sorted(cell.inputs)},
            "seed": int(cell.seed),
            "versions": dict(versions),
        }
        name = getattr(cell.function, "__qualname__", type(cell.function).__name__)
        identities.append({"key": fingerprint(call)[:32], "function": name, **as_json(call)})
    return identities
