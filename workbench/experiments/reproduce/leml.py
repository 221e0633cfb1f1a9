"""LEML's experiments: Table 5 under four protocols, and the data of Figures 4 to 7."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.preprocessing import FunctionTransformer

from workbench.baselines import GBLMNN, GMML, ITML, LFDA, LMNN, LSML
from workbench.estimators import LEML, HybridLearner
from workbench.experiments.reproduce.method import InnerFolds, Method
from workbench.experiments.reproduce.plan import Trial
from workbench.experiments.reproduce.preparation import PCA_FEATURES, reduced, standardised
from workbench.experiments.reproduce.protocol import Protocol, embed_fold

DATASETS = ("balance", "digits", "glass", "ionosphere", "liver", "seeds", "sonar", "segment")
QUICK_DATASETS = ("balance", "glass", "seeds", "sonar")
NEIGHBOURS = 5
PAPER_TRIPLETS = 100
ORDER_3_FEATURES = 20  # beyond this, order 3 on neighbour triplets is slow
UNSHUFFLED = ("consecutive", "stratified")

# One option per baseline. The default comes first, and a grid takes as many values as LEML-ξ has.
SEARCHED: dict[str, tuple[str, tuple[Any, ...]]] = {
    "LMNN": ("n_neighbors", (3, 5, 1, 7, 2, 4, 6, 8, 10, 15)),
    "ITML": ("gamma", (1, 0.1, 10, 0.01, 100, 0.3, 3, 0.03, 30, 0.001)),
    "LSML": ("reg", (1, 0.1, 10, 0.01, 100, 0.3, 3, 0.03, 30, 0.001)),
    "LFDA": ("n_neighbors", (7, 3, 15, 1, 2, 5, 10, 20, 30, 50)),
    "GMML": ("t", (0.5, 0.1, 0.9, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 1.0)),
    "GB-LMNN": ("n_estimators", (100, 30, 10, 200, 50, 20, 70, 150, 5, 300)),
    "NCA": ("max_iter", (50, 15, 5, 100, 30, 20, 10, 7, 3, 1)),
}


class Size(NamedTuple):
    n_folds: int
    n_candidates: int
    paper_inner: InnerFolds
    recommended_inner: InnerFolds
    constraints: tuple[int, ...]
    highest_order: int


SIZES = {
    "quick": Size(3, 2, InnerFolds(3, 1, 200), InnerFolds(3, 1, 200), (25, 100, 400), 3),
    "stated": Size(
        10, 3, InnerFolds(3, 1, 600), InnerFolds(3, 2, 600), (25, 50, 100, 200, 400), 10
    ),
    "full": Size(10, 10, InnerFolds(), InnerFolds(), (10, 25, 50, 100, 200, 400, 800, 1600), 10),
}


def trials(name: str, n_features: int, grid: str, added: dict[str, Method]) -> Iterator[Trial]:
    """The work on one data set. The `added` methods join Table 5 under every protocol."""
    size = SIZES[grid]
    paper = Protocol(reduced, size.n_folds, NEIGHBOURS, size.paper_inner)
    ours = Protocol(standardised, size.n_folds, NEIGHBOURS, size.recommended_inner)
    m = min(n_features, PCA_FEATURES)
    protocols = {
        "paper": (paper, _paper_methods(m, size.n_candidates)),
        "recommended": (ours, _recommended_methods(n_features, size.n_candidates)),
    }
    for protocol, (rules, methods) in protocols.items():
        again = UNSHUFFLED if protocol == "paper" or grid == "full" else ()
        for folds in ("shuffled", *again):
            labels = {"protocol": protocol, "folds": folds}
            yield Trial("leml-scores", methods | added, replace(rules, folds=folds), labels)

    for count in size.constraints if name in ("balance", "seeds", "glass") else ():
        sampled = {key: _baselines(count)[key] for key in ("Euclidean", "ITML", "LSML", "GMML")}
        methods = _untuned(sampled | _both_problems(n_random_triplets=count))
        yield Trial("leml-constraints", methods, paper, {"constraints": count})

    for order in range(1, min(m, size.highest_order) + 1):
        yield Trial("leml-orders", _untuned(_both_problems(order=order)), paper, {"order": order})

    if name in ("seeds", "balance"):
        methods = _untuned(_baselines(None) | {"LEML": LEML(NEIGHBOURS)})
        yield Trial("leml-embeddings", methods, replace(ours, n_folds=2), {}, embed_fold, True)


def _baselines(n_constraints: int | None) -> dict[str, Any]:
    return {
        "Euclidean": FunctionTransformer(),
        "LMNN": LMNN(),
        "ITML": ITML(n_constraints=n_constraints),
        "LSML": LSML(n_constraints=n_constraints),
        "LFDA": LFDA(),
        "GMML": GMML(n_constraints=n_constraints),
        "GB-LMNN": GBLMNN(),
        "NCA": NeighborhoodComponentsAnalysis(),
    }


def _tuned_baselines(n_constraints: int | None, n_candidates: int) -> dict[str, Method]:
    grids = {name: {key: values[:n_candidates]} for name, (key, values) in SEARCHED.items()}
    found = _baselines(n_constraints)
    return {name: Method(estimator, grids.get(name, {})) for name, estimator in found.items()}


def _untuned(estimators: dict[str, Any]) -> dict[str, Method]:
    return {name: Method(estimator) for name, estimator in estimators.items()}


def _paper_methods(m: int, n_candidates: int) -> dict[str, Method]:
    printed = LEML.paper(n_neighbors=NEIGHBOURS, n_random_triplets=PAPER_TRIPLETS)
    orders = list(range(1, min(m, n_candidates) + 1))
    own = {"LEML": Method(printed), "LEML-ξ": Method(printed, {"order": orders})}
    # Raw features differ in scale by orders of magnitude, which suits an interior point best.
    unscaled = LEML.paper(n_neighbors=NEIGHBOURS, scaling="none", solver="highs", tol=1e-4)
    own["LEML (unscaled)"] = Method(unscaled)
    return _tuned_baselines(PAPER_TRIPLETS, n_candidates) | own


def _recommended_methods(m: int, n_candidates: int) -> dict[str, Method]:
    orders = [2, 1, 3][: min(n_candidates, 3 if 3 <= m <= ORDER_3_FEATURES else 2)]
    own = {"LEML": Method(LEML(NEIGHBOURS)), "LEML-ξ": Method(LEML(NEIGHBOURS), {"order": orders})}
    return (
        _tuned_baselines(None, n_candidates) | own | {"Hybrid": Method(HybridLearner(NEIGHBOURS))}
    )


def _both_problems(**changes: Any) -> dict[str, Any]:
    """Eq. 17 as printed, and the same triplets under f(V) = 1, which cannot collapse."""
    printed = LEML.paper(n_neighbors=NEIGHBOURS, **changes)
    repairs = {"reg": 0.0, "monotone": True, "normalized": True, "floor": 0.1, "tol": 1e-4}
    repaired = LEML.paper(n_neighbors=NEIGHBOURS, **changes, **repairs)
    return {"LEML": printed, "LEML (normalised)": repaired}
