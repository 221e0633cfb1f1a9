"""Problems × solvers × seeds, judged by the verifier. `wb.benchmark` runs such a race."""

from workbench.experiments.race.result import PUBLISHED, Race
from workbench.experiments.race.running import benchmark
from workbench.experiments.race.suite import suite

__all__ = ["PUBLISHED", "Race", "benchmark", "suite"]
