"""The `model` that a researcher's additions are written on. It has a formulation's names."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from workbench._typing import Array
from workbench.blocks.piece import Quantity
from workbench.formulations.formulation import Extensible


class Used(NamedTuple):
    """A variable that stands for a quantity of one block, or with None for the pairs' distances."""

    variable: Any
    units: Array
    quantity: Quantity | None


class Sketch(Extensible):
    """Each name is made when it is first used, so that what is not used costs nothing."""

    def __init__(self, problem: Any) -> None:
        super().__init__(problem)
        self.used: list[Used] = []
        self.has_hard_margin = False
        self.values = _Values(problem.blocks, self._use)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("objective", "constraints"):
            getattr(self, name)
        super().__setattr__(name, value)

    def _missing(self, name: str) -> str:
        names = ", ".join([*getattr(vars(self).get("problem"), "symbols", ()), "values"])
        return (
            f"Additions have no model.{name}. Call model.add_constraint and model.add_penalty, on "
            f"{names}, distance, residuals or between."
        )

    def _use(self, quantity: Quantity | None) -> Any:
        terms = self.problem.terms
        units = np.full(len(terms.pairs), terms.unit) if quantity is None else quantity.units
        name = "distance" if quantity is None else self.problem.labels[quantity.position]
        is_nonneg = quantity is None or quantity.is_nonneg
        variable = cp.Variable(len(units), name=name, nonneg=is_nonneg, value=np.zeros(len(units)))
        self.used.append(Used(variable, units, quantity))
        return variable

    @cached_property
    def distance(self) -> Any:
        """d² on `problem.pairs`."""
        return self._use(None)


class _Values(Sequence[Any]):
    def __init__(self, blocks: Sequence[Any], use: Any) -> None:
        self._blocks, self._use, self._made = blocks, use, dict[int, Any]()

    def __len__(self) -> int:
        return len(self._blocks)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self[k] for k in range(len(self))[at]]
        if (k := range(len(self))[at]) not in self._made:
            self._made[k] = self._blocks[k].sketch(self._use)
        return self._made[k]
