"""Newton steps on the few entries of a PSD matrix under L1, such as that of SCLM's Eq. 6."""

from workbench.solvers.barrier.engine import Barrier

__all__ = ["Barrier"]
