import numpy as np
import pytest
from matplotlib.path import Path

import workbench as wb
from workbench import plots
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
        plots.plot_unit_ball(np.eye(2))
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
