"""Speed and memory, each beside its baseline in the same run. `workbench bench` prints them."""

from workbench.experiments.benchmarks.catalogue import BENCHMARKS, select
from workbench.experiments.benchmarks.report import Result, describe_machine, markdown, run

__all__ = ["BENCHMARKS", "Result", "describe_machine", "markdown", "run", "select"]
