"""Each loss in cvxpy. A loss that is not registered here supplies its own `expression`."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from workbench._typing import Array
from workbench.problems.losses import Hinge, Logistic, Loss
from workbench.problems.losses.vetting import PROBES

# Gives a vector variable with one entry per term, from its name.
NewVariable = Callable[[str], Any]


class Epigraph(NamedTuple):
    """`total` is Σ_t w_t·ℓ(r_t), given residuals ≤ `ceiling` and the `constraints`."""

    total: Any
    ceiling: Any
    constraints: list[Any]


@singledispatch
def epigraph(loss: Loss, weights: Array, variable: NewVariable) -> Epigraph:
    _check_expression(loss)
    r = variable("residual")
    return Epigraph(weights @ loss.expression(r), r, [])


@epigraph.register
def _(loss: Hinge, weights: Array, variable: NewVariable) -> Epigraph:
    total, ceiling, constraints = 0, 0, []
    if loss.cap < np.inf:  # LEML's Eq. 17
        slack = variable("slack")
        total, ceiling, constraints = loss.cap * weights @ slack, slack, [slack >= 0]
    if loss.width:  # SCLM's Eq. 5
        curved = cp.Variable(len(weights), name="curved")
        scaled = curved if (weights == 1).all() else cp.multiply(np.sqrt(weights), curved)
        total, ceiling = total + cp.sum_squares(scaled) / (2 * loss.width), ceiling + curved
    return Epigraph(total, ceiling, constraints)


@epigraph.register
def _(loss: Logistic, weights: Array, variable: NewVariable) -> Epigraph:
    r = variable("residual")
    return Epigraph(weights @ cp.logistic(r), r, [])


def has_form(loss: Loss) -> bool:
    is_registered = epigraph.dispatch(type(loss)) is not epigraph.dispatch(Loss)
    return is_registered or type(loss).expression is not Loss.expression


def no_form(loss: Loss) -> str:
    return f"{type(loss).__name__} has no cvxpy form. Give it an expression method."


def _check_expression(loss: Loss) -> None:
    name = type(loss).__name__
    if not has_form(loss):
        raise ValueError(no_form(loss))
    r = cp.Variable(len(PROBES), value=PROBES)
    form = loss.expression(r)
    if form.shape != r.shape or not form.is_convex():
        raise ValueError(f"{name}.expression must be convex by cvxpy's rules, entry by entry.")
    if not (same := np.isclose(form.value, loss.value(PROBES), rtol=1e-9, atol=1e-9)).all():
        raise ValueError(
            f"{name}.expression differs from its value at r = {PROBES[np.argmin(same)]:.4g}."
        )
