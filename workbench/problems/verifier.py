"""The verifier: bounds on the optimum that rest on no solver's word, with rounding paid for.

For any slopes u of the loss, with g = α·Sᵀ(w∘u) + pull the weight on each pair,

    optimum ≥ α·Σ_t w_t·(u_t·b_t − ℓ*(u_t)) + min over θ in C of [R(θ) + ⟨g, d(θ)⟩],

and the objective at any point of C is at least the optimum. Each number is moved outwards by all
that rounding can have moved it, so both bounds hold in exact arithmetic.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench import _rounding
from workbench._typing import Array
from workbench.certificates.certificate import Certificate
from workbench.certificates.feasible_set import feasible_set_of
from workbench.domains import Domain
from workbench.problems import TripletProblem

# Of one term: its loss or conjugate, its weight, and its share of the sum.
TERM_DOUBT = _rounding.gamma(4 * _rounding.LIBRARY_CALL + _rounding.TOTAL)


class Verifier:
    """Judges the points and certificates that are proposed for one problem.

    Parameters
    ----------
    problem : TripletProblem

    Attributes
    ----------
    bound : float
        The best lower bound so far.
    certificate : Certificate
        The evidence for it.
    """

    def __init__(self, problem: TripletProblem) -> None:
        self.problem, self._set = problem, feasible_set_of(problem)
        # Steeper slopes could overflow in an oracle, and lose the atom that decides the bound.
        safe = 1 / (_rounding.UNDERFLOW * max(problem.alpha * problem.terms.weights.max(), 1.0))
        self._steepest = min(problem.loss_function.max_slope, safe)
        self._bound = self._set.least
        self._certificate = Certificate(np.zeros(len(problem.terms)))

    @property
    def bound(self) -> float:
        return self._bound

    @property
    def certificate(self) -> Certificate:
        return self._certificate

    def objective(self, metric: Any) -> float:
        """At least the optimum, and at least F at this metric, which `problem.repair` gave."""
        stand_in = self._set.stand_in(metric)
        points = [metric] if stand_in is metric else [metric, stand_in]
        return max(map(self._objective_above, points)) + self._set.surplus(metric)

    def _objective_above(self, metric: Any) -> float:
        problem, terms = self.problem, self.problem.terms
        distances, errors = self._set.enclose(metric)
        losses = problem.loss_function.value(terms.residuals_above(distances, errors))
        loss = problem.alpha * _rounding.total(terms.weights * losses) * (1 + TERM_DOUBT)
        if losses.any() or problem.loss_function.value(np.zeros(1))[0] > 0:
            loss += _rounding.UNDERFLOW  # only a loss that is flat below 0 is ever exactly 0
        penalties = self._set.penalty_above(metric), terms.pull_above(distances, errors)
        objective = _rounding.sum_above(loss, *penalties)
        return np.inf if np.isnan(objective) else objective

    def needs_witness(self, certificate: Certificate) -> bool:
        """Whether this certificate lacks a witness that only a solver can find."""
        return self._set.needs(certificate.witness)

    def offer(self, multipliers: Array, witness: Any = None) -> float:
        """The bound that this evidence proves, which is kept if it is the best so far."""
        u = self.as_slopes(multipliers)
        return self._keep(u, *self.minimum(u, witness))

    def minimum(self, u: Array, witness: Any = None) -> tuple[float, Any]:
        """At most the minimum over C in the bound, and the witness that shows it."""
        weights, errors = self.problem.terms.pair_weights_below(u, self.problem.alpha)
        minimum, witness = self._set.minimum(u, weights, witness)
        return minimum - self._set.shortfall(errors), witness

    def search(
        self, multipliers: Array, counts: Sequence[int], witness: Any = None
    ) -> list[list[Any]]:
        """Offer these multipliers, and return about `counts` of each block's best atoms.

        This is Frank-Wolfe's exact oracle call, so that no solve pays for one twice.
        """
        u = self.as_slopes(multipliers)
        weights, errors = self.problem.terms.pair_weights_below(u, self.problem.alpha)
        found = self._set.search(u, weights, counts, witness)
        self._keep(u, found.minimum - self._set.shortfall(errors), found.witness)
        return found.atoms

    def lend_domain(self) -> Domain:
        """The domain that `search` uses, for a solver that shows it to no user's code."""
        return self._set.domain

    def as_slopes(self, multipliers: Array) -> Array:
        """Any multipliers, moved into the range of the loss's slopes."""
        u = np.asarray(multipliers, dtype=np.float64)
        if u.shape != (len(self.problem.terms),):
            raise ValueError(
                f"This problem needs {len(self.problem.terms)} multipliers, one per "
                f"{self.problem.terms.kind}; their shape is {u.shape}."
            )
        return np.minimum(np.fmax(u, 0.0), self._steepest)  # fmax also turns NaN into 0

    def _keep(self, u: Array, minimum: float, witness: Any) -> float:
        problem, terms = self.problem, self.problem.terms
        heights, conjugates = u * terms.offsets, problem.loss_function.conjugate(u)
        with np.errstate(over="ignore", invalid="ignore"):
            size = terms.weights @ (np.abs(heights) + np.abs(conjugates))
            constant = _rounding.total(terms.weights * (heights - conjugates)) - TERM_DOUBT * size
        bound = _rounding.sum_below(problem.alpha * constant, minimum, -_rounding.UNDERFLOW)
        if not bound < np.inf:  # an overflow proves nothing
            return -np.inf
        if bound > self._bound:
            self._bound, self._certificate = float(bound), Certificate(u, witness)
        return float(bound)
