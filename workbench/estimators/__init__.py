"""LEML and SCLM as scikit-learn classifiers."""

from workbench.estimators.clustering import RSKC
from workbench.estimators.leml import LEML
from workbench.estimators.scaling import ScaledLovaszMetric
from workbench.estimators.sclm import SCLM
from workbench.estimators.selection import LEMLCV, SCLMCV

__all__ = ["LEML", "LEMLCV", "RSKC", "SCLM", "SCLMCV", "ScaledLovaszMetric"]
