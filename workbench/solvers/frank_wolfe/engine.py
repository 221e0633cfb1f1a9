"""The Frank-Wolfe solver: its options, and the loop that every variant shares.

Each iteration asks an oracle for atoms under the current gradient, records the bound that the
answer proves, and lets the variant move. The hinge is solved by shrinking a smoothing μ; the
multipliers of the smoothed loss bound the unsmoothed problem all along.
"""

import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from workbench import _checks
from workbench._threads import map_blocks, serial_blas
from workbench._typing import Array
from workbench.problems import TripletProblem, losses
from workbench.solvers.certificate import Outcome, certify, dual_value
from workbench.solvers.domains import domain_of
from workbench.solvers.frank_wolfe.corrective import Corrective
from workbench.solvers.frank_wolfe.iterate import ActiveSet, Iterate
from workbench.solvers.frank_wolfe.steps import STEPS, Step
from workbench.solvers.frank_wolfe.variants import Away, Pairwise, Vanilla, Variant
from workbench.solvers.monitor import Callback, Monitor
from workbench.solvers.oracles import Answer, Oracle, RowColumnOracle, SampledOracle
from workbench.solvers.solution import Record, Solution, Status

VARIANTS: dict[str, type[Variant]] = {
    "vanilla": Vanilla,
    "away": Away,
    "pairwise": Pairwise,
    "corrective": Corrective,
}
THREADED_FROM_FEATURES = 400


@dataclass(frozen=True)
class FrankWolfe:
    """A Frank-Wolfe solver.

    Parameters
    ----------
    variant : "vanilla", "away", "pairwise", or "corrective", which is the fast one.
    step : "exact", "adaptive", "2/(k+2)", or any callable of a `Line`.
    oracle : replaces the exact oracle of LEML's atoms or of SCLM's local atoms. It only proposes
        directions; the bound still comes from an exact call, made at least once at the end.
    certify_every : with such an oracle, also make that call every so many iterations.
    start : "zero" where the set holds it, or "atom" for a first atom of weight 1 in each block.
    max_iter : by default 1,000 for the corrective variant and 10,000 for the others.
    max_time : in seconds, checked between steps.
    callback : called with a `State` at each iteration. Returning True stops the solve.
    progress : whether a bar shows on long solves; by default on terminals and in notebooks.
    label : the name in results.

    A step rule or oracle is copied for each solve, so that solves are repeatable.
    """

    variant: str = "corrective"
    _: KW_ONLY
    step: str | Step = "exact"
    oracle: Oracle | None = None
    certify_every: int | None = None
    start: str = "zero"
    max_iter: int | None = None
    max_time: float | None = None
    callback: Callback | None = None
    progress: bool | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        _checks.choice(self.variant, "variant", VARIANTS)
        _checks.choice(self.start, "start", ("zero", "atom"))
        if not callable(self.step):
            _checks.choice(self.step, "step", STEPS)
        if self.oracle is not None and not callable(self.oracle):
            raise ValueError(
                f"oracle must be a callable of (gradient, count); got {self.oracle!r}."
            )
        if self.certify_every is not None:
            _checks.count(self.certify_every, "certify_every")
        _checks.limits(self.max_iter, self.max_time)

    @classmethod
    def paper(
        cls, sample_size: int | None = None, random_state: Any = 0, **options: Any
    ) -> "FrankWolfe":
        """SCLM's algorithm (§3.4): 500 alternating pairwise steps with the row-column heuristic.

        The paper gives no size for the sampled gradient of §5.2, so that is off by default.
        """
        oracle: Oracle = RowColumnOracle(random_state)
        if sample_size is not None:
            oracle = SampledOracle(sample_size, oracle, random_state)
        preset = cls("pairwise", oracle=oracle, start="atom", max_iter=500, label="paper-fw")
        return replace(preset, **options)

    @property
    def name(self) -> str:
        return self.label or ("fw" if self.variant == "vanilla" else f"{self.variant}-fw")

    def solve(self, problem: TripletProblem, tol: float, warm_start: Any = None) -> Solution:
        max_iter = (
            VARIANTS[self.variant].default_max_iter if self.max_iter is None else self.max_iter
        )
        monitor = Monitor(
            self.name, problem.zero_loss, max_iter, self.max_time, self.callback, self.progress
        )
        with serial_blas():
            run = _Run(self, problem, tol, monitor, warm_start)
            with monitor:
                run.loop()
            return certify(
                problem, run.outcome(), solver=self.name, tol=tol, started=monitor.started
            )


class _Run:
    """The state of one solve."""

    def __init__(
        self,
        options: FrankWolfe,
        problem: TripletProblem,
        tol: float,
        monitor: Monitor,
        warm_start: Any,
    ) -> None:
        self.options, self.problem, self.monitor = options, problem, monitor
        self.target = 0.999 * tol * problem.zero_loss  # the rest allows for rounding in the repair
        self.domain = domain_of(problem)
        self.oracle = copy.deepcopy(options.oracle)
        self.point = Iterate(self.domain, problem.smoothing or float(problem.margins.mean()))
        step = (
            STEPS[options.step]() if isinstance(options.step, str) else copy.deepcopy(options.step)
        )
        self.variant = VARIANTS[options.variant](self.point, step, monitor.should_stop)
        self._start(warm_start)
        self.bound, self.multipliers = 0.0, np.zeros_like(problem.margins)
        self.best = (np.inf, self.point.snapshot(), self.point.residuals)

    def _start(self, warm_start: Any) -> None:
        if warm_start is not None:
            combinations = self.domain.decompose(self.problem.repair(warm_start))
            for active, combination in zip(self.point.sets, combinations, strict=True):
                if combination := {a: w for a, w in combination.items() if w > 1e-9}:
                    active.assign(combination)
        for active in self.point.sets:
            if not active.atoms or (warm_start is None and self.options.start == "atom"):
                u = self.point.multipliers()
                atoms = self._ask(active, u, self.domain.pair_weights(u), 1).atoms
                if not atoms and not active.atoms:
                    raise ValueError("The oracle returned no atom to start from.")
                active.assign(dict.fromkeys(atoms[:1], 1.0))
        self.point.refresh()

    def _ask(self, active: ActiveSet, u: Array, weights: Array, count: int) -> Answer:
        block = active.block
        gradient = block.gradient(u, weights)
        if self.oracle is None or block.is_shared:
            return block.exact_oracle.minimise(gradient, count)
        return Answer([block.admit(atom) for atom in self.oracle(gradient, count)], -np.inf)

    def _ask_all(self, u: Array, weights: Array) -> float:
        """Add each block's proposals to its set, and return the minimum that they prove."""

        def ask(part: slice) -> float:
            minimum = 0.0
            for active in sets[part]:
                answer = self._ask(active, u, weights, self.variant.atoms_wanted(active))
                active.add(answer.atoms)
                minimum += active.block.least(answer.minimum)
            return minimum

        sets = self.point.sets
        threaded = self.oracle is None and self.problem.n_features >= THREADED_FROM_FEATURES
        return sum(map_blocks(ask, len(sets), 1 if threaded else len(sets)))

    def _offer_bound(self, u: Array, minimum: float) -> None:
        if (bound := dual_value(self.problem, u, minimum)) > self.bound:
            self.bound, self.multipliers = bound, u

    def loop(self) -> None:
        point, problem = self.point, self.problem
        next_check = stalled = 0
        lowest_gap = np.inf
        for iteration in range(1 << 62):
            u = point.multipliers()
            weights = self.domain.pair_weights(u)
            self._offer_bound(u, self.domain.offset_value(weights) + self._ask_all(u, weights))

            # Eq. 2 on the smoothed loss, as far as the oracle can see, and the smoothing's price.
            values = [active.values(weights) for active in point.sets]
            levels = [a.weights @ v - v.min() for a, v in zip(point.sets, values, strict=True)]
            smooth_gap, objective = float(sum(levels)), point.objective()
            linear = losses.minorant(u, point.residuals, problem.smoothing)
            price = max(objective - point.cost - problem.alpha * linear, 0.0)
            claimed = smooth_gap + price

            every = self.options.certify_every
            if self.oracle is not None and (
                (every and iteration % every == 0)
                or (claimed <= self.target and iteration >= next_check)
            ):
                self._offer_bound(u, self.domain.minimum(u))
                next_check = 2 * iteration + 1

            improved = objective < self.best[0] - 1e-15 * problem.zero_loss
            if objective < self.best[0]:
                self.best = (objective, point.snapshot(), point.residuals)
            gap = self.best[0] - self.bound
            stalled = 0 if improved or gap < lowest_gap else stalled + 1
            lowest_gap = min(gap, lowest_gap)
            self._record(iteration, objective, claimed, u)
            if gap <= self.target or self.monitor.should_stop() or stalled > self.variant.patience:
                return

            if problem.smoothing == 0 and smooth_gap < price and price > self.target / 4:
                point.smoothing /= 3
                weights = self.domain.pair_weights(point.multipliers())
                values = [active.values(weights) for active in point.sets]
            self.variant.update(iteration, values, max(0.3 * self.target, 0.03 * claimed))
            if iteration % 100 == 99:
                point.refresh()

    def _record(self, iteration: int, objective: float, claimed: float, u: Array) -> None:
        sets = self.point.sets
        atoms = sum(
            np.count_nonzero(active.weights[int(active.block.has_zero) :]) for active in sets
        )
        elapsed, active = self.monitor.elapsed, int(np.count_nonzero(u))
        record = Record(iteration, elapsed, objective, self.bound, claimed, int(atoms), active)
        self.monitor.record(record, self.point.metric)

    def outcome(self) -> Outcome:
        objective, snapshot, residuals = self.best
        history = self.monitor.history
        if self.oracle is not None and objective - self.bound > self.target:
            u = losses.multipliers(residuals, self.point.smoothing)
            self._offer_bound(u, self.domain.minimum(u))
            history[-1] = history[-1]._replace(bound=self.bound)
        return Outcome(
            metric=self.point.metric(snapshot),
            bound=self.bound,
            multipliers=self.multipliers,
            stopped_by=self.monitor.stopped_by or Status.INACCURATE,
            iterations=history[-1].iteration,
            claimed_gap=history[-1].claimed_gap,
            history=history,
        )
