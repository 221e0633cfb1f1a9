"""The parts of an object in an older file, as the present format has them."""

import inspect
from typing import Any

import numpy as np

from workbench.estimators.storage import estimators, steps
from workbench.estimators.storage.estimators import Parts
from workbench.solvers import Solution, Status
from workbench.solvers.gaps import Tolerance

# Version 2 stored every attribute of these, private ones included.
STORED_WHOLE = (
    "ColumnTransformer",
    "FunctionTransformer",
    "MissingIndicator",
    "OneHotEncoder",
    "OrdinalEncoder",
    "RobustScaler",
    "SimpleImputer",
)


def upgraded(cls: type, parts: Any, version: int) -> Any:
    """`parts` are decoded already, so the objects among them are of the present."""
    if version >= 3:
        return parts
    if cls is Status and parts == "extended":  # its notes say that the model had additions
        return "inaccurate"
    if cls is Solution:
        return parts | {"notes": (*parts["notes"], *_caveats(parts, version))}
    if isinstance(parts, dict) and parts.get("additions_signature_") is not None:
        # It is of additions as they were then compiled. An empty one leaves the objective to tell.
        return parts | {"additions_signature_": np.empty(0)}
    if cls.__name__ == "Pipeline":
        return {"steps": parts}
    if cls.__name__ == "MaxAbsScaler" and parts.get("clip") is False:
        return parts | {"@defaults": ["clip"]}  # scikit-learn 1.6 has no such parameter
    if cls.__name__ in STORED_WHOLE:
        return _meaning(cls, parts)
    return parts


def _caveats(solution: Parts, version: int) -> list[str]:
    """What a reader must know of a verdict that an earlier release gave."""
    tolerance, caveats = Tolerance(solution["tol"], solution["zero_loss"]), []
    is_met = tolerance.is_met(solution["objective"], solution["lower_bound"])
    if solution["status"] == Status.OPTIMAL and not is_met:
        caveats.append(
            "It was called optimal when tol was a share of the zero metric's loss. As a share of "
            "the objective, its gap is above tol."
        )
    if version == 1:
        caveats.append("Its bounds did not pay for rounding. wb.verify gives true ones.")
    return caveats


def _meaning(cls: type, old: Parts) -> Parts:
    """The private names here are those of scikit-learn 1.6 to 1.9, as the files have them."""
    known = (*inspect.signature(cls).parameters, *estimators.WITHOUT_EFFECT)
    public = {name: value for name, value in old.items() if not name.startswith("_")}
    parts = {name: value for name, value in public.items() if name in known or name.endswith("_")}
    parts["@notes"] = {name: value for name, value in public.items() if name not in parts}
    if output := old.get("_sklearn_output_config", {}).get("transform"):
        parts["@output"] = output
    if "categories_" in old:
        parts["@infrequent"] = old["_infrequent_indices"] if old["_infrequent_enabled"] else None
    if "statistics_" in old:
        parts["@dtype"] = old["_fit_dtype"]
        parts["@drops_columns"] = steps.drops_columns(old, constant_drops="_fill_dtype" in old)
    return parts
