"""How a model finds its triplets. One search of the neighbours serves both to mine and to score."""

from typing import Any

import numpy as np

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.estimators.embedding import MetricTransformer
from workbench.estimators.neighbours import Vote
from workbench.metrics.neighbours import Around
from workbench.metrics.ties import are_tied, heights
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
        reach = self._own_vote().reach + 1  # one more shows whether the last is tied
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

    def _own_vote(self) -> Vote:
        return self._vote(min(self.n_neighbors, len(self._counted(self.y_)) - 1))

    def _leave_one_out(self, found: Survey, X: Matrix, metric: Any, regions: Any = None) -> float:
        """The accuracy of the vote on the anchors, from the survey of X under this metric."""
        vote, anchors = self._own_vote(), found.anchors
        distances, rows = found.nearest(vote.reach + 1)
        # Where the survey ends in a tie, or in too small a region, it has not seen all who vote.
        with np.errstate(invalid="ignore"):
            is_open = (rows[:, -1] < 0) | are_tied(distances[:, -1], distances[:, -2])
        winners, (at, place) = np.empty(len(anchors), int), np.nonzero(rows[~is_open] >= 0)
        if len(at):
            near = Around(at, rows[~is_open][at, place], distances[~is_open][at, place])
            winners[~is_open] = vote.tally(near).argmax(axis=1)
        if is_open.any():
            winners[is_open] = self._winners(vote, anchors[is_open], X, metric, regions)
        sizes = None if vote.row_weights is None else vote.row_weights[anchors]
        return float(np.average(winners == vote.classes[anchors], weights=sizes))

    def _winners(self, vote: Vote, own: Array, X: Matrix, metric: Any, regions: Any) -> Array:
        """The class that the other rows give each of these. Copies of a row are asked once."""
        X, regions, pools = map(self._counted, (X, regions, self._pools()))
        traits = [one[own] for one in (vote.classes, vote.row_weights, regions) if one is not None]
        codes = [np.unique(one, return_inverse=True)[1] for one in (heights(X[own]), *traits)]
        _, first, copies = np.unique(codes, axis=1, return_index=True, return_inverse=True)
        own = own[first]
        where = None if regions is None else regions[own]
        return vote.shares(metric, X[own], X, where, pools, own).argmax(axis=1)[copies.ravel()]
