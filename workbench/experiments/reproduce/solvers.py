"""Studies of the solvers: gaps, formulation sizes, feasible sets and sparsity patterns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_wine, make_classification
from sklearn.preprocessing import scale

from workbench._typing import Array, Matrix
from workbench._warnings import muted
from workbench.data import Dataset
from workbench.estimators import SCLM
from workbench.experiments.grid import Cell
from workbench.experiments.reproduce.preparation import unit_rows
from workbench.formulations import formulate
from workbench.problems import LEMLProblem, SCLMProblem, neighbor_triplets, random_triplets
from workbench.solvers import backends, solve

DATASETS = QUICK_DATASETS = ("cnae9",)
CONIC = ("ecos", "scs", "clarabel")
FRANK_WOLFE = ("fw", "away-fw", "pairwise-fw", "corrective-fw")
SOLVERS = {
    "LEML": (*CONIC, "highs", *FRANK_WOLFE, "splitting"),
    "SCLM": (*CONIC, *FRANK_WOLFE, "paper-fw"),
}
# Label: the constraints, the order, and the numbers of features.
FORMULATIONS = {
    "every pair of sets": ("full", None, (3, 4, 5, 6, 7, 8)),
    "elementary": ("elementary", None, (3, 4, 5, 6, 7, 8, 9, 10)),
    "Möbius, ξ = 3": ("mobius", 3, (3, 4, 6, 8, 10, 14, 20)),
    "Möbius, ξ = 2": ("mobius", 2, (3, 4, 6, 8, 10, 14, 20, 28, 40)),
}
LEML_OPTIONS: dict[str, Any] = {"reg": 0.0, "normalized": True, "floor": 0.1}
RECORDS_KEPT = 60


def cells(grid: str, seed: int) -> Iterator[Cell]:
    """The studies that need no data set."""
    quick = grid == "quick"
    for problem, names in SOLVERS.items():
        for solver in names:
            if solver in CONIC and solver not in backends.installed():
                continue
            settings = {"problem": problem, "solver": solver, "max_time": 0.2 if quick else 3.0}
            yield Cell(gap_history, settings, labels={"study": "solvers-gaps"})
    for label, (constraints, order, sizes) in FORMULATIONS.items():
        for m in sizes[:3] if quick else sizes:
            for repeat in range(1 if quick else 3):
                yield Cell(
                    formulation_cost,
                    {"features": m, "seed": seed + repeat},
                    {"kind": constraints, "order": order},
                    {"study": "solvers-formulations", "formulation": label},
                )
    for cone in ("dd", "psd"):
        for norm in ("trace", "l1"):
            yield Cell(feasible_rim, {"cone": cone, "norm": norm}, labels={"study": "solvers-sets"})


def sparsity_cell(name: str, data: Dataset, seed: int) -> Cell:
    labels = {"study": "solvers-sparsity", "dataset": name}
    return Cell(sparsity_pattern, {"seed": seed}, {"X": data.X, "y": data.y}, labels)


def gap_history(problem: str, solver: str, max_time: float) -> dict[str, Any]:
    """The best certified relative gap so far, along one solve on the wine data."""
    X, y = load_wine(return_X_y=True)
    X = scale(X)
    triplets = neighbor_triplets(X, y)
    task: Any = LEMLProblem(X, triplets, order=2, **LEML_OPTIONS)
    if problem == "SCLM":
        task = SCLMProblem(X, triplets, X[:, 0] > 0, lambda_global=1.0, lambda_local=0.5)
    limits: dict[str, Any] = {} if solver in (*CONIC, "highs") else {"max_time": max_time}
    solve(task, solver, **limits)  # loads libraries and compiled code
    solution = solve(task, solver, **limits)
    history = solution.history
    gaps = history.certified_gaps()
    kept = np.unique(np.geomspace(1, len(gaps), RECORDS_KEPT).round().astype(int)) - 1
    return {"rows": {"time": history.column("time")[kept], "gap": gaps[kept]}}


def formulation_cost(features: int, seed: int, kind: str, order: int | None) -> dict[str, Any]:
    """The size of a LEML model on 100 random triplets, and HiGHS's time to build and solve it."""
    X, y = make_classification(
        200, features, n_informative=features, n_redundant=0, random_state=seed
    )
    triplets = random_triplets(y, 100, seed)
    solve(LEMLProblem(X[:, :2], triplets, **LEML_OPTIONS), "highs")  # loads the libraries
    problem = LEMLProblem(scale(X), triplets, order=order, **LEML_OPTIONS)
    solution = solve(problem, "highs", constraints=kind)
    size = formulate(problem, kind).size()
    return {**size, "seconds": solution.time, "relative_gap": solution.relative_gap}


def feasible_rim(cone: str, norm: str) -> dict[str, Any]:
    """The 2 × 2 matrices on the cone's boundary at which the norm's bound is tight, for λ = 1.

    The feasible set is the convex hull of these and 0.
    """
    angles = np.linspace(0, 2 * np.pi, 49)
    u, v = np.cos(angles), np.sin(angles)  # M₁₁ − M₂₂ and 2·M₁₂, at trace 1
    if cone == "dd":  # |M₁₂| ≤ min(M₁₁, M₂₂)
        u, v = np.array([u, v]) / (abs(u) + abs(v))
    size = 2.0 if norm == "trace" else 1 / (1 + abs(v))
    entries = {"m11": (1 + u) / 2, "m22": (1 - u) / 2, "m12": v / 2}
    return {"rows": {name: (size * entry).round(6) + 0.0 for name, entry in entries.items()}}


def sparsity_pattern(X: Matrix, y: Array, seed: int) -> dict[str, Any]:
    """The places and signs of the non-zeros in the upper triangles of three local matrices."""
    rows = unit_rows(X, y, X[:1])[0]
    with muted():
        metric = SCLM(n_regions=3, n_rounds=1, random_state=seed).fit(rows, y).solution_.metric
    parts = []
    for region in metric.region_labels.tolist():
        upper = sparse.triu(metric.local_matrix(region), format="coo")
        entries = [np.full(upper.nnz, region), upper.row, upper.col, np.sign(upper.data)]
        parts.append(np.array(entries, np.int64)[:, upper.data != 0])
    columns = dict(zip(("region", "row", "column", "sign"), np.hstack(parts), strict=True))
    return {"features": X.shape[1], "rows": columns}
