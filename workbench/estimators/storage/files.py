"""`save` and `load`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from workbench import _checks
from workbench._typing import Array
from workbench.blocks import BlockMetric
from workbench.estimators.storage import archive, codec
from workbench.estimators.storage.archive import StorageError
from workbench.estimators.storage.kinds import MODELS
from workbench.solvers import Solution

MAX_BYTES = 2_000_000_000
RESULTS = (Solution, BlockMetric)


def save(item: Solution | BlockMetric | BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a result, a fitted model, or a pipeline that ends in one, to exactly this path.

    The file appears whole or not at all. A model's file holds its training rows and labels.

    Parameters
    ----------
    item : Solution, BlockMetric, fitted model or Pipeline
        What to store. A model is a `Learner`, `HybridLearner`, `LEML` or `SCLM`, or a CV variant.
    path : str or path-like
        The file to write. No extension is added.

    Raises
    ------
    StorageError
        If the item, or something in it, cannot be stored without pickle, or would not load again.
        Nothing is written.
    """
    core = final_step(item)
    if not isinstance(core, (*RESULTS, *MODELS)):
        raise StorageError(
            "save takes a Solution, a BlockMetric, a fitted workbench model, or a pipeline that "
            f"ends in one, and then a path; got {type(core).__name__}."
        )
    if not isinstance(core, RESULTS) and not hasattr(core, "solution_"):
        raise StorageError(f"This {type(core).__name__} is not fitted. Call fit before saving it.")
    arrays: list[Array] = []
    content = codec.encode(item, arrays, type(item).__name__)
    try:
        codec.Decoder(arrays).decode(content)
    except Exception as error:
        raise StorageError(
            f"This {type(item).__name__} would not load again ({archive.reason(error)}). If you "
            "changed it after fitting, undo that or fit it again. Otherwise pickle it instead."
        ) from error
    archive.write(Path(path).expanduser(), content, arrays)


def load(
    path: str | os.PathLike[str], *, max_bytes: int = MAX_BYTES
) -> Solution | BlockMetric | BaseEstimator:
    """Read what `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path-like
        A file from `save` or from `workbench fit`.
    max_bytes : int, default 2_000_000_000
        The most memory that its content may take.

    Returns
    -------
    Solution, BlockMetric, fitted model or Pipeline
        An object of the kind that was saved.

    Raises
    ------
    StorageError
        If the file is truncated, damaged, of another kind, or of a newer format version, or if
        the installed scikit-learn cannot do what one of its steps did.
    TooLargeError
        If it needs more than `max_bytes`, which is checked before the memory is taken.
    """
    source = Path(path).expanduser()
    budget = archive.Budget(source, _checks.count(max_bytes, "max_bytes"))
    manifest, arrays = archive.read(source, budget)
    with archive.damage_reported(source), _other_release_reported(source, manifest):
        item = codec.Decoder(arrays, manifest["version"], budget.reserve).decode(
            manifest["content"]
        )
        core = final_step(item)
        if not isinstance(core.solution_ if isinstance(core, MODELS) else core, RESULTS):
            raise ValueError("it holds neither a model nor a solution")
    return item


def final_step(item: Any) -> Any:
    """The model at the end of a pipeline, or else the item itself."""
    return final_step(item[-1]) if isinstance(item, Pipeline) else item


@contextmanager
def _other_release_reported(path: Path, manifest: dict[str, Any]) -> Iterator[None]:
    """The checksums held, so where scikit-learn has changed, that is the likelier cause."""
    here = archive.LIBRARIES["scikit-learn"]
    there = manifest.get("libraries", {}).get("scikit-learn")
    try:
        yield
    except _checks.TooLargeError:
        raise
    except Exception as error:
        if there == here or (there is None and not isinstance(error, NotImplementedError)):
            raise
        raise StorageError(
            f"{path} cannot be loaded under scikit-learn {here} ({archive.reason(error)}). "
            f"Install the release that saved it{f', {there}' if there else ''}, or fit it again."
        ) from error
