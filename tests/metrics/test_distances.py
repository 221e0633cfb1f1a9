import numpy as np
import pytest
import slow_twins
from scipy import sparse

from workbench import CompositionalMetric, LocalAtoms, LovaszMetric, SetFunction, TooLargeError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(14, 4)) * (RNG.random((14, 4)) < 0.7)
X[13] = X[0]
WEIGHTS = {(0,): 0.2, (1, 2): 0.5, (0, 2, 3): 0.3, (1,): 0.1, (2, 3): 0.4}
CONCAVE = np.sqrt([len(S) for S in slow_twins.all_subsets(4)])
FUNCTIONS = [SetFunction.from_coverage(WEIGHTS), SetFunction.from_values(CONCAVE)]
ATOMS = [LocalAtoms(RNG.normal(size=(3, 4)), [1, 0, 2]), LocalAtoms([[1, 0, -1, 0]], [0.5])]
REGIONAL = CompositionalMetric([1, 0, 2, 0], ATOMS, 0.1, ["west", "east"])
MATRICES = {
    name: np.diag([1.1, 0.1, 2.1, 0.1]) + slow_twins.atom_matrix(atoms)
    for name, atoms in zip(["west", "east"], ATOMS, strict=True)
}
LAYOUTS = [np.asarray, sparse.csr_array, sparse.csc_matrix]
EUCLIDEAN = CompositionalMetric.euclidean(4)


def assert_metric_axioms(D):
    assert (D == 0).tolist() == (X[:, None] == X).all(axis=2).tolist()
    assert pytest.approx(D) == D.T
    assert (D[:, None, :] <= D[:, :, None] + D[None] + 1e-12).all()


def test_the_papers_example():
    metric = LovaszMetric(SetFunction.from_values([0, 0.5, 0.5, 1]), power=1)
    assert metric.norm([0.87, 0.34]) == pytest.approx(0.605)


@pytest.mark.parametrize("power", [1, 1.5, 2, 3])
@pytest.mark.parametrize("f", FUNCTIONS)
def test_lovasz_distances_follow_the_definition_and_the_axioms(f, power):
    metric = LovaszMetric(f, power)
    expected = slow_twins.lovasz_distances(f.values(), X, X, power)
    for layout in LAYOUTS:
        assert metric.pairwise(layout(X)) == pytest.approx(expected)
        assert metric.paired(layout(X[:7]), X[7:]) == pytest.approx(expected.diagonal(7))
    assert metric.norm(-3 * (X - X[1])) == pytest.approx(3 * expected[1])
    assert_metric_axioms(metric.pairwise(X))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("region", MATRICES)
def test_a_region_is_the_metric_of_its_matrix(layout, region):
    expected = slow_twins.quadratic_distances(MATRICES[region], X, X)
    assert REGIONAL.matrix(region).toarray() == pytest.approx(MATRICES[region])
    assert REGIONAL.pairwise(layout(X), regions=region) == pytest.approx(expected)
    assert_metric_axioms(REGIONAL.pairwise(layout(X), regions=region))
    embedded = REGIONAL.embed(layout(X), region)
    assert sparse.issparse(embedded) == sparse.issparse(layout(X))
    identity = np.eye(embedded.shape[1])
    assert slow_twins.quadratic_distances(identity, embedded, embedded) == pytest.approx(expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_row_is_measured_in_its_own_region(layout):
    regions = ["east", "west"] * 7
    expected = np.array(
        [slow_twins.quadratic_distances(MATRICES[r], X, X)[i] for i, r in enumerate(regions)]
    )
    assert REGIONAL.pairwise(layout(X), X, regions) == pytest.approx(expected)
    paired = REGIONAL.paired(layout(X[:7]), layout(X[7:]), regions[:7])
    assert paired == pytest.approx(expected.diagonal(7))
    found = REGIONAL.kneighbors(layout(X), layout(X), 4, regions)[1]
    assert found.tolist() == slow_twins.nearest(expected, 4)[1].tolist()


def test_parameters_do_not_depend_on_the_choice_of_atoms():
    pairs = CompositionalMetric([3, 0], [LocalAtoms([[1, 1], [1, -1]], [1, 1])])
    singles = CompositionalMetric([3, 0], [LocalAtoms(np.eye(2), [2, 2])])
    assert pairs.parameters() == singles.parameters()
    assert pairs.parameters() == {("global", 0): 3, (0, 0, 0): 2, (0, 1, 1): 2}


def test_repeated_sparse_entries_are_summed_and_left_as_they_were():
    A = sparse.csr_array(([1.0, 2.0, 4.0], [3, 3, 0], [0, 3]), shape=(1, 4))
    assert EUCLIDEAN.pairwise(A, np.zeros((1, 4))).tolist() == [[5]]
    assert A.indices.tolist() == [3, 3, 0]


WIDE = LocalAtoms(np.ones((1, 20_000)), [1])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: LovaszMetric([0, 1]), TypeError, "must be a SetFunction"),
        (lambda: LovaszMetric(FUNCTIONS[0], 0.5), ValueError, "at least 1"),
        (lambda: LovaszMetric(FUNCTIONS[0], 9).norm([1e50] * 4), ValueError, "not finite"),
        (lambda: LovaszMetric(SetFunction.from_values([0, -1])).norm([1]), ValueError, "negative"),
        (lambda: EUCLIDEAN.pairwise(X[:, :3]), ValueError, "3 features, but 4"),
        (lambda: EUCLIDEAN.pairwise(np.zeros((40_000, 4))), TooLargeError, "Use kneighbors"),
        (lambda: EUCLIDEAN.paired(X, X[:3]), ValueError, "they must match"),
        (lambda: EUCLIDEAN.powered_distances(X, [0], [14]), ValueError, "from 0 to 13"),
        (lambda: EUCLIDEAN.kneighbors(X, X, 15), ValueError, "among 14 points"),
        (lambda: EUCLIDEAN.kneighbors(X, X, 0), ValueError, "k must be a whole number"),
        (lambda: REGIONAL.pairwise(X), ValueError, "Name one of this metric's regions"),
        (lambda: REGIONAL.matrix("north"), ValueError, "got 'north'"),
        (lambda: REGIONAL.pairwise(X, X, ["east"]), ValueError, "each of the 14 rows"),
        (lambda: CompositionalMetric([-1]), ValueError, "diagonal must be"),
        (lambda: CompositionalMetric([1], ATOMS), ValueError, "must have 1 features"),
        (lambda: CompositionalMetric([1] * 4, ATOMS, 0, [7, 7]), ValueError, "2 regions once"),
        (lambda: LocalAtoms(np.eye(2), [1]), ValueError, "1 weights for 2 atoms"),
        (lambda: LocalAtoms([[np.nan, 1]], [1]), ValueError, "NaN"),
        (WIDE.matrix, TooLargeError, "embed"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_errors(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
