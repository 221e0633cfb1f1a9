"""How a model finds its triplets. One search of the neighbours serves both to mine and to score."""

from collections.abc import Callable
from typing import Any

import numpy as np

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.estimators.embedding import MetricTransformer
from workbench.metrics.neighbours import Nearest
from workbench.problems import random_triplets
from workbench.problems.triplets import Survey, survey

# Wider rows have more to learn, and so need more anchors.
ANCHORS_PER_FEATURE, ANCHORS_RANGE = 100, (5000, 20_000)


class TripletMiner(MetricTransformer):
    n_friends: int
    n_impostors: int
    n_random_triplets: int | None
    max_anchors: Any
    anchors_: Array | None = None

    def _choose_anchors(self, seed: int) -> None:
        """Past `max_anchors` rows, a random sample in which each class has its share."""
        usual = int(np.clip(ANCHORS_PER_FEATURE * self.n_features_in_, *ANCHORS_RANGE))
        y, most = self._counted(self.y_), usual if self.max_anchors == "auto" else self.max_anchors
        if most is None or len(y) <= _checks.count(most, "max_anchors"):
            return
        by_class = np.lexsort([np.random.default_rng(seed).random(len(y)), y])
        sample = by_class[np.linspace(0, len(y) - 1, most).astype(np.int64)]
        self.anchors_ = self._counted(np.arange(self.X_.shape[0]))[np.sort(sample)]

    def _survey(
        self, X: Matrix, metric: Any, regions: Any = None, pools: Any = None, mines: bool = True
    ) -> Survey:
        """The anchors' neighbours among the rows that count, enough to score and maybe to mine."""
        rows, y = self._counted(np.arange(X.shape[0])), self._counted(self.y_)
        anchors = None if self.anchors_ is None else np.searchsorted(rows, self.anchors_)
        reach = self._reach(self.n_neighbors, len(y) - 1)
        counts = max(self.n_friends * mines, reach), max(self.n_impostors * mines, reach)
        where = self._counted(regions), pools is not None
        return survey(self._counted(X), y, counts, metric, *where, anchors)

    def _mine(self, X: Matrix, metric: Any, seed: int, found: Survey | None = None) -> Array:
        rows, regions = self._counted(np.arange(X.shape[0])), self._regions_of(None, None)
        if self.n_random_triplets is not None:
            return rows[random_triplets(self._counted(self.y_), self.n_random_triplets, seed)]
        found = found or self._survey(X, metric, regions, self._pools())
        if not len(triplets := found.triplets(self.n_friends, self.n_impostors)):
            # No region holds two classes, so all rows serve.
            triplets = self._survey(X, metric, regions).triplets(self.n_friends, self.n_impostors)
        return triplets if len(rows) == X.shape[0] else rows[triplets]

    def _leave_one_out(self, found: Survey, among_all: Callable[[], Survey] | None = None) -> float:
        """The accuracy of the vote on the anchors. One in too small a region looks `among_all`."""
        y, sizes = self._counted(self.y_), self._counted(self.sample_weight_)
        k = min(self.n_neighbors, len(y) - 1)
        nearest = found.nearest(reach := self._reach(k, len(y) - 1))
        if among_all and (is_short := nearest.indices[:, -1] < 0).any():
            nearest.put(is_short, Nearest(*(one[is_short] for one in among_all().nearest(reach))))
        is_right = self._shares(*nearest, k).argmax(axis=1) == y[found.anchors]
        return float(np.average(is_right, weights=None if sizes is None else sizes[found.anchors]))
