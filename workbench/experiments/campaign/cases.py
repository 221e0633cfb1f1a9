"""Small, awkward problems and ways of solving them, each drawn from one seed."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workbench._typing import Matrix
from workbench.blocks import Mixture, Weights
from workbench.experiments.campaign.dice import Dice
from workbench.experiments.campaign.disguises import disguises_of
from workbench.experiments.campaign.sums import (
    MAX_CONIC_FEATURES,
    MAX_TABLE_FEATURES,
    submodular_options,
    sum_of_blocks,
    wild_point,
)
from workbench.extensions import extend
from workbench.problems import (
    HybridProblem,
    LEMLProblem,
    LMNNProblem,
    Problem,
    SCLMProblem,
    all_impostors,
    pair_terms,
)
from workbench.problems.losses import LOSSES
from workbench.solvers import SGD, SOLVERS, Barrier, Conic, Factored, FrankWolfe, backends
from workbench.solvers.solve import make_solver

OTHER_BACKENDS = ("osqp", "piqp", "cvxopt")  # "auto" stands in for one that is not installed
# Solvers that can take very long on such data get a limit in any case.
SLOW = {FrankWolfe: 150, Conic: 3000, SGD: 40, Barrier: 40}
SLOW_OTHERWISE = 1500
AUTO_SECONDS = 5.0  # an iteration limit would cost "auto" its second opinion
IMPOSTORS_EVERY = 7
HYBRID_EVERY = 5  # of the even seeds, which draw the named models


class Case(NamedTuple):
    """A problem and a way of solving it. Each parameter is also an attribute.

    Attributes
    ----------
    problem : Problem
        What is solved.
    solver : str or None
        The solver's name, or None where `start` is an outside answer to verify.
    tol : float
        The relative gap to certify.
    start : metric or None
        A warm start, which need not be feasible.
    options : dict
        The solver's options.
    scaling : str
        How the features were scaled or shifted.
    twin : Problem, optional
        For a problem that no proof file holds, one with the same optimum that a file does hold.
    """

    problem: Problem
    solver: str | None
    tol: float
    start: Any
    options: dict[str, Any]
    scaling: str
    twin: Problem | None = None


def draw(seed: int) -> Case:
    """The case of this seed. It is the same on every machine with the same solvers.

    Parameters
    ----------
    seed : int
        Any whole number from 0.

    Returns
    -------
    Case
        A small, awkward problem, with a solver and its options.
    """
    dice = Dice(seed)
    X, scaling = _rows(dice)
    terms, options = _terms(dice, X.shape[0])
    named = _hybrid if seed % HYBRID_EVERY == 0 else dice.pick(_leml, _sclm)
    build = sum_of_blocks if seed % 2 else named
    problem = (_all_impostors if seed % IMPOSTORS_EVERY == 6 else build)(dice, X, terms, options)
    tol, start, twin = dice.pick(1e-6, 1e-6, 1e-4, 1e-2, 1e-9), None, None
    if dice.chance(0.3):
        start = _wild_metric(dice, problem)
    is_small = problem.n_features <= MAX_TABLE_FEATURES and problem.unlisted is None
    if is_small and dice.chance(0.15):
        problem, twin = dice.pick(*disguises_of(problem))(problem), problem
    elif problem.unlisted is None and dice.chance(0.15):
        problem = _with_rows(dice, problem)
    if start is not None and dice.chance(0.3):
        return Case(problem, None, tol, start, {"max_time": AUTO_SECONDS}, scaling, twin)
    name = dice.pick(
        "auto", "auto", *(n for n in [*SOLVERS, *OTHER_BACKENDS] if _takes(n, problem))
    )
    if name not in SOLVERS and name not in backends.installed():
        name = "auto"
    return Case(problem, name, tol, start, _solver_options(dice, problem, name), scaling, twin)


def _rows(dice: Dice) -> tuple[Matrix, str]:
    n, m = dice.pick(3, 8, 12, 20), dice.pick(1, 2, 3, 4, 4, 5, 5, 6, 7)
    if dice.chance(0.08):  # wide enough for partial eigensolvers, pruning and the rows' span
        m = dice.pick(13, 13, 13, 13, 13, 30, 30, 80, 80, 210)
    X = dice.rng.normal(size=(n, m))
    if dice.chance(0.25):  # ties and repeated rows
        X = np.round(X)[dice.rng.integers(n, size=n)]
    scaling = dice.pick("plain", "plain", "uniform", "mixed", "mixed", "offset", "offset", "both")
    if scaling == "uniform":
        X *= dice.size(-8, 8)
    if scaling in ("mixed", "both"):
        X *= np.where(dice.rng.random(m) < 0.6, dice.size(-8, 8, m), 1.0)
    if scaling in ("offset", "both"):
        X += np.where(dice.rng.random(m) < 0.5, np.round(dice.size(3, 12, m)), 0.0)
    if dice.chance(0.4):  # zeros among the offsets, as in a column of dates with gaps
        X *= dice.rng.random((n, m)) < dice.pick(0.15, 0.3, 0.8, dice.rng.random(m) ** 0.3)
    return sparse.csr_array(X) if dice.chance(0.4) else X, scaling


def _terms(dice: Dice, n_rows: int) -> tuple[Any, dict[str, Any]]:
    count, width = dice.pick(1, 5, 15, 15, 40), dice.pick(3, 3, 3, 4, 2)
    terms: Any = dice.rng.integers(n_rows, size=(count, width))
    if dice.chance(0.3):  # rows are compared only within one half
        terms = terms // 2 + (n_rows // 2) * dice.rng.integers(2, size=(count, 1))
    if width == 2:
        terms = pair_terms(terms, np.arange(count) % 2 == 1, dice.size(-1, 1))
    options = {"loss": dice.pick("hinge", "smooth_hinge", *LOSSES)}
    options["margin"] = dice.pick(1.0, 1.0, dice.size(-4, 4), dice.size(-1, 1, count))
    if (width == 2 or options["loss"] == "logistic") and dice.chance(0.3):
        options["margin"] = 0.0
    if dice.chance(0.3):
        options["weights"] = dice.size(-2, 2, count) * (np.arange(count) % 7 != 3)
    if dice.chance(0.2):
        options["pull"] = dice.size(-3, 0)
    return terms, options


def _leml(dice: Dice, X: Matrix, terms: Any, options: dict[str, Any]) -> LEMLProblem:
    options["alpha"] = dice.pick(1.0, dice.size(-2, 2))
    return LEMLProblem(X, terms, **options, **submodular_options(dice, X.shape[1]))


def _sclm(dice: Dice, X: Matrix, terms: Any, options: dict[str, Any]) -> SCLMProblem:
    regions = dice.rng.integers(dice.pick(1, 2, 3), size=X.shape[0])
    each = dice.size(-2, 2, len(set(regions)))
    options["lambda_global"] = dice.pick(0.0, 10.0, dice.size(-3, 3))
    options["lambda_local"] = dice.pick(0.0, 2.5, 2.5, dice.size(-3, 3), each * (each > 0.05))
    options["cone"], options["norm"] = dice.pick("dd", "psd"), dice.pick("trace", "l1")
    options["floor"] = dice.pick(0.0, 0.0, 0.1, dice.size(-6, 1))
    return SCLMProblem(X, terms, regions, **options)


def _hybrid(dice: Dice, X: Matrix, terms: Any, options: dict[str, Any]) -> HybridProblem:
    options["alpha"] = dice.pick(1.0, dice.size(-2, 2))
    options["reg_matrix"], options["reg_weights"] = (dice.pick(1.0, dice.size(-4, 4)) for _ in "Mv")
    n, m = X.shape
    ramps = dice.rng.normal(size=(n, dice.pick(1, 4, 9))).clip(0, 1) * dice.pick(
        1, dice.size(-4, 4)
    )
    width = min(m, MAX_CONIC_FEATURES)  # the rest of a wide X is fixed
    options["U"] = dice.pick(None, ramps, ramps, X[:, :width])
    options["fixed"] = X[:, width:] if m > width else dice.pick(None, None, None, ramps, X)
    return HybridProblem(X[:, :width], terms, **options)


def _all_impostors(dice: Dice, X: Matrix, terms: Any, options: dict[str, Any]) -> Problem:
    y = np.r_[0, 0, 1, dice.rng.integers(dice.pick(2, 3, 6), size=X.shape[0] - 3)]
    if dice.chance(0.5):
        return LMNNProblem(X, y, dice.pick(1, 3), dice.pick(0.5, 0.5, 1.0, dice.size(-3, 0)))
    own = {"loss": dice.pick("hinge", "smooth_hinge", "squared_hinge"), "margin": dice.size(-2, 2)}
    problem = sum_of_blocks(dice, X, all_impostors(X, y, dice.pick(1, 2)), own)
    kept = [one.replace() for one in problem.blocks if not isinstance(one, Mixture)]
    return problem.replace(blocks=kept or [Weights()])  # no proof holds a Mixture on all impostors


def _with_rows(dice: Dice, problem: Problem) -> Problem:
    """With affine rows that some metric meets with room to spare, and perhaps a linear penalty."""
    inside = problem.pair_distances(problem.repair(_wild_metric(dice, problem)))
    A = dice.rng.normal(size=(dice.pick(1, 3), len(inside))) * (dice.rng.random(len(inside)) < 0.3)
    limits = A @ inside + dice.size(-3, 0) * (np.abs(A) @ inside + problem.terms.unit)
    prices = dice.pick(0.0, dice.size(-3, 0)) * dice.rng.random(len(inside))

    def add(model: Any) -> None:
        model.add_constraint(A @ model.distance <= limits)
        model.add_penalty(prices @ model.distance)

    return extend(problem, add)


def _wild_metric(dice: Dice, problem: Any) -> Any:
    """A metric of the right shape, and seldom feasible."""
    size = dice.pick(1.0, dice.size(-12, 3))
    return problem.metric_of([wild_point(dice, block, size) for block in problem.blocks])


def _takes(name: str, problem: Problem) -> bool:
    if problem.n_features > MAX_TABLE_FEATURES and name == "splitting":
        return False
    if problem.n_features > MAX_CONIC_FEATURES and name in (*backends.BACKENDS, *OTHER_BACKENDS):
        return False
    if name not in SOLVERS and name not in backends.installed():
        return True
    return bool(make_solver(problem, name).supports(problem))  # type: ignore[attr-defined]


def _solver_options(dice: Dice, problem: Problem, name: str) -> dict[str, Any]:
    if name == "auto":
        return {"max_time": AUTO_SECONDS}
    solver = make_solver(problem, name)
    limit = SLOW.get(type(solver), SLOW_OTHERWISE)
    options: dict[str, Any] = {"max_iter": dice.pick(limit, limit, 1, 3, 20)}
    if dice.chance(0.05) and "max_time" not in getattr(solver, "missing_options", ()):
        options["max_time"] = 0.0
    if isinstance(solver, FrankWolfe):
        options["step"] = dice.pick("exact", "exact", "adaptive", "2/(k+2)")
        options["start"] = dice.pick("zero", "atom")
    if (
        isinstance(solver, Factored)
        and dice.chance(0.3)
        and replace(solver, rank=1).supports(problem)
    ):
        options["rank"] = dice.pick(1, 2)
    families = {getattr(block, "family", None) for block in problem.blocks} - {None}
    is_tabled = families == {"submodular"}
    if isinstance(solver, Conic) and is_tabled and problem.n_features <= MAX_TABLE_FEATURES:
        options["constraints"] = dice.pick(None, "full", "elementary", "mobius")
    return options
