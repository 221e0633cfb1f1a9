"""Convex metric learning, where every answer carries a certificate.

Names load on first use, so importing the package loads neither cvxpy nor matplotlib.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "_checks": ("TooLargeError",),
    "data": ("Dataset", "list_datasets", "load_dataset", "read_dataset"),
    "metrics": ("CompositionalMetric", "HybridMetric", "LocalAtoms", "LovaszMetric", "SetFunction"),
    "problems": (
        "Coverage",
        "HybridProblem",
        "LEMLProblem",
        "Loss",
        "RankOne",
        "SCLMProblem",
        "neighbor_triplets",
        "pair_terms",
        "random_triplets",
    ),
    "certificates": ("Certificate",),
    "estimators": (
        "FitInterrupted",
        "HybridLearner",
        "HybridLearnerCV",
        "LEML",
        "LEMLCV",
        "NeighborGraph",
        "SCLM",
        "SCLMCV",
    ),
    "estimators.storage": ("StorageError", "load", "save"),
    "exchange": (
        "ProofError",
        "check_proof",
        "export",
        "read_answer",
        "read_problem",
        "write_proof",
    ),
    "experiments.race": ("benchmark",),
    "extensions": ("InfeasibleError", "extend", "hard_margin"),
    "formulations": ("formulate",),
    "solvers": (
        "CollapsedMetricWarning",
        "Comparison",
        "Conic",
        "FrankWolfe",
        "Proximal",
        "SGD",
        "Solution",
        "SolverError",
        "Splitting",
        "Variant",
        "compare",
        "lower_bound",
        "solve",
        "solve_path",
        "verify",
    ),
}
_HOMES = {name: package for package, names in _EXPORTS.items() for name in names}
_PACKAGES = (
    "baselines",
    "certificates",
    "data",
    "domains",
    "estimators",
    "exchange",
    "experiments",
    "explorers",
    "extensions",
    "formulations",
    "metrics",
    "plots",
    "problems",
    "solvers",
)

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
