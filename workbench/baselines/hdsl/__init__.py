"""HDSL (Liu, Bellet and Sha, AISTATS 2015), as a block for the Frank-Wolfe engine."""

from workbench.baselines.hdsl.classifier import HDSL
from workbench.baselines.hdsl.problem import BilinearSimilarity, HDSLProblem

__all__ = ["HDSL", "BilinearSimilarity", "HDSLProblem"]
