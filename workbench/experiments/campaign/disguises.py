"""A built-in problem written as a researcher's own, so that the checker can still judge it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from workbench._typing import Array
from workbench.blocks import L1, Trace
from workbench.extensions import extend
from workbench.problems import Loss


def disguises_of(problem: Any) -> list[Callable[[Any], Any]]:
    """The functions that turn this problem into another with exactly the same optimum."""
    options = problem.options
    applies = {
        _own_loss: options["loss"] != "logistic",
        _pull_as_penalty: "pull" in options and "weights" not in options,
        _reg_as_penalty: options.get("reg") and "cost" not in options,
        _trace_as_constraint: options.get("lambda_global"),
        _norms_as_constraints: np.all(options.get("lambda_local", 0)),
        _ridge_as_penalty: "reg_matrix" in options,
        _size_as_addition: "blocks" in options and any(map(_is_plain, problem.blocks)),
        _idle_penalty: True,
    }
    return [disguise for disguise, holds in applies.items() if holds]


@dataclass(frozen=True)
class Bare(Loss):
    """Only the value and derivative of a loss, so that the rest is found numerically."""

    loss: Loss
    is_smooth: bool

    def value(self, r: Array) -> Array:
        return self.loss.value(r)

    def derivative(self, r: Array) -> Array:
        return self.loss.derivative(r)

    def expression(self, r: Any) -> Any:
        if not self.is_smooth:
            return cp.pos(r)
        return (cp.huber if self.loss.max_slope == 1 else cp.square)(cp.pos(r)) / 2


def _own_loss(problem: Any) -> Any:
    return problem.replace(loss=Bare(problem.loss_function, problem.loss_function.is_smooth))


def _pull_as_penalty(problem: Any) -> Any:
    pull, near = problem.pull, problem.pairs.near
    return extend(problem.replace(pull=0), lambda m: m.add_penalty(pull * cp.sum(m.distance[near])))


def _reg_as_penalty(problem: Any) -> Any:
    return extend(problem.replace(reg=0.0), lambda m: m.add_penalty(problem.reg * cp.norm1(m.f)))


def _trace_as_constraint(problem: Any) -> Any:
    budget = problem.lambda_global
    wider = problem.replace(lambda_global=4 * budget)
    return extend(wider, lambda m: m.add_constraint(cp.sum(m.shared) <= budget))


def _norms_as_constraints(problem: Any) -> Any:
    def limit(model: Any) -> None:
        for M, radius in zip(model.local, problem.radii, strict=True):
            model.add_constraint((cp.normNuc(M) if is_trace else cp.sum(cp.abs(M))) <= radius)

    is_trace = problem.norm == "trace"
    return extend(problem.replace(lambda_local=4 * problem.lambda_local), limit)


def _ridge_as_penalty(problem: Any) -> Any:
    def other_half(model: Any) -> None:
        identity = np.eye(problem.n_features)
        model.add_penalty(half.reg_matrix / 2 * cp.sum_squares(model.M - identity))
        if problem.n_weights:
            model.add_penalty(half.reg_weights / 2 * cp.sum_squares(model.v - 1))

    half = problem.replace(reg_matrix=problem.reg_matrix / 2, reg_weights=problem.reg_weights / 2)
    return extend(half, other_half)


def _is_plain(block: Any) -> bool:
    reg = getattr(block, "reg", None)
    return isinstance(reg, L1 | Trace) and reg.matrix is None and bool(reg.weight or reg.bound)


def _size_as_addition(problem: Any) -> Any:
    """One block's bound as a constraint, or half of its weight as a penalty."""
    k, block = next(both for both in enumerate(problem.blocks) if _is_plain(both[1]))
    reg, is_trace = block.reg, not (block.is_vector or block.reg.has_absolute)

    def add(model: Any) -> None:
        size = (cp.trace if is_trace else cp.sum)(cp.abs(model.values[k]))
        if reg.bound:
            model.add_constraint(size <= reg.bound)
        else:
            model.add_penalty(reg.weight / 2 * size)

    name, amount = ("bound", 4 * reg.bound) if reg.bound else ("weight", reg.weight / 2)
    return extend(problem.replace(**{f"blocks__{k}__reg__{name}": amount}), add)


def _idle_penalty(problem: Any) -> Any:
    return extend(problem, lambda m: m.add_penalty(cp.sum_squares(cp.pos(-1 - m.distance))))
