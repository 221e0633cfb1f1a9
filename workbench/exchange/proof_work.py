"""How much work the checker will count for a proof, foreseen before the file is written.

The checker counts its steps as it goes, in plain Python, and may take minutes to reach its limit.
This is the same count on arrays. The checker shares no code with us, so a test keeps the two alike.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import singledispatch
from math import ceil, comb
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workbench import checker
from workbench._checks import TooLargeError
from workbench._typing import Array, Matrix
from workbench.problems import HybridProblem, LEMLProblem, Problem, SCLMProblem

SAFETY = 1.05  # the lengths of the numbers are known only to a few bits


def require_checkable(problem: Problem, proof: dict[str, Any]) -> None:
    tables = (one for one in proof["problem"]["options"].values() if isinstance(one, dict))
    width = max([problem.n_features, *(table["columns"] for table in tables)])
    if width > checker.MAX_FEATURES:
        fault = f"has {width:,} features, past the checker's limit of {checker.MAX_FEATURES:,}"
    elif (steps := SAFETY * foreseen_steps(problem, proof)) > checker.MAX_STEPS:
        fault = (
            f"takes {steps:.1e} steps to check, past the checker's limit of {checker.MAX_STEPS:.0e}"
        )
    else:
        return
    raise TooLargeError(
        f"This proof {fault}. Use fewer features or triplets. wb.verify rechecks a solution of "
        "any size."
    )


def foreseen_steps(problem: Problem, proof: dict[str, Any]) -> float:
    """The highest count that the checker will hold against its limit."""
    u, terms = np.array(proof["multipliers"]), problem.terms
    spent = highest = len(terms) * (3e3 if proof["problem"]["loss"] == "logistic" else 300.0)
    g, alpha, w = (
        terms.pair_weights(u, problem.alpha),
        Size.of(problem.alpha),
        Size.of(terms.weights),
    )
    shift = w.shift + max(alpha.shift + Size.of(u).shift, Size.of(problem.pull).shift)
    for work in _work(problem, proof, g, Size(Size.of(g).top, shift)):
        total = spent + work.steps * max(1, work.bits / 500) ** 2
        spent, highest = spent if work.is_forecast else total, max(highest, total)
    return highest


class Work(NamedTuple):
    """So many multiplications of numbers that have so many bits together."""

    steps: float
    bits: float = 0
    is_forecast: bool = False


class Size(NamedTuple):
    """Floats below 2^top that become whole numbers when they are multiplied by 2^shift."""

    top: int
    shift: int

    @classmethod
    def of(cls, values: Any) -> "Size":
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


@singledispatch
def _work(problem: Problem, proof: dict[str, Any], g: Array, weight: Size) -> Iterator[Work]:
    """Each count that the checker makes for this kind of problem. g are the pairs' weights."""
    raise NotImplementedError


@_work.register
def _(problem: LEMLProblem, proof: dict[str, Any], g: Array, weight: Size) -> Iterator[Work]:
    m, order, point = problem.n_features, problem.effective_order, proof["metric"]
    rows, is_whole = Size.of(problem.X), problem.power.is_integer()
    longest = (rows.bits + rows.shift) * ceil(problem.power)
    yield Work(len(g) * (m * (100 if is_whole else 4000) + 200), longest)

    z = problem.power * (rows.bits + 1)
    if not is_whole:  # the powers have 70 digits, from the smallest on
        powers = Size.of(problem.squared_differences())
        z = powers.bits + 233 - 53
    scale, floor = Fraction(point["scale"]), Fraction(problem.floor) / m
    shape = Size.of([atom[2] for atom in point["atoms"]] if "atoms" in point else 1.0)
    f = scale.denominator.bit_length() + floor.denominator.bit_length() + shape.shift
    per_atom = 100 + 50 * (0 if problem.cost is None else len(problem.cost))
    if "atoms" in point:
        yield Work((m + len(point["atoms"])) * (4 * len(g) + per_atom) * order, z + f)
    else:
        yield Work(m * m << m, f)
    if proof["witness"] is None:
        has_second_rank = problem.family == "submodular" and order == 3
        atoms = problem.n_parameters + has_second_rank * comb(m, 3)
        yield Work(atoms * (4 * int(np.count_nonzero(g)) + per_atom) * order, z + weight.bits)


@_work.register
def _(problem: SCLMProblem, proof: dict[str, Any], g: Array, weight: Size) -> Iterator[Work]:
    p, pairs, rows, point = problem.n_features, problem.pairs, Size.of(problem.X), proof["metric"]
    entries = _lengths(problem.X)[np.r_[pairs.first, pairs.second]].sum()
    yield Work(10 * entries + 100 * p * problem.n_regions, rows.bits + 2 * rows.shift)
    yield Work(200 * p**2 * int(np.count_nonzero(problem.radii)) * (problem.cone == "psd"))

    shared = Size.of([*point["diagonal"]["values"], problem.floor])
    for region, atoms in enumerate(point["local"]):
        span, own = pairs.span(region), Size.of([w for w, _ in atoms])
        vectors = Size.of([x for _, v in atoms for x in v["values"]])
        own = Size(own.top - 2 * vectors.shift, own.shift + 2 * vectors.shift)
        lengths = np.array([len(v["at"]) for _, v in atoms], np.float64)
        yield Work(4 * np.sum(lengths ** (1 if problem.norm == "trace" else 2)), own.bits)
        used = len(np.union1d(pairs.first[span], pairs.second[span]))
        steps = used * lengths.sum() + 4 * (span.stop - span.start) * len(atoms)
        yield Work(steps, rows.bits + Size(*map(max, own, shared)).bits)

    for region, witness in enumerate(proof["witness"]):
        at = np.flatnonzero((pairs.region == region) & (g != 0))
        if problem.radii[region] and len(at):
            gradient = _Gradient(problem.X, pairs.first[at], pairs.second[at], g[at])
            if problem.cone == "psd":
                yield gradient.less_square(witness["factor"])
            else:
                yield from gradient.least_atom(problem.norm == "trace", 2 * rows.bits + weight.bits)


@_work.register
def _(problem: HybridProblem, proof: dict[str, Any], g: Array, weight: Size) -> Iterator[Work]:
    p, pairs, L = problem.n_features, problem.pairs, proof["metric"]["factor"]
    for table in (problem.X, problem.U, problem.fixed):
        entries = _lengths(table)[np.r_[pairs.first, pairs.second]].sum()
        yield Work(10 * (entries + 10 * len(g)), 2 * Size.of(table).bits)
    yield Work(200 * (p**2 + problem.n_weights))
    steps = len(L) * (p * (p + len(problem.X)) + 2 * len(g))
    yield Work(steps, Size.of(problem.X).bits + 2 * Size.of(L).bits)
    at = np.flatnonzero(g)
    yield _Gradient(problem.X, pairs.first[at], pairs.second[at], g[at]).less_square(
        proof["witness"]["factor"]
    )


def _lengths(X: Matrix) -> Array:
    return (X != 0).sum(axis=1)


class _Gradient:
    """G = Σ g·δδᵀ over some pairs, on the rows that they join."""

    def __init__(self, X: Matrix, first: Array, second: Array, g: Array) -> None:
        rows, ends = np.unique(np.r_[first, second], return_inverse=True)
        picks = sparse.eye_array(len(rows), format="csr")
        self.signs, self.g = picks[ends[: len(g)]] - picks[ends[len(g) :]], g
        self.X = sparse.csc_array(X[rows])
        self.heights = _lengths(self.X.T)

    def less_square(self, factor: list[list[float]]) -> Work:
        flat = [x for row in factor for x in row]
        steps = len(flat) + self.heights.sum() + 4 * len(self.g)
        return Work(self.X.shape[1] * steps, 2 * Size.of(flat).bits)

    def least_atom(self, is_trace: bool, bits: float) -> Iterator[Work]:
        """The search over pairs of features, which the lowest value so far cuts short."""
        squares = (self.signs @ self.X).power(2)
        diagonal, roots = self.g @ squares, np.sqrt(np.maximum(-self.g, 0) @ squares)
        order = np.flatnonzero(self.heights)[np.argsort(-roots[self.heights > 0], kind="stable")]
        diagonal, roots, columns = diagonal[order], roots[order], self.X[:, order].T.tocsr()
        laplacian = self.signs.T @ sparse.diags_array(self.g) @ self.signs
        ends = np.cumsum(self.heights[order] + 10)
        least = (2 if is_trace else 4) * diagonal.min(initial=0)
        for i in range(len(order)):
            n_later = np.count_nonzero((roots[i] + roots[i + 1 :]) ** 2 > -least)
            if not n_later:
                return
            later = slice(i + 1, i + 1 + n_later)
            steps = ends[i + n_later] - ends[i] + len(order)
            if i % 100 == 10:
                yield Work(np.sum(4 * roots[later] ** 2 > -least) * steps / 2, bits, True)
            yield Work(steps, bits)
            row = columns[later] @ (laplacian @ columns[[i]].toarray()[0])
            least = min(least, np.min(diagonal[i] + diagonal[later] - 2 * np.abs(row)))
