"""Lazy oracle calls (Braun, Pokutta and Zink, ICML 2017), for any variant.

A call asks for more atoms than the variant wants, and keeps them in a pool. The oracle is called
again only once the pool no longer offers a good share of the gap that it last found.
"""

from typing import Any

import numpy as np
from scipy import sparse

from workbench.blocks.hull import lowest
from workbench.solvers.frank_wolfe.iterate import ActiveSet
from workbench.solvers.frank_wolfe.run import Run
from workbench.solvers.frank_wolfe.variants import Variant

SURPLUS = 4  # atoms asked for, for each that the variant wants
LEAST_ASKED = 16
POOL_CALLS = 4  # a pool holds about the atoms of so many calls, and drops its worst
POOL_ENTRIES = 20_000_000  # of its dense distances


class Lazy(Variant):
    def __init__(self, variant: Variant) -> None:
        self.variant, self.name = variant, f"lazy-{variant.name}"
        self.default_max_iter, self.patience = variant.default_max_iter, variant.patience
        self.least_progress, self.stiffness = variant.least_progress, variant.stiffness
        self.halving_patience = variant.halving_patience
        self._pools: dict[ActiveSet, ActiveSet] = {}

    def wants_oracle(self, run: Run) -> bool:
        for active, pool in self._pools.items():
            best = lowest(run.values(pool), self.variant.atoms_wanted(active)).tolist()
            atoms = [pool.atoms[k] for k in best]
            self.variant.receive(run, active, [atom for atom in atoms if atom is not None])
        is_spent = run.gap <= max(self.variant.laziness * run.oracle_gap, run.accuracy)
        return is_spent and self.variant.wants_oracle(run)

    def atoms_wanted(self, active: ActiveSet) -> int:
        wanted = self.variant.atoms_wanted(active)
        return max(wanted, min(max(SURPLUS * wanted, LEAST_ASKED), _room(active)))

    def receive(self, run: Run, active: ActiveSet, atoms: list[Any]) -> None:
        if active not in self._pools:
            self._pools[active] = ActiveSet(active.hull, run.point.curve)
        pool, size = self._pools[active], POOL_CALLS * self.atoms_wanted(active)
        kept = np.zeros(len(pool.atoms), bool)
        kept[lowest(run.values(pool), max(min(size, _room(active)) - len(atoms), 1))] = True
        if len(kept):
            pool.keep(kept)
        pool.add(atoms)
        self.variant.receive(run, active, atoms[: self.variant.atoms_wanted(active)])

    def update(self, run: Run) -> None:
        self.variant.update(run)


def _room(active: ActiveSet) -> int:
    return POOL_ENTRIES // (1 if sparse.issparse(active.rows) else active.rows.shape[1] + 1)
