"""Every solver and formulation against the known optima in tests/cases."""

import pytest
from problems import instances, literal

import workbench as wb

FORMULATIONS = ["full", "elementary", "mobius"]


def runs(certifying):
    for name, problem, optimum in instances.reference_cases():
        for solver in instances.solvers_for(problem):
            if (solver in [*instances.CLASSIC, "paper-fw"]) == certifying:
                continue
            has_choice = solver in instances.CONIC and isinstance(problem, wb.LEMLProblem)
            for form in FORMULATIONS if has_choice else [None]:
                options = {"constraints": form} if form else {}
                yield pytest.param(problem, optimum, solver, options, id=f"{name}-{solver}-{form}")


@pytest.mark.parametrize(("problem", "optimum", "solver", "options"), list(runs(True)))
def test_certifies_the_optimum(problem, optimum, solver, options):
    solution = wb.solve(problem, solver, 1e-4 if problem.loss == "hinge" else 1e-6, **options)
    literal.assert_honest(problem, solution, optimum)
    assert solution.status == "optimal"


@pytest.mark.parametrize(("problem", "optimum", "solver", "options"), list(runs(False)))
def test_classic_variants_bracket_the_optimum(problem, optimum, solver, options):
    solution = wb.solve(problem, solver, max_iter=40, **options)
    literal.assert_honest(problem, solution, optimum)
    assert solution.objective < solution.history[0].objective or solution.status == "optimal"


def test_the_literal_model_agrees_with_the_cases():
    for name, problem, optimum in list(instances.reference_cases())[::3]:
        assert literal.optimum(problem) == pytest.approx(optimum, abs=2e-6), name


def test_coverage_functions_are_a_labelled_restriction_at_order_three():
    problem, optimum = next(
        case[1:] for case in instances.reference_cases() if case[0] == "leml-high-order-2"
    )
    solution = wb.solve(problem.replace(family="coverage"), tol=1e-6)
    assert optimum == pytest.approx(43.75, abs=0.01)
    assert solution.objective == pytest.approx(46.04, abs=0.01)
    assert "Restricted to coverage functions" in repr(solution)


def test_cnae9_with_three_regions_is_certified(paper_data):
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfTransformer

    data = paper_data("cnae9")
    X = TfidfTransformer(sublinear_tf=True).fit_transform(data.X)
    regions = KMeans(3, random_state=0).fit_predict(X)
    triplets = wb.neighbor_triplets(X, data.y, regions=regions)
    problem = wb.SCLMProblem(X, triplets, regions, lambda_global=100, lambda_local=25, floor=1)
    solution = wb.solve(problem, "corrective-fw", tol=1e-4)
    assert solution.status == "optimal"
    assert solution.metric.n_regions == 3
    assert literal.violation(problem, solution.metric) <= 1e-10
    assert wb.lower_bound(problem, solution.multipliers) == pytest.approx(solution.lower_bound)
