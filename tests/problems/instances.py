"""Small seeded problems, and the reference cases in tests/cases."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import workbench as wb
from workbench.solvers.backends import bundled

CASES = Path(__file__).parents[1] / "cases"
CONIC = bundled()
CLASSIC = ["fw", "away-fw", "pairwise-fw"]
NEWER = ["blended-fw", "lazy-fw", "lazy-away-fw", "lazy-pairwise-fw", "lazy-blended-fw", "sgd"]

LEML_OPTIONS = [
    {"order": 1, "reg": 0.01},
    {"order": 2, "reg": 0.05, "alpha": 2.0, "floor": 0.3},
    {"order": 3, "reg": 0.0, "normalized": True, "loss": "smooth_hinge"},
    {"order": 4, "reg": 0.0, "normalized": True, "floor": 0.1},
    {"reg": 0.02, "loss": "smooth_hinge", "alpha": 0.5, "margin": 2.0},
    {"reg": 0.02, "monotone": False},
    {"order": 2, "reg": 0.02, "monotone": False},
    {"order": 4, "reg": 0.01, "family": "coverage"},
]
SCLM_OPTIONS = [
    {},
    {"norm": "l1", "loss": "hinge", "floor": 0.1},
    {"cone": "psd", "margin": 2.0},
    {"cone": "psd", "norm": "l1", "floor": 0.1},
    {"lambda_local": 0.0, "loss": "hinge"},
    {"lambda_global": 0.0},
]


def data(n_rows=24, n_features=5, n_triplets=30, seed=0):
    """Rows of two overlapping classes, and random triplets over them."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    X = rng.normal(size=(n_rows, n_features)) + np.outer(y, rng.uniform(0.5, 2, n_features))
    return X, wb.random_triplets(y, n_triplets, seed)


def thinned(X, density, seed=0):
    """X with most entries set to 0, as a sparse array."""
    return sparse.csr_array(X * (np.random.default_rng(seed).random(X.shape) < density))


def leml(seed=0, n_features=5, **options):
    return wb.LEMLProblem(*data(n_features=n_features, seed=seed), **options)


def sclm(seed=0, n_features=4, density=None, **options):
    X, triplets = data(n_features=n_features, seed=seed)
    X = X if density is None else thinned(X, density, seed)
    defaults = {"regions": np.arange(X.shape[0]) // 12, "lambda_global": 0.3, "lambda_local": 0.2}
    return wb.SCLMProblem(X, triplets, **(defaults | options))


def label(options):
    return ",".join(f"{name}={value}" for name, value in options.items()) or "defaults"


def varied():
    """One problem for each kind of feasible set, as pytest parameters."""
    return [
        pytest.param(build(seed, **options), id=f"{build.__name__}:{label(options)}")
        for build, listed in ((leml, LEML_OPTIONS), (sclm, SCLM_OPTIONS))
        for seed, options in enumerate(listed)
    ]


def reference_cases():
    """(name, problem, optimum) for each case. The optima are rounded to six decimals."""
    for path in (CASES / f"{name}.json" for name in ("leml-high-order", "leml", "sclm")):
        content = json.loads(path.read_text())
        cases = content.pop("cases")
        kind = wb.SCLMProblem if "regions" in content else wb.LEMLProblem
        for number, case in enumerate(cases):
            yield f"{path.stem}-{number}", kind(**content, **case["options"]), case["optimum"]


def solvers_for(problem):
    """The names of the solvers that take this problem."""
    if isinstance(problem, wb.LEMLProblem):
        splitting = ["splitting"] if problem.family == "submodular" else []
        return [*CONIC, *CLASSIC, "corrective-fw", *splitting]
    conic = ["scs", "clarabel"] if problem.cone == "psd" and problem.lambda_local else CONIC
    return [*conic, *CLASSIC, "corrective-fw", "paper-fw"] if problem.has_atoms else conic
