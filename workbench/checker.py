"""Checks a metric-workbench proof file in exact arithmetic:  python checker.py FILE

A proof claims that lower ≤ optimum ≤ upper for the problem that it states,

    minimise  R(θ) + Σ_t w_t·(pull·d(a, b) + alpha·ℓ(b_t + d(a, b) − d(c, d)))   over θ in C.

The upper bound follows from a point of C. The lower one follows from slopes u, one per term:
ℓ(r) ≥ u·r − ℓ*(u) turns the objective into a linear function, whose minimum over C is then bounded.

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
from collections import defaultdict, namedtuple
from collections.abc import Iterator
from contextvars import ContextVar
from fractions import Fraction
from functools import cache
from itertools import combinations
from operator import mul

TYPE_CHECKING = False  # run as a script, importing `typing` could load a module from beside it
if TYPE_CHECKING:
    from typing import Any

    Point = tuple[list[Fraction], list[Fraction], Fraction]

FORMAT, VERSION = "metric-workbench-proof", 1
MAX_BYTES, MAX_FEATURES = 100_000_000, 1_000_000
MAX_TABLE_FEATURES, MAX_PSD_FEATURES = 16, 1000
MAX_STEPS = 2_000_000_000  # multiplications of short numbers, in the whole check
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
    The problem in words: its size, its options, and the ranges of its margins and weights.
digest : str
    The SHA-256 of the problem's statement, which `problem.digest` gives too.
"""


class ProofError(ValueError):
    """The file is no proof of its claims. The message names the first step that fails."""


def need(holds: object, step: str, fault: str) -> None:
    if not holds:
        raise ProofError(f"{step}: {fault}.")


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


def factor(item: Any, p: int) -> list[list[Fraction]]:
    return [numbers(row, "factor", None) for row in items(item, "factor", p)]


def text(item: Any, name: str, pattern: str) -> str:
    fits = type(item) is str and len(item) <= 2000 and re.fullmatch(pattern, item, re.ASCII)
    need(fits, "format", f"{name} must be text that matches {pattern}")
    return item


def whole(values: list[Any]) -> tuple[list[int], Fraction]:
    """Integers, and the one factor that turns them into these fractions."""
    common = math.lcm(*{x.denominator for x in values})
    return [x.numerator * (common // x.denominator) for x in values], Fraction(1, common)


def whole_vectors(vectors: list[dict[int, Fraction]]) -> tuple[list[dict[int, int]], Fraction]:
    flat, unit = whole([x for one in vectors for x in one.values()])
    rest = iter(flat)
    return [{i: next(rest) for i in one} for one in vectors], unit


def dot(a: Any, b: Any) -> Any:
    return sum(map(mul, a, b))


def quick_dot(a: list[Any], b: list[Any]) -> Fraction:
    (a, a_unit), (b, b_unit) = whole(a), whole(b)
    return dot(a, b) * a_unit * b_unit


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


class LEML:
    """d = L_f(|x − y|^power), for a submodular f from f(∅) = 0 up to 1. R = reg·⟨cost, f⟩."""

    def __init__(self, options: Any, rows: list[dict[int, Fraction]], m: int) -> None:
        keys = "order reg cost power floor monotone normalized family"
        order, reg, cost, power, floor, monotone, normalized, family = fields(options, "leml", keys)
        need(type(monotone) is type(normalized) is bool, "format", "flags must be true or false")
        need(type(order) is int and 1 <= order <= m, "format", f"order must be from 1 to {m}")
        need(cost is None or m <= MAX_TABLE_FEATURES, "size", "cost takes at most 16 features")
        self.rows, self.m, self.order, self.normalized = rows, m, order, normalized
        self.reg, self.power = number(reg, "reg", 0), number(power, "power", 1, 64)
        self.floor = number(floor, "floor", 0, 1 if monotone else 0)
        self.cost = None if cost is None else numbers(cost, "cost", 1 << m, 0)
        self.is_submodular = text(family, "family", "submodular|coverage") == "submodular"
        self.is_monotone = monotone or normalized or order == 1 or not self.is_submodular
        need(m <= 1000 or not reg, "size", "reg takes at most 1000 features")

    def region(self, row: int) -> int:
        return 0

    def prepare(self, pairs: list[tuple[int, int, int]]) -> list[Fraction]:
        """Set z[i][q]·unit = |x_i − y_i|^power, and return how far each distance can be off."""
        is_whole, (rows, unit) = self.power.denominator == 1, whole_vectors(self.rows)
        largest = max((abs(x) for row in rows for x in row.values()), default=0)
        longest = (largest * unit.denominator or 1) ** math.ceil(self.power)
        afford(len(pairs) * (self.m * (100 if is_whole else 4000) + 200), [longest])
        z = [abs(rows[a].get(i, 0) - rows[b].get(i, 0)) for i in range(self.m) for _, a, b in pairs]
        if is_whole:
            z, self.unit = [x ** int(self.power) for x in z], unit ** int(self.power)
        else:
            power = decimal.Decimal(float(self.power))
            raised = cache(lambda x: Fraction(DIGITS.power(to_decimal(x * unit), power)))
            z, self.unit = whole(list(map(raised, z)))
        self.z = [z[i * len(pairs) : (i + 1) * len(pairs)] for i in range(self.m)]
        return self.errors([1] * self.m, Fraction(1))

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
        scale, h = fields(metric, "metric", f"scale {form}")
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

    def minimum(self, g: list[Fraction], witness: Any) -> Fraction:
        """At most R + ⟨g, d⟩ on all of C."""
        weights, unit = whole([x for x in g if x])
        z = [[x for x, weight in zip(row, g, strict=True) if weight] for row in self.z]
        if witness is not None:
            return self.minimum_over_box(weights, unit * self.unit, z, witness)
        # Up to order 3, each monotone submodular f is a combination of the atoms, and so is each
        # coverage function. The proof is in docs/formulations.md.
        has_atoms = not self.is_submodular or (self.is_monotone and self.order <= 3)
        need(has_atoms, "lower bound", "this feasible set needs a witness")
        kinds = [(size, 1) for size in range(1, min(self.order, 40) + 1)]
        kinds += [(3, 2)] if self.is_submodular and self.order == 3 else []
        self.afford_atoms(sum(math.comb(self.m, size) for size, _ in kinds), z, weights)

        def value(T: Any, k: int) -> Fraction:
            twice, cost = self.atom(T, k, z)
            return dot(weights, twice) * unit * self.unit / 2 + cost

        least = min(value(T, k) for size, k in kinds for T in combinations(range(self.m), size))
        fixed = self.floor / self.m * sum(value([i], 1) for i in range(self.m))
        return fixed + (1 - self.floor) * (least if self.normalized else min(least, Fraction(0)))

    def minimum_over_box(
        self, weights: list[int], unit: Fraction, z: Any, witness: Any
    ) -> Fraction:
        """Add multiples of what is at most 0 on C, and let each value of f go to 0 or 1."""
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


class SCLM:
    """d = δᵀ(M_G + M_l + floor·I)δ in the region l of a pair's first row. R = 0."""

    def __init__(self, options: Any, rows: list[dict[int, Fraction]], p: int) -> None:
        keys = "regions lambda_global lambda_local floor cone norm"
        regions, shared, local, floor, cone, norm = fields(options, "sclm", keys)
        self.is_psd = text(cone, "cone", "dd|psd") == "psd"
        self.is_trace = text(norm, "norm", "trace|l1") == "trace"
        self.radii = [x * (1 + self.is_trace) for x in numbers(local, "lambda_local", None, 0)]
        self.budget, self.floor = number(shared, "lambda_global", 0), number(floor, "floor", 0)
        self.region = indices(
            items(regions, "regions", len(rows)), "regions", len(self.radii)
        ).__getitem__
        (self.rows, unit), self.p = whole_vectors(rows), p
        self.unit = unit * unit  # of a product of two entries

    def prepare(self, pairs: list[tuple[int, int, int]]) -> list[Fraction]:
        self.pairs, self.by_region = pairs, defaultdict(list)
        for q, (region, a, b) in enumerate(pairs):
            self.by_region[region].append((q, a, b))
        self.sizes = [max(map(abs, row.values()), default=0) for row in self.rows]
        steps = sum(len(self.rows[a]) + len(self.rows[b]) for _, a, b in pairs)
        afford(10 * steps + 100 * self.p * len(self.radii), self.sizes, [self.unit.denominator])
        if matrices := self.is_psd * sum(map(bool, self.radii)):
            need(self.p <= MAX_PSD_FEATURES, "size", "a PSD cone takes at most 1000 features")
            afford(200 * self.p**2 * matrices)
        return [Fraction(0)] * len(pairs)

    def point(self, metric: Any) -> Point:
        """M_l = Σ_a w_a·v_a v_aᵀ with w ≥ 0, which is PSD as it stands."""
        shared, local = fields(metric, "metric", "diagonal local")
        shared, step = vector(shared, "diagonal", self.p), "feasibility"
        need(min(shared.values(), default=0) >= 0, step, "M_G has a negative entry")
        need(sum(shared.values()) <= self.budget, step, "the trace of M_G is above lambda_global")
        distances = [Fraction(0)] * len(self.pairs)
        for region, listed in enumerate(items(local, "local", len(self.radii))):
            atoms = [items(one, "an atom", 2) for one in items(listed, "a region's atoms")]
            V, v_unit = whole_vectors([vector(v, "an atom's vector", self.p) for _, v in atoms])
            w = [number(weight, "a weight") * v_unit**2 for weight, _ in atoms]
            self.check_local(region, w, V)
            # A row's coordinates are its features, and then its product with each v_a.
            weights, unit = whole([shared.get(i, 0) + self.floor for i in range(self.p)] + w)
            pairs = self.by_region[region]
            used = {row: self.rows[row] for _, a, b in pairs for row in (a, b)}
            afford(len(used) * sum(map(len, V)) + 4 * len(pairs) * len(V), self.sizes, weights)
            for row, x in used.items():
                products = (sum(c * x[i] for i, c in v.items() if i in x) for v in V)
                used[row] = x | {self.p + a: one for a, one in enumerate(products) if one}
            for q, a, b in pairs:
                total = sum(weights[i] * d * d for i, d in difference(used[a], used[b]))
                distances[q] = total * unit * self.unit
        return distances, [Fraction(0)] * len(distances), Fraction(0)

    def check_local(self, region: int, w: list[Fraction], V: list[dict[int, int]]) -> None:
        step, name = "feasibility", f"M_{region}"
        need(min(w, default=0) >= 0, step, f"{name} has an atom of negative weight")
        is_dominant = all(len(v) <= 2 and len(set(map(abs, v.values()))) <= 1 for v in V)
        need(self.is_psd or is_dominant, step, f"{name} has an atom that is not e_i or e_i ± e_j")
        weights, unit = whole(w)
        afford(4 * sum(len(v) ** (2 - self.is_trace) for v in V), weights)
        M: dict[tuple[int, int], int] = defaultdict(int)
        for weight, v in zip(weights, V, strict=True):
            for i in v:
                for j in [i] if self.is_trace else v:
                    M[i, j] += weight * v[i] * v[j]
        size = sum(map(abs, M.values())) * unit
        need(size <= self.radii[region], step, f"{name} is larger than its lambda_local allows")

    def minimum(self, g: list[Fraction], witness: Any) -> Fraction:
        """At most ⟨g, d⟩ on all of C. In each region that is ⟨G, M⟩, with G = Σ_q g_q·δ_q δ_qᵀ."""
        weights, unit = whole(g)
        unit, total, diagonal = unit * self.unit, Fraction(0), [0] * self.p
        for region, stated in enumerate(items(witness, "witness", len(self.radii))):
            pairs = [(weights[q], a, b) for q, a, b in self.by_region[region] if weights[q]]
            G = Gradient(self.rows, pairs, self.sizes)
            for i, x in G.diagonal.items():
                diagonal[i] += x
            is_needed = bool(self.radii[region] and pairs)
            own = self.read_witness(stated, is_needed)
            if is_needed:
                least = (
                    self.least_psd(G, unit, *own)
                    if self.is_psd
                    else unit * G.least_atom(self.is_trace)
                )
                total += self.radii[region] * least
        return total + unit * (self.floor * sum(diagonal) + self.budget * min(0, *diagonal))

    def read_witness(self, witness: Any, is_needed: bool) -> list[Any]:
        """A region's factor, and for the trace ball its shift and scales. None is left unread."""
        need(self.is_psd or witness is None, "format", "the cone dd takes no witness")
        if witness is None and not (self.is_psd and is_needed):
            return []
        if not self.is_trace:
            return [factor(fields(witness, "a witness", "factor")[0], self.p)]
        F, shift, scales = fields(witness, "a witness", "factor shift scales")
        scales = numbers(scales, "scales", self.p, 5e-324)
        return [factor(F, self.p), number(shift, "shift", 0), scales]

    def least_psd(self, G: Gradient, unit: Fraction, F: Any, *rest: Any) -> Fraction:
        """At most ⟨G, M⟩ for M ⪰ 0 of size at most 1, from R = G − FFᵀ."""
        p, R = self.p, G.less_square(unit, F, self.p)
        if not self.is_trace:  # ⟨G, M⟩ ≥ ⟨R, M⟩, and no M_ii is negative
            return min(
                Fraction(0),
                *(x if i == j else -abs(x) for i in range(p) for j, x in enumerate(R[i])),
            )
        shift, scales = rest
        for i, row in enumerate(R):  # then R + shift·I ⪰ 0, by Gershgorin's discs
            others = dot(map(abs, row), scales) - abs(row[i]) * scales[i]
            need(
                (row[i] + shift) * scales[i] >= others,
                "lower bound",
                f"the factor leaves row {i} of G + shift·I undominated",
            )
        return -shift


def difference(x: dict[int, int], y: dict[int, int]) -> Iterator[tuple[int, int]]:
    return ((i, x.get(i, 0) - y.get(i, 0)) for i in x.keys() | y.keys())


class Gradient:
    """G = Σ g·δδᵀ = XᵀLX, where L is the Laplacian of the pairs (g, a, b)."""

    def __init__(self, rows: list[dict[int, int]], pairs: list[Any], sizes: list[int]) -> None:
        self.diagonal: dict[int, int] = defaultdict(int)
        self.negative: dict[int, int] = defaultdict(int)  # the diagonal's part from g < 0
        self.links: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for g, a, b in pairs:
            self.links[a].append((g, b))
            self.links[b].append((g, a))
            for i, d in difference(rows[a], rows[b]):
                self.diagonal[i] += g * d * d
                self.negative[i] += max(-g, 0) * d * d
        self.columns: dict[int, dict[int, int]] = defaultdict(dict)
        for a in self.links:
            for i, x in rows[a].items():
                self.columns[i][a] = x
        self.entries = sum(map(len, self.columns.values())) + 4 * len(pairs)
        self.factors = [max(sizes) ** 2 * max((abs(g) for g, _, _ in pairs), default=0)]

    def row(self, i: int, features: Any) -> list[int]:
        y: dict[int, int] = defaultdict(int)  # L times column i of X
        for a, x in self.columns[i].items():
            for g, b in self.links[a]:
                y[a] += g * x
                y[b] -= g * x
        return [
            dot(self.columns[j].values(), map(y.__getitem__, self.columns[j])) for j in features
        ]

    def less_square(self, unit: Fraction, F: list[list[Fraction]], p: int) -> list[list[Fraction]]:
        """unit·G − FFᵀ. For every M ⪰ 0, its product with M is at most that of unit·G."""
        flat, f_unit = whole([x for row in F for x in row])
        afford(p * (len(flat) + self.entries), flat, flat)
        rest = iter(flat)
        W = [[next(rest) for _ in row] for row in F]  # a short row ends in zeros
        return [
            [unit * x - f_unit**2 * dot(W[i], W[j]) for j, x in enumerate(self.row(i, range(p)))]
            for i in range(p)
        ]

    def least_atom(self, is_trace: bool) -> Fraction:
        """The least ⟨G, M⟩ over 0, e_i e_iᵀ and (e_i ± e_j)(e_i ± e_j)ᵀ, each scaled to size 1.

        Those span the diagonally dominant matrices. A pair gives G_ii + G_jj − 2|G_ij| before it is
        scaled, which is at least −(√N_i + √N_j)² for the `negative` part N. That ends the search.
        """
        size = 2 if is_trace else 4
        least = size * min(0, *self.diagonal.values()) if self.diagonal else 0
        roots = {i: math.isqrt(N - 1) + 1 if N else 0 for i, N in self.negative.items()}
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
                least = min(least, self.diagonal[i] + self.diagonal[j] - 2 * abs(x))
        return Fraction(least, size)


class Hybrid:
    """d = δᵀMδ + Σ v_k·|ΔU_k| + ‖Δfixed‖², for M ⪰ 0, v ≥ 0. R = r/2·‖M − I‖² + s/2·‖v − 1‖²."""

    def __init__(self, options: Any, rows: list[dict[int, Fraction]], p: int) -> None:
        r, s, *tables = fields(options, "hybrid", "reg_matrix reg_weights U fixed")
        self.r, self.s = number(r, "reg_matrix", 5e-324), number(s, "reg_weights", 5e-324)
        need(p <= MAX_PSD_FEATURES, "size", "a PSD cone takes at most 1000 features")
        (self.rows, self.unit), self.p = whole_vectors(rows), p
        (self.k, self.U, self.U_unit), self.fixed = (self.table(one) for one in tables)

    def table(self, stated: Any) -> tuple[int, list[dict[int, int]], Fraction]:
        width, rows = fields(stated, "a table", "columns rows")
        need(type(width) is int and 0 <= width <= MAX_FEATURES, "size", "columns must be 0 to 10⁶")
        rows = [vector(row, "a row", width) for row in items(rows, "rows", len(self.rows))]
        return width, *whole_vectors(rows)

    def region(self, row: int) -> int:
        return 0

    def prepare(self, pairs: list[tuple[int, int, int]]) -> list[Fraction]:
        self.pairs, (_, fixed, unit) = [(a, b) for _, a, b in pairs], self.fixed
        self.sizes = [max(map(abs, row.values()), default=0) for row in self.rows]
        for table in (self.rows, self.U, fixed):
            steps = sum(len(table[a]) + len(table[b]) + 10 for a, b in self.pairs)
            afford(10 * steps, [max(map(abs, row.values()), default=0) ** 2 for row in table])
        afford(200 * (self.p**2 + self.k))
        squares = (sum(d * d for _, d in difference(fixed[a], fixed[b])) for a, b in self.pairs)
        self.constants = [x * unit**2 for x in squares]
        return [Fraction(0)] * len(pairs)

    def point(self, metric: Any) -> Point:
        """M = LᵀL, which is PSD as it stands."""
        L, v = fields(metric, "metric", "factor weights")
        L, L_unit = whole_vectors([vector(row, "factor", self.p) for row in items(L, "factor")])
        v = numbers(v, "weights", self.k)
        need(min(v, default=0) >= 0, "feasibility", "v has a negative entry")
        steps = self.p * (self.p + len(self.rows)) + 2 * len(self.pairs)
        afford(len(L) * steps, self.sizes, [x * x for row in L for x in row.values()])
        columns = [[row.get(i, 0) for row in L] for i in range(self.p)]
        images = [[sum(row.get(i, 0) * c for i, c in x.items()) for row in L] for x in self.rows]
        (w, w_unit), distances = whole(v), []
        for (a, b), constant in zip(self.pairs, self.constants, strict=True):
            squared = sum((x - y) ** 2 for x, y in zip(images[a], images[b], strict=True))
            absolute = sum(w[k] * abs(d) for k, d in difference(self.U[a], self.U[b]))
            parts = squared * (L_unit * self.unit) ** 2, absolute * w_unit * self.U_unit
            distances.append(sum(parts) + constant)
        M = [[dot(one, other) * L_unit**2 for other in columns] for one in columns]
        ridge = sum((x - (i == j)) ** 2 for i, row in enumerate(M) for j, x in enumerate(row))
        penalty = (self.r * ridge + self.s * sum((x - 1) ** 2 for x in v)) / 2
        return distances, [Fraction(0)] * len(distances), penalty

    def minimum(self, g: list[Fraction], witness: Any) -> Fraction:
        """The least of r/2·‖M − I‖² + ⟨H, M⟩ over all M is tr H − ‖H‖²/(2r). Likewise for v ≥ 0."""
        F, ceilings = fields(witness, "a witness", "factor ceilings")
        # No distance is negative, so a lower weight on a pair can only lower the bound.
        ceilings = numbers(ceilings, "ceilings", len(g))
        ceiling = dict(zip(sorted(self.pairs), ceilings, strict=True))
        g = [min(x, ceiling[pair]) for x, pair in zip(g, self.pairs, strict=True)]
        weights, unit = whole(g)
        pairs = [(x, a, b) for x, (a, b) in zip(weights, self.pairs, strict=True) if x]
        G = Gradient(self.rows, pairs, self.sizes)
        H = G.less_square(unit * self.unit**2, factor(F, self.p), self.p)
        total = sum(row[i] - quick_dot(row, row) / (2 * self.r) for i, row in enumerate(H))
        slopes = [0] * self.k
        for x, a, b in pairs:
            for k, d in difference(self.U[a], self.U[b]):
                slopes[k] += x * abs(d)
        cut = [min(h * unit * self.U_unit, self.s) for h in slopes]
        return total + sum(c - c * c / (2 * self.s) for c in cut) + quick_dot(g, self.constants)


KINDS: dict[str, Any] = {"leml": LEML, "sclm": SCLM, "hybrid": Hybrid}


class Problem:
    """The terms and their loss. The `model` knows the distances, the regulariser and C."""

    def __init__(self, stated: Any) -> None:
        keys = "kind features X terms loss options alpha pull weights margins shifts"
        kind, p, X, terms, loss, options, alpha, pull, *lists = fields(stated, "problem", keys)
        need(type(p) is int and 0 < p <= MAX_FEATURES, "size", "features must be 1 to a million")
        rows = [vector(row, "a row of X", p) for row in items(X, "X")]
        self.model = KINDS[text(kind, "kind", "|".join(KINDS))](options, rows, p)
        self.loss, T = text(loss, "loss", "|".join(STEEPEST)), len(items(terms, "terms"))
        need(T, "format", "there are no terms")
        afford(T * (3000 if loss == "logistic" else 300))
        self.alpha, self.pull = number(alpha, "alpha", 0), number(pull, "pull", 0)
        self.w, margins = numbers(lists[0], "weights", T, 0), numbers(lists[1], "margins", T)
        shifts = numbers(lists[2], "shifts", T)
        self.b = [x + y if y else x for x, y in zip(margins, shifts, strict=True)]

        pairs: dict[tuple[int, int, int], int] = {}  # (region, row, row) and its position

        def pair(i: int, j: int) -> int:
            return pairs.setdefault((self.model.region(i), min(i, j), max(i, j)), len(pairs))

        ends = [indices(items(term, "a term", 4), "a term", len(rows)) for term in terms]
        self.sides = [(pair(*end[:2]), pair(*end[2:])) for end in ends]
        self.errors = self.model.prepare(list(pairs))

    def upper(self, metric: Any) -> Fraction:
        d, errors, penalty = self.model.point(metric)
        high, low = ([x + s * e for x, e in zip(d, errors, strict=True)] for s in (1, -1))
        terms = zip(self.b, self.sides, strict=True)
        r = [b + high[near] - low[far] if near != far else b for b, (near, far) in terms]
        loss = quick_dot(self.w, [loss_above(self.loss, x) for x in r])
        pulled = quick_dot(self.w, [high[near] for near, _ in self.sides])
        return penalty + self.alpha * loss + self.pull * pulled

    def lower(self, slopes: Any, witness: Any) -> Fraction:
        u, steepest = numbers(slopes, "multipliers", len(self.w)), STEEPEST[self.loss]
        need(0 <= min(slopes) <= max(slopes) <= steepest, "lower bound", "a multiplier is no slope")
        terms = zip(u, self.b, strict=True)
        heights = [x * b - conjugate_above(self.loss, x) if x else x for x, b in terms]

        # Each pair's weight g in the linear function: pull·w + alpha·w·u if near, −alpha·w·u if far
        (shares, w_unit), (steps, u_unit) = whole(self.w), whole(u)
        pulled, pushed = [0] * len(self.errors), [0] * len(self.errors)
        for (near, far), share, step in zip(self.sides, shares, steps, strict=True):
            pulled[near] += share
            pushed[near] += share * step
            pushed[far] -= share * step
        a, c = self.pull * w_unit, self.alpha * w_unit * u_unit
        g = [a * x + c * y for x, y in zip(pulled, pushed, strict=True)]

        linear = self.model.minimum(g, witness) - quick_dot(list(map(abs, g)), self.errors)
        bound = self.alpha * quick_dot(self.w, heights) + linear
        return max(bound, Fraction(0))  # no part of the objective is negative


# Which problem a file is about. These take only statements that `Problem` accepts.


def entries(row: Any) -> Iterator[tuple[int, Any]]:
    return enumerate(row) if type(row) is list else zip(row["at"], row["values"], strict=True)


def canonical(item: Any, key: str = "") -> Any:
    """One spelling of a statement: rows list their non-zeros, and whole numbers have no point."""
    if key in ("X", "rows"):
        return [[[i, canonical(x)] for i, x in entries(row) if x] for row in item]
    if type(item) is dict:
        return {name: canonical(part, name) for name, part in item.items()}
    if type(item) is list:
        return [x if type(x) is int else canonical(x) for x in item]
    return int(item) if type(item) is float and item.is_integer() else item


def digest(stated: Any) -> str:
    spelt = json.dumps(canonical(stated), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(spelt.encode()).hexdigest()


def require_same(stated: Any, expected: Any) -> None:
    own, other = (canonical(one | one["options"] | {"options": None}) for one in (stated, expected))
    is_same_kind = own["kind"] == other["kind"]
    names = [name for name in own if own[name] != other[name]] if is_same_kind else ["kind"]
    need(not names, "problem", f"the file states another one, which differs in {', '.join(names)}")


def described(stated: Any) -> str:
    def value(name: str, item: Any) -> str:
        if type(item) is dict:
            return f"{item['columns']} columns"
        if name == "regions":
            return str(len(set(item)))
        if type(item) is not list:
            return f"{item:.6g}" if type(item) is float else str(item)
        if min(item) == max(item):
            return f"{item[0]:.6g}"
        zeros = f" ({item.count(0)} at 0)" if 0 in item else ""
        return f"{min(item):.6g} to {max(item):.6g}{zeros}"

    def listed(source: Any, names: Any) -> str:
        return ", ".join(f"{name} = {value(name, source[name])}" for name in names)

    size = f"{len(stated['X'])} rows of {stated['features']} features, {len(stated['terms'])} terms"
    loss = ["loss", "alpha", "pull", "margins", "weights", *["shifts"] * any(stated["shifts"])]
    options = listed(stated["options"], sorted(stated["options"]))
    return f"{stated['kind'].upper()} on {size}\n    {options}\n    {listed(stated, loss)}"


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
    is_known = type(proof.get("version")) is int and proof["version"] == VERSION  # true equals 1
    need(is_known, "format", f"this checker reads version {VERSION} only")
    keys = "format version lower upper problem metric multipliers witness"
    _, _, *claims, stated, metric, slopes, witness = fields(proof, "a proof", keys)
    pattern = r"-?\d+(\.\d+)?([eE][-+]?\d{1,3})?"
    low, high = (Fraction(text(claim, "a claim", pattern)) for claim in claims)
    SPENT.set(0)
    try:
        problem = Problem(stated)
        if expected is not None:
            require_same(stated, expected)
        about = described(stated), digest(stated)
        upper = problem.upper(metric)
        need(upper <= high, "upper bound", f"the metric scores {shown(upper)}, not {shown(high)}")
        lower = problem.lower(slopes, witness)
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
