import dataclasses
from xml.etree import ElementTree

import pytest

import workbench as wb


def shown(value):
    """The text of a display, which must be well-formed."""
    return "".join(ElementTree.fromstring(value._repr_html_()).itertext())


@pytest.mark.parametrize(
    ("kind", "options", "present", "absent"),
    [
        (wb.LEMLProblem, {}, [r"\sum_S f(S)", "parameters7"], ["Möbius", "f(V) = 1"]),
        (
            wb.LEMLProblem,
            {"order": 2, "reg": 0, "normalized": True, "floor": 0.1},
            ["|T| > 2", "f(V) = 1", "0.1 / 3", "parameters6"],
            [r"\sum_S"],
        ),
        (wb.SCLMProblem, {}, ["diagonally dominant", "parameters9"], [r"\succeq"]),
        (wb.SCLMProblem, {"cone": "psd", "norm": "l1"}, [r"\succeq", r"\|M_{0}\|_1"], ["dominant"]),
    ],
)
def test_a_problem_shows_its_own_mathematics_and_size(points, kind, options, present, absent):
    text = shown(kind(points[0], [[0, 2, 1], [0, 2, 3]], **options))
    assert all(part in text for part in ["40 rows × 3 features", "2, over 3 pairs", *present])
    assert not any(part in text for part in absent)


def test_a_solution_shows_its_certificate_and_keeps_labels_as_text(comparison):
    solution = dataclasses.replace(comparison["fw"], solver="<b>$x$", notes=("a < b",))
    text = shown(solution)
    assert f"{solution.lower_bound:.8g} ≤ optimum ≤ {solution.objective:.8g}" in text
    assert "by <b>$x$" in text
    assert "a < b" in text
    assert "$x$" not in solution._repr_html_()


def test_a_set_function_shows_its_values_and_witness():
    text = shown(wb.SetFunction.from_values([0, 1, 1, 0.5]))
    assert "f({0, 1})0.5" in text
    assert "submodularyes" in text
    assert "monotoneno: f({0, 1}) is 0.5 below" in text


def test_a_large_set_function_shows_its_leading_features():
    text = shown(wb.SetFunction.from_coverage({(7, 299): 1.0}))
    assert "Shapley value70.52990.5" in text
    assert "292 more" in text
