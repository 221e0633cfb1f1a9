"""What the verifier asks of a block, and what the block answers."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from workbench import _rounding
from workbench._typing import Array


@dataclass
class Tilt:
    """A linear function that additions put on the pairs' distances, and on each block's value.

    `own` is by the block's position, in whatever form the block's `Quantity` gives it.
    The exact weights on the pairs are higher than `pairs`, by up to `errors`.
    """

    pairs: Array | float = 0.0
    own: dict[int, Any] = field(default_factory=dict)
    errors: Array | float = 0.0


class Linear(NamedTuple):
    """The linear part of a lower bound: `weights` on all of the problem's pairs, from slopes u.

    The exact weights are higher, by up to `errors`.
    """

    u: Array
    weights: Array
    errors: Array
    tilt: Tilt | None = None

    @classmethod
    def of(cls, problem: Any, u: Array) -> "Linear":
        return cls(u, *problem.terms.pair_weights_below(u, problem.alpha))

    def plus(self, tilt: Tilt) -> "Linear":
        weights = self.weights + tilt.pairs
        slip = _rounding.gamma(1) * abs(weights)
        return Linear(self.u, weights - slip, self.errors + tilt.errors + 2 * slip, tilt)

    def added_to(self, block: Any) -> Any:
        """The block's own part of the tilt, or None."""
        return self.tilt and self.tilt.own.get(block.data.position)


class Minimum(NamedTuple):
    """A block's share of a lower bound: on all of C_b,

        R_b + ⟨weights, d_b⟩ ≥ value − stretch·(R_b + ⟨pull, d_b⟩).

    Over a cone the plain minimum is 0 or −∞, and floats never land on the right side. A small
    `stretch` makes up for that, and divides the whole bound by 1 + stretch.

    A `witness` is evidence that cannot be found again from the weights, and `evidence` is what a
    proof file needs beside it. `atoms` are the best that were met, if any were asked for.
    """

    value: float
    stretch: float = 0.0
    witness: Any = None
    atoms: Any = ()
    evidence: Any = None


UNBOUNDED = Minimum(-float("inf"))
