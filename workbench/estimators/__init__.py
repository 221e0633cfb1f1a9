"""LEML and SCLM as scikit-learn classifiers."""

from workbench.estimators.leml import LEML
from workbench.estimators.sclm import SCLM

__all__ = ["LEML", "SCLM"]
