"""How a model finds its triplets. One search of the neighbours serves both to mine and to score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.estimators.neighbours import Vote
from workbench.estimators.training import Training
from workbench.metrics.neighbours import Around
from workbench.metrics.ties import are_tied, heights
from workbench.problems.triplets import Survey, survey

# Wider rows have more to learn, and so need more anchors.
ANCHORS_PER_FEATURE, ANCHORS_RANGE = 100, (5000, 20_000)


def choose_anchors(data: Training, max_anchors: Any, seed: int) -> Array | None:
    """Past `max_anchors` rows, a random sample in which each class has its share."""
    usual = int(np.clip(ANCHORS_PER_FEATURE * data.n_features, *ANCHORS_RANGE))
    y, most = data.counted(data.y), usual if max_anchors == "auto" else max_anchors
    if most is None or len(y) <= _checks.count(most, "max_anchors"):
        return None
    by_class = np.lexsort([np.random.default_rng(seed).random(len(y)), y])
    sample = by_class[np.linspace(0, len(y) - 1, most).astype(np.int64)]
    return data.counted(np.arange(data.X.shape[0]))[np.sort(sample)]


@dataclass(frozen=True, eq=False)
class Miner:
    """Finds triplets in the scaled rows X, and scores a metric by the `vote` among them.

    Without `anchors`, every row anchors triplets. `regions` and `pools` are a `Blueprint`'s.
    """

    data: Training
    X: Matrix
    anchors: Array | None
    n_friends: int
    n_impostors: int
    vote: Vote

    def survey(self, metric: Any, regions: Any, pools: Any, mines: bool = True) -> Survey:
        """The anchors' neighbours among the rows that count, enough to score and maybe to mine."""
        counted = self.data.counted
        rows, y = counted(np.arange(self.X.shape[0])), counted(self.data.y)
        anchors = None if self.anchors is None else np.searchsorted(rows, self.anchors)
        reach = self.vote.reach + 1  # one more shows whether the last is tied
        counts = max(self.n_friends * mines, reach), max(self.n_impostors * mines, reach)
        where = counted(regions), pools is not None
        return survey(counted(self.X), y, counts, metric, *where, anchors)

    def mine(self, metric: Any, regions: Any, pools: Any, found: Survey | None = None) -> Array:
        """The triplets under this metric, from its survey if that is already `found`."""
        rows, counts = (
            self.data.counted(np.arange(self.X.shape[0])),
            (self.n_friends, self.n_impostors),
        )
        found = found or self.survey(metric, regions, pools)
        if not len(triplets := found.triplets(*counts)):
            # No region holds two classes, so all rows serve.
            triplets = self.survey(metric, regions, None).triplets(*counts)
        return triplets if len(rows) == self.X.shape[0] else rows[triplets]

    def leave_one_out(self, found: Survey, metric: Any, regions: Any, pools: Any) -> float:
        """The accuracy of the vote on the anchors, from the survey under this metric."""
        vote, anchors = self.vote, found.anchors
        distances, rows = found.nearest(vote.reach + 1)
        # Where the survey ends in a tie, or in too small a region, it has not seen all who vote.
        with np.errstate(invalid="ignore"):
            is_open = (rows[:, -1] < 0) | are_tied(distances[:, -1], distances[:, -2])
        winners, (at, place) = np.empty(len(anchors), int), np.nonzero(rows[~is_open] >= 0)
        if len(at):
            near = Around(at, rows[~is_open][at, place], distances[~is_open][at, place])
            winners[~is_open] = vote.tally(near).argmax(axis=1)
        if is_open.any():
            winners[is_open] = self._winners(anchors[is_open], metric, regions, pools)
        sizes = None if vote.row_weights is None else vote.row_weights[anchors]
        return float(np.average(winners == vote.classes[anchors], weights=sizes))

    def _winners(self, own: Array, metric: Any, regions: Any, pools: Any) -> Array:
        """The class that the other rows give each of these. Copies of a row are asked once."""
        vote = self.vote
        X, regions, pools = map(self.data.counted, (self.X, regions, pools))
        traits = [one[own] for one in (vote.classes, vote.row_weights, regions) if one is not None]
        codes = [np.unique(one, return_inverse=True)[1] for one in (heights(X[own]), *traits)]
        _, first, copies = np.unique(codes, axis=1, return_index=True, return_inverse=True)
        own = own[first]
        where = None if regions is None else regions[own]
        return vote.shares(metric, X[own], X, where, pools, own).argmax(axis=1)[copies.ravel()]
