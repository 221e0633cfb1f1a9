"""Any solver on all impostors, by solving on a list of the triplets that are near their margin.

Each round solves the listed problem a little better than the last. One pass over all pairs then
gives the true objective and the next list.
"""

from dataclasses import is_dataclass, replace
from itertools import count
from sys import maxsize
from typing import Any, NamedTuple

import numpy as np

from workbench._typing import Array
from workbench.blocks.regularised import Regularised
from workbench.problems import ListedWitness, Verifier
from workbench.problems.impostors import MAX_LISTED
from workbench.problems.scanning import near_terms
from workbench.problems.triplets import survey
from workbench.solvers.gaps import Tolerance, relative_gap
from workbench.solvers.monitor import Monitor, Stall
from workbench.solvers.outcome import Outcome
from workbench.solvers.solution import Record, Status

REACH = 0.15  # a term is listed if its impostor is at most this share beyond where it would cost
SPARE_SHARE = 1.5  # and if the friend has not yet this many listed for each one that costs
FIRST_PER_FRIEND = 12  # impostors, which double for as long as some that cost are left out
# A round aims at this share of the gap, at most the loosest, and at least a share of `tol`.
GAP_SHARE, LOOSEST, TOL_SHARE = 0.05, 0.1, 0.7
PATIENCE = 12  # rounds, within which the gap must halve
SPREAD = 100  # margins between typical rows
QUIET = {"callback": None, "progress": False}


class Scan(NamedTuple):
    """The keys of each friend's worst terms. If `is_cut`, some that cost are not among them."""

    objective: float
    keys: Array
    is_cut: bool = False


def over_lists(solver: Any, verifier: Verifier, tol: float, start: Any, started: float) -> Outcome:
    """`max_iter` counts the solver's iterations. The history and a callback see each round."""
    options = vars(solver) if is_dataclass(solver) else {}
    max_iter, max_time = options.get("max_iter"), options.get("max_time")
    most, shown = maxsize if max_iter is None else max_iter, options.get("progress")
    watch = Monitor(solver.name, most, max_time, options.get("callback"), shown, started)
    if quiet := {name: QUIET[name] for name in QUIET.keys() & options}:
        solver = replace(solver, **quiet)
    rounds, tolerance = _Rounds(verifier, start), Tolerance(tol, verifier.problem.zero_loss)
    stall, aim = Stall(PATIENCE), LOOSEST
    with watch:
        rounds.scan(is_cold=start is None)
        for round_ in count():
            gap, spent = rounds.lowest - verifier.bound, rounds.iterations
            counts = len(rounds.best.parameters()), int(np.count_nonzero(rounds.u))
            record = Record(spent, watch.elapsed, rounds.lowest, verifier.bound, gap, *counts)
            watch.record(record, lambda: rounds.best)
            has_stalled = stall.is_reached(round_, gap) or rounds.is_stuck
            if gap <= tolerance.target(rounds.lowest) or watch.should_stop() or has_stalled:
                break
            aim = min(aim, GAP_SHARE * relative_gap(rounds.lowest, verifier.bound))
            own = solver if max_iter is None else replace(solver, max_iter=max_iter - spent)
            rounds.solve(own, max(aim, TOL_SHARE * tol), started)
            rounds.scan()
    return watch.outcome(rounds.best)


def _spread(problem: Any) -> Any:
    """The point to return if no round ends. It has few impostors near, and is quick to judge."""
    points = [
        block.of_diagonal(SPREAD * block.typical)
        if isinstance(block, Regularised)
        else block.start()
        for block in problem.blocks
    ]
    return problem.repair(problem.metric_of(points))


class _Rounds:
    """The last point, with the slopes u on the listed `keys`, and the `best` point so far."""

    def __init__(self, verifier: Verifier, start: Any) -> None:
        self._verifier, self._problem = verifier, verifier.problem
        self._impostors: Any = self._problem.unlisted
        if is_cold := start is None:
            start = self._problem.metric_of([block.start() for block in self._problem.blocks])
        self.metric = self._problem.repair(start)
        self.best = _spread(self._problem) if is_cold else self.metric
        self.keys, self.u, self.lowest, self.iterations = np.empty(0, int), np.empty(0), np.inf, 0
        self._most, self._is_met, self.is_stuck = FIRST_PER_FRIEND, True, False

    def scan(self, *, is_cold: bool = False) -> None:
        """Judge the last point, and choose the next list."""
        found = self._euclidean() if is_cold else self._scanned()
        if is_better := found.objective < self.lowest:
            self.best, self.lowest = self.metric, found.objective
        # A list shrinks only after progress, so that no two can take turns for ever.
        keys = np.sort(np.r_[found.keys, self.keys[self.u > 0] if is_better else self.keys])
        self._next = keys[np.r_[True, keys[1:] != keys[:-1]]]
        self.is_stuck = not self._is_met and bool(np.isin(found.keys, self.keys).all())
        room = MAX_LISTED // len(self._impostors.friends)
        self._most = max(min(self._most * (1 + found.is_cut), room), 1)

    def solve(self, solver: Any, tol: float, started: float) -> None:
        triplets, is_held = self._impostors.of_keys(self._next), self.u > 0
        inner = self._verifier.listing(triplets)
        inner.slopes = np.zeros(len(triplets))
        inner.slopes[np.searchsorted(self._next, self.keys[is_held])] = self.u[is_held]
        outcome = solver.propose(inner, tol, self.metric, started)
        if (given := outcome.evidence) is not None:
            inner.offer(given.multipliers, given.witness)
        self.metric, self.keys, self.u = (
            self._problem.repair(outcome.metric),
            self._next,
            inner.slopes,
        )
        self.iterations += max(outcome.iterations, 1)
        evidence = inner.certificate
        self._verifier.offer(evidence.multipliers, ListedWitness(triplets, evidence.witness))
        tolerance = Tolerance(tol, inner.problem.zero_loss)
        self._is_met = tolerance.is_met(inner.problem.objective(self.metric), inner.bound)
        if outcome.stopped_by == Status.INTERRUPTED:
            raise KeyboardInterrupt

    def _euclidean(self) -> Scan:
        """Each anchor's nearest impostors. A pass at a typical point would find most of them."""
        impostors = self._impostors
        found = survey(self._problem.X, impostors.classes, (1, self._most)).impostors.indices
        others = found[impostors.friends[:, 0]]
        return Scan(np.inf, (np.arange(len(others))[:, None] * len(found) + others)[others >= 0])

    def _scanned(self) -> Scan:
        problem, n = self._problem, len(self._impostors.classes)
        loss, keys, is_cut = 0.0, [], False
        for found in near_terms(problem, problem.points_of(self.metric), REACH):
            loss += problem.loss_function.value(found.residuals).sum()
            # By friend, and then by falling residual
            order = np.argsort(found.keys // n - np.arctan(found.residuals / problem.margin) / 4)
            friends, costs = found.keys[order] // n, found.residuals[order] > 0
            ranks = np.arange(len(order)) - np.searchsorted(friends, friends)
            wanted = SPARE_SHARE * np.bincount(friends, costs)[friends] + FIRST_PER_FRIEND / 2
            keys.append(found.keys[order[ranks < np.minimum(wanted, self._most)]])
            is_cut |= bool(costs[ranks >= self._most].any())
        if not sum(map(len, keys)):  # a problem needs some terms
            keys = [self._impostors.keys(self._impostors.sample)]
        pull = problem.terms.pull @ problem.pair_distances(self.metric)
        objective = problem.penalty(self.metric) + pull + problem.alpha * loss
        return Scan(float(objective), np.concatenate(keys), is_cut)
