"""`save` and `load`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from workbench import _checks
from workbench._typing import Array
from workbench.estimators.storage import archive, codec
from workbench.estimators.storage.archive import StorageError
from workbench.estimators.storage.kinds import MODELS
from workbench.solvers import Solution

MAX_BYTES = 2_000_000_000


def save(item: Solution | BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a `Solution`, a fitted model, or a pipeline that ends in one, to exactly this path.

    The file appears whole or not at all. A model's file holds its training rows and labels.

    Parameters
    ----------
    item : Solution, fitted model or Pipeline
        What to store. A model is a `HybridLearner`, `LEML` or `SCLM`, or its CV variant.
    path : str or path-like
        The file to write. No extension is added.

    Raises
    ------
    StorageError
        If the item, or something in it, cannot be stored without pickle. Nothing is written.
    """
    core = final_step(item)
    if not isinstance(core, (Solution, *MODELS)):
        raise StorageError(
            "save takes a Solution, a fitted workbench model, or a pipeline that ends in one, "
            f"and then a path; got {type(core).__name__}."
        )
    if not isinstance(core, Solution) and not hasattr(core, "solution_"):
        raise StorageError(f"This {type(core).__name__} is not fitted. Call fit before saving it.")
    arrays: list[Array] = []
    content = codec.encode(item, arrays, type(item).__name__)
    archive.write(Path(path).expanduser(), content, arrays)


def load(path: str | os.PathLike[str], *, max_bytes: int = MAX_BYTES) -> Solution | BaseEstimator:
    """Read what `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path-like
        A file from `save` or from `workbench fit`.
    max_bytes : int, default 2_000_000_000
        The most memory that its content may take.

    Returns
    -------
    Solution, fitted model or Pipeline
        An object of the kind that was saved.

    Raises
    ------
    StorageError
        If the file is truncated, damaged, of another kind, or of a newer format version.
    TooLargeError
        If it unpacks to more than `max_bytes`, which is checked before anything is unpacked.
    """
    source = Path(path).expanduser()
    content, arrays = archive.read(source, _checks.count(max_bytes, "max_bytes"))
    with archive.damage_reported(source):
        item = codec.decode(content, arrays)
        if isinstance(core := final_step(item), MODELS):
            _check_model(core)
        elif not isinstance(core, Solution):
            raise ValueError("it holds neither a model nor a solution")
    return item


def final_step(item: Any) -> Any:
    """The model at the end of a pipeline, or else the item itself."""
    return item[-1] if isinstance(item, Pipeline) else item


def _check_model(model: Any) -> None:
    """Each part has checked itself; here they must fit together."""
    n_rows, n_features = _checks.as_matrix(model.X_, "X_", model.n_features_in_).shape
    widths = {model._scaled_metric().n_features, len(model.feature_scale_), n_features}
    if len(widths) > 1 or not (model.feature_scale_ > 0).all():
        raise ValueError("its metric does not fit its training rows")
    if (y := model.y_) is not None and (
        y.shape != (n_rows,) or not np.isin(y, np.arange(len(model.classes_))).all()
    ):
        raise ValueError("its labels do not fit its training rows")
