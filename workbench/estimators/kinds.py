"""Whether X is a table, a matrix of terms, or text. The answer decides the defaults.

For a table, the answer must not depend on a column's unit or origin. So a column is judged by how
often it departs from its median, and not by its size or its zeros. Only rows that were scaled to
one length show that their columns share a unit.
"""

import numpy as np
from scipy import sparse

from workbench._typing import Matrix
from workbench.metrics.origins import medians, shifted

MOST_FILLED = 0.1  # of the entries, in rows that count as sparse
MOST_FULL = 0.25  # of a matrix of terms, which leaves room for words such as "the"
LENGTH_SLACK = 0.02  # by which scaled rows' lengths may differ, as in a file of rounded numbers


def kind_of(X: Matrix) -> str:
    """One of "table", "terms" and "text"."""
    if is_mostly_zero(X):
        X = sparse.csr_array(X)
    departures = shifted(X, medians(X))
    if not is_mostly_zero(departures):
        return "table"
    if is_mostly_zero(X) and _has_even_rows(X, departures):
        return "text"
    return "terms" if full_share(departures) < MOST_FULL else "table"


def is_mostly_zero(X: Matrix) -> bool:
    """However it is stored."""
    filled = np.count_nonzero(X.data if sparse.issparse(X) else X)
    return bool(filled < MOST_FILLED * X.shape[0] * X.shape[1])


def full_share(X: Matrix) -> float:
    """The share of the departures in columns that are half full, as measurements' columns are."""
    counts = (shifted(X, medians(X)) != 0).sum(axis=0)
    return float(counts[2 * counts >= X.shape[0]].sum() / max(counts.sum(), 1))


def _has_even_rows(X: Matrix, departures: Matrix) -> bool:
    """Whether the rows were scaled to one L2 or L1 length.

    One-hot rows have one length by themselves, and a large offset makes all lengths look alike.
    """
    sizes = abs(departures)
    tops = sizes.max(axis=0).toarray().ravel()
    if np.all((sizes.data == tops[sizes.indices]) | (sizes.data == 0)):  # two values in each column
        return False
    if 0.5 < (X**2).sum(axis=1).max() < 1 + LENGTH_SLACK and full_share(X) < MOST_FULL:
        return True  # what is left of rows of length 1 when some of their terms are dropped
    for power in (2, 1):
        lengths, spreads = (abs(X) ** power).sum(axis=1), (sizes**power).mean(axis=0)
        is_even = np.ptp(lengths[lengths > 0]) <= LENGTH_SLACK * spreads.sum()
        if is_even and 2 * spreads.max() < spreads.sum():  # not by one large column
            return True
    return False
