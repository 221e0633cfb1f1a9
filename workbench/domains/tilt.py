"""A linear function of a metric's own parameters, which an extended problem adds to a gradient."""

from dataclasses import dataclass, field

from workbench._typing import Array, Matrix
from workbench.problems.regularisers import SetCost


@dataclass
class Tilt:
    """Coefficients of LEML's values on `sets`, of M_G's diagonal, and of each region's M_l.

    A matrix in `local` is sparse and symmetric. Those of the pairs' distances are in `pairs`.
    The hybrid's are `matrix`, which can be off by `matrix_errors`, and `weights`.
    """

    pairs: Array | float = 0.0
    sets: list[SetCost] = field(default_factory=list)
    shared: Array | float = 0.0
    local: dict[int, Matrix] = field(default_factory=dict)
    matrix: Array | float = 0.0
    matrix_errors: Array | float = 0.0
    weights: Array | float = 0.0
