"""Several solvers on one problem, as a table and as a figure."""

from workbench.comparison.compare import Comparison, compare

__all__ = ["Comparison", "compare"]
