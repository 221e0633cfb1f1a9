"""Whether X is a table, a matrix of terms, or text. The answer decides the defaults.

For a table, the answer must not depend on a column's unit or origin. So a column is judged by how
often it departs from its median, and not by its size or its zeros. Only rows that were scaled to
one length show that their columns share a unit.
"""

import numpy as np
from scipy import sparse

from workbench import _checks
from workbench._typing import Array, Matrix
from workbench.metrics.origins import medians, shifted

MOST_FILLED = 0.1  # of the entries, in rows that count as sparse
MOST_FULL = 0.25  # of a matrix of terms, which leaves room for words such as "the"
LEAST_TOP = 0.05  # of a typical term's largest entry, in rows of length 1
LENGTH_SLACK = 0.02  # by which scaled rows' lengths may differ, as in a file of rounded numbers
ROUNDING = 1e-12  # of a length, under which a column cannot be seen to take part in it
CHANCE = 5  # standard errors, which rounding does not reach, among tens of thousands of columns


def kind_of(X: Matrix) -> str:
    """One of "table", "terms" and "text"."""
    X = sparse.csr_array(X) if (is_sparse := is_mostly_zero(X)) else X
    if is_sparse and has_one_unit(X):
        return "text"
    is_thin = is_mostly_zero(shifted(X, medians(X)))
    return "terms" if is_thin and full_share(X) < MOST_FULL else "table"


def is_mostly_zero(X: Matrix) -> bool:
    """However it is stored."""
    filled = np.count_nonzero(X.data if sparse.issparse(X) else X)
    return bool(filled < MOST_FILLED * X.shape[0] * X.shape[1])


def full_share(X: Matrix) -> float:
    """The share of the departures in columns that are half full, as measurements' columns are."""
    counts = (shifted(X, medians(X)) != 0).sum(axis=0)
    return float(counts[2 * counts >= X.shape[0]].sum() / max(counts.sum(), 1))


def has_one_unit(X: Matrix) -> bool:
    """Whether the rows were scaled to one length, as tf-idf and many embeddings are.

    A large offset makes all lengths look alike. So lengths are compared with the departures, of
    which no one column may hold most.
    """
    X = sparse.csr_array(X) if (is_sparse := is_mostly_zero(X)) else X
    sizes = abs(shifted(X, medians(X)))
    tops = _checks.dense(sizes.max(axis=0)).ravel()
    if np.allclose(sizes.sum(axis=0), tops * (sizes != 0).sum(axis=0), rtol=1e-9, atol=0):
        return False  # each column has two values
    # A table of shares has one L1 length too, so that counts only for sparse rows.
    for power in (2, 1) if is_sparse else (2,):
        parts, spreads = abs(X) ** power, (sizes**power).mean(axis=0)
        lengths = parts.sum(axis=1)
        is_even = np.ptp(lengths[lengths > 0]) <= LENGTH_SLACK * spreads.sum()
        if is_even and 2 * spreads.max() < spreads.sum() and _were_scaled(parts, spreads):
            return not _has_added_column(parts)
    # Rows of length 1 from which terms were dropped are no longer, and their columns are alike.
    is_short = is_sparse and 0.5 < (X**2).sum(axis=1).max() < 1 + LENGTH_SLACK
    typical_top = np.median(tops[tops > 0])  # 1 for one-hot columns
    return bool(is_short and LEAST_TOP < typical_top < 1 and full_share(X) < MOST_FULL)


def _were_scaled(parts: Matrix, spreads: Array) -> bool:
    """Whether rows whose `parts` add up to about one length were made so.

    One-hot columns, or a sine and a cosine, have one length by themselves, and a small column
    beside them hardly changes it. Each such group adds 1, and its columns reach 1. So rows pass if
    their length is 1 and few columns reach it, or if every column can be seen to take part.
    """
    lengths, (least, most) = parts.sum(axis=1), extremes(parts)
    reaching = spreads[most > 1 - LENGTH_SLACK].sum() / spreads.sum()
    if abs(lengths.max() - 1) < LENGTH_SLACK and reaching < 0.5:
        return True
    noise = 2 * np.ptp(lengths[lengths > 0]) + ROUNDING * lengths.max()
    return bool((most - least)[spreads > 0].min() > noise)


def _has_added_column(parts: Matrix) -> bool:
    """Whether a small column was put beside rows that already had one length.

    The lengths rise with its part at a slope of 1. The scaled columns make room for each other,
    so their slope is 0.
    """
    parts = parts[np.flatnonzero(parts.sum(axis=1))]
    lengths, parts = parts.sum(axis=1), shifted(parts, medians(parts))
    lengths = lengths - np.median(lengths)  # so that the mean of equal lengths is exact
    lengths -= lengths.mean()
    shared = lengths @ parts
    own = (parts**2).sum(axis=0) - len(lengths) * parts.mean(axis=0) ** 2
    # The error is taken row by row, so that one odd row cannot speak for its rare terms.
    is_sure = shared > CHANCE * np.sqrt(lengths**2 @ parts**2)
    return bool((is_sure & (2 * shared > own)).any())


def extremes(X: Matrix) -> Array:
    """Each column's least and largest entry, as two rows."""
    return np.array([_checks.dense(end).ravel() for end in (X.min(axis=0), X.max(axis=0))])
