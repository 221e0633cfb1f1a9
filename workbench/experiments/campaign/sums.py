"""Random sums of blocks, with every regulariser and every way of placing a block."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from workbench import _checks, blocks
from workbench._typing import Array, Matrix
from workbench.blocks import L1, Block, Fixed, LogDet, Mixture, Ridge, Submodular, Trace, Weights
from workbench.experiments.campaign.dice import Dice
from workbench.metrics import CompositionalMetric, LocalAtoms, SetFunction
from workbench.problems import Problem

MAX_TABLE_FEATURES, MAX_CONIC_FEATURES = 7, 13  # beyond these a case would take seconds


def sum_of_blocks(dice: Dice, X: Matrix, terms: Any, options: dict[str, Any]) -> Problem:
    X = _with_idle_columns(dice, X) if dice.chance(0.3) else X
    regions = dice.rng.integers(dice.pick(1, 1, 2, 3), size=X.shape[0])
    options["alpha"] = dice.pick(1.0, dice.size(-2, 2))
    if dice.chance(0.25):
        options["pull"] = dice.size(-3, 0)
    parts = [_block(dice, X.shape[1], regions) for _ in range(dice.pick(1, 1, 2, 2, 3, 4))]
    return Problem(X, terms, parts, regions, **options)


def _with_idle_columns(dice: Dice, X: Matrix) -> Matrix:
    """One column becomes constant, or a combination of others up to rounding."""
    rows = _checks.dense(X).copy()
    i, j, k = dice.rng.integers(X.shape[1], size=3)
    rows[:, k] = dice.pick(0, 7.3, rows[:, i], -2 * rows[:, i], rows[:, i] + rows[:, j])
    return sparse.csr_array(rows) if sparse.issparse(X) else rows


def _block(dice: Dice, m: int, regions: Array) -> Block:
    kind = dice.pick(Weights, Weights, Mixture, Submodular, Fixed, *[blocks.Matrix] * 4)
    most = {Submodular: 5, blocks.Matrix: MAX_CONIC_FEATURES}.get(kind, m)
    on, p = _on(dice, m, most)
    place = {"on": on, "region": dice.pick(None, None, int(dice.pick(*regions)))}
    if kind is Fixed:
        return Fixed(dice.pick(0.0, 0.1, 1.0, dice.size(-6, 1)), **place)
    if kind is Submodular:
        return Submodular(**submodular_options(dice, p), **place)
    if kind is Weights:
        return Weights(_regulariser(dice, p, True), dice.pick(2, 2, 1, 3, 1.5), **place)
    if kind is Mixture:
        every = [partial(_norm, order) for order in (1, 2, np.inf)]
        distances = [*every, CompositionalMetric(dice.rng.random(p))][dice.rng.integers(4) :]
        return Mixture(distances, _regulariser(dice, len(distances), True), **place)
    if dice.chance(0.25):
        return blocks.Matrix(dice.pick(Trace, L1)(**_amount(dice)), "dd", **place)
    return blocks.Matrix(_regulariser(dice, p, False), **place)


def _norm(order: float, A: Array, B: Array) -> Array:
    return np.linalg.norm(A - B, order, axis=1)


def _on(dice: Dice, m: int, most: int) -> tuple[Any, int]:
    """An `on` that gives at most so many of the m columns, and how many it gives."""
    p = int(dice.rng.integers(1, min(m, most) + 1))
    choices: list[Any] = [(dice.rng.permutation(m)[:p].tolist(), p)] * 2
    choices.append((dice.rng.normal(size=(m, width := min(p + 1, most))), width))
    if m <= most:
        choices += [(abs, m), *[(None, m)] * 4]
    return dice.pick(*choices)


def _amount(dice: Dice) -> dict[str, float]:
    size = dice.pick(1.0, dice.size(-2, 2), dice.size(-6, 6))
    return {"weight": size} if dice.chance(0.5) else {"bound": size * dice.chance(0.95)}


def _regulariser(dice: Dice, p: int, is_vector: bool) -> Any:
    weight = dice.pick(1.0, dice.size(-2, 2), dice.size(-6, 6))
    amount = _amount(dice)
    cost = _cost(dice, p, has_zeros=not is_vector and amount != {"bound": 0} and dice.chance(0.2))
    return dice.pick(
        None,
        Trace(**amount),
        Trace(**amount, matrix=cost),
        L1(**amount),
        Ridge(weight, dice.pick(0.0, 1.0, dice.size(-3, 3))),
        LogDet(weight),
    )


def _cost(dice: Dice, p: int, has_zeros: bool) -> Array:
    """A positive definite C at any scale, apart from any rows of zeros."""
    scales = dice.pick(np.ones(p), dice.size(-1, 1, p), dice.size(-6, 6, p))
    if has_zeros:
        scales = scales * (dice.rng.random(p) < 0.7)
    A = dice.rng.normal(size=(p, p + 3)) * scales[:, None]
    return dice.pick(scales, A @ A.T, A @ A.T)


def submodular_options(dice: Dice, m: int) -> dict[str, Any]:
    options = {"order": dice.pick(1, 2, 3, 3, 4, 5, None, None)}
    options["reg"] = dice.pick(0.0, 1.0, dice.size(-4, 0))
    options["normalized"] = dice.chance(0.4)
    options["monotone"] = dice.chance(0.75)
    if options["monotone"]:
        options["floor"] = dice.pick(0.0, 0.0, 0.0, 0.1, 0.1, dice.rng.random(), 1.0)
        options["family"] = dice.pick("submodular", "submodular", "submodular", "coverage")
    if m > MAX_TABLE_FEATURES:
        options |= {"order": dice.pick(1, 2, 3 if m < 30 else 2, 1), "monotone": True}
    options["power"] = dice.pick(2, 2, 2, 2, 1, 3, 1.5)
    if m <= MAX_TABLE_FEATURES and dice.chance(0.15):
        options["cost"] = dice.rng.integers(4, size=1 << m) * dice.rng.random()
    return options


def wild_point(dice: Dice, block: Any, size: float) -> Any:
    """A point of the right shape, and seldom feasible."""
    m = block.data.n_columns
    if isinstance(block, Fixed):
        return block.origin()
    if isinstance(block, Submodular) and m > MAX_TABLE_FEATURES:
        terms = {(i, (i + 1) % m): size * dice.rng.normal() for i in range(m)}
        return SetFunction.from_coverage(terms, m)
    if isinstance(block, Submodular):
        return SetFunction.from_values(np.r_[0.0, size * dice.rng.random((1 << m) - 1)])
    if block.is_vector:
        return size * dice.rng.random(block.width)
    rank = dice.pick(1, 2, min(m, MAX_CONIC_FEATURES) + 2)
    return LocalAtoms(dice.rng.normal(size=(rank, m)), size * dice.rng.random(rank))
