from itertools import combinations, permutations
from math import factorial

import numpy as np
import pytest
import slow_twins

from workbench import SetFunction, TooLargeError
from workbench.metrics import subsets

M = 5


def random_weights(seed, order=3, negative=0.15):
    """Coverage weights in quarters, so that ties and exact zeros are common."""
    rng = np.random.default_rng(seed)
    sets = slow_twins.subsets_up_to(M, order)
    return {
        T: -0.25 if rng.random() < negative else rng.integers(1, 8) / 4
        for T in sets
        if rng.random() < 0.7
    }


def descriptions(weights):
    """The values of a function, and the function built in each of the four ways."""
    values = slow_twins.coverage_values(weights, M)
    mobius = slow_twins.mobius_matrix(M) @ values
    return values, [
        SetFunction.from_values(values),
        SetFunction.from_coverage(weights, M),
        SetFunction.from_mobius(mobius),
        SetFunction.from_mobius(dict(zip(slow_twins.all_subsets(M), mobius, strict=True)), M),
    ]


@pytest.mark.parametrize("m", [1, 2, 6])
def test_fast_transforms_equal_the_sums(m):
    values = np.random.default_rng(m).normal(size=1 << m)
    mobius = slow_twins.mobius_matrix(m) @ values
    assert subsets.mobius_transform(values) == pytest.approx(mobius)
    assert subsets.zeta_transform(mobius) == pytest.approx(values)


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_every_description_gives_the_same_function(order):
    weights = random_weights(order, order)
    values, functions = descriptions(weights)
    sets = slow_twins.all_subsets(M)
    mobius = zip(sets, slow_twins.mobius_matrix(M) @ values, strict=True)
    mobius = {T: mu for T, mu in mobius if mu}
    Z = np.random.default_rng(0).integers(-2, 3, size=(30, M))
    for f in functions:
        assert f.values() == pytest.approx(values)
        assert [f(S) for S in sets] == pytest.approx(values)
        assert f.mobius() == pytest.approx(mobius)
        assert f.coverage() == pytest.approx(weights)
        assert f.order == max(map(len, weights))
        assert f.total() == pytest.approx(values.sum())
        assert f.extension(Z) == pytest.approx([slow_twins.lovasz(values, z) for z in Z])


def test_shapley_values_are_mean_gains_over_all_orderings():
    values, functions = descriptions(random_weights(0, 5))
    gains = np.zeros(M)
    for ordering in permutations(range(M)):
        chain = [values[slow_twins.mask(ordering[:k])] for k in range(M + 1)]
        gains[list(ordering)] += np.diff(chain) / factorial(M)
    for f in functions:
        assert f.shapley() == pytest.approx(gains)


def interaction_index(values, U):
    """The weighted mean of f's difference along U, over the sets outside U."""
    free, total = M - len(U), 0.0
    for S in slow_twins.all_subsets(M):
        if set(S).isdisjoint(U):
            parts = [L for size in range(len(U) + 1) for L in combinations(U, size)]
            step = sum((-1) ** (len(U) - len(L)) * values[slow_twins.mask(S + L)] for L in parts)
            total += step * factorial(len(S)) * factorial(free - len(S)) / factorial(free + 1)
    return total


def test_interaction_indices_follow_their_definition():
    values, functions = descriptions(random_weights(1, 5))
    for f in functions:
        for U in slow_twins.subsets_up_to(M, 3):
            assert f.interaction(U) == pytest.approx(interaction_index(values, U))
        for i, j in permutations(range(M), 2):
            assert f.interactions()[i, j] == pytest.approx(interaction_index(values, (i, j)))


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_checks_equal_brute_force_and_witnesses_violate(order):
    seen = set()
    for seed in range(30):
        values, functions = descriptions(random_weights(seed, order, negative=seed / 100))
        is_submodular = slow_twins.submodular_excess(values) <= 0
        is_monotone = slow_twins.monotone_excess(values) <= 0
        is_norm = is_submodular and is_monotone and values[1 << np.arange(M)].min() > 0
        seen.add(bool(is_norm))
        for f in functions[:2]:
            submodular, monotone = f.is_submodular(), f.is_monotone()
            assert (bool(submodular), bool(monotone)) == (is_submodular, is_monotone)
            assert bool(f.is_norm()) == is_norm
            if not submodular:
                A, B = map(slow_twins.mask, submodular.witness)
                excess = values[A | B] + values[A & B] - values[A] - values[B]
                assert excess == submodular.violation > 0
            if not monotone:
                A, B = map(slow_twins.mask, monotone.witness)
                assert A & B == A
                assert values[A] - values[B] == monotone.violation > 0
    assert seen == {True, False}


def test_submodularity_alone_does_not_give_a_norm():
    f = SetFunction.from_values([0, 1, 1, 0.5])
    assert f.extension([2, 0]) > f.extension([1, 1]) + f.extension([1, 1])
    assert f.is_submodular()
    assert "not a norm, as f is not monotone: f({0, 1})" in str(f.is_norm())


def test_an_ignored_feature_is_the_witness_against_a_norm():
    for f in (SetFunction.from_values([0, 1, 0, 1]), SetFunction.from_coverage({0: 1}, 2)):
        assert f.is_norm().witness == ((1,),)


def test_a_low_order_function_on_many_features_needs_no_table():
    m = 300
    mobius = {(i,): 2.0 for i in range(m)} | {(i, i + 1): -1.0 for i in range(m - 1)}
    f = SetFunction.from_mobius(mobius)
    assert (f.order, f(range(m)), f([7, 8]), f.interaction([7, 8])) == (2, m + 1, 3, -1)
    assert f.shapley().sum() == pytest.approx(m + 1)
    assert f.is_norm()
    assert "300 features" in repr(f)
    A, B = map(set, SetFunction.from_mobius(mobius | {(5, 6, 200): 0.5}).is_submodular().witness)
    assert {5, 6, 200} <= A | B
    with pytest.raises(TooLargeError, match=r"2\^300 values"):
        f.values()


def test_the_zero_function():
    f = SetFunction.from_coverage({}, 3)
    assert (f.order, f.total(), f.mobius(), f.extension([1, 2, 3])) == (0, 0, {}, 0)
    assert f.shapley().tolist() == [0, 0, 0]
    assert f.is_submodular() and f.is_monotone() and not f.is_norm()


def test_a_function_does_not_share_its_values():
    values = np.array([0.0, 1.0])
    f = SetFunction.from_values(values)
    values[1] = f.values()[1] = 5
    assert f([0]) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SetFunction.from_values([0, 1, 2]), r"2\^m numbers"),
        (lambda: SetFunction.from_values([0, np.nan]), r"values\[1\] is NaN"),
        (lambda: SetFunction.from_values([1, 1]), "empty set"),
        (lambda: SetFunction.from_coverage({(): 1}, 2), "empty set has none"),
        (lambda: SetFunction.from_coverage({0: np.inf}), "weights are finite"),
        (lambda: SetFunction.from_coverage({(0, 2): 1}, 2), "from 0 to 1; got 2"),
        (lambda: SetFunction.from_coverage({}), "n_features must be"),
        (lambda: SetFunction.from_coverage({0: 1}, "2"), "n_features must be"),
        (lambda: SetFunction.from_coverage([0, 1]), "must map sets of features"),
        (lambda: SetFunction.from_mobius({-1: 1}), "numbered from 0"),
        (lambda: SetFunction.from_mobius([0, 1], n_features=3), "n_features=3"),
        (lambda: SetFunction.from_values([0, 1])([True]), "numbered from 0"),
        (lambda: SetFunction.from_values([0, 1, 1, 1])([True, False]), "numbered from 0"),
        (lambda: SetFunction.from_values([0, 1]).extension([1, 2]), "must have 1 features"),
        (lambda: SetFunction.from_values([0, 1]).interaction([]), "at least one feature"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
