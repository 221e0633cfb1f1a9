"""A block in a proof file, and the work that the checker will count for it.

`docs/proofs.md` specifies the format. The checker counts its steps as it goes, in plain Python, and
may take minutes to reach its limit. Each piece makes the same count on arrays, before the file is
written. The checker shares no code with us, so a test keeps the two alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from workbench import checker
from workbench._checks import TooLargeError
from workbench._typing import Array, Matrix
from workbench.blocks.bound import Linear, Minimum

if TYPE_CHECKING:
    from workbench.blocks.workspace import Workspace


class Work(NamedTuple):
    """So many multiplications of numbers that have so many bits together."""

    steps: float
    bits: float = 0
    is_forecast: bool = False


class Digits(NamedTuple):
    """Floats below 2^top that become whole numbers when they are multiplied by 2^shift."""

    top: int
    shift: int

    @classmethod
    def of(cls, values: Any) -> "Digits":
        values = np.ravel(values.data if sparse.issparse(values) else values)
        if not values.any():
            return cls(0, 0)
        fractions, exponents = np.frexp(values[values != 0])
        digits = np.ldexp(np.abs(fractions), 53).astype(np.int64)
        lowest = exponents - 53 + np.bitwise_count((digits & -digits) - 1)
        return cls(int(exponents.max()), max(-int(lowest.min()), 0))

    @property
    def bits(self) -> int:
        return self.top + self.shift


class ProofPiece(ABC):
    """What a block's `proof` method returns. Its methods give JSON."""

    tilt: Any = None  # what additions put on the block's value, for `work` to count

    def __init__(self, block: Any) -> None:
        self.block, self.data = block, block.data

    @property
    def table(self) -> Matrix:
        """The numbers behind the distances. Blocks that give the same object share it in a file."""
        return self.data.columns.table

    @abstractmethod
    def options(self) -> dict[str, Any]: ...

    def settled(self, point: Any) -> Any:
        """The point that the file is to hold, for one that is feasible up to rounding."""
        return self.block.repair(point)

    @abstractmethod
    def point(self, point: Any) -> Any: ...

    def witness(self, work: "Workspace", linear: Linear, share: Minimum) -> tuple[Any, Minimum]:
        """The evidence for the verifier's share of the bound, and the share that it proves."""
        return {}, share

    def entries(self, tilt: Any) -> list[Any]:
        """A linear function of the block's value, as a [key, coefficient] for each entry."""
        return [[[k], float(tilt[k])] for k in np.flatnonzero(tilt).tolist()]

    def definite(self) -> Any:
        """The evidence that the penalty is never negative, where that is not plain."""
        return None

    @abstractmethod
    def work(self, point: Any, witness: Any, g: Array, bits: int) -> Iterator[Work]:
        """Each count of the checker's. The pairs' weights g take so many bits as whole numbers.

        The witness is None in a file that has no multipliers.
        """

    def raised_bits(self, power: float) -> int:
        digits = Digits.of(self.table)
        return max(digits.bits, digits.shift + 1) * ceil(power)

    def work_of_pass(self, steps: int, power: float = 2) -> Work:
        """So many steps for each entry of each pair's rows."""
        entries = row_lengths(self.table)[np.r_[self.data.first, self.data.second]].sum()
        return Work(steps * entries, self.raised_bits(power))


class RegularisedProof(ProofPiece):
    def options(self) -> dict[str, Any]:
        reg = self.block.regulariser
        stated = {name: x for name, x in reg.options.items() if x is not None or name == "matrix"}
        if "matrix" in stated:
            stated["matrix"] = None if self.cost is None else self.cost.tolist()
        return {"reg": None if reg.is_absent else {"kind": type(reg).__name__.lower(), **stated}}

    @property
    def cost(self) -> Array | None:
        """The C of tr(CM), unless it is the identity. A bound of 0 leaves M = 0 under any C."""
        block, reg = self.block, self.block.regulariser
        is_plain = reg.matrix is None or reg.bound == 0
        return None if is_plain else reg.cost(block.width, block.is_vector)

    def work_of_regulariser(self) -> Work:
        reg, cost = self.block.regulariser, self.cost
        each = 170 * reg.has_squares + 1500 * reg.has_barrier
        return Work(each * self.block.width + (0 if cost is None else 100 * cost.size))


def row_lengths(X: Matrix) -> Array:
    return (X != 0).sum(axis=1)


def stated_rows(X: Matrix) -> list[Any]:
    require_bytes(4 * X.size)  # of a sparse matrix, that counts the stored entries
    if not sparse.issparse(X):
        return X.tolist()
    starts, at, values = X.indptr.tolist(), X.indices.tolist(), X.data.tolist()
    return [{"at": at[row], "values": values[row]} for row in map(slice, starts, starts[1:])]


def stated_vector(values: Array) -> dict[str, Any]:
    at = np.flatnonzero(values)
    return {"at": at.tolist(), "values": values[at].tolist()}


def require_bytes(size: int) -> None:
    if size > checker.MAX_BYTES:
        raise TooLargeError(
            f"This proof would take over {size:,} bytes, past the checker's limit of "
            f"{checker.MAX_BYTES:,}. wb.verify rechecks a solution of any size."
        )
