"""Affine constraints and linear penalties: by Frank-Wolfe, with no cvxpy model, at any width."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from problems import instances
from problems.rows import BLOCKS, X, literal_optimum, rows_on, with_block
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import workbench as wb
from workbench.blocks.quadratic import shared
from workbench.blocks.submodular import hull
from workbench.experiments.benchmarks import inputs
from workbench.extensions import curve, problem as extended

SCLM = instances.sclm(lambda_global=1, lambda_local=1)
WITH_ATOMS = [name for name in BLOCKS if wb.FrankWolfe().supports(with_block(name))]


@pytest.fixture
def without_cvxpy(monkeypatch):
    monkeypatch.delattr(extended, "formulate")


def on_sclm(model):
    model.add_constraint(model.shared[0] >= 0.2, model.local[0][0, 1] == 0.05)
    model.add_constraint(model.distance[:5] <= 2, model.shared[1] <= 0)
    model.add_penalty(model.local[1][2, 2] - model.shared[3])


def assert_brackets(solution, optimum):
    assert solution.lower_bound - 1e-6 <= optimum <= solution.objective + 1e-6, solution


@pytest.mark.parametrize("name", WITH_ATOMS)
def test_frank_wolfe_meets_rows_on_each_block(name, without_cvxpy):
    base, additions = with_block(name, loss="smooth_hinge"), rows_on(name)
    solution = wb.solve(wb.extend(base, additions), "corrective-fw", 1e-5)
    assert solution.status == "optimal"
    assert_brackets(solution, literal_optimum(base, additions))


@pytest.mark.parametrize("name", sorted(BLOCKS.keys() - WITH_ATOMS))
def test_a_block_without_atoms_needs_no_cvxpy_to_be_extended(name, without_cvxpy):
    variant = wb.extend(with_block(name), rows_on(name))
    assert variant.violation(variant.least_metric()) == 0


@pytest.mark.parametrize("solver", ["fw", "away-fw", "blended-fw", "lazy-pairwise-fw", "paper-fw"])
def test_every_variant_ends_on_a_point_that_meets_the_rows(solver):
    variant, optimum = wb.extend(SCLM, on_sclm), literal_optimum(SCLM, on_sclm)
    for max_iter in (1, 300):
        solution = wb.solve(variant, solver, max_iter=max_iter)
        assert_brackets(solution, optimum)
        assert variant.violation(solution.metric) == 0
        assert min(record.objective for record in solution.history) >= optimum - 1e-6


def test_rows_beside_a_smooth_penalty():
    def additions(model):
        on_sclm(model)
        model.add_penalty(5 * cp.sum_squares(model.local[0] - 0.1 * np.eye(4)))

    solution = wb.solve(wb.extend(SCLM, additions), "corrective-fw")
    assert solution.status == "optimal"
    assert_brackets(solution, literal_optimum(SCLM, additions))


@pytest.mark.parametrize("few_pairs", [0, 5000])
@pytest.mark.parametrize("name", ["weights-bound", "dd-trace", "order-3"])
def test_rows_with_computed_distances(name, few_pairs, monkeypatch):
    for module in (shared, hull):
        monkeypatch.setattr(module, "COMPUTED_FROM_PAIRS", 0)
    monkeypatch.setattr(curve, "FEW_PAIRS", few_pairs)
    base, additions = with_block(name, loss="smooth_hinge"), rows_on(name)
    variant = wb.extend(base, additions)
    assert wb.solvers.frank_wolfe.iterate.Iterate(
        wb.problems.Verifier(variant).workspace
    ).has_computed_rows
    solution = wb.solve(variant, "corrective-fw", 1e-5)
    assert solution.status == "optimal"
    assert_brackets(solution, literal_optimum(base, additions))


@pytest.mark.parametrize("cone", ["dd", "psd"])
def test_entries_of_a_wide_matrix_need_no_square_array(cone):
    rows, y = inputs.generated_text(60, 30_000)
    base = wb.SCLMProblem(rows, wb.neighbor_triplets(rows, y), lambda_local=5, cone=cone)
    base = base.replace(lambda_global=5, loss="smooth_hinge")
    plain = wb.solve(base, tol=1e-3)  # which also compiles the kernels

    def additions(model):
        M = model.local[0]
        model.add_constraint(M[1000, 29_000] == 0.1, M[[3, 7], [3, 7]] >= 0.2, cp.trace(M) <= 8)

    tracemalloc.start()
    solution = wb.solve(wb.extend(base, additions), "corrective-fw", 1e-3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.status == "optimal" and solution.lower_bound > plain.objective
    assert peak < 30_000**2 / 2
    atoms = solution.metric.local[0]
    V = atoms.vectors[:, [1000, 29_000, 3, 7]].toarray()
    M = V.T * atoms.weights @ V
    assert M[0, 1] == pytest.approx(0.1, abs=1e-7) and M.diagonal()[2:].min() >= 0.2
    assert atoms.diagonal().sum() <= 8
    with pytest.raises(wb.TooLargeError, match=r"Use entries such as M\[i, j\]"):
        wb.extend(base, lambda model: model.add_penalty(cp.sum_squares(model.local[0])))


@pytest.mark.parametrize("cone", ["dd", "psd"])
def test_the_oracles_on_wide_data_never_miss_what_a_tilt_gives(cone):
    rng, p = np.random.default_rng(0), 2500 if cone == "dd" else 300
    rows = sparse.random_array((30, p), density=0.3, rng=rng, format="csr")
    block = wb.Matrix(wb.Trace(bound=1), cone)
    base = wb.Problem(rows, wb.random_triplets(np.arange(30) % 2, 40, 0), [block])
    found = wb.problems.Verifier(base).workspace.hulls[0]
    weights = rng.normal(size=len(base.pairs))
    for level in (-3, 0, 3):
        half = sparse.csr_array((rng.normal(size=6) * 80, rng.integers(p, size=(2, 6))), (p, p))
        tilt = wb.blocks.bound.Tilt(own={0: half + half.T + level * sparse.eye_array(p)})
        gradient = found.gradient(np.zeros(40), weights, tilt)
        G = gradient.toarray()
        if cone == "psd":
            least = np.linalg.eigvalsh(G)[0]
        else:
            pairs = (G.diagonal() + G.diagonal()[:, None]) / 2 - np.abs(G - np.diag(G.diagonal()))
            least = pairs.min()
        assert least - 1e-6 <= found.exact_oracle.minimise(gradient, 4).minimum <= least


def test_only_the_rows_without_room_get_an_allowance(without_cvxpy):
    assert np.flatnonzero(wb.extend(SCLM, on_sclm).allowances).tolist() == [1, 7]


def test_repair_mends_an_equality_by_a_small_step():
    variant = wb.extend(SCLM, lambda m: m.add_constraint(m.local[0][0, 1] == 0.05))
    near = wb.solve(wb.extend(SCLM, lambda m: m.add_constraint(m.local[0][0, 1] == 0.05001)))
    mended = variant.repair(near.metric)
    assert variant.violation(near.metric) > 0 == variant.violation(mended)
    assert variant.objective(mended) == pytest.approx(near.objective, rel=1e-3)


def test_infeasible_rows_are_shown_so_by_the_oracles(without_cvxpy):
    def crossed(model):
        M = model.values[0]
        model.add_constraint(M[0, 1] >= 2, M[0, 0] <= 1, M[1, 1] <= 1)

    for name in ("dd-trace", "psd-ridge", "psd-bound"):
        with pytest.raises(wb.InfeasibleError, match="No feasible metric"):
            wb.extend(with_block(name), crossed)
    with pytest.raises(wb.InfeasibleError):
        wb.extend(with_block("order-2"), lambda m: m.add_constraint(m.shapley >= 0.3))


@pytest.mark.parametrize("name", ["psd-ridge", "psd-l1-bound", "psd-bound"])
def test_rows_that_no_dominant_matrix_meets_are_not_called_infeasible(name):
    def additions(model):
        model.add_constraint(model.values[0][0, 1] >= 0.2, model.values[0][0, 0] <= 0.1)

    variant = wb.extend(base := with_block(name), additions)
    assert not variant.allowances.any()
    assert_brackets(wb.solve(variant), literal_optimum(base, additions))


def test_a_cone_reaches_far():
    variant = wb.extend(
        with_block("weights-ridge"), lambda m: m.add_constraint(m.values[0] >= 1e12)
    )
    assert variant.least_metric().values[0].min() >= 1e12


def test_many_rows_stay_with_a_conic_solver():
    variant = wb.extend(
        SCLM, lambda model: model.add_constraint(model.distance <= 1, model.distance >= -1)
    )
    assert "rows of constraints" in wb.FrankWolfe().supports(variant).reason
    assert wb.solve(variant).status == "optimal"


def test_the_linear_form_is_the_additions():
    variant = wb.extend(SCLM, on_sclm)
    metric, (constants, pairs, own, is_equality) = wb.solve(SCLM).metric, variant.added.linear
    values = [block.value(point) for block, point in SCLM.each(metric)]
    found = constants + pairs @ (d := SCLM.pair_distances(metric))
    for k, tilts in own.items():
        found += [0 if tilt is None else (tilt * values[k]).sum() for tilt in tilts]
    w, first, second = values[:3]
    assert found == pytest.approx(
        [0.2 - w[0], first[0, 1] - 0.05, *(d[:5] - 2), w[1], second[2, 2] - w[3]]
    )
    assert np.flatnonzero(is_equality).tolist() == [1]
    solution = wb.solve(variant)
    again = wb.Certificate(solution.multipliers, variant.added.witness(solution.witness.rows))
    assert wb.lower_bound(variant, again) == solution.lower_bound


def assert_is(base, metric, build, expected):
    """On a formulation, and on the model of `extend`."""
    model = wb.formulate(base)
    model.assign(metric)
    assert build(model).value == pytest.approx(expected)
    variant = wb.extend(base, lambda m: m.add_penalty(build(m)))
    assert variant.added.linear is not None
    assert variant.penalty(metric) - base.penalty(metric) == pytest.approx(expected)
    model.add_penalty(build(model))
    assert model.as_problem().penalty(metric) == pytest.approx(variant.penalty(metric))


@pytest.mark.parametrize("name", BLOCKS)
def test_between_and_residuals_are_the_metrics_own(name):
    metric = wb.solve(base := with_block(name), tol=1e-2).metric
    for i, j in [(0, 1), (5, 20), (7, 7), (base.pairs.second[3], base.pairs.first[3])]:
        assert_is(
            base, metric, lambda m, i=i, j=j: m.between(i, j), metric.paired(X[[i]], X[[j]])[0] ** 2
        )
    assert_is(base, metric, lambda m: m.residuals[4], base.residuals(metric)[4])


def test_between_is_measured_in_the_region_of_its_first_row():
    metric = wb.solve(SCLM).metric
    ends = [int(np.argmax(SCLM.regions == label)) for label in SCLM.region_labels[:2]]
    for i, j in (ends, ends[::-1]):
        d = metric.paired(SCLM.X[[i]], SCLM.X[[j]], regions=SCLM.regions[[i]])[0]
        assert_is(SCLM, metric, lambda m, i=i, j=j: m.between(i, j), d**2)
    with pytest.raises(ValueError, match="row numbers from 0 to"):
        wb.formulate(SCLM).between(0, -1)


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_shapley_is_the_set_functions_own(order):
    base, rng = instances.leml(n_features=5, order=order), np.random.default_rng(order)
    sets = {
        tuple(sorted(rng.choice(5, rng.integers(order) + 1, replace=False).tolist()))
        for _ in range(30)
    }
    f, factors = (
        wb.SetFunction.from_coverage({T: rng.random() / 30 for T in sets}, 5),
        rng.normal(size=5),
    )
    assert_is(base, base.metric(f), lambda m: factors @ m.shapley, factors @ f.shapley())
    with pytest.raises(ValueError, match="needs one Submodular block"):
        _ = wb.formulate(SCLM).shapley


def test_norms_that_are_linear_on_the_cone():
    metric = wb.solve(SCLM).metric
    w, traces = metric.diagonal, [metric.local_matrix(k).trace() for k in range(2)]
    assert_is(SCLM, metric, lambda m: cp.norm(m.shared, 1), w.sum())
    assert_is(SCLM, metric, lambda m: cp.sum(cp.abs(2 * m.shared[1:])), 2 * w[1:].sum())
    assert_is(SCLM, metric, lambda m: cp.norm(m.local[0], "nuc"), traces[0])
    assert_is(SCLM, metric, lambda m: cp.norm1(cp.diag(m.local[1])), traces[1])
    for build in (
        lambda m: cp.norm1(m.shared - 0.1),
        lambda m: cp.norm1(m.local[0]),
        lambda m: cp.norm1(cp.diag(m.local[0], 1)),
        lambda m: cp.normNuc(m.local[0] - m.local[1]),
        lambda m: cp.normNuc(m.local[0][:2, 1:3]),
    ):
        assert wb.extend(SCLM, lambda m, build=build: m.add_penalty(build(m))).added.linear is None


def uneven():
    """The first two weights have typical sizes that differ by a factor of 1e9."""
    rows, y = (part[::4] for part in load_breast_cancer(return_X_y=True))
    triplets = wb.random_triplets(y, 100, 0)
    return wb.Problem(rows[:, [19, 23, 1]], triplets, [wb.Weights(wb.L1(weight=1))])


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("limit", [0, 1e-6])
def test_an_allowance_does_not_cancel_a_small_term(limit, solver):
    base = uneven()
    variant = wb.extend(base, lambda m: m.add_constraint(cp.sum(m.values[0][:2]) <= limit))
    apart = wb.extend(base, lambda m: m.add_constraint(m.values[0][:2] <= [0, limit]))
    solution = wb.solve(variant, solver, max_time=5)
    assert variant.allowances[0] <= (0 if limit else 1e-12)
    assert solution.lower_bound == pytest.approx(wb.solve(apart).objective, rel=1e-5)
    assert solution.status == "optimal"
    assert limit or f"up to {variant.allowances[0]:.2g}" in solution.notes[0]


def test_an_allowance_that_is_worth_more_than_the_gap_has_a_note():
    added = wb.extend(SCLM, lambda m: m.add_constraint(m.shared[0] == 0.5)).added
    witness = added.witness(-2 / added.allowances)
    assert "higher by 2 or more" in added.notes(witness, 1)[0]
    assert added.notes(witness, 3) == added.notes(None, 0) == ()


def test_infeasible_rows_name_their_largest_excess():
    def crossed(model):
        w = model.values[0]
        model.add_constraint(w[1] <= -1e-3, w[2] <= -5)

    variant = wb.extend(base := uneven(), lambda m: m.add_constraint(m.values[0][1:] <= [1e-9, 5]))
    assert "by 995" in str(variant._infeasible(base.metric([0, 1, 1000])))
    with pytest.raises(wb.InfeasibleError, match="breaks one by 5"):
        wb.extend(base, crossed)


@pytest.mark.parametrize("build", [cp.norm1, cp.sum_squares, cp.normNuc])
def test_a_matrix_without_parameters_is_zero(build):
    def additions(model):
        model.add_penalty(build(model.local[0]))
        model.add_constraint(model.local[0] >> 0, model.local[0][0, 1] == 0)

    base = SCLM.replace(lambda_local=0)
    assert_brackets(wb.solve(wb.extend(base, additions)), wb.solve(base, tol=1e-9).objective)


def test_a_wide_psd_matrix_under_l1_takes_rows(without_cvxpy):
    rows, triplets = instances.data(n_features=130)
    base = wb.Problem(rows, triplets, [wb.Matrix(wb.L1(bound=20))])

    def extended_by(rows):
        return wb.extend(base, lambda m: m.add_constraint(*rows(m.values[0])))

    variant = extended_by(lambda M: (M[0, 0] <= 0.1, M[0, 1] >= 0.2))
    M = variant.least_metric().values[0]
    assert M[0, 0] <= 0.1 and M[0, 1] >= 0.2 and np.abs(M).sum() <= 20
    assert not variant.allowances.any()
    with pytest.raises(wb.InfeasibleError):
        extended_by(lambda M: (M[0, 0] <= 1, M[0, 0] >= 2))


def test_a_hard_margin_on_all_impostors():
    rows, y = [[0], [1], [3], [4]], [0, 0, 1, 1]  # the nearest impostor needs 4·M − M ≥ 1
    lmnn = wb.LMNNProblem(rows, y, n_neighbors=1)
    assert_brackets(wb.solve(wb.hard_margin(lmnn)), 0.5 * 4 / 3)
    plain = wb.Problem(rows, wb.all_impostors(rows, y, 1), [wb.Matrix(wb.Trace(bound=5))], pull=1)
    assert wb.solve(wb.hard_margin(plain)).metric.values[0] == pytest.approx(1 / 3, rel=1e-4)
    for impossible in (
        plain.replace(blocks__0__reg__bound=0.1),
        wb.LMNNProblem(rows, [0, 1, 0, 1], n_neighbors=1),
    ):
        with pytest.raises(wb.InfeasibleError):
            wb.hard_margin(impossible)


def test_an_added_penalty_counts_as_a_regulariser():
    base = wb.Problem(*instances.data(), [wb.Weights()])
    assert "no regulariser" in base.notes[0]
    assert wb.extend(base, lambda m: m.add_constraint(m.values[0][0] <= 1)).notes == base.notes
    assert not wb.extend(base, lambda m: m.add_penalty(cp.sum(m.values[0]))).notes


@pytest.mark.filterwarnings("ignore::workbench.CollapsedMetricWarning")
@pytest.mark.parametrize("atom", [cp.norm, cp.max, cp.sum_squares])
def test_an_allowance_does_not_cancel_a_small_term_inside_an_atom(atom):
    variant = wb.extend(uneven(), lambda m: m.add_constraint(atom(m.values[0][:2]) <= 0))
    assert wb.solve(variant, "clarabel").objective > 92.9  # it is 47.9 without the constraint
