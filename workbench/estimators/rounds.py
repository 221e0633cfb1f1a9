"""The rounds of a fit: solve, score, and mine again under the result."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from workbench._interrupts import carrying
from workbench._progress import Progress
from workbench._typing import Array, Matrix
from workbench.estimators.blueprint import Blueprint
from workbench.estimators.mining import Miner
from workbench.estimators.training import Training
from workbench.problems.triplets import union
from workbench.solvers import FrankWolfe, Solution, Status, solve

# From so many terms, a round that may be thrown away is first solved to this relative gap.
ROUGH_FROM_TERMS, ROUGH_TOL = 200_000, 0.02


@dataclass(frozen=True, eq=False)
class Setup:
    """A round before its solve. It has a `miner` only if its comparisons are mined."""

    data: Training
    blueprint: Blueprint
    comparisons: Any
    miner: Miner | None
    additions: Any

    def problem(self, X: Matrix) -> Any:
        """The problem on the training rows, stored as X stores them."""
        scale, weights = self.data.feature_scale, self.data.row_weights
        problem = self.blueprint.problem(X, scale, self.comparisons, weights)
        if self.additions is None:
            return problem
        from workbench.extensions import extend  # it loads cvxpy

        return extend(problem, self.additions)


class Round(NamedTuple):
    """A solved setup. By the `signature` of its additions, `problem_` can tell if they change."""

    setup: Setup
    solution: Solution
    signature: Any


class Fit(NamedTuple):
    """The round that was kept, every round's score, and whether Ctrl-C let them all run."""

    best: Round
    scores: list[float]
    is_complete: bool

    @property
    def anchors(self) -> Array | None:
        miner = self.best.setup.miner
        return None if miner is None else miner.anchors

    @property
    def solution(self) -> Solution:
        """The best round's, with a note of what a reader would not expect of it."""
        solution = self.best.solution
        status, notes = solution.status, [*solution.notes]
        if self.anchors is not None:
            notes.append(
                f"The triplets are anchored on a sample of {len(self.anchors):,} of the "
                f"{self.best.setup.data.X.shape[0]:,} rows; see max_anchors."
            )
        if not self.is_complete:
            kept = np.argmax(self.scores) if self.scores else 0
            notes.append(f"The fit was interrupted, and keeps round {kept + 1}.")
            status = Status.INTERRUPTED if solution.feasible else status
        return replace(solution, status=status, notes=tuple(notes))

    def attributes(self) -> dict[str, Any]:
        """The fitted model's attributes."""
        setup = self.best.setup
        return {
            **setup.data.attributes(),
            **setup.blueprint.attributes(),
            "anchors_": self.anchors,
            "triplets_": setup.comparisons,
            "additions_signature_": self.best.signature,
            "solution_": self.solution,
            "round_scores_": np.array(self.scores or [np.nan]),
        }


@dataclass(frozen=True, eq=False)
class Rounds:
    """Runs at most `count` rounds, and solves each by `solver` with these `options`."""

    count: int
    solver: Any
    tol: float
    options: dict[str, Any]
    seed: int

    def run(self, setup: Setup, start: Any, progress: Progress) -> Fit:
        """Solve and mine in turn, from the metric `start`, and keep the round of the best score.

        Triplets mined under a metric are those it is bad at, so rounds on them alone swing between
        sets of features. Each round therefore also keeps what the round before it mined.
        """
        best: Round | None = None
        scores: list[float] = []
        miner, mined = setup.miner, setup.comparisons
        try:
            for left in reversed(range(self.count)):
                is_rough = left > 0 and len(setup.comparisons) >= ROUGH_FROM_TERMS
                latest = self._solve(setup, start, ROUGH_TOL if is_rough else 0.0)
                best, start = best or latest, latest.solution.metric
                if miner is None or self.count == 1:
                    break
                blueprint, metric = setup.blueprint, setup.blueprint.metric(start)
                found = miner.survey(metric, blueprint.regions, blueprint.pools, mines=left > 0)
                score = miner.leave_one_out(found, metric, blueprint.regions, blueprint.pools)
                if scores and score > max(scores):
                    best = latest
                scores.append(score)
                progress.say(count=len(scores))
                if not left:
                    break
                moved = blueprint.after(miner.X, setup.data.feature_scale, start)
                reusable = found if moved is blueprint else None
                previous, mined = mined, miner.mine(metric, moved.regions, moved.pools, reusable)
                if np.array_equal(mined, previous):
                    break
                setup = replace(setup, blueprint=moved, comparisons=union(mined, previous))
            assert best is not None
            if best.solution.tol > self.tol:
                best = self._solve(best.setup, best.solution.metric)
        except KeyboardInterrupt as interrupt:
            best = best or getattr(interrupt, "result", None)
            if not isinstance(best, Round):
                raise
            return Fit(best, scores, is_complete=False)
        return Fit(best, scores, is_complete=True)

    def _solve(self, setup: Setup, start: Any, least_tol: float = 0.0) -> Round:
        """On Ctrl-C the error carries the round so far, if the solver has taken a step."""
        solver, options = self.solver, self.options | {"warm_start": start}
        if solver == "paper-fw":  # its heuristic oracle draws at random
            solver = FrankWolfe.paper(random_state=self.seed)
        problem = setup.problem(setup.data.rows)
        signature = None if setup.additions is None else problem.signature

        def so_far(partial: Solution | None) -> Round | None:
            if partial is None or not partial.iterations:
                return None
            return Round(setup, partial, signature)

        with carrying(so_far):
            solution = solve(problem, solver, max(self.tol, least_tol), **options)
        return Round(setup, solution, signature)
