"""Rerun the experiments of both papers, with methods and data sets of your own if you like.

An experiment (`leml`, `sclm`, `eq6`, `solvers`) only lists cells. `reproduce` runs them as a
resumable grid and writes one tidy table per study, from which summaries and figures are made.
"""

from workbench.experiments.reproduce.method import Method
from workbench.experiments.reproduce.results import PUBLISHED, Reproduction, read_results
from workbench.experiments.reproduce.run import reproduce
from workbench.experiments.reproduce.summaries import summarise
from workbench.experiments.reproduce.tables import Table

__all__ = ["PUBLISHED", "Method", "Reproduction", "Table", "read_results", "reproduce", "summarise"]
