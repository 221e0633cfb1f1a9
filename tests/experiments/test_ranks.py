import numpy as np
import pandas as pd
import pytest
from scipy import stats

from workbench.experiments.ranks import (
    critical_difference,
    friedman_test,
    indistinguishable_groups,
    mean_ranks,
)


@pytest.mark.parametrize("levels", [3, 10**6], ids=["ties", "no ties"])
def test_friedman_agrees_with_scipy(levels):
    scores = pd.DataFrame(np.random.default_rng(0).integers(levels, size=(12, 5)))
    expected = stats.friedmanchisquare(*scores.to_numpy().T)
    found = friedman_test(scores)
    assert found.chi_squared == pytest.approx(expected.statistic)
    assert found.chi_squared_p_value == pytest.approx(expected.pvalue)
    assert found.f == pytest.approx(11 * expected.statistic / (12 * 4 - expected.statistic))
    assert found.degrees_of_freedom == (4, 44)


def test_friedman_without_the_tie_correction_on_a_worked_example():
    scores = pd.DataFrame([[3, 2, 1], [3, 3, 1], [2, 3, 1], [3, 1, 2]], columns=list("abc"))
    assert mean_ranks(scores).to_dict() == {"a": 1.375, "b": 1.875, "c": 2.75}
    assert list(mean_ranks(scores, higher_is_better=False).index) == ["c", "b", "a"]
    found = friedman_test(scores, correct_ties=False)
    assert found.chi_squared == pytest.approx(3.875)
    assert found.f == pytest.approx(3 * 3.875 / (8 - 3.875))
    assert found.p_value == pytest.approx((1 + found.f / 3) ** -3)  # the tail of F(2, 6)


def test_friedman_at_the_extremes():
    assert friedman_test(pd.DataFrame([[1, 2, 3]] * 5)).p_value == 0
    assert friedman_test(pd.DataFrame([[1, 1, 1]] * 5)).p_value == 1


def test_scores_that_differ_by_rounding_are_tied():
    assert set(mean_ranks(pd.DataFrame({"a": [0.1 + 0.2], "b": [0.3]}))) == {1.5}


@pytest.mark.parametrize(
    ("k", "alpha", "q"), [(2, 0.05, 1.960), (4, 0.05, 2.569), (10, 0.05, 3.164), (4, 0.1, 2.291)]
)
def test_critical_difference_matches_the_tabulated_quantiles(k, alpha, q):
    expected = q * np.sqrt(k * (k + 1) / 84)
    assert critical_difference(k, 14, alpha) == pytest.approx(expected, rel=3e-4)


@pytest.mark.parametrize(
    ("n", "groups"),
    [(2, ["dcba"]), (4, ["dcb", "cba"]), (10, ["dc", "cb", "ba"]), (30, ["d", "c", "b", "a"])],
)
def test_groups_split_as_data_sets_are_added(n, groups):
    scores = pd.DataFrame([[1, 2, 3, 4]] * n, columns=list("abcd"))
    assert indistinguishable_groups(scores) == [tuple(group) for group in groups]


def test_unusable_tables_are_refused():
    scores = pd.DataFrame({"LMNN": [1, 2], "ITML": [2, np.nan]}, index=["seeds", "glass"])
    with pytest.raises(ValueError, match="ITML has no score on glass"):
        mean_ranks(scores)
    with pytest.raises(ValueError, match="two methods"):
        mean_ranks(scores[["LMNN"]])
    with pytest.raises(ValueError, match="two data sets"):
        friedman_test(scores[:1])
    with pytest.raises(ValueError, match="significance level"):
        critical_difference(3, 5, alpha=5)
