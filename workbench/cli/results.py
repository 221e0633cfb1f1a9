"""Solutions and comparisons as text and as JSON data."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.comparison import Comparison
    from workbench.solvers import Solution

CERTIFICATE = ("status", "solver", "objective", "lower_bound", "gap", "relative_gap", "tol", "time")


def certificate_data(solution: "Solution") -> dict[str, Any]:
    return {name: getattr(solution, name) for name in (*CERTIFICATE, "iterations", "notes")}


def certificate_text(solution: "Solution") -> str:
    return (
        f"Certificate: {solution.lower_bound:.8g} ≤ optimum ≤ {solution.objective:.8g}, relative "
        f"gap {solution.relative_gap:.1e} ({solution.status}, by {solution.solver})"
    )


def comparison_data(comparison: "Comparison") -> dict[str, Any]:
    problem = comparison.problem
    return {
        "problem": type(problem).__name__,
        "shape": problem.X.shape,
        "triplets": len(problem.triplets),
        "options": problem.options,
        "solvers": comparison.to_frame().reset_index().to_dict("records"),
        "intervals_overlap": comparison.intervals_overlap,
        "verdict": comparison.verdict,
    }
