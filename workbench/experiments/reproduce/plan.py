"""What an experiment asks for, before any data is loaded or any cell is made."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from workbench.data import Dataset
from workbench.experiments.grid import Cell
from workbench.experiments.reproduce.method import Method
from workbench.experiments.reproduce.protocol import Protocol, score_fold

GRIDS = ("quick", "stated", "full")


@dataclass(frozen=True)
class Trial:
    """Some methods under one protocol, on one data set. Its rows go to the table `study`."""

    study: str
    methods: Mapping[str, Method]
    rules: Protocol
    labels: Mapping[str, Any] = field(default_factory=dict)
    function: Callable[..., dict[str, Any]] = score_fold
    only_first_fold: bool = False

    def cells(self, name: str, data: Dataset, seed: int) -> Iterator[Cell]:
        for method, learner in self.methods.items():
            inputs = {"X": data.X, "y": data.y, "learner": learner, "rules": self.rules}
            for fold in range(1 if self.only_first_fold else self.rules.n_folds):
                settings = {"fold": fold, "seed": seed}
                yield Cell(self.function, settings, inputs, self.columns(name, method), seed)

    def columns(self, dataset: str, method: str) -> dict[str, Any]:
        return {"study": self.study, **self.labels, "dataset": dataset, "method": method}

    def describe(self) -> dict[str, Any]:
        """Everything but the data that the rows depend on."""
        methods = {
            name: {
                "class": type(method.estimator).__name__,
                "parameters": method.estimator.get_params(deep=False),
                "grid": method.grid,
            }
            for name, method in self.methods.items()
        }
        return {"study": self.study, **self.labels, **self.rules.describe(), "methods": methods}
