"""The evidence behind a lower bound."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench._readonly import frozen
from workbench._typing import Array


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """Evidence from which the verifier computes a lower bound. It holds no bound of its own.

    Any certificate gives a true bound. A wrong one gives a poor bound.

    Parameters
    ----------
    multipliers : array of shape (T,)
        A slope u of the loss for each term.
    witness : TableWitness or FactorWitness, optional
        Multipliers of the constraints, where the feasible set has no atoms to enumerate: LEML
        above order 3 or without monotonicity, and SCLM's PSD L1 ball.
    """

    multipliers: Array
    witness: Any = None

    def __post_init__(self) -> None:
        multipliers = frozen(np.asarray(self.multipliers, dtype=np.float64))
        object.__setattr__(self, "multipliers", multipliers)

    def __repr__(self) -> str:
        witness = "" if self.witness is None else f", and a {type(self.witness).__name__}"
        active = np.count_nonzero(self.multipliers)
        return f"Certificate({self.multipliers.size:,} multipliers, {active:,} above 0{witness})"
