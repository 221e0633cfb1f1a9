"""Compare several methods over several data sets by their ranks.

Every function takes `scores`, a table with one row per data set and one column per method.
Below, N is the number of data sets, k the number of methods and R_j the mean rank of method j.

Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets", JMLR 7, 2006.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats


@dataclass(frozen=True)
class FriedmanResult:
    """A test of the hypothesis that all methods have the same mean rank.

    `f` is Iman and Davenport's statistic, which is less conservative than `chi_squared`.
    It has `degrees_of_freedom`, and `p_value` belongs to it.
    """

    chi_squared: float
    chi_squared_p_value: float
    f: float
    degrees_of_freedom: tuple[int, int]
    p_value: float


def mean_ranks(scores: pd.DataFrame, higher_is_better: bool = True) -> pd.Series:
    """Return each method's mean rank, best first. The best rank is 1, and ties share theirs.

    >>> mean_ranks(pd.DataFrame({"a": [0.7, 0.8], "b": [0.9, 0.8]})).to_dict()
    {'b': 1.25, 'a': 1.75}
    """
    return _ranks(scores, higher_is_better).mean().sort_values(kind="stable").rename("mean_rank")


def friedman_test(scores: pd.DataFrame, correct_ties: bool = True) -> FriedmanResult:
    """Test whether the methods' mean ranks differ.

        χ² = 12N/(k(k+1))·Σ_j (R_j − (k+1)/2)²        F = (N − 1)·χ²/(N(k − 1) − χ²)

    `correct_ties` allows for the smaller variance of tied ranks, as SciPy does. Without it the
    formulas are exactly Demšar's. F is infinite when all data sets agree on the order.
    """
    ranks = _ranks(scores, higher_is_better=True).to_numpy()
    n, k = ranks.shape
    if n < 2:
        raise ValueError("The Friedman test needs scores on at least two data sets.")
    centred = ranks - (k + 1) / 2
    between = np.sum(centred.sum(axis=0) ** 2) / n
    total = np.sum(centred**2) if correct_ties else n * k * (k**2 - 1) / 12
    agreement = float(between / total) if total else 0.0  # Kendall's W
    chi_squared = n * (k - 1) * agreement
    f = (n - 1) * agreement / (1 - agreement) if agreement < 1 else np.inf
    freedom = (k - 1, (k - 1) * (n - 1))
    return FriedmanResult(
        chi_squared=chi_squared,
        chi_squared_p_value=float(stats.chi2.sf(chi_squared, k - 1)),
        f=f,
        degrees_of_freedom=freedom,
        p_value=float(stats.f.sf(f, *freedom)),
    )


def critical_difference(n_methods: int, n_datasets: int, alpha: float = 0.05) -> float:
    """Return Nemenyi's least significant gap between two mean ranks, q_α·√(k(k+1)/(6N)).

    q_α is the studentised range quantile with infinite degrees of freedom, divided by √2.

    >>> round(critical_difference(n_methods=4, n_datasets=14), 2)
    1.25
    """
    if n_methods < 2 or n_datasets < 1:
        raise ValueError("A critical difference needs at least two methods and one data set.")
    if not 0 < alpha < 1:
        raise ValueError(f"alpha is a significance level between 0 and 1, not {alpha!r}.")
    q = stats.studentized_range.ppf(1 - alpha, n_methods, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(n_methods * (n_methods + 1) / (6 * n_datasets)))


def indistinguishable_groups(
    scores: pd.DataFrame, alpha: float = 0.05, higher_is_better: bool = True
) -> list[tuple[Hashable, ...]]:
    """Return the maximal groups of methods that Nemenyi's test cannot tell apart, best first.

    These are the bars of a critical-difference diagram. They may overlap, and a method that
    differs from all others is a group of its own.
    """
    ranks = mean_ranks(scores, higher_is_better)
    gap = critical_difference(len(ranks), len(scores), alpha)
    ends = np.searchsorted(ranks.to_numpy(), ranks.to_numpy() + gap)
    return [
        tuple(ranks.index[start:end])
        for start, end in enumerate(ends)
        if start == 0 or end > ends[start - 1]
    ]


def _ranks(scores: pd.DataFrame, higher_is_better: bool) -> pd.DataFrame:
    scores = pd.DataFrame(scores).astype(float)
    if len(scores) < 1 or scores.shape[1] < 2:
        raise ValueError("Ranks need at least one data set (row) and two methods (columns).")
    rows, columns = np.nonzero(scores.isna().to_numpy())
    if len(rows):
        raise ValueError(
            f"{scores.columns[columns[0]]} has no score on {scores.index[rows[0]]}. Ranks need "
            "a complete table: drop that method or that data set."
        )
    # Means of equal accuracies, summed in another order, differ in the last bit but are ties.
    rounded = scores.map(lambda score: float(f"{score:.12g}"))
    return rounded.rank(axis=1, ascending=not higher_is_better)
