"""The only classes that a file may hold, and how each is taken apart and built again.

The names and parts are the file format: changing one needs a new format version. Objects are built
by their constructors, which check them, because the compiled kernels trust their indices.
"""

import dataclasses
import datetime
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import cluster, model_selection, preprocessing
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline

from workbench._typing import Array, Matrix
from workbench.certificates import AdditionsWitness, FactorWitness, TableWitness
from workbench.estimators import LEML, LEMLCV, RSKC, SCLM, SCLMCV, HybridLearner, HybridLearnerCV
from workbench.estimators.lifts import Lift
from workbench.estimators.storage import columns
from workbench.estimators.storage.columns import Kind
from workbench.metrics import (
    CompositionalMetric,
    HybridMetric,
    LocalAtoms,
    LovaszMetric,
    SetFunction,
    Warp,
)
from workbench.problems import PairTerms
from workbench.solvers import (
    SGD,
    Conic,
    FrankWolfe,
    History,
    Proximal,
    Record,
    Solution,
    Splitting,
    Status,
)
from workbench.solvers.solution import COLUMNS

MODELS = (LEML, LEMLCV, SCLM, SCLMCV, HybridLearner, HybridLearnerCV)
TRANSFORMERS = (
    TfidfTransformer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.Normalizer,
    preprocessing.StandardScaler,
)
CLUSTERERS = (
    RSKC,
    GaussianMixture,
    cluster.AgglomerativeClustering,
    cluster.KMeans,
    cluster.MiniBatchKMeans,
    cluster.SpectralClustering,
)
RECORDS = (
    Solution,
    FactorWitness,
    TableWitness,
    LocalAtoms,
    FrankWolfe,
    Splitting,
    SGD,
    AdditionsWitness,
    Proximal,
    Lift,
    Warp,
)
SPLITTERS = (
    model_selection.GroupKFold,
    model_selection.KFold,
    model_selection.StratifiedGroupKFold,
    model_selection.StratifiedKFold,
)


def _by_attributes(cls: type, *names: str) -> Kind:
    """A class whose constructor takes its attributes, by default a dataclass's fields.

    A solver's `duals` are left out: they are large, and only speed up a warm start.
    """
    names = names or tuple(f.name for f in dataclasses.fields(cls) if f.name != "duals")
    return Kind(cls, lambda one: {n: getattr(one, n) for n in names}, lambda parts: cls(**parts))


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _estimator(cls: type, *, fitted: bool = True) -> Kind:
    """An estimator's parameters and, if `fitted`, the attributes that end in an underscore."""

    def take_apart(estimator: Any) -> dict[str, Any]:
        state = {n: value for n, value in vars(estimator).items() if _is_fitted_name(n)}
        return estimator.get_params(deep=False) | (state if fitted else {})

    def build(parts: dict[str, Any]) -> Any:
        estimator = cls(**{n: value for n, value in parts.items() if not _is_fitted_name(n)})
        vars(estimator).update({n: value for n, value in parts.items() if _is_fitted_name(n)})
        return estimator

    return Kind(cls, take_apart, build)


def _sparse(cls: type) -> Kind:
    def build(parts: list[Any]) -> Matrix:
        data, indices, starts, shape = parts
        matrix = cls((data, indices, starts), shape=shape)
        matrix.check_format(full_check=True)
        return matrix

    return Kind(cls, lambda X: [X.data, X.indices, X.indptr, tuple(map(int, X.shape))], build)


def _object_array(parts: list[Any]) -> Array:
    items, shape = parts
    return np.fromiter(items, object, len(items)).reshape(shape)


def _set_function_parts(f: SetFunction) -> dict[str, Any]:
    if f.is_tabulated:
        return {"values": f.values()}
    terms = f.coverage()
    return {
        "n_features": f.n_features,
        "sizes": np.array([len(subset) for subset in terms], np.int64),
        "members": np.array([i for subset in terms for i in subset], np.int64),
        "weights": np.array(list(terms.values()), np.float64),
    }


def _set_function(parts: dict[str, Any]) -> SetFunction:
    if "values" in parts:
        return SetFunction.from_values(parts["values"])
    subsets = map(tuple, np.split(parts["members"], np.cumsum(parts["sizes"]))[:-1])
    terms = dict(zip(subsets, parts["weights"].tolist(), strict=True))
    return SetFunction.from_coverage(terms, parts["n_features"])


def _history(columns: dict[str, Array]) -> History:
    """Version 1 has no columns for the counts of work."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return History(Record(**dict(zip(columns, row, strict=True))) for row in rows)


def _conic(parts: dict[str, Any]) -> Conic:
    """A model must load where the back end that fitted it is not installed."""
    backend = str(parts.pop("backend"))
    solver = Conic(**parts)
    object.__setattr__(solver, "backend", backend)
    return solver


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator = np.random.RandomState()
    if not 0 <= state["state"]["pos"] <= len(state["state"]["key"]):
        raise ValueError("the random state is out of range")
    generator.set_state(state)
    return generator


KINDS: dict[str, Kind] = {
    "tuple": Kind(tuple, list, tuple),
    "range": Kind(range, lambda r: [r.start, r.stop, r.step], lambda parts: range(*parts)),
    "bytes": Kind(bytes, bytes.hex, bytes.fromhex),
    "date": Kind(datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "scalar": Kind(np.generic, np.asarray, lambda array: array[()]),
    "objects": Kind(np.ndarray, lambda array: [list(array.flat), array.shape], _object_array),
    "csr_array": _sparse(sparse.csr_array),
    "csr_matrix": _sparse(sparse.csr_matrix),
    "RandomState": Kind(np.random.RandomState, lambda r: r.get_state(legacy=False), _random_state),
    "Status": Kind(Status, str, Status),
    "History": Kind(History, lambda h: {name: h.column(name) for name in COLUMNS}, _history),
    "SetFunction": Kind(SetFunction, _set_function_parts, _set_function),
    "LovaszMetric": _by_attributes(LovaszMetric, "f", "power"),
    "CompositionalMetric": _by_attributes(
        CompositionalMetric, "diagonal", "local", "floor", "region_labels"
    ),
    "HybridMetric": _by_attributes(HybridMetric, "factor", "weights", "n_fixed"),
    "PairTerms": _by_attributes(PairTerms, "pairs", "similar", "threshold"),
    "Conic": _by_attributes(Conic)._replace(build=_conic),
    "Pipeline": Kind(
        Pipeline, lambda pipeline: dict(pipeline.steps), lambda s: Pipeline([*s.items()])
    ),
    **{cls.__name__: _by_attributes(cls) for cls in RECORDS},
    **{cls.__name__: _estimator(cls) for cls in (*MODELS, *TRANSFORMERS)},
    **{cls.__name__: _estimator(cls, fitted=False) for cls in CLUSTERERS},
    **{
        cls.__name__: _by_attributes(cls, "n_splits", "shuffle", "random_state")
        for cls in SPLITTERS
    },
    **columns.KINDS,
}
_NAMES = {kind.cls: name for name, kind in KINDS.items()}


def kind_of(value: Any) -> str | None:
    """The name under which a value is stored. A subclass has none: it would load as its base."""
    if isinstance(value, np.generic):
        return None if value.dtype.kind in "cV" else "scalar"
    if isinstance(value, np.dtype):
        return None if value.kind == "V" else "dtype"
    if isinstance(value, type):
        return "type" if value in columns.TYPE_NAMES else None
    return _NAMES.get(type(value))
