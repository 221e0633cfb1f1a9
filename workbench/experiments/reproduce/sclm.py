"""SCLM's experiment: micro-averaged F1 by nested cross-validation (Figures 1 to 5)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from workbench.baselines import HDSL
from workbench.estimators import SCLM, SCLMCV, HybridLearner
from workbench.experiments.reproduce.method import InnerFolds, Method
from workbench.experiments.reproduce.plan import Trial
from workbench.experiments.reproduce.preparation import unit_rows
from workbench.experiments.reproduce.protocol import Protocol

DATASETS = ("cnae9", "madelon", "bbcsport", "bbc", "tdt2")
QUICK_DATASETS = ("cnae9", "bbcsport")
NEIGHBOURS = 3
COSINE_REGIONS = ("bbc", "tdt2")  # where the paper gives up on RSKC (§4.2)


class Size(NamedTuple):
    """`ours` holds the options of `SCLMCV`. HDSL and the SVM have no fewer candidates."""

    n_folds: int
    inner: InnerFolds
    paper: Any
    ours: dict[str, Any]
    hdsl_scales: tuple[float, ...]
    hdsl_iterations: int | None
    svm_costs: tuple[float, ...]


def _powers(first: int, last: int, per_decade: int = 1) -> tuple[float, ...]:
    steps = range(first * per_decade, last * per_decade + 1)
    return tuple(float(f"{10 ** (step / per_decade):.3g}") for step in steps)


def _equal_lambdas(values: tuple[float, ...]) -> list[dict[str, list[float]]]:
    return [{"lambda_global": [value], "lambda_local": [value]} for value in values]


SIZES = {
    "quick": Size(
        n_folds=3,
        inner=InnerFolds(3, 1),
        paper=_equal_lambdas(_powers(2, 3)),
        ours={"n_regions": 1, "lambda_local": (25.0, 100.0)},
        hdsl_scales=_powers(2, 3),
        hdsl_iterations=20,
        svm_costs=_powers(-1, 1),
    ),
    "stated": Size(
        n_folds=5,
        inner=InnerFolds(3, 2, 2000),
        paper=_equal_lambdas(_powers(1, 4)),
        ours={"n_regions": (1, 3), "lambda_local": (25.0, 100.0)},
        hdsl_scales=_powers(1, 4),
        hdsl_iterations=20,
        svm_costs=_powers(-3, 3),
    ),
    "full": Size(
        n_folds=5,
        inner=InnerFolds(),
        paper={"lambda_global": _powers(0, 4), "lambda_local": _powers(0, 4)},
        ours={"n_regions": (1, 3), "lambda_global": _powers(1, 3), "lambda_local": _powers(0, 3)},
        hdsl_scales=_powers(0, 4, per_decade=6),
        hdsl_iterations=500,
        svm_costs=_powers(-6, 5, per_decade=3),
    ),
}


def trials(name: str, n_features: int, grid: str, added: dict[str, Method]) -> Iterator[Trial]:
    """The work on one data set, with the `added` methods last."""
    size = SIZES[grid]
    clusterer = "cosine" if name in COSINE_REGIONS else "rskc"
    paper = SCLM.paper(n_neighbors=NEIGHBOURS, clusterer=clusterer)
    hdsl = HDSL(NEIGHBOURS, max_iter=size.hdsl_iterations, warm_start=True)
    methods = {
        "Euclidean": Method(KNeighborsClassifier(NEIGHBOURS)),
        "SVM": Method(LinearSVC(), {"C": size.svm_costs}),
        "HDSL": Method(hdsl, {"scale": size.hdsl_scales}),
        # Each candidate starts afresh: a warm start would add to the paper's 500 steps.
        "SCLM (paper)": Method(paper, size.paper),
        "SCLM": Method(SCLMCV(NEIGHBOURS, scaling="none", cv=size.inner, **size.ours)),
        "Hybrid": Method(HybridLearner(NEIGHBOURS)),
    }
    rules = Protocol(unit_rows, size.n_folds, NEIGHBOURS, size.inner)
    yield Trial("sclm-scores", methods | added, rules)
