"""The classic updates. Each moves weight towards the best atom that is known."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from workbench._typing import Array
from workbench.solvers.frank_wolfe.iterate import ActiveSet
from workbench.solvers.frank_wolfe.run import Run

MAX_IDLE_ATOMS = 16


class Variant(ABC):
    """When the oracle is called, and how the point then moves. It is copied for each solve.

    Attributes
    ----------
    name : str
        The solver's name in results.
    default_max_iter : int
        The limit if the solver sets none.
    patience : int
        A solve gives up when so many iterations have not closed `least_progress` of the
        gap.
    least_progress : float
        That share.
    halving_patience : float
        It also gives up if the gap has not halved in so many iterations, nor in as many as
        came before them.
    laziness : float
        With `lazy=True`, the oracle waits while the known atoms show more than this share
        of the gap that it last found.
    stiffness : float
        A factor on the first weight of the term that stands for any added constraints. A stiff
        term meets them sooner, and slows plain steps.
    """

    name = "own-fw"
    default_max_iter = 10_000
    patience = 1000
    least_progress = 0.0
    halving_patience: float = np.inf
    laziness = 0.5
    stiffness = 1.0

    def wants_oracle(self, run: Run) -> bool:
        """Whether to call the oracle at the present gradient. The first iteration always does."""
        return True

    def atoms_wanted(self, active: ActiveSet) -> int:
        """About how many atoms an oracle call should find for this set."""
        return 1

    def receive(self, run: Run, active: ActiveSet, atoms: list[Any]) -> None:
        """Take in the oracle's atoms for one set, best first. They join it with no weight."""
        active.add(atoms)

    @abstractmethod
    def update(self, run: Run) -> None:
        """Move the point, with `run.move`."""


class Vanilla(Variant):
    """All blocks move together towards their best atoms."""

    name = "fw"

    def update(self, run: Run) -> None:
        run.move({one: one.towards(np.argmin(run.values(one))) for one in run.sets}, 1.0)
        for active in run.sets:
            _drop_idle(active)


class _Alternating(Variant):
    """One block at a time, as in SCLM's §3.4: the regions, and then the shared diagonal.

    Regions do not affect each other's triplets. The diagonal sees a fresh gradient after them.
    """

    def update(self, run: Run) -> None:
        for position, active in enumerate(run.sets):
            if active.hull.is_listed and position > 0:
                run.evaluate_gradient()
                if run.has_asked:
                    active.add(run.ask(active, 1))
            values = run.values(active)
            best = int(np.argmin(values))
            worst = int(np.argmax(np.where(active.weights > 0, values, -np.inf)))
            if values[best] < values[worst]:
                change, max_step = self._direction(active, values, best, worst)
                run.move({active: change}, max_step)
                _drop_idle(active)

    @abstractmethod
    def _direction(
        self, active: ActiveSet, values: Array, best: int, worst: int
    ) -> tuple[Array, float]:
        """The change of weights for a unit step, and the longest feasible step."""


class Away(_Alternating):
    """Towards the best atom or away from the worst active one, whichever is steeper."""

    name = "away-fw"

    def _direction(
        self, active: ActiveSet, values: Array, best: int, worst: int
    ) -> tuple[Array, float]:
        weights = active.weights
        level, others = weights @ values, np.delete(weights, worst).sum()
        if level - values[best] >= values[worst] - level or others <= 1e-12:
            return active.towards(best), 1.0
        change = weights.copy()
        change[worst] = -others
        return change, weights[worst] / others


class Pairwise(_Alternating):
    """From the worst active atom straight to the best one."""

    name = "pairwise-fw"

    def _direction(
        self, active: ActiveSet, values: Array, best: int, worst: int
    ) -> tuple[Array, float]:
        return active.between(worst, best), active.weights[worst]


class Blended(_Alternating):
    """Blended pairwise steps (Tsuji, Tanaka and Pokutta, ICML 2022), which keep few atoms.

    Weight moves between the active atoms while they differ by more than the Frank-Wolfe gap. Only
    then does a new atom join, by a plain step towards it.
    """

    name = "blended-fw"

    def _direction(
        self, active: ActiveSet, values: Array, best: int, worst: int
    ) -> tuple[Array, float]:
        best_active = int(np.argmin(np.where(active.weights > 0, values, np.inf)))
        if values[worst] - values[best_active] >= active.weights @ values - values[best]:
            return active.between(worst, best_active), active.weights[worst]
        return active.towards(best), 1.0


def _drop_idle(active: ActiveSet) -> None:
    if np.count_nonzero(active.weights == 0) > MAX_IDLE_ATOMS:
        active.keep(active.weights > 0)
