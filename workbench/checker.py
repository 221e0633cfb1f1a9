"""Checks a metric-workbench proof file in exact arithmetic:  python checker.py FILE

A proof claims that lower ≤ optimum ≤ upper for the problem that it states,

    minimise  Σ R + Σ_t w_t·(pull·d(a, b) + alpha·ℓ(b_t + d(a, b) − d(c, d))),

where each block has a feasible set, a regulariser R ≥ 0 and a share ≥ 0 of the distance d.
The upper bound follows from a feasible point. The lower one follows from slopes u, one per term:
ℓ(r) ≥ u·r − ℓ*(u) makes the loss linear in d, so that each block can be minimised on its own.
Its terms may be all impostors, of which only some have a slope.
A problem may add affine rows and a linear penalty, which tilt each block's linear function.

This file needs only the standard library, and shares no code with what wrote the proof. Numbers are
integers and fractions. Logarithms and broken powers are taken in decimals, with their error paid
for. docs/proofs.md specifies the format. The exit status is 0 if the claims follow, and else 1.
"""

from __future__ import annotations

import decimal
import hashlib
import json
import math
import re
import sys
from bisect import bisect_left
from collections import defaultdict, namedtuple
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import cache
from itertools import combinations
from operator import mul

TYPE_CHECKING = False  # run as a script, importing `typing` could load a module from beside it
if TYPE_CHECKING:
    from typing import Any

    Sparse = dict[int, int]
    Tilt = dict[tuple[int, ...], Fraction]  # a coefficient for some entries of a block's value
    Point = tuple[list[Any], list[Any], Fraction]  # distances, how far each can be off, and R

FORMAT, VERSION = "metric-workbench-proof", 2
MAX_BYTES, MAX_FEATURES = 100_000_000, 1_000_000
MAX_TABLE_FEATURES, MAX_PSD_FEATURES, MAX_POWER = 16, 1000, 64
MAX_IMPOSTOR_ROWS = 1500
MAX_STEPS = 2_000_000_000  # multiplications of short numbers, in the whole check
ENTRY_STEPS = 300  # for each coefficient of an added function
SPENT: ContextVar[float] = ContextVar("steps", default=0)
DIGITS = decimal.Context(prec=70, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
DOUBT = Fraction(1, 10**60)  # far above the relative error of any decimal result here
# The losses, each with its greatest slope.
STEEPEST = {"hinge": 1, "smooth_hinge": 1, "squared_hinge": math.inf, "logistic": 1}

Proven = namedtuple("Proven", "lower upper exact_lower exact_upper problem digest")
Proven.__doc__ = """What a proof file shows.

Attributes
----------
lower, upper : float
    Its claims, rounded outwards.
exact_lower, exact_upper : Fraction
    The bounds that were recomputed.
problem : str
    The problem in words: its size, its blocks, and the ranges of its margins and weights.
digest : str
    The SHA-256 of the problem's statement, which `problem.digest` gives too.
"""


class ProofError(ValueError):
    """The file is no proof of its claims. The message names the first step that fails."""


def need(holds: object, step: str, fault: str) -> None:
    if not holds:
        raise ProofError(f"{step}: {fault}.")


@contextmanager
def in_block(position: int) -> Iterator[None]:
    try:
        yield
    except ProofError as error:
        raise ProofError(f"{str(error)[:-1]}, in block {position}.") from None


def afford(steps: float, *factors: list[int], is_forecast: bool = False) -> None:
    """Refuse work beyond the limit before it starts. Long numbers count as several steps."""
    bits = sum(max(map(abs, numbers), default=0).bit_length() for numbers in factors)
    steps = SPENT.get() + steps * max(1, bits / 500) ** 2
    need(steps <= MAX_STEPS, "size", f"checking takes {steps:.1e} steps, past {MAX_STEPS:.0e}")
    if not is_forecast:
        SPENT.set(steps)


# Reading. A JSON number with a point or an exponent stands for the nearest binary64 float.


def fields(item: Any, name: str, keys: str) -> list[Any]:
    is_complete = type(item) is dict and item.keys() == set(keys.split())
    need(is_complete, "format", f"{name} must be an object with exactly the keys: {keys}")
    return [item[key] for key in keys.split()]


def items(item: Any, name: str, length: int | None = None) -> list[Any]:
    fits = type(item) is list and length in (None, len(item))
    need(fits, "format", f"{name} must be a list" + (f" of {length}" if length is not None else ""))
    return item


def numbers(item: Any, name: str, length: int | None, least: float = -math.inf) -> list[Fraction]:
    for x in items(item, name, length):
        if not (math.isfinite(x) if type(x) is float else type(x) is int and abs(x) < 2**64):
            raise ProofError(f"format: {name} must be finite, with whole numbers below 2^64.")
    need(min(item, default=least) >= least, "format", f"{name} must be at least {least}")
    known = {x: Fraction(x) for x in set(item)}
    return [known[x] for x in item]


def number(item: Any, name: str, least: float = -math.inf, most: float = math.inf) -> Fraction:
    (value,) = numbers([item], name, 1, least)
    need(value <= most, "format", f"{name} must be at most {most}")
    return value


def integer(item: Any, name: str, least: int, most: int, step: str = "format") -> int:
    need(type(item) is int and least <= item <= most, step, f"{name} must be {least} to {most:,}")
    return item


def indices(item: Any, name: str, size: int, *, rising: bool = False) -> list[int]:
    in_range = all(type(i) is int and 0 <= i < size for i in items(item, name))
    need(in_range, "format", f"{name} must hold whole numbers from 0 to {size - 1}")
    need(not rising or item == sorted(set(item)), "format", f"{name} must be strictly increasing")
    return item


def vector(item: Any, name: str, size: int, least: float = -math.inf) -> dict[int, Fraction]:
    """The non-zero entries of a list of all values, or of {"at": positions, "values": values}."""
    at, values = (range(size), item) if type(item) is list else fields(item, name, "at values")
    at = at if type(item) is list else indices(at, name, size, rising=True)
    return {i: x for i, x in zip(at, numbers(values, name, len(at), least), strict=True) if x}


def text(item: Any, name: str, pattern: str) -> str:
    fits = type(item) is str and len(item) <= 4000 and re.fullmatch(pattern, item, re.ASCII)
    need(fits, "format", f"{name} must be text that matches {pattern}")
    return item


def whole(values: list[Any]) -> tuple[list[int], Fraction]:
    """Integers, and the one factor that turns them into these fractions."""
    common = math.lcm(*{x.denominator for x in values})
    return [x.numerator * (common // x.denominator) for x in values], Fraction(1, common)


def whole_vectors(vectors: list[dict[int, Fraction]]) -> tuple[list[Sparse], Fraction]:
    flat, unit = whole([x for one in vectors for x in one.values()])
    rest = iter(flat)
    return [{i: next(rest) for i in one} for one in vectors], unit


def dot(a: Any, b: Any) -> Any:
    return sum(map(mul, a, b))


def quick_dot(a: list[Any], b: list[Any]) -> Fraction:
    (a, a_unit), (b, b_unit) = whole(a), whole(b)
    return dot(a, b) * a_unit * b_unit


def difference(x: Sparse, y: Sparse) -> Iterator[tuple[int, int]]:
    return ((i, x.get(i, 0) - y.get(i, 0)) for i in x.keys() | y.keys())


def transposed(rows: Any) -> dict[int, Sparse]:
    """The columns of a matrix that is given as (position, row)."""
    columns: dict[int, Sparse] = defaultdict(dict)
    for a, row in rows:
        for i, x in row.items():
            columns[i][a] = x
    return columns


def times(x: Sparse, rows: dict[int, Sparse]) -> Sparse:
    """Σ_i x_i·rows[i]"""
    total: Sparse = defaultdict(int)
    for i in x.keys() & rows.keys():
        for j, entry in rows[i].items():
            total[j] += x[i] * entry
    return total


# The losses.


def to_decimal(x: Fraction) -> decimal.Decimal:
    return DIGITS.divide(x.numerator, x.denominator)


def log_above(x: Fraction) -> Fraction:
    return min(x - 1, Fraction(DIGITS.ln(to_decimal(x))) + DOUBT)


def loss_above(loss: str, r: Fraction) -> Fraction:
    if loss == "logistic":  # log(1 + eʳ) = max(r, 0) + log(1 + e^−|r|)
        tail = Fraction(DIGITS.exp(to_decimal(-min(abs(r), Fraction(500))))) * (1 + DOUBT)
        return max(r, Fraction(0)) + log_above(1 + tail)
    if r <= 0 or loss == "hinge":
        return max(r, Fraction(0))
    return r * r / 2 if r <= STEEPEST[loss] else r - Fraction(1, 2)


def conjugate_above(loss: str, u: Fraction) -> Fraction:
    if loss == "logistic":
        return sum((x * log_above(x) for x in (u, 1 - u) if x), Fraction(0))
    return Fraction(0) if loss == "hinge" else u * u / 2


# What blocks share. A block is made from its options, its table and its pairs of rows (a, b).
# `point` checks that a point is feasible, and measures it. `minimum` takes a whole number g for
# each pair, and returns at most s·R + unit·⟨g, d⟩ + ⟨tilt, value⟩ on all of the feasible set.
# After `point`, `entry` reads its value at a key, which is a set of up to `longest_key` columns.


class Table:
    """Rows of whole numbers, which stand for `unit` times as much."""

    def __init__(self, stated: Any, least_width: int = 1) -> None:
        width, rows = fields(stated, "a table", "columns rows")
        self.width = integer(width, "columns", least_width, MAX_FEATURES, "size")
        rows = [vector(row, "a row", width) for row in items(rows, "a table's rows")]
        self.rows, self.unit = whole_vectors(rows)
        self.largest = max((abs(x) for row in self.rows for x in row.values()), default=0)

    def afford_pass(self, pairs: list[Any], steps: int, power: Any = 2) -> None:
        entries = sum(len(self.rows[a]) + len(self.rows[b]) for a, b in pairs)
        afford(steps * entries, [max(self.largest, self.unit.denominator) ** math.ceil(power)])

    def raised(self, power: Fraction) -> tuple[Callable[[int], Any], Fraction]:
        """x ↦ |x·unit|^power, in a unit of its own. A broken power is off by a share DOUBT."""
        if power.denominator == 1:
            return lambda x: abs(x) ** power.numerator, self.unit**power.numerator
        exponent, unit = decimal.Decimal(float(power)), self.unit
        raised = cache(lambda x: Fraction(DIGITS.power(to_decimal(x * unit), exponent)))
        return lambda x: raised(abs(x)), Fraction(1)


# The regularisers, each with the key that it has beside its bound or weight.
REGULARISERS = {"trace": "matrix", "l1": "", "ridge": "center", "logdet": ""}


class Regulariser:
    """A bound or a weight on a size of M. For a vector, M is diagonal. None is a trace weight 0."""

    def __init__(self, stated: Any, p: int, is_vector: bool) -> None:
        stated = {"kind": "trace", "weight": 0, "matrix": None} if stated is None else stated
        need(type(stated) is dict, "format", "reg must be null or an object")
        self.kind = text(stated.get("kind"), "a regulariser's kind", "|".join(REGULARISERS))
        self.p, self.is_linear = p, self.kind in ("trace", "l1")
        key = "bound" if self.is_linear and "bound" in stated else "weight"
        fields(stated, "reg", f"kind {key} {REGULARISERS[self.kind]}")
        amount = number(stated[key], key, 0 if self.is_linear else 5e-324)
        self.bound = amount if key == "bound" else None
        self.weight = amount if key == "weight" else Fraction(0)
        self.center, C = number(stated.get("center", 0), "center", 0), stated.get("matrix")
        self.C: dict[tuple[int, int], Fraction] = {}
        if C is not None and is_vector:
            self.C = {(i, i): x for i, x in enumerate(numbers(C, "matrix", p, 5e-324))}
        elif C is not None:
            rows = [numbers(row, "a row of matrix", p) for row in items(C, "matrix", p)]
            self.C = {(i, j): x for i, row in enumerate(rows) for j, x in enumerate(row)}
            need(all(x == rows[j][i] for (i, j), x in self.C.items()), "format", "C ≠ Cᵀ")
        afford(p * {"ridge": 170, "logdet": 1500}.get(self.kind, 0) + 100 * len(self.C))

    def cost(self, i: int, j: int) -> Any:
        """C_ij, where C is the identity unless it is stated."""
        return self.C.get((i, j), int(i == j))

    def value(self, M: dict[tuple[int, int], int], unit: Fraction, pivots: Any) -> Fraction:
        """At least R(unit·M), if that is within the bound. The pivots' product is its det."""
        size = unit * sum(x * self.cost(i, j) for (i, j), x in M.items())
        if self.kind == "l1":
            size = unit * sum(map(abs, M.values()))
        elif self.kind == "ridge":
            squares = unit**2 * dot(M.values(), M.values())
            size = (squares - 2 * self.center * size + self.p * self.center**2) / 2
        elif self.kind == "logdet":
            need(len(pivots) == self.p, "feasibility", "the point is singular")
            size += sum(log_above(1 / x) for x in pivots) - self.p
        need(self.bound is None or size <= self.bound, "feasibility", "the point passes its bound")
        return self.weight * size

    def linear_minimum(self, least: Any, s: Fraction) -> Fraction:
        """For a trace or L1, where ⟨G, M⟩ ≥ least·size(M) on the cone, and least ≤ 0."""
        if self.bound is not None:
            return self.bound * least
        need(least + s * self.weight >= 0, "lower bound", "the minimum over the cone is −∞")
        return Fraction(0)


# The blocks `weights` and `mixture`.


class Vector:
    """d = Σ_k w_k·z_k for w ≥ 0. A pair's z ≥ 0 is known in a `unit`, up to a share `doubt`."""

    reg: Regulariser
    unit: Fraction
    doubt: Any = 0
    longest_key = 1

    def features(self, kept: Any = None) -> Iterator[Any]:
        """For each pair its (k, z_k). Those that are 0, or not among `kept`, may be left out."""
        raise NotImplementedError

    def point(self, stated: Any) -> Point:
        exact = vector(stated, "a point", self.reg.p)
        need(min(exact.values(), default=0) >= 0, "feasibility", "a weight is negative")
        (w,), unit = whole_vectors([exact])
        self.entry = lambda key: exact.get(key[0], 0)
        penalty = self.reg.value({(k, k): x for k, x in w.items()}, unit, exact.values())
        unit *= self.unit
        distances = [unit * sum(w.get(k, 0) * x for k, x in z) for z in self.features(w)]
        return distances, [self.doubt and self.doubt * d for d in distances], penalty

    def minimum(
        self, g: list[int], unit: Fraction, s: Fraction, witness: Any, tilt: Tilt
    ) -> Fraction:
        fields(witness, "a vector's witness", "")
        sums: dict[int, Any] = defaultdict(int)
        for weight, z in zip(g, self.features(), strict=True):
            weight -= self.doubt * abs(weight)
            for k, x in z if weight else ():
                sums[k] += weight * x
        reg, t = self.reg, s * self.reg.weight
        slopes = {k: unit * self.unit * x for k, x in sums.items()}  # a slope 0 adds nothing
        slopes |= {k: slopes.get(k, 0) + x for (k,), x in tilt.items()}
        if reg.is_linear:
            return reg.linear_minimum(min([0, *(h / reg.cost(k, k) for k, h in slopes.items())]), s)
        if reg.kind == "ridge":  # the best w_k is center − h/t, or else 0
            cut = [min(h, t * reg.center) for h in slopes.values()]
            return reg.center * sum(cut) - quick_dot(cut, cut) / (2 * t)
        need(all(t + h > 0 for h in slopes.values()), "lower bound", "the minimum is −∞")
        return -t * sum(log_above(t / (t + h)) for h in slopes.values())


class Weights(Vector):
    """z = |x − y|^power"""

    def __init__(self, options: Any, table: Table, pairs: list[Any]) -> None:
        reg, power = fields(options, "the options of weights", "reg power")
        self.reg, power = Regulariser(reg, table.width, True), number(power, "power", 1, MAX_POWER)
        self.rows, self.pairs, self.doubt = table.rows, pairs, DOUBT if power % 1 else 0
        table.afford_pass(pairs, 2000 if self.doubt else 4, power)
        self.raised, self.unit = table.raised(power)

    def features(self, kept: Any = None) -> Iterator[Any]:
        rows = {a: self.rows[a] for pair in self.pairs for a in pair}
        if kept is not None:
            rows = {a: {k: x for k, x in row.items() if k in kept} for a, row in rows.items()}
        for a, b in self.pairs:
            yield ((k, self.raised(x)) for k, x in difference(rows[a], rows[b]))


class Mixture(Vector):
    """z is stated: the table has a row for each pair."""

    def __init__(self, options: Any, table: Table, pairs: list[Any]) -> None:
        (reg,) = fields(options, "the options of mixture", "reg")
        self.reg, self.rows, self.unit = Regulariser(reg, table.width, True), table.rows, table.unit
        table.afford_pass([(q, q) for q in range(len(pairs))], 2, 1)
        is_distance = all(x > 0 for row in self.rows for x in row.values())
        need(is_distance, "format", "a stated distance is negative")

    def features(self, kept: Any = None) -> Iterator[Any]:
        return (row.items() for row in self.rows)


# The block `fixed`.


class Fixed:
    """d = scale·‖x − y‖²"""

    longest_key = 0

    def __init__(self, options: Any, table: Table, pairs: list[Any]) -> None:
        scale = number(fields(options, "the options of fixed", "scale")[0], "scale", 0)
        table.afford_pass(pairs, 2)
        self.unit, rows = scale * table.unit**2, table.rows
        self.d = [scale and sum(x * x for _, x in difference(rows[a], rows[b])) for a, b in pairs]

    def point(self, stated: Any) -> Point:
        need(stated is None, "format", "the point must be null")
        return [d and self.unit * d for d in self.d], [0] * len(self.d), Fraction(0)

    def minimum(
        self, g: list[int], unit: Fraction, s: Fraction, witness: Any, tilt: Tilt
    ) -> Fraction:
        fields(witness, "a fixed block's witness", "")
        return unit * self.unit * quick_dot(g, self.d)


# The block `matrix`.


class Matrix:
    """d = δᵀMδ, for δ = x − y and M in a cone. So ⟨g, d⟩ = ⟨G, M⟩, with G = Σ g·δδᵀ."""

    longest_key = 2

    def __init__(self, options: Any, table: Table, pairs: list[Any]) -> None:
        reg, cone = fields(options, "the options of matrix", "reg cone")
        self.table, self.pairs, self.p = table, pairs, table.width
        self.reg = Regulariser(reg, self.p, False)
        self.is_psd = text(cone, "cone", "dd|psd") == "psd"
        # A bound of 0 leaves only M = 0, unless the size is ⟨C, M⟩, which a singular C lets be 0.
        self.is_zero = self.reg.bound == 0 and not self.reg.C
        is_plain = self.reg.is_linear and not self.reg.C
        need(self.is_psd or is_plain, "format", "the cone dd takes only L1 or a plain trace")
        if self.is_psd and not self.is_zero and self.reg.kind != "l1":
            afford_square(self.p)
        table.afford_pass(pairs, 4)

    def require_definite(self, stated: Any) -> None:
        """R = weight·⟨C, M⟩ is at least 0 only if C ⪰ 0."""
        F, scales = fields(stated, "definite", "factor scales")
        C = [[self.reg.C[i, j] for j in range(self.p)] for i in range(self.p)]
        require_dominant(less_square(C, self.factor(F)), self.scales(scales), "C")

    def factor(self, stated: Any) -> list[list[Fraction]]:
        return [numbers(row, "factor", None) for row in items(stated, "factor", self.p)]

    def scales(self, stated: Any) -> list[Fraction]:
        return numbers(stated, "scales", self.p, 5e-324)

    def point(self, stated: Any) -> Point:
        """M = Σ_a w_a·v_a v_aᵀ with w ≥ 0, which is PSD as it stands."""
        atoms = [items(one, "an atom", 2) for one in items(stated, "a matrix's atoms")]
        V, v_unit = whole_vectors([vector(v, "an atom's vector", self.p) for _, v in atoms])
        w, unit = whole([number(weight, "a weight") * v_unit**2 for weight, _ in atoms])
        step, pivots = "feasibility", []
        need(min(w, default=0) >= 0, step, "an atom has a negative weight")
        is_dominant = all(len(v) <= 2 and len(set(map(abs, v.values()))) <= 1 for v in V)
        need(self.is_psd or is_dominant, step, "an atom is not e_i or e_i ± e_j")
        if self.reg.kind == "logdet":
            is_factor = all(min(v, default=-1) == i and atoms[i][0] == 1 for i, v in enumerate(V))
            need(is_factor, step, "the atoms are not the rows of an upper triangular factor")
            pivots = [(v[i] * v_unit) ** 2 for i, v in enumerate(V)]

        used = {a: self.table.rows[a] for pair in self.pairs for a in pair}
        is_whole = self.reg.kind in ("l1", "ridge") or bool(self.reg.C)  # or just M's diagonal
        steps = sum(len(v) * (len(used) + len(v) * is_whole) + 4 * len(self.pairs) for v in V)
        afford(steps, [self.table.largest], w, [x for v in V for x in v.values()])
        columns, vectors = transposed(enumerate(V)), dict(enumerate(V))
        M: dict[tuple[int, int], int] = {}
        for i, column in columns.items():
            weighted = {a: w[a] * x for a, x in column.items()}
            own = {i: dot(weighted.values(), column.values())}
            M |= {(i, j): x for j, x in (times(weighted, vectors) if is_whole else own).items()}
        penalty = self.reg.value(M, unit, pivots)
        self.entry = lambda key: (
            unit * sum(w[a] * x * V[a].get(key[-1], 0) for a, x in columns.get(key[0], {}).items())
        )

        images, scale = {a: times(x, columns) for a, x in used.items()}, unit * self.table.unit**2
        differences = (difference(images[a], images[b]) for a, b in self.pairs)
        distances = [scale * sum(w[a] * x * x for a, x in one) for one in differences]
        return distances, [0] * len(distances), penalty

    def minimum(
        self, g: list[int], unit: Fraction, s: Fraction, witness: Any, tilt: Tilt
    ) -> Fraction:
        reg, unit = self.reg, unit * self.table.unit**2
        if "tilt" in witness:
            tilt = self.lowered(tilt, witness.pop("tilt"))
        (factor, *halves), unit = whole([unit, *(x / len(key) for key, x in tilt.items())])
        T: dict[int, Sparse] = defaultdict(dict)  # the tilt as a symmetric matrix, in G's unit
        for key, x in zip(tilt, halves, strict=True):
            T[key[0]][key[-1]] = T[key[-1]][key[0]] = x
        pairs = [(factor * x, a, b) for x, (a, b) in zip(g, self.pairs, strict=True) if x]
        is_zero = self.is_zero or (reg.is_linear and not pairs and not T)
        if not self.is_psd or (is_zero and not witness):
            fields(witness, "this matrix's witness", "")
            least = 0 if is_zero else Gradient(self.table, pairs, T).least_atom(reg.kind == "trace")
            return reg.linear_minimum(unit * least, s)

        keys = {"trace": "factor scales", "logdet": "factor scales"}.get(reg.kind, "factor")
        keys += " level" * (reg.kind == "l1" and "level" in witness)
        if reg.kind == "trace" and not reg.weight:
            keys += " idle" if reg.bound is None else " shift"
        F, t = self.factor(fields(witness, "a witness", keys)[0]), s * reg.weight
        scales = self.scales(witness["scales"]) if "scales" in witness else []
        shift = number(witness["shift"], "shift", 0) if "shift" in witness else t
        idle = self.idle_columns(witness.get("idle", []), pairs)
        need(not (idle and T), "lower bound", "no column is idle under a tilt")
        if is_zero:
            return Fraction(0)
        G, held = Gradient(self.table, pairs, T, idle), list(range(self.p))
        if "level" in witness:  # FFᵀ is 0 outside a few features, and G is small there
            held = [i for i in held if F[i]]
        if reg.kind == "l1":
            afford_square(len(held))
        H = less_square(G.dense(unit, held), [F[i] for i in held])  # ⟨H, M⟩ ≤ ⟨G, M⟩
        if reg.kind == "l1":  # no M_ii is negative
            level = number(witness.get("level", 0), "level", 0)
            if "level" in witness:
                G.require_below(level // unit, set(held))
            worst = (x if i == j else -abs(x) for i, r in enumerate(H) for j, x in enumerate(r))
            return reg.linear_minimum(min([-level, *worst]), s)
        if reg.kind == "ridge":  # the minimum over all M, PSD or not
            trace = sum(row[i] for i, row in enumerate(H))
            return reg.center * trace - sum(quick_dot(row, row) for row in H) / (2 * t)
        for i, j in reg.C or zip(range(self.p), range(self.p), strict=True):
            H[i][j] += shift * reg.cost(i, j)
        require_dominant(H, scales, "G + shift·C")
        if reg.kind == "trace":
            return reg.linear_minimum(-shift, s)
        # The minimum is t·log det(I + G/t), and t·I + G ⪰ FFᵀ.
        is_triangular = all(len(row) == i + 1 and row[i] for i, row in enumerate(F))
        need(is_triangular, "lower bound", "the factor is singular or not lower triangular")
        return -t * sum(log_above(t / row[-1] ** 2) for row in F)

    def lowered(self, tilt: Tilt, stated: Any) -> Tilt:
        """A tilt in floats, which a factor can fit. What it leaves out must be dominant, so PSD."""
        low = entries_of(stated, self.p, 2)
        spare: dict[int, Fraction] = defaultdict(Fraction)
        for key in tilt.keys() | low.keys():
            rest = tilt.get(key, Fraction(0)) - low.get(key, 0)
            for i in key:
                spare[i] += rest if len(key) == 1 else -abs(rest) / 2
        need(min(spare.values(), default=0) >= 0, "lower bound", "the stated tilt is too high")
        return low

    def idle_columns(self, stated: Any, pairs: list[Any]) -> set[int]:
        """Columns of δ that are combinations of the rest. G is PSD if it is without them."""
        relations: dict[int, Sparse] = {}
        for j, at, listed in (items(one, "an idle column", 3) for one in items(stated, "idle")):
            at = indices(at, "a relation's columns", self.p, rising=True)
            listed = [int(text(c, "a coefficient", r"-?[1-9]\d*")) for c in items(listed, "idle")]
            is_new = integer(j, "an idle column", 0, self.p - 1) not in relations
            need(is_new and len(at) == len(listed), "format", f"idle column {j} is misstated")
            relations[j] = dict(zip(at, listed, strict=True))
        for j, relation in relations.items():
            afford(2 * len(pairs) * (len(relation) + 5), list(relation.values()))
            rows, step = self.table.rows, "lower bound"
            need(relation.keys() & relations == {j}, step, f"column {j} needs the kept ones alone")
            for _, a, b in pairs:
                rest = sum(c * (rows[a].get(i, 0) - rows[b].get(i, 0)) for i, c in relation.items())
                need(rest == 0, step, f"column {j} is not idle on the rows {a} and {b}")
        return set(relations)


def afford_square(p: int) -> None:
    need(p <= MAX_PSD_FEATURES, "size", "a PSD cone takes at most 1000 features")
    afford(200 * p**2)


def less_square(A: list[list[Fraction]], F: list[list[Fraction]]) -> list[list[Fraction]]:
    """A − FFᵀ. A short row of F ends in zeros."""
    flat, unit = whole([x for row in F for x in row])
    afford(len(A) * len(flat), flat, flat)
    rest, unit = iter(flat), unit**2
    W = [[next(rest) for _ in row] for row in F]
    return [[x - unit * dot(W[i], W[j]) for j, x in enumerate(row)] for i, row in enumerate(A)]


def require_dominant(A: list[list[Fraction]], scales: list[Fraction], name: str) -> None:
    """Then a symmetric A is PSD, by Gershgorin's discs."""
    for i, row in enumerate(A):
        others = quick_dot(list(map(abs, row)), scales) - abs(row[i]) * scales[i]
        fault = f"the factor leaves row {i} of {name} undominated"
        need(row[i] * scales[i] >= others, "lower bound", fault)


class Gradient:
    """G = Σ g·δδᵀ + T = XᵀLX + T, where L is the Laplacian of the pairs (g, a, b)."""

    def __init__(
        self, table: Table, pairs: list[Any], T: dict[int, Sparse], idle: Any = ()
    ) -> None:
        self.p, self.pairs, self.rows, self.T = table.width, pairs, table.rows, T
        self.links: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for g, a, b in pairs:
            self.links[a].append((g, b))
            self.links[b].append((g, a))
        self.columns = transposed((a, table.rows[a]) for a in self.links)
        self.columns.update({j: {} for j in (*idle, *(T.keys() - self.columns.keys()))})
        self.factors = [table.largest**2 * max((abs(g) for g, _, _ in pairs), default=0)]

    def image(self, i: int) -> Sparse:
        """L times column i of X."""
        y: Sparse = defaultdict(int)
        for a, x in self.columns[i].items():
            for g, b in self.links[a]:
                y[a] += g * x
                y[b] -= g * x
        return y

    def row(self, i: int, features: Any) -> list[int]:
        y, tilt, columns = (
            self.image(i),
            self.T.get(i, {}),
            ((j, self.columns[j]) for j in features),
        )
        return [dot(x.values(), map(y.__getitem__, x)) + tilt.get(j, 0) for j, x in columns]

    def dense(self, unit: Fraction, held: list[int]) -> list[list[Fraction]]:
        """The entries on these features."""
        entries = sum(len(self.columns[j]) for j in held)
        afford(len(held) * (entries + 4 * len(self.pairs)), self.factors)
        return [[unit * x for x in self.row(i, held)] for i in held]

    def diagonals(self) -> tuple[Sparse, Sparse]:
        """Those of G and of an N with G + N ⪰ 0, from the g < 0 and from what T can take away."""
        diagonal, negative = dict.fromkeys(self.columns, 0), dict.fromkeys(self.columns, 0)
        for g, a, b in self.pairs:
            for i, d in difference(self.rows[a], self.rows[b]):
                diagonal[i] += g * d * d
                negative[i] += max(-g, 0) * d * d
        for i, tilt in self.T.items():
            diagonal[i] += tilt.get(i, 0)
            negative[i] += sum(map(abs, tilt.values())) - max(tilt.get(i, 0), 0)
        return diagonal, negative

    def require_below(self, level: int, held: set[int]) -> None:
        """No −G_ii and no |G_ij| passes the level, unless i and j are both held.

        G is the difference of the PSD matrices G + N and N. With A their sum, G_ij² ≤ A_ii·A_jj,
        which leaves only the features of a large A_ii to be looked at.
        """
        diagonal, negative = self.diagonals()
        step, fault = "lower bound", "an entry of G outside the factor's features passes the level"
        need(all(-x <= level for i, x in diagonal.items() if i not in held), step, fault)
        A = {i: x + 2 * negative[i] for i, x in diagonal.items()}
        order = sorted(A, key=lambda i: (-A[i], i))
        rank = {i: k for k, i in enumerate(order)}
        rows = {a: sorted((rank[j], x) for j, x in self.rows[a].items()) for a in self.links}
        for k, i in enumerate(order):
            stop = bisect_left(order, True, key=lambda j: A[i] * A[j] <= level**2)
            if stop <= k + 1:
                break
            found, steps = defaultdict(int, {rank[j]: x for j, x in self.T.get(i, {}).items()}), 0
            for a, y in self.image(i).items():
                later = rows[a][bisect_left(rows[a], (k + 1,)) : bisect_left(rows[a], (stop,))]
                steps += len(later) + 20
                for at, x in later:
                    found[at] += y * x
            afford(steps, self.factors)
            large = {order[at] for at, x in found.items() if k < at < stop and abs(x) > level}
            need(not large or large | {i} <= held, step, fault)

    def least_atom(self, is_trace: bool) -> Fraction:
        """The least ⟨G, M⟩ over 0, e_i e_iᵀ and (e_i ± e_j)(e_i ± e_j)ᵀ, each scaled to size 1.

        Those span the diagonally dominant matrices. A pair gives G_ii + G_jj − 2|G_ij| before it is
        scaled, which is at least −(√N_ii + √N_jj)². That ends the search.
        """
        diagonal, negative = self.diagonals()
        size = 2 if is_trace else 4
        least = size * min([0, *diagonal.values()])
        roots = {i: math.isqrt(N - 1) + 1 if N else 0 for i, N in negative.items()}
        order = sorted(roots, key=lambda i: -roots[i])
        for position, i in enumerate(order):
            later = [j for j in order[position + 1 :] if (roots[i] + roots[j]) ** 2 > -least]
            if not later:
                break
            steps = sum(len(self.columns[j]) + 10 for j in later) + len(order)
            if position % 100 == 10:  # by now `least` is good enough to foresee the work
                rows = sum(4 * roots[j] ** 2 > -least for j in later)
                afford(rows * steps / 2, self.factors, is_forecast=True)
            afford(steps, self.factors)
            for j, x in zip(later, self.row(i, later), strict=True):
                least = min(least, diagonal[i] + diagonal[j] - 2 * abs(x))
        return Fraction(least, size)


# The block `submodular`.


class Submodular:
    """d = L_f(|x − y|^power), for a submodular f from f(∅) = 0 up to 1. R = reg·⟨cost, f⟩."""

    def __init__(self, options: Any, table: Table, pairs: list[Any]) -> None:
        m, keys = table.width, "order reg cost power floor monotone normalized family"
        order, reg, cost, power, floor, monotone, normalized, family = fields(options, "f", keys)
        need(type(monotone) is type(normalized) is bool, "format", "flags must be true or false")
        need(cost is None or m <= MAX_TABLE_FEATURES, "size", "cost takes at most 16 features")
        self.m, self.order, self.normalized = m, integer(order, "order", 1, m), normalized
        self.longest_key = m
        self.reg, self.power = number(reg, "reg", 0), number(power, "power", 1, MAX_POWER)
        self.floor = number(floor, "floor", 0, 1 if monotone else 0)
        self.cost = None if cost is None else numbers(cost, "cost", 1 << m, 0)
        self.is_submodular = text(family, "family", "submodular|coverage") == "submodular"
        self.is_monotone = monotone or normalized or order == 1 or not self.is_submodular
        need(m <= 1000 or not reg, "size", "reg takes at most 1000 features")

        # z[i][q]·unit = |x_i − y_i|^power for the pair q
        longest = max(table.largest, table.unit.denominator) ** math.ceil(self.power)
        afford(len(pairs) * (m * (4000 if self.power % 1 else 100) + 200), [longest])
        (raised, unit), rows = table.raised(self.power), table.rows
        z = [raised(rows[a].get(i, 0) - rows[b].get(i, 0)) for i in range(m) for a, b in pairs]
        z, z_unit = whole(z)
        self.z = [z[i * len(pairs) : (i + 1) * len(pairs)] for i in range(m)]
        self.unit = unit * z_unit

    def errors(self, singles: list[int], unit: Fraction) -> list[Fraction]:
        """L_f is sublinear, so scaling each z_i by 1 ± ε moves it by at most 3ε·Σ z_i·f({i})."""
        if self.power.denominator == 1:
            return [Fraction(0)] * len(self.z[0])
        doubt = DOUBT * self.unit * unit
        return [doubt * dot(column, singles) for column in zip(*self.z, strict=True)]

    # An atom (T, k) is the function min(|S ∩ T|, k)/k, whose extension is the mean of the top k.

    def atom(self, T: Any, k: int, z: list[list[int]]) -> tuple[list[int], Fraction]:
        """Twice the atom's extension at each column of z, and its regulariser."""
        columns = zip(*(z[i] for i in T), strict=True)
        twice = [2 * max(c) for c in columns] if k == 1 else [sum(c) - min(c) for c in columns]
        if self.cost is not None:
            mask = sum(1 << i for i in T)
            total: Any = sum(c * min((S & mask).bit_count(), k) for S, c in enumerate(self.cost))
        else:
            met = sum(math.comb(len(T), j) * min(j, k) for j in range(len(T) + 1))
            total = met << self.m - len(T) if self.reg else 0
        return twice, self.reg * total / k

    def afford_atoms(self, count: int, z: list[list[int]], weights: list[int]) -> None:
        steps = 4 * len(z[0]) + 100 + 50 * len(self.cost or ())
        afford(min(count, 2**100) * steps * self.order, [max(one, default=0) for one in z], weights)

    def point(self, metric: Any) -> Point:
        """The distances, their errors and R at f(S) = floor·|S|/m + scale·h(S), if feasible."""
        form = "atoms" if type(metric) is dict and "atoms" in metric else "values"
        scale, h = fields(metric, "a set function", f"scale {form}")
        scale = Fraction(text(scale, "scale", r"\d+(/[1-9]\d*)?"))
        return self.point_of_atoms(scale, h) if form == "atoms" else self.point_of_values(scale, h)

    def point_of_atoms(self, scale: Fraction, listed: Any) -> Point:
        atoms, weights = [([i], 1) for i in range(self.m)], [self.floor / self.m] * self.m
        step = "feasibility"
        for T, k, weight in (items(one, "an atom", 3) for one in items(listed, "atoms")):
            size = len(indices(T, "an atom's features", self.m, rising=True))
            ranks = (1, 2) if size == 3 and self.is_submodular else (1,)
            is_atom = type(k) is int and k in ranks and 1 <= size <= self.order
            need(is_atom, step, f"the features {T[:9]} at that rank are no atom of this problem")
            need(number(weight, "a weight") >= 0, step, f"the atom {T[:9]} has a negative weight")
            atoms.append((T, k))
            weights.append(scale * Fraction(weight))
        top = sum(weights)  # f(V), as every atom is 1 there
        need(top == 1 if self.normalized else top <= 1, step, f"f(V) is {shown(Fraction(top))}")
        integers, unit = whole(weights)
        self.afford_atoms(len(atoms), self.z, integers)
        both = list(zip(atoms, weights, strict=True))
        self.entry = lambda S: sum(x * min(len({*T} & {*S}), k) / k for (T, k), x in both)
        distances, penalty, singles = [0] * len(self.z[0]), Fraction(0), [0] * self.m
        for (T, k), weight in zip(atoms, integers, strict=True):
            twice, cost = self.atom(T, k, self.z)
            distances = [d + weight * x for d, x in zip(distances, twice, strict=True)]
            penalty += weight * cost
            for i in T:
                singles[i] += weight
        errors = self.errors(singles, unit)
        return [d * unit * self.unit / 2 for d in distances], errors, penalty * unit

    def point_of_values(self, scale: Fraction, h: Any) -> Point:
        m, step = self.m, "feasibility"
        need(m <= MAX_TABLE_FEATURES, "size", "a table takes at most 16 features")
        need(self.is_submodular, step, "a coverage function must be given by its atoms")
        h = numbers(h, "values", 1 << m)
        f, unit = whole([self.floor * S.bit_count() / m + scale * x for S, x in enumerate(h)])
        afford(m * m << m, f)
        self.entry = lambda S: f[sum(1 << i for i in S)] * unit
        need(f[0] == 0 <= min(f) and max(f) * unit <= 1, step, "f(∅) = 0 ≤ f ≤ 1 fails")
        need(not self.normalized or f[-1] * unit == 1, step, "f(V) is not 1")
        for S, i, j in squares(m):
            if f[S | i | j] + f[S] > f[S | i] + f[S | j]:
                need(False, step, f"f is not submodular at the masks {S | i} and {S | j}")
        least = min(f[-1] - f[-1 - (1 << i)] for i in range(m)) * unit
        need(not self.is_monotone or least >= self.floor / m, step, "f(V) − f(V∖i) is too low")
        above = [x for T, x in enumerate(walsh(f)) if T.bit_count() > self.order]
        need(not any(above), step, f"the order of f is above {self.order}")
        distances = [sum(drop * f[S] for S, drop in chain(z)) for z in zip(*self.z, strict=True)]
        penalty = self.reg * unit * dot(self.cost or [1] * len(f), f)
        errors = self.errors([f[1 << i] for i in range(m)], unit)
        return [d * unit * self.unit for d in distances], errors, penalty

    def minimum(
        self, g: list[int], unit: Fraction, s: Fraction, witness: Any, tilt: Tilt
    ) -> Fraction:
        doubt = unit * quick_dot(list(map(abs, g)), self.errors([1] * self.m, Fraction(1)))
        z = [[x for x, weight in zip(row, g, strict=True) if weight] for row in self.z]
        # f(S) is the extension at the column that marks S, so a tilt counts as further pairs.
        z = [row + [int(i in S) for S in tilt] for i, row in enumerate(z)]
        (factor, *added), unit = whole([unit * self.unit, *tilt.values()])
        weights = [factor * x for x in g if x] + added
        linear = weights, unit / s, z  # s·R + ⟨g, d⟩ = s·(R + ⟨g/s, d⟩)
        least = self.over_box(*linear, witness) if witness else self.least_atom(*linear)
        return s * least - doubt

    def least_atom(self, weights: list[int], unit: Fraction, z: Any) -> Fraction:
        # Up to order 3, each monotone submodular f is a combination of the atoms, and so is each
        # coverage function. The proof is in docs/formulations.md.
        has_atoms = not self.is_submodular or (self.is_monotone and self.order <= 3)
        need(has_atoms, "lower bound", "this feasible set needs a witness")
        kinds = [(size, 1) for size in range(1, min(self.order, 40) + 1)]
        kinds += [(3, 2)] if self.is_submodular and self.order == 3 else []
        self.afford_atoms(sum(math.comb(self.m, size) for size, _ in kinds), z, weights)

        def value(T: Any, k: int) -> Fraction:
            twice, cost = self.atom(T, k, z)
            return dot(weights, twice) * unit / 2 + cost

        least = min(value(T, k) for size, k in kinds for T in combinations(range(self.m), size))
        fixed = self.floor / self.m * sum(value([i], 1) for i in range(self.m))
        return fixed + (1 - self.floor) * (least if self.normalized else min(least, Fraction(0)))

    def over_box(self, weights: list[int], unit: Fraction, z: Any, witness: Any) -> Fraction:
        """Add multiples of what is at most 0 on the set, and let each value of f go to 0 or 1."""
        m, step = self.m, "lower bound"
        need(m <= MAX_TABLE_FEATURES, "size", "a table takes at most 16 features")
        y, gains, high = fields(witness, "witness", "squares gains walsh")
        y, gains = vector(y, "squares", (m * (m - 1) << m) // 8, 0), vector(gains, "gains", m, 0)
        high = vector(high, "walsh", 1 << m)
        need(self.is_monotone or not gains, step, "gains need a monotone problem")
        need(all(T.bit_count() > self.order for T in high), step, "a Walsh term is too low")
        (y, gains, high), y_unit = whole_vectors([y, gains, high])
        added, linear = walsh([high.get(T, 0) for T in range(1 << m)]), [0] * (1 << m)
        for row, (S, i, j) in enumerate(squares(m)):
            if row in y:
                for corner, sign in ((S, 1), (S | i, -1), (S | j, -1), (S | i | j, 1)):
                    added[corner] += sign * y[row]
        for i, multiplier in gains.items():
            added[-1 - (1 << i)] += multiplier
            added[-1] -= multiplier
        for weight, column in zip(weights, zip(*z, strict=True), strict=True):
            for S, drop in chain(column):
                linear[S] += weight * drop
        parts = zip(self.cost or [Fraction(1)] * (1 << m), linear, added, strict=True)
        c: list[Any] = [self.reg * cost + unit * a + y_unit * b for cost, a, b in parts]
        ends = sum(min(x, 0) for x in c[1:-1]) + (c[-1] if self.normalized else min(c[-1], 0))
        return ends + self.floor / m * y_unit * sum(gains.values())


def squares(m: int) -> Iterator[tuple[int, int, int]]:
    """The masks of S, {i} and {j}, for each i < j and then each S without them."""
    for i, j in combinations([1 << k for k in range(m)], 2):
        yield from ((S, i, j) for S in range(1 << m) if not S & (i | j))


def chain(z: Any) -> Iterator[tuple[int, int]]:
    """The sets and drops in L_f(z) = Σ_k (z_(k) − z_(k+1))·f(top k), for z ≥ 0."""
    S, order = 0, sorted(range(len(z)), key=lambda i: -z[i])
    for i, below in zip(order, [*(z[k] for k in order[1:]), 0], strict=True):
        S |= 1 << i
        yield S, z[i] - below


def walsh(f: list[int]) -> list[int]:
    """Σ_S (−1)^|S ∩ T|·f(S) for each T. It is 0 on all T above the order of f, and only then."""
    for k in range(len(f).bit_length() - 1):
        f = [f[S ^ 1 << k] - x if S >> k & 1 else x + f[S | 1 << k] for S, x in enumerate(f)]
    return f


# The sum of the blocks.

LAYOUT, TERMS = "rows regions tables blocks", "terms loss alpha pull weights margins shifts"
KINDS = {kind.__name__.lower(): kind for kind in (Weights, Mixture, Fixed, Matrix, Submodular)}


def optional(stated: Any, keys: str) -> str:
    """Those of the keys that a statement has."""
    return " ".join(key for key in keys.split() if type(stated) is dict and key in stated)


def entries_of(stated: Any, width: int, longest: int) -> Tilt:
    """A list of [key, coefficient]. No key may come twice."""
    found: Tilt = defaultdict(Fraction)
    afford(ENTRY_STEPS * len(items(stated, "entries")))
    for key, x in (items(one, "an entry", 2) for one in stated):
        fits = 0 < len(indices(key, "a key", width, rising=True)) <= longest
        need(fits, "format", f"the key {key[:9]} names no entry")
        need(tuple(key) not in found, "format", f"the key {key[:9]} comes twice")
        found[tuple(key)] = number(x, "a coefficient")
    return found


class Affine:
    """An added function: a constant, plus `parts` on each block's value and last on the pairs."""

    def __init__(self, stated: Any, shapes: list[tuple[int, int]], more: str = "") -> None:
        constant, values, pairs, *_ = fields(stated, "a function", f"constant values pairs {more}")
        listed = zip([*items(values, "values", len(shapes) - 1), pairs], shapes, strict=True)
        self.parts = [entries_of(one, *shape) for one, shape in listed]
        self.constant, self.is_equality = number(constant, "constant"), stated.get("equal", False)
        need(type(self.is_equality) is bool, "format", "equal must be true or false")
        self.allowance = number(stated.get("allowance", 0), "allowance", 0)

    def above(self, readers: list[Any], errors: list[Any]) -> Fraction:
        """At least the value, or its size for an equality. A reader gives the entry of a key."""
        both = zip(readers, self.parts, strict=True)
        value = self.constant + sum(x * read(key) for read, own in both for key, x in own.items())
        doubt = sum(abs(x) * errors[q] for (q,), x in self.parts[-1].items())
        return (abs(value) if self.is_equality else value) + doubt


def is_never_negative(stated: Any) -> bool:
    """Whether the signs alone show that of any added penalty. Only an M_ij, i ≠ j, can be < 0."""
    if (penalty := stated.get("added", {}).get("penalty")) is None:
        return True
    kinds = [*(block["kind"] for block in stated["blocks"]), "pairs"]
    both = zip(kinds, [*penalty["values"], penalty["pairs"]], strict=True)
    signs = (x >= 0 and (kind, len(key)) != ("matrix", 2) for kind, own in both for key, x in own)
    return penalty["constant"] >= 0 and all(signs)


def ends_of(terms: Any, n: int, classes: Any, listed: Any) -> list[tuple[int, int, int, Any]]:
    """For each term the rows a, b and c, and a list of rows d.

    With classes, a term is a row and its friend, and stands for a triplet with each row of another
    class, or with those that are `listed`.
    """
    if classes is None:
        ends = (indices(items(term, "a term", 4), "a term", n) for term in terms)
        return [(a, b, c, [d]) for a, b, c, d in ends]
    need(n <= MAX_IMPOSTOR_ROWS, "size", f"all impostors take at most {MAX_IMPOSTOR_ROWS} rows")
    afford(50 * n * len(terms))
    y, found = indices(items(classes, "classes", n), "classes", n), []
    for t, (a, b) in enumerate(indices(items(term, "a term", 2), "a term", n) for term in terms):
        need(a != b and y[a] == y[b], "format", f"term {t} is not two rows of one class")
        others = [k for k in range(n) if y[k] != y[a]]
        if listed is not None:
            own = indices(items(listed, "listed", len(terms))[t], "listed", n, rising=True)
            need(set(own) <= set(others), "lower bound", f"term {t} lists a row of its own class")
            others = own
        found.append((a, b, a, others))
    return found


class Problem:
    """The terms and their loss. Each block comes with the positions of its pairs."""

    def __init__(self, stated: Any, listed: Any = None) -> None:
        keys = f"{LAYOUT} {TERMS} {optional(stated, 'added classes')}"
        n, regions, tables, blocks, *rest = fields(stated, "problem", keys)
        terms, loss, alpha, pull, weights, margins, shifts = rest[:7]
        n = integer(n, "rows", 1, MAX_BYTES)
        regions = indices(items(regions, "regions", n), "regions", MAX_BYTES)
        self.loss, T = text(loss, "loss", "|".join(STEEPEST)), len(items(terms, "terms"))
        need(T and items(blocks, "blocks"), "format", "there must be terms and blocks")
        afford(T * (3000 if loss == "logistic" else 300))
        self.alpha, self.pull = number(alpha, "alpha", 0), number(pull, "pull", 0)
        self.w = numbers(weights, "weights", T, 0)
        margins, shifts = numbers(margins, "margins", T), numbers(shifts, "shifts", T)
        self.b = [x + y if y else x for x, y in zip(margins, shifts, strict=True)]

        def pair(a: int, b: int) -> tuple[int, int, int]:
            return (regions[a], a, b) if a < b else (regions[a], b, a)

        classes = items(stated["classes"], "classes") if "classes" in stated else None
        need(classes is None or loss != "logistic", "format", "all impostors need a hinge")
        ends = ends_of(terms, n, classes, listed)
        pairs = {pair(a, b) for a, b, _, _ in ends} | {pair(e[2], d) for e in ends for d in e[3]}
        self.pairs = sorted(pairs)
        position, by_region = {one: q for q, one in enumerate(self.pairs)}, defaultdict(list)
        # Each term's near pair, and its far ones
        self.sides = [
            (position[pair(*e[:2])], [position[pair(e[2], d)] for d in e[3]]) for e in ends
        ]
        for (region, _, _), q in position.items():
            by_region[region].append(q)

        tables, self.blocks = [Table(one) for one in items(tables, "tables")], []
        for k, block in enumerate(blocks):
            with in_block(k):
                kind, table, region, options = fields(block, "a block", "kind table region options")
                table = tables[integer(table, "table", 0, len(tables) - 1)]
                at: Any = range(len(self.pairs))
                at = at if region is None else by_region[integer(region, "region", 0, MAX_BYTES)]
                items(table.rows, "the table's rows", len(at) if kind == "mixture" else n)
                afford(10_000 + 30 * (len(at) + table.width))
                made = KINDS[text(kind, "kind", "|".join(KINDS))]
                self.blocks.append((made(options, table, [self.pairs[q][1:] for q in at]), at))
        need(len({one["table"] for one in blocks}) == len(tables), "format", "a table is unused")

        added = stated.get("added", {"rows": [], "penalty": None})
        rows, penalty = fields(added, "added", "rows penalty")
        both = zip(blocks, self.blocks, strict=True)
        shapes = [(tables[one["table"]].width, block.longest_key) for one, (block, _) in both]
        shapes.append((len(self.pairs), 1))
        afford(30 * len(shapes) * len(items(rows, "rows")))
        self.rows = [Affine(row, shapes, "equal allowance") for row in rows]
        self.penalties = [] if penalty is None else [Affine(penalty, shapes)]
        self.is_nonneg = is_never_negative(stated)

    def each(self, parts: Any, name: str) -> Iterator[tuple[int, Any, Any, Any]]:
        for k, part in enumerate(items(parts, name, len(self.blocks))):
            yield k, *self.blocks[k], part

    def upper(self, points: Any) -> Fraction:
        d: list[Any] = [0] * len(self.pairs)
        errors, total = d.copy(), Fraction(0)
        for k, block, at, point in self.each(points, "points"):
            with in_block(k):
                distances, doubts, penalty = block.point(point)
            for q, distance, doubt in zip(at, distances, doubts, strict=True):
                d[q], errors[q] = d[q] + distance, errors[q] + doubt
            total += penalty
            atoms = point.get("atoms", ()) if type(point) is dict else point or ()
            keys = sum(len(one.parts[k]) for one in (*self.rows, *self.penalties))
            afford(10 * keys * (len(atoms) + block.longest_key))
            afford(len(at), [d[q].denominator for q in at])  # sums of fractions can grow long
        afford(len(self.b), [x.denominator for x in d])
        readers = [*(getattr(block, "entry", None) for block, _ in self.blocks), lambda q: d[q[0]]]
        for k, row in enumerate(self.rows):
            is_met = row.above(readers, errors) <= row.allowance
            need(is_met, "feasibility", f"the point breaks the added row {k}")
        total += sum(one.above(readers, errors) for one in self.penalties)
        high, low = ([x + s * e for x, e in zip(d, errors, strict=True)] for s in (1, -1))
        losses, is_flat = [], self.loss != "logistic"  # a hinge is 0 where the margin is met
        for b, (near, fars) in zip(self.b, self.sides, strict=True):
            limit = b + high[near]
            costly = (q for q in fars if q == near or not is_flat or low[q] < limit)
            losses.append(
                sum(loss_above(self.loss, b if q == near else limit - low[q]) for q in costly)
            )
        loss = quick_dot(self.w, losses)
        pulled = quick_dot(self.w, [high[near] for near, _ in self.sides])
        return total + self.alpha * loss + self.pull * pulled

    def tilted(self, stated: Any) -> tuple[Fraction, Fraction, list[Tilt]]:
        """A scale, and the constant and parts of scale·penalty + Σ (y·row − |y|·allowance).

        Wherever the rows hold, that is at most scale·penalty.
        """
        y, scale = fields(stated, "added", "multipliers scale")
        y, scale = numbers(y, "the rows' multipliers", len(self.rows)), number(scale, "scale", 1)
        parts: list[Tilt] = [defaultdict(Fraction) for _ in range(len(self.blocks) + 1)]
        constant = Fraction(0)
        for factor, one in zip([*y, scale], [*self.rows, *self.penalties], strict=False):
            need(one.is_equality or factor >= 0, "lower bound", "an inequality's multiplier is < 0")
            constant += factor * one.constant - abs(factor) * one.allowance
            for part, own in zip(parts, one.parts, strict=True):
                for key, x in own.items():
                    part[key] += factor * x
        return scale, constant, [{key: x for key, x in part.items() if x} for part in parts]

    def lower(self, slopes: Any, witnesses: Any, definite: Any, added: Any = None) -> Fraction:
        """If no part of the objective is negative, it is at least 0. If a block's R and pull are
        stretched by 1 + e, it grows by no more than the largest of those factors. That holds with a
        penalty that can be negative too, once the penalty is scaled by the largest factor.
        """
        for k, block, _, shown_by in self.each(definite, "definite"):
            with in_block(k):
                if type(block) is Matrix and block.reg.C and block.reg.bound is None:
                    block.require_definite(shown_by)
                else:
                    need(shown_by is None, "format", "definite must be null")
        if slopes is None and witnesses is None and added is None and self.is_nonneg:
            return Fraction(0)
        scale, constant, (*tilts, on_pairs) = self.tilted(
            {"multipliers": [], "scale": 1} if added is None else added
        )
        terms = [(t, near, far) for t, (near, fars) in enumerate(self.sides) for far in fars]
        afford(300 * max(len(terms) - len(self.sides), 0))
        u, steepest = numbers(slopes, "multipliers", len(terms)), STEEPEST[self.loss]
        need(all(0 <= x <= steepest for x in slopes), "lower bound", "a multiplier is no slope")
        both = zip(u, (self.b[t] for t, _, _ in terms), strict=True)
        heights = [x * b - conjugate_above(self.loss, x) if x else x for x, b in both]

        # Each pair's weight g in the linear function: pull·w + alpha·w·u if near, −alpha·w·u if far
        (shares, w_unit), (steps, u_unit) = whole(self.w), whole(u)
        pulled, pushed = [0] * len(self.pairs), [0] * len(self.pairs)
        for (near, _), share in zip(self.sides, shares, strict=True):
            pulled[near] += share
        for (t, near, far), step in zip(terms, steps, strict=True):
            pushed[near] += shares[t] * step
            pushed[far] -= shares[t] * step

        total = self.alpha * quick_dot([self.w[t] for t, _, _ in terms], heights) + constant
        longest = scale
        for k, block, at, witness in self.each(witnesses, "witnesses"):
            with in_block(k):
                need(type(witness) is dict, "format", "a witness must be an object")
                s = 1 + number(witness.get("stretch", 0), "stretch", 0)
                need(s <= scale or self.is_nonneg, "lower bound", "a stretch passes the scale")
                units = s * self.pull * w_unit, self.alpha * w_unit * u_unit
                (a, c, *more), unit = whole([*units, *(on_pairs.get((q,), 0) for q in at)])
                g = [a * pulled[q] + c * pushed[q] + x for q, x in zip(at, more, strict=True)]
                if "ceilings" in witness:  # d ≥ 0, so a lower weight can only lower the minimum
                    ceilings = numbers(witness["ceilings"], "ceilings", len(g))
                    g, unit = whole([min(x * unit, y) for x, y in zip(g, ceilings, strict=True)])
                own = {key: x for key, x in witness.items() if key not in ("stretch", "ceilings")}
                total, longest = total + block.minimum(g, unit, s, own, tilts[k]), max(longest, s)
        return max(total / longest, Fraction(0)) if self.is_nonneg else total / longest


# Format 1 has three models, and each is a sum of blocks. These functions only rearrange a file, and
# the result is checked like any other. A block is (kind, table, region, options, point, witness).


def from_leml(options: Any, X: Any, metric: Any, witness: Any) -> tuple[Any, list[Any]]:
    if witness is not None:
        fields(witness, "witness", "squares gains walsh")
    return [0] * len(X["rows"]), [("submodular", X, None, options, metric, witness or {})]


def from_sclm(options: Any, X: Any, metric: Any, witness: Any) -> tuple[Any, list[Any]]:
    keys = "regions lambda_global lambda_local floor cone norm"
    regions, shared, local, floor, cone, norm = fields(options, "sclm", keys)
    count, trace = len(numbers(local, "lambda_local", None)), {"kind": "trace", "matrix": None}
    diagonal, atoms = fields(metric, "metric", "diagonal local")
    reg = trace | {"bound": shared}
    blocks: list[Any] = [("weights", X, None, {"reg": reg, "power": 2}, diagonal, {})]
    parts = zip(local, items(atoms, "local", count), items(witness, "witness", count), strict=True)
    for region, (radius, point, own) in enumerate(parts):
        is_trace = text(norm, "norm", "trace|l1") == "trace"
        reg = trace | {"bound": 2 * radius} if is_trace else {"kind": "l1", "bound": radius}
        if own is not None:
            fields(own, "a witness", "factor shift scales" if is_trace else "factor")
        blocks.append(("matrix", X, region, {"reg": reg, "cone": cone}, point, own or {}))
    blocks.append(("fixed", X, None, {"scale": floor}, None, {}))
    return indices(regions, "regions", count), blocks


def from_hybrid(options: Any, X: Any, metric: Any, witness: Any) -> tuple[Any, list[Any]]:
    *weights, U, fixed = fields(options, "hybrid", "reg_matrix reg_weights U fixed")
    numbers(weights, "reg_matrix and reg_weights", 2, 5e-324)
    ridges = [{"reg": {"kind": "ridge", "weight": weight, "center": 1}} for weight in weights]
    L, v = fields(metric, "metric", "factor weights")
    fields(witness, "a witness", "factor ceilings")
    for table in (U, fixed):
        items(Table(table, 0).rows, "a table's rows", len(X["rows"]))
    atoms, v = [[1, row] for row in items(L, "factor")], items(v, "weights", U["columns"])
    blocks: list[Any] = [
        ("matrix", X, None, ridges[0] | {"cone": "psd"}, atoms, witness),
        ("weights", U, None, ridges[1] | {"power": 1}, v, {}),
        ("fixed", fixed, None, {"scale": 1}, None, {}),
    ]
    return [0] * len(X["rows"]), [one for one in blocks if one[1] is X or one[1]["columns"]]


def from_format_1(proof: Any) -> dict[str, Any]:
    keys = "problem metric witness format version lower upper multipliers"
    stated, metric, witness, *_ = fields(proof, "a proof", keys)
    kind, p, X, options, *_ = fields(stated, "problem", f"kind features X options {TERMS}")
    models = {"leml": from_leml, "sclm": from_sclm, "hybrid": from_hybrid}
    X = {"columns": p, "rows": items(X, "X")}
    regions, parts = models[text(kind, "kind", "|".join(models))](options, X, metric, witness)
    tables = {id(part[1]): part[1] for part in parts}
    blocks = [
        {"kind": kind, "table": list(tables).index(id(table)), "region": region, "options": options}
        for kind, table, region, options, _, _ in parts
    ]
    own = {"rows": len(X["rows"]), "regions": regions, "tables": list(tables.values())}
    return {key: proof[key] for key in keys.split()[3:]} | {
        "problem": own | {"blocks": blocks} | {key: stated[key] for key in TERMS.split()},
        "points": [part[4] for part in parts],
        "witnesses": [part[5] for part in parts],
        "definite": [None] * len(parts),
    }


# Which problem a file is about. These take only statements that `Problem` accepts.


def plain(item: Any) -> Any:
    """The item with no point in its whole numbers."""
    if type(item) is dict:
        return {name: plain(part) for name, part in item.items()}
    if type(item) is list:
        return [x if type(x) is int else plain(x) for x in item]
    return int(item) if type(item) is float and item.is_integer() else item


def sha256(item: Any) -> str:
    spelt = json.dumps(item, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(spelt.encode()).hexdigest()


def canonical(stated: Any) -> dict[str, Any]:
    """One spelling of a statement. A block holds the hash of its table's non-zero entries."""

    def entries(row: Any) -> list[Any]:
        both = enumerate(row) if type(row) is list else zip(row["at"], row["values"], strict=True)
        return [[i, plain(x)] for i, x in both if x]

    hashes = [sha256(one | {"rows": list(map(entries, one["rows"]))}) for one in stated["tables"]]
    blocks = [block | {"table": hashes[block["table"]]} for block in stated["blocks"]]
    return plain({key: x for key, x in stated.items() if key != "tables"} | {"blocks": blocks})


def digest(stated: Any) -> str:
    return sha256(canonical(stated))


def require_same(own: Any, other: Any) -> None:
    """Takes two canonical statements, and names the parts in which they differ."""
    names = [name for name in own | other if own.get(name) != other.get(name)]
    if [one["kind"] for one in own["blocks"]] == [one["kind"] for one in other["blocks"]]:
        names = [name for name in names if name != "blocks"]
        for k, both in enumerate(zip(own["blocks"], other["blocks"], strict=True)):
            a, b = (one["options"] | {key: one[key] for key in ("table", "region")} for one in both)
            names += [f"block {k}'s {name}" for name in a if a[name] != b[name]]
    need(not names, "problem", f"the file states another one, which differs in {', '.join(names)}")


def described(stated: Any) -> str:
    def value(item: Any) -> str:
        if type(item) is dict:
            names = sorted(key for key in item if key != "kind" and item[key] is not None)
            return f"{item['kind']}({listed(item, names)})"
        if type(item) is not list:
            return f"{item:.6g}" if type(item) is float else str(item)
        item = [x for row in item for x in row] if type(item[0]) is list else item
        if min(item) == max(item):
            return f"{item[0]:.6g}"
        zeros = f" ({item.count(0)} at 0)" if 0 in item else ""
        return f"{min(item):.6g} to {max(item):.6g}{zeros}"

    def listed(source: Any, names: Any) -> str:
        return ", ".join(f"{name} = {value(source[name])}" for name in names)

    what, classes = "terms", set(stated.get("classes", ()))
    if classes:
        what = f"stated friends, each against every row of another class ({len(classes)} classes),"
    lines = [f"{len(stated['terms'])} {what} on {stated['rows']} rows, with the blocks"]
    for k, block in enumerate(stated["blocks"]):
        what = "distances whose numbers are taken as stated" * (block["kind"] == "mixture")
        where = f"on {stated['tables'][block['table']]['columns']} {what or 'columns'}"
        where += "" if block["region"] is None else f", in region {block['region']}"
        options = listed(block["options"], sorted(block["options"]))
        lines.append(f"{k}. {block['kind']} {where}: {options}")
    loss = ["loss", "alpha", "pull", "margins", "weights", *["shifts"] * any(stated["shifts"])]
    return "\n    ".join([*lines, listed(stated, loss), *described_additions(stated)])


def described_additions(stated: Any) -> Iterator[str]:
    def terms(one: Any) -> list[tuple[str, Any]]:
        names = [*(f"block {k}" for k in range(len(one["values"]))), "pair"]
        both = zip(names, [*one["values"], one["pairs"]], strict=True)
        return [(f"{name}{key}", x) for name, own in both for key, x in own]

    def spelt(one: Any) -> str:
        parts = [f"{x:+.6g} * {name}" for name, x in terms(one)]
        more = [f"+ {len(parts) - 4} more terms"] * (len(parts) > 4)
        return " ".join([f"{one['constant'] + 0:.6g}", *parts[:4], *more])

    rows, penalty = (stated.get("added", {}).get(key) for key in ("rows", "penalty"))
    if penalty:
        yield f"plus the penalty {spelt(penalty)}"
    if not rows:
        return
    # Scaling a row down hides its allowance from the first measure. Nothing hides it from the
    # second, which a further term can only raise.
    allowances = [row["allowance"] for row in rows]
    sizes = [min((abs(x) for _, x in terms(row) if x), default=1) for row in rows]
    shares = [allowance / size for allowance, size in zip(allowances, sizes, strict=True)]
    loosest = {one.index(max(one)) for one in (allowances, shares)}
    shown = sorted({*range(min(len(rows), 5)), *loosest})
    some = ", of which the first and the loosest are" * (len(shown) < len(rows))
    yield f"subject to {len(rows)} added row(s){some}"
    for row in (rows[r] for r in shown):
        within = f", to within {row['allowance']:.3g}" * bool(row["allowance"])
        yield f"  {spelt(row)} {'=' if row['equal'] else '<='} 0{within}"
    if n_loose := sum(map(bool, allowances)):
        yield (
            f"ALLOWANCE: {n_loose} row(s) may be broken, each by up to {max(allowances):.3g}, and "
            f"by up to {max(shares):.3g} times its smallest coefficient. "
            "The upper bound is for the problem so loosened."
        )


def check(path: Any, expected: Any = None) -> Proven:
    """The bounds that the file proves. Raises `ProofError` at the first step that fails.

    `expected` is a statement of the problem that the file must be about.
    """

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        need(len(dict(pairs)) == len(pairs), "format", "an object repeats a key")
        return dict(pairs)

    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    need(len(data) <= MAX_BYTES, "size", f"the file is larger than {MAX_BYTES:,} bytes")
    try:
        proof = json.loads(data, object_pairs_hook=without_repeats)
    except ProofError:
        raise
    except (ValueError, RecursionError) as error:
        raise ProofError(f"format: the file is not JSON ({str(error)[:100]}).") from None
    need(type(proof) is dict and proof.get("format") == FORMAT, "format", "this is no proof file")
    if integer(proof.get("version"), "the version", 1, VERSION) == 1:
        proof = from_format_1(proof)
    keys = "format version lower upper problem points multipliers witnesses definite"
    more = optional(proof.get("problem"), "added classes").replace("classes", "listed")
    parts = fields(proof, "a proof", f"{keys} {more}")
    claims, (stated, points, slopes, witnesses, definite) = parts[2:4], parts[4:9]
    pattern = r"-?\d+(\.\d+)?([eE][-+]?\d{1,3})?"
    low, high = (Fraction(text(claim, "a claim", pattern)) for claim in claims)
    SPENT.set(0)
    try:
        problem, spelt = Problem(stated), canonical(stated)
        if expected is not None:
            require_same(spelt, canonical(expected))
        about = described(stated), sha256(spelt)
        upper = problem.upper(points)
        need(upper <= high, "upper bound", f"the metric scores {shown(upper)}, not {shown(high)}")
        if proof.get("listed") is not None:  # the other terms have the slope 0, and add nothing
            need("added" not in stated, "format", "with added rows, listed must be null")
            problem = Problem(stated, proof["listed"])
        lower = problem.lower(slopes, witnesses, definite, proof.get("added"))
    except MemoryError:
        raise ProofError("size: this machine has too little memory for the check.") from None
    need(low <= lower, "lower bound", f"the multipliers prove {shown(lower)}, not {shown(low)}")
    return Proven(0.0 - float_above(-low), float_above(high), lower, upper, *about)


def shown(x: Fraction) -> str:
    return f"{to_decimal(x):.17g}"


def float_above(x: Fraction) -> float:
    nearest = float(to_decimal(x))
    return nearest if nearest >= x else math.nextafter(nearest, math.inf)


def verdict(proven: Proven) -> str:
    bounds = f"PROVEN: {proven.lower!r} <= optimum <= {proven.upper!r}"
    return f"{bounds}\nfor {proven.problem}\n    SHA-256 of the problem: {proven.digest}"


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or arguments[0] in ("-h", "--help"):
        print("usage: python checker.py FILE", file=sys.stderr)
        return 1
    try:
        proven = check(arguments[0])
    except (ProofError, OSError) as error:
        print(f"NOT PROVEN. {error}", file=sys.stderr)
        return 1
    print(verdict(proven))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
