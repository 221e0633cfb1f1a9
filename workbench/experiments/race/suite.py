"""The built-in problems: all four models, from easy to hard, well and badly scaled.

Each is a function of a seed, which draws the rows. A name gives the model, the data and the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.preprocessing import scale

from workbench._typing import Array, Matrix
from workbench.data import list_datasets, load_dataset
from workbench.experiments.benchmarks import inputs
from workbench.problems import (
    HybridProblem,
    LEMLProblem,
    LMNNProblem,
    Problem,
    SCLMProblem,
    neighbor_triplets,
    pair_terms,
    random_triplets,
)

Builder = Callable[[int], Problem]
SHARE = 0.8  # of the rows that a seed draws
BUNDLED = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "cancer": datasets.load_breast_cancer,
}
USUAL: dict[str, Any] = {"reg": 0.0, "normalized": True, "floor": 0.1}
WIDE: dict[str, Any] = {"lambda_global": 100, "lambda_local": 25}  # else the optimum is one atom


def _rows(data: str, seed: int, most: int = 300) -> tuple[Matrix, Array]:
    if data in BUNDLED:
        X, y = BUNDLED[data](return_X_y=True)
    else:
        X, y = (found := load_dataset(data, download=False)).X, np.asarray(found.y)
    kept = np.random.default_rng(seed).permutation(len(y))[: min(int(SHARE * len(y)), most)]
    return X[kept], y[kept]


def _leml(
    data: str, seed: int, features: int | None = None, raw: bool = False, **options: Any
) -> LEMLProblem:
    X, y = _rows(data, seed)
    standard = scale(X[:, :features])
    triplets = neighbor_triplets(standard, y, 2, 3)
    return LEMLProblem(X[:, :features] if raw else standard, triplets, **(USUAL | options))


def _eq_17(seed: int) -> LEMLProblem:
    X, y = _rows("iris", seed)
    return LEMLProblem(X, random_triplets(y, 100, seed), monotone=False)


def _raw_random_triplets(seed: int) -> LEMLProblem:
    """Full order on features whose squares lie nine orders apart, with nothing to hold f up."""
    X, y = _rows("cancer", seed)
    return LEMLProblem(X[:, :8], random_triplets(y, 100, seed), reg=0)


def _labelled_pairs(seed: int) -> LEMLProblem:
    X, y = _rows("wine", seed)
    pairs = np.random.default_rng(seed).integers(len(y), size=(800, 2))
    terms = pair_terms(pairs, y[pairs[:, 0]] == y[pairs[:, 1]], threshold=2.5)
    return LEMLProblem(scale(X), terms, order=2, loss="squared_hinge", **USUAL)


def _sclm(
    data: str, seed: int, n_regions: int = 1, units: Any = None, **options: Any
) -> SCLMProblem:
    """`units` is "raw", or the exponent of the widest scale that a feature is given."""
    X, y = _rows(data, seed)
    standard = scale(X) / np.sqrt(X.shape[1])
    regions = np.argsort(np.argsort(standard[:, 0])) * n_regions // len(y)
    triplets = neighbor_triplets(standard, y, 2, 3, regions=regions, within_regions=False)
    if units != "raw":
        X = standard * np.logspace(-(units or 0), units or 0, X.shape[1])
    return SCLMProblem(X, triplets, regions, **options)


def _hybrid(data: str, seed: int, raw: bool = False, **options: Any) -> HybridProblem:
    X, y = _rows(data, seed)
    standard = scale(X)
    ramps = np.hstack([np.clip(standard - start, 0, 1) for start in (-2, -1, 0, 1)]) / 4
    triplets = neighbor_triplets(standard, y, 2, 3)
    return HybridProblem(X if raw else standard / np.sqrt(X.shape[1]), triplets, ramps, **options)


def _dates(seed: int) -> SCLMProblem:
    """Sparse rows, half of which hold a date in seconds."""
    rng = np.random.default_rng(seed)
    y, is_dated = np.arange(200) % 2, np.arange(200) < 100
    X = (rng.normal(size=(200, 20)) + y[:, None]) * (rng.random((200, 20)) < 0.2)
    X[:, 0] = is_dated * (1.7e9 + rng.integers(4, size=200) + y)
    return SCLMProblem(sparse.csr_array(X), neighbor_triplets(X, y, 2, 3), floor=0.1)


def _text(data: str, seed: int) -> SCLMProblem:
    from sklearn.feature_extraction.text import TfidfTransformer

    if data == "generated":
        X, y = inputs.generated_text(600, 5000, seed)
    else:
        X, y = _rows(data, seed, most=1000)
        X = TfidfTransformer(sublinear_tf=True).fit_transform(X)
    return inputs.text_problem(X, y)


def _extended(additions: Callable[[Any], None], data: str, seed: int, **options: Any) -> Problem:
    from workbench.extensions import extend

    return extend(_sclm(data, seed, **options), additions)


def _lmnn(seed: int) -> LMNNProblem:
    X, y = _rows("wine", seed)
    return LMNNProblem(scale(X), y)


def _eq_6_on_text(seed: int) -> SCLMProblem:
    return _text("generated", seed).replace(cone="psd", norm="l1", lambda_local=100)


def _add_caps(model: Any) -> None:
    model.add_constraint(model.shared[0] <= model.shared[1], model.shared[6] <= 1)


def _add_ridge(model: Any) -> None:
    import cvxpy as cp

    model.add_penalty(5 * cp.sum_squares(model.local[0]))


def _add_log_det(model: Any) -> None:
    import cvxpy as cp

    model.add_penalty(-cp.log_det(model.local[0]))


_SMOOTH: dict[str, Any] = {"loss": "smooth_hinge"}
PROBLEMS: dict[str, Builder] = {
    "leml-iris-order-1": partial(_leml, "iris", order=1),
    "leml-iris-eq-17": _eq_17,
    "leml-balance-power-1": partial(_leml, "balance", order=3, power=1, **_SMOOTH),
    "leml-wine-smooth": partial(_leml, "wine", order=2, **_SMOOTH),
    "leml-wine-hinge": partial(_leml, "wine", order=2),
    "leml-wine-order-3": partial(_leml, "wine", order=3, **_SMOOTH),
    "leml-wine-order-4": partial(_leml, "wine", features=7, order=4, **_SMOOTH),
    "leml-wine-full": partial(_leml, "wine", features=10),
    "leml-wine-coverage": partial(_leml, "wine", features=10, order=5, family="coverage"),
    "leml-wine-pairs": _labelled_pairs,
    "leml-cancer-logistic": partial(_leml, "cancer", order=2, loss="logistic"),
    "leml-wine-unscaled": partial(_leml, "wine", raw=True, order=2, normalized=False, floor=0),
    "leml-cancer-unscaled-full": partial(
        _leml, "cancer", features=7, raw=True, normalized=False, floor=0
    ),
    "leml-cancer-unscaled-random": _raw_random_triplets,
    "sclm-iris": partial(_sclm, "iris"),
    "sclm-wine-regions": partial(_sclm, "wine", n_regions=3),
    "sclm-wine-hinge": partial(_sclm, "wine", loss="hinge"),
    "sclm-wine-l1": partial(_sclm, "wine", norm="l1", pull=0.1),
    "sclm-wine-psd": partial(_sclm, "wine", cone="psd"),
    "sclm-wine-eq-6": partial(_sclm, "wine", cone="psd", norm="l1"),
    "sclm-wine-psd-hinge": partial(_sclm, "wine", cone="psd", loss="hinge", pull=0.2),
    "sclm-wine-ridge": partial(_extended, _add_ridge, "wine"),
    "sclm-log-det": partial(_extended, _add_log_det, "iris", units="raw", lambda_local=100),
    "sclm-wine-constrained": partial(_extended, _add_caps, "wine"),
    "sclm-cancer-logistic": partial(_sclm, "cancer", loss="logistic", **WIDE),
    "sclm-text": partial(_text, "generated"),
    "sclm-text-eq-6": _eq_6_on_text,
    "sclm-wine-unscaled": partial(_sclm, "wine", units="raw"),
    "sclm-wine-mixed-scales": partial(_sclm, "wine", units=4, cone="psd"),
    "sclm-dates": _dates,
    "hybrid-wine": partial(_hybrid, "wine"),
    "hybrid-wine-hinge": partial(_hybrid, "wine", loss="hinge"),
    "hybrid-wine-unscaled": partial(_hybrid, "wine", raw=True),
    "lmnn-wine": _lmnn,
}
# These need the papers' data sets, each the one that its name holds.
ON_THE_PAPERS_DATA: dict[str, Builder] = {
    "leml-seeds-full": partial(_leml, "seeds"),
    "leml-glass-order-3": partial(_leml, "glass", order=3),
    "leml-ionosphere": partial(_leml, "ionosphere", order=2, **_SMOOTH),
    "sclm-madelon": partial(_sclm, "madelon", **WIDE),
    "sclm-cnae9": partial(_text, "cnae9"),
    "sclm-bbcsport": partial(_text, "bbcsport"),
}


def suite(*starts: str) -> dict[str, Builder]:
    """The built-in problems that can be built here, by name. Nothing is downloaded.

    Parameters
    ----------
    *starts : str
        Keep only the names that start with one of these, such as "leml" or "sclm-wine".

    Returns
    -------
    dict
        Each value builds its problem from a seed.
    """
    present = {entry.name for entry in list_datasets() if entry.present}
    found = PROBLEMS | {n: b for n, b in ON_THE_PAPERS_DATA.items() if n.split("-")[1] in present}
    for start in starts:
        if not any(name.startswith(start) for name in found):
            is_absent = any(name.startswith(start) for name in ON_THE_PAPERS_DATA)
            cause = "Its data set is not on this machine" if is_absent else "None starts so"
            raise ValueError(
                f"There is no problem {start!r}. {cause}. Choose from {', '.join(found)}."
            )
    return {name: build for name, build in found.items() if name.startswith(starts or "")}
