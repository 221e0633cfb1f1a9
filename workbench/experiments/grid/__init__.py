"""Run a grid of independent cells, locally or on a Dask cluster, and resume it after a kill.

A `Cell` is one function call. `run_grid` gives it a key that digests everything its result
depends on, computes the cells whose key has no result in the run folder, and returns a table.
"""

from workbench.experiments.grid.cell import Cell
from workbench.experiments.grid.cluster import ClusterError
from workbench.experiments.grid.fingerprints import fingerprint, fingerprint_data
from workbench.experiments.grid.run import FailedCellsWarning, run_grid
from workbench.experiments.grid.versions import library_versions

__all__ = [
    "Cell",
    "ClusterError",
    "FailedCellsWarning",
    "fingerprint",
    "fingerprint_data",
    "library_versions",
    "run_grid",
]
