import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import NeighborhoodComponentsAnalysis

import workbench as wb
from workbench import baselines, plots
from workbench.plots.geometry import Section


def lovasz(values, power=2):
    return wb.LovaszMetric(wb.SetFunction.from_values(values), power)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []


@pytest.mark.parametrize("power", [1, 1.5, 2, 7])
def test_the_outline_is_at_distance_one_and_holds_the_corners(power):
    metric = lovasz([0, 0.5, 0.7, 0.8], power)
    outline = plots.plot_unit_ball(metric).lines[0].get_xydata()
    np.testing.assert_allclose(metric.norm(outline), 1)
    for corner in np.array([[1, 1], [-1, 1], [1, 0], [0, -1]]):
        assert np.abs(outline - corner / metric.norm(corner)).max(axis=1).min() < 1e-12


@pytest.mark.parametrize(
    ("metric", "remarks"),
    [
        (lovasz([0, 0.5, 0.5, 1]), []),
        (lovasz([0, 1, 1, 0.5]), ["non-convex"]),
        (lovasz([0, 0.2, 0.2, 1], 1), ["non-convex"]),
        (lovasz([0, 0, 1, 1]), ["unbounded"]),
        (lovasz([0, 0, 0, 0]), ["unbounded"]),
        (lovasz([0, 1, 1, 0], 1), ["non-convex, unbounded"]),
        (wb.CompositionalMetric([0, 0], [wb.LocalAtoms([[1.0, -0.37]], [2.0])]), ["unbounded"]),
        (wb.CompositionalMetric([1e-3, 0], [wb.LocalAtoms([[1.0, -0.37]], [2.0])]), []),
    ],
)
def test_the_drawn_region_is_the_ball_and_its_faults_are_named(metric, remarks):
    ax = plots.plot_unit_ball(metric)
    probes = np.random.default_rng(0).uniform(*ax.get_xlim(), size=(4000, 2))
    distances = metric.pairwise(probes, [[0, 0]])[:, 0]
    clear = np.abs(distances - 1) > 0.01
    inside = Path(ax.lines[0].get_xydata()).contains_points(probes)
    np.testing.assert_array_equal(inside[clear], distances[clear] < 1)
    assert legend(ax) == remarks
    if "unbounded" not in "".join(remarks):
        assert np.abs(ax.lines[0].get_xydata()).max() < ax.get_xlim()[1]


def test_a_slice_goes_through_the_named_features_of_one_region(two_regions):
    ax = plots.plot_unit_ball(
        two_regions, features=("c", "b"), feature_names=list("abc"), region="west"
    )
    c, b = ax.lines[0].get_data()
    rows = np.column_stack([0 * b, b, c])
    np.testing.assert_allclose(two_regions.pairwise(rows, [[0, 0, 0]], "west"), 1)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Δ c", "Δ b")


def test_a_slice_of_hundreds_of_features_needs_no_table():
    f = wb.SetFunction.from_coverage({(3, 250): 0.25}, 300)
    outline = plots.plot_unit_ball(f, features=(250, 3)).lines[0].get_xydata()
    np.testing.assert_allclose(np.abs(outline).max(axis=1), 2)


def test_a_comparison_overlays_the_solvers_that_succeeded(comparison):
    ax = plots.plot_unit_balls(comparison)
    assert legend(ax) == ["clarabel", "fw", "corrective-fw"]
    for line, (name, solution) in zip(ax.lines, comparison.solutions.items(), strict=True):
        rows = np.pad(line.get_xydata(), [(0, 0), (0, 1)])
        np.testing.assert_allclose(solution.metric.pairwise(rows, [[0, 0, 0]]), 1)
        assert line.get_color() == plots.look(name).color


def test_a_second_ball_keeps_the_first_in_view():
    ax = plots.plot_unit_ball(lovasz([0, 0.01, 0.01, 0.01]))
    assert plots.plot_unit_ball(lovasz([0, 1, 1, 1]), ax) is ax
    assert ax.get_xlim()[1] > 10


def test_a_polyhedral_surface_is_exact_within_each_triangle():
    metric = lovasz([0, 0.5, 0.6, 0.8, 0.4, 0.75, 0.85, 1], power=1)
    triangles = Section(metric, [0, 1, 2]).surface(10)
    np.testing.assert_allclose(metric.norm(triangles.mean(axis=1)), 1)


def test_a_surface_encloses_the_volume_of_its_ellipsoid(two_regions):
    triangles = Section(two_regions, [0, 1, 2], "east").surface(100)
    volume = 4 / 3 * np.pi / np.sqrt(np.linalg.det(two_regions.matrix("east").toarray()))
    assert np.linalg.det(triangles).sum() / 6 == pytest.approx(volume, rel=0.01)


def test_an_unbounded_3d_ball_is_labelled():
    ax = plots.plot_unit_ball_3d(lovasz([0, 1, 1, 2, 0, 1, 1, 2]))
    assert [text.get_text() for text in ax.texts] == ["unbounded"]


def test_bad_input_names_its_cause(two_regions):
    flat = lovasz([0, 1, 1, 1])
    with pytest.raises(ValueError, match="no feature 'z'"):
        plots.plot_unit_ball(flat, features=("a", "z"), feature_names=["a", "b"])
    with pytest.raises(ValueError, match="2 different features"):
        plots.plot_unit_ball(flat, features=(1, 1))
    with pytest.raises(ValueError, match="1 names for 2 features"):
        plots.plot_unit_ball(flat, feature_names=["a"])
    with pytest.raises(ValueError, match="needs 3 features"):
        plots.plot_unit_ball_3d(flat)
    with pytest.raises(ValueError, match="must be 3-D"):
        plots.plot_unit_ball_3d(two_regions, plots.subplots()[1], region="east")
    with pytest.raises(ValueError, match="Name one of this metric's regions"):
        plots.plot_unit_ball(two_regions)
    with pytest.raises(TypeError, match="Expected a metric"):
        plots.plot_unit_ball("euclidean")
    with pytest.raises(ValueError, match="mapping of labels"):
        plots.plot_unit_balls({})


@pytest.mark.parametrize("kind", ["LEML", "SCLM"])
def test_a_fitted_models_ball_is_in_the_units_of_its_data(points, kind):
    X, y = points[0] * [1e3, 1e-3, 1], points[1]
    model = getattr(wb, kind)(scaling="standard", n_rounds=1, floor=0.1).fit(X, y)
    ax = plots.plot_unit_ball(model)
    outline = ax.lines[0].get_xydata()
    rows = np.pad(outline, [(0, 0), (0, 1)])
    np.testing.assert_allclose(model.metric_.pairwise(rows, [[0, 0, 0]]), 1)
    assert legend(ax) == []
    assert (
        np.abs(outline).max(axis=0) > 0.1 * np.array([ax.get_xlim()[1], ax.get_ylim()[1]])
    ).all()
    around = plots.plot_region_balls(model, X, radius=2).lines[0].get_xydata() - X[:, :2].mean(0)
    np.testing.assert_allclose(
        model.metric_.pairwise(np.pad(around, [(0, 0), (0, 1)]), [[0, 0, 0]]), 2
    )


def test_balls_of_unlike_units_fill_both_axes(points):
    model = wb.LEML(n_rounds=1).fit(points[0] * [1, 100, 1], points[1])
    ax = plots.plot_unit_balls({"LEML": model, "matrix": np.diag([1, 1e-4, 1])})
    widest = np.abs(np.vstack([line.get_xydata() for line in ax.lines])).max(axis=0)
    assert [ax.get_xlim()[1], ax.get_ylim()[1]] == pytest.approx(1.12 * widest, rel=0.01)


def along(outline):
    """Points all along the drawn chords, and not only at their ends."""
    shares = np.linspace(0, 1, 7)[:, None, None]
    return (outline[:-1] + shares * np.diff(outline, axis=0)).reshape(-1, 2)


def turns(outline):
    """The angle in degrees by which the outline turns at each of its points."""
    steps = np.diff(outline, axis=0) @ [1, 1j]
    steps, points = steps[abs(steps) > 1e-13], outline[:-1][abs(steps) > 1e-13]
    return np.degrees(np.abs(np.angle(steps / np.roll(steps, 1)))), points


@pytest.mark.parametrize("ratio", [1, 70**0.5, 100, 5000])
@pytest.mark.parametrize("angle", [0, 0.3, np.pi / 4, np.pi / 2])
def test_an_ellipse_of_any_aspect_is_true_and_has_no_corner(ratio, angle):
    axes = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    metric = wb.CompositionalMetric([0, 0], [wb.LocalAtoms(axes, [ratio**-2, 1])])
    outline = plots.plot_unit_ball(metric).lines[0].get_xydata()
    np.testing.assert_allclose(metric.pairwise(along(outline), [[0, 0]]), 1, rtol=2e-4)
    assert turns(outline)[0].max() < 5 or ratio > 100  # a needle's tip is far below a pixel
    assert len(outline) < 2000


@pytest.mark.parametrize("power", [1, 1.1, 2, 7, 40])
@pytest.mark.parametrize("thin", [1, 1 / 70, 1e-5])
@pytest.mark.parametrize("joint", [-0.5, 0, 0.5, 1, 3])
def test_a_lovasz_ball_of_any_aspect_is_true(power, thin, joint):
    metric = lovasz([0, thin, 1, 1 + joint * thin], power)
    outline = Section(metric, [0, 1]).outline(1e9)
    np.testing.assert_allclose(metric.norm(along(outline)), 1, rtol=2e-4)


def test_an_endless_spike_takes_few_points_and_is_true_in_view():
    metric = lovasz([0, 0.01, 0.3, 0], power=10)
    ax = plots.plot_unit_ball(metric)
    drawn = along(outline := ax.lines[0].get_xydata())
    assert len(outline) <= 20_000
    np.testing.assert_allclose(metric.norm(drawn[abs(drawn).max(1) < ax.get_xlim()[1]]), 1, 1e-3)


def test_only_true_corners_are_sharp():
    angles, points = turns(Section(lovasz([0, 0.5, 0.7, 0.8]), [0, 1]).outline(100))
    np.testing.assert_allclose(np.abs(points[angles > 5]), np.full((4, 2), 0.8**-0.5))
    normals = np.arctan2(0.7, 0.1) - np.arctan2(0.3, 0.5)  # of the two ellipses that meet there
    np.testing.assert_allclose(angles[angles > 5], np.degrees(normals), atol=3)
    assert turns(Section(lovasz([0, 1 / 70, 1, 71 / 70]), [0, 1]).outline(100))[0].max() < 5


def test_a_warped_ball_is_true_between_its_points(points):
    model = wb.HybridLearner().fit(*points)
    steps = np.pad(along(plots.plot_unit_ball(model).lines[0].get_xydata()), [(0, 0), (0, 1)])
    centre = model.metric_.center
    np.testing.assert_allclose(model.metric_.pairwise([centre], centre + steps), 1, rtol=1e-3)


def test_a_thin_lovasz_surface_is_true_within_each_triangle():
    metric = wb.LovaszMetric(wb.SetFunction.from_coverage({(0,): 1e-3, (1,): 1, (2,): 1}))
    triangles = Section(metric, [0, 1, 2]).surface(100)
    np.testing.assert_allclose(metric.norm(triangles.mean(axis=1)), 1, rtol=4e-3)


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_a_plain_matrix_has_a_ball(form):
    M = np.array([[2, 0.3, -1], [0.3, 1, 0], [-1, 0, 3]])
    x = plots.plot_unit_ball(form(M), features=(2, 0)).lines[0].get_xydata()
    np.testing.assert_allclose(np.sum(x @ [[3, -1], [-1, 2]] * x, axis=1), 1)


def test_a_matrix_that_is_no_metric_says_so():
    assert legend(plots.plot_unit_ball(np.diag([1, -1]))) == ["non-convex, unbounded"]
    assert legend(plots.plot_unit_ball(np.zeros((2, 2)))) == ["unbounded"]
    for wrong in (np.ones((2, 3)), [[1, 2], [0, 1]]):
        with pytest.raises(ValueError, match=r"pass L\.T @ L"):
            plots.plot_unit_ball(wrong)
    with pytest.raises(ValueError, match="different numbers of features"):
        plots.plot_unit_balls({"a": np.eye(2), "b": np.eye(3)})


@pytest.mark.parametrize(
    ("model", "units"),
    [
        (baselines.LFDA(), [1, 1, 1]),
        (baselines.LMNN(), [1e3, 1e-3, 1]),
        (NeighborhoodComponentsAnalysis(max_iter=3), [1, 1, 1]),
    ],
)
def test_a_fitted_baseline_has_a_ball_in_its_datas_units(points, model, units):
    model.fit(pd.DataFrame(points[0] * units, columns=list("abc")), points[1])
    ax = plots.plot_unit_ball(model, features=("a", "b"))
    mapped = along(ax.lines[0].get_xydata()) @ model.components_[:, :2].T
    np.testing.assert_allclose(np.linalg.norm(mapped, axis=1), 1, rtol=2e-4)
    assert (legend(ax), ax.get_xlabel()) == ([], "Δ a")


def test_a_baseline_without_a_ball_says_why():
    with pytest.raises(TypeError, match="Pass its linear_"):
        plots.plot_unit_ball(baselines.GBLMNN())
    with pytest.raises(TypeError, match="similarity"):
        plots.plot_unit_ball(baselines.HDSL())
    with pytest.raises(NotFittedError):
        plots.plot_unit_ball(baselines.LMNN())


def test_differences_are_ratios_of_radii(comparison):
    ax = plots.plot_ball_differences(comparison)
    for line, solution in zip(ax.lines, comparison.solutions.values(), strict=True):
        angles, excess = np.radians(line.get_xdata()), line.get_ydata()
        rays = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        best, own = (
            s.metric.pairwise(rays, [[0, 0, 0]])[:, 0] for s in (comparison.best, solution)
        )
        np.testing.assert_allclose(excess, best / own - 1, atol=2e-12)
        assert ("reference" in line.get_label()) == (solution is comparison.best)


def test_differences_of_unlike_size_all_show_and_an_open_side_is_left_out():
    balls = {"a": np.eye(2), "b": np.eye(2) / 1.21, "c": np.eye(2) * (1 - 2e-7)}
    ax = plots.plot_ball_differences(balls)
    assert legend(ax) == ["a (reference)", "b (up to 0.1)", "c (up to 1e-07)"]
    assert ax.get_yscale() == "symlog"
    ax = plots.plot_ball_differences({"strip": np.diag([1, 0]), **balls}, reference="a")
    degrees, excess = ax.lines[0].get_data()
    assert np.isnan(excess[degrees == 90]).all() and excess[degrees == 60] == pytest.approx(1)
    assert legend(ax)[0] == "strip (unbounded)"
    with pytest.raises(ValueError, match="reference must be one of"):
        plots.plot_ball_differences(balls, reference="d")
    with pytest.raises(ValueError, match="no boundary"):
        plots.plot_ball_differences({"zero": np.zeros((2, 2)), **balls})
