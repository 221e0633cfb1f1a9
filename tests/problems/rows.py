"""Each built-in block with affine rows on it, and the optimum that cvxpy alone finds for them."""

import warnings

import numpy as np
from problems import instances

import workbench as wb

X, TRIPLETS = instances.data(n_features=4)
DISTANCES = [lambda A, B, k=k: np.abs(A - B)[:, k:].max(axis=1) for k in range(4)]
BLOCKS = {
    "weights-bound": wb.Weights(wb.Trace(bound=2)),
    "weights-l1": wb.Weights(wb.L1(0.3), power=1.5),
    "weights-ridge": wb.Weights(wb.Ridge(2, center=0.1), power=1),
    "weights-logdet": wb.Weights(wb.LogDet(0.5)),
    "mixture": wb.Mixture(DISTANCES, wb.L1(0.3)),
    "dd-trace": wb.Matrix(wb.Trace(0.5), "dd"),
    "dd-l1": wb.Matrix(wb.L1(bound=2), "dd"),
    "psd-bound": wb.Matrix(wb.Trace(bound=2)),
    "psd-trace": wb.Matrix(wb.Trace(0.5)),
    "psd-cost": wb.Matrix(wb.Trace(bound=3, matrix=np.eye(4) + 0.5)),
    "psd-l1": wb.Matrix(wb.L1(0.3)),
    "psd-l1-bound": wb.Matrix(wb.L1(bound=2)),
    "psd-ridge": wb.Matrix(wb.Ridge(2, center=0.1)),
    "psd-logdet": wb.Matrix(wb.LogDet(0.5)),
    "psd-free": wb.Matrix(),
    "order-2": wb.Submodular(2, 0.01, floor=0.1),
    "order-3": wb.Submodular(3, 0.0, normalized=True),
    "order-4": wb.Submodular(4, 0.01, floor=0.1),
}


def with_block(name, rows=X, **options):
    pull = 0.1 * (name in ("psd-free", "psd-trace", "psd-l1", "weights-l1"))
    return wb.Problem(rows, TRIPLETS, [BLOCKS[name], wb.Fixed(0.01)], pull=pull, **options)


def rows_on(name, shift=0.0):
    """Two inequalities, an equality, and a penalty that can be negative."""

    def additions(model):
        value = model.values[0]
        if name.startswith("order"):
            a, b, c = value([0, 1]), model.shapley[2], value([3])
        else:
            a, b, c = value[:3] if value.ndim == 1 else (value[0, 0], value[1, 2], value[3, 3])
        model.add_constraint(
            a >= 0.3, b == 0.1, model.distance[2] <= 0.9 * model.between(1, 17) + 1
        )
        model.add_penalty(0.01 * model.distance[5] - 0.1 * c + shift)

    return additions


def literal_optimum(problem, additions):
    model = wb.formulate(problem)
    additions(model)
    with warnings.catch_warnings(action="ignore"):
        return model.cvxpy_problem().solve("CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9)
