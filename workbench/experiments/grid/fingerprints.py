"""Digests of data, estimators and functions that are the same in every process.

A value is pickled into a hash. A plain pickle, as in `joblib.hash`, names a class instead of
holding its code, and cloudpickle's bytes differ between processes, so a few kinds of value have a
stand-in. When in doubt two values get different digests, which costs time but is never stale.
"""

import hashlib
import pickle
import uuid
from functools import cache, cached_property
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.experiments.grid.definitions import definition
from workbench.experiments.grid.versions import module_version

_CACHED = cache(abs)
_REDUCERS = cloudpickle.Pickler.dispatch_table  # for code, methods, properties and the like


def fingerprint(value: object) -> str:
    """Return a digest of an estimator, a function, an array or any other picklable value.

    An estimator is identified by its class, its nested parameters and any fitted state. A
    library's class or function is identified by its name and the library's version. The user's
    own is identified by its source, and by the functions, classes and constants that it names.

    Parameters
    ----------
    value : object
        Anything that can be pickled.

    Returns
    -------
    str
        64 hexadecimal digits, the same in every process.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> fingerprint(SVC()) == fingerprint(SVC(C=1.0)) != fingerprint(SVC(C=2.0))
    True
    """
    try:
        return f"{_Hasher().digest(value):064x}"
    except Exception as error:
        raise TypeError(
            f"A {type(value).__name__} object cannot be fingerprinted: {error}. "
            "Create what cannot be pickled inside the cell's function instead."
        ) from error


def fingerprint_data(X: Matrix, y: Array | None = None) -> str:
    """Return a digest of a data set's values, types and row order, whatever its memory layout.

    Parameters
    ----------
    X : array-like or sparse matrix
        The rows.
    y : array-like, optional
        Their labels.

    Returns
    -------
    str
        64 hexadecimal digits, the same in every process.
    """
    return fingerprint([X if sparse.issparse(X) else np.asarray(X), np.asarray(y)])


class _Hasher:
    """Digests one value. A digest is an integer, because pickle never shares equal integers."""

    def __init__(self) -> None:
        self.ancestors: list[int] = []
        self.definitions: dict[Any, int] = {}

    def digest(self, value: Any) -> int:
        hashed = hashlib.sha256()

        class Pickler(pickle.Pickler):
            dispatch_table = _REDUCERS
            persistent_id = self._replacement

        Pickler(SimpleNamespace(write=hashed.update), protocol=4).dump(value)
        return int.from_bytes(hashed.digest())

    def _replacement(self, value: Any) -> int | None:
        """The digest to pickle in the value's place, if it needs one."""
        if type(value) in (int, float):
            return None
        if type(value) in (str, bytes):  # whether equal ones are one object is an accident
            content = value if type(value) is bytes else value.encode(errors="surrogatepass")
            return 2 * int.from_bytes(hashlib.sha256(content).digest()) + (type(value) is str)
        if id(value) in self.ancestors:
            return self.ancestors.index(id(value))
        self.ancestors.append(id(value))
        try:
            if isinstance(value, type | FunctionType):
                return self._definition(value)
            stand_in = self._stand_in(value)
            return None if stand_in is None else self.digest(stand_in)
        finally:
            self.ancestors.pop()

    def _stand_in(self, value: Any) -> list[Any] | None:
        """What matters of a value whose pickle shows its order, layout or place, or hides code."""
        kind = type(value)
        if kind in (set, frozenset):
            return ["set", sorted(map(self.digest, value))]
        if kind in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            array = np.asarray(value)
            # The bytes of objects are addresses, and those of records include padding.
            content = array.tolist() if array.dtype.kind in "OVT" else array.tobytes()
            return ["array", str(array.dtype), array.shape, content]
        if sparse.issparse(value):
            rows = sparse.csr_array(value, copy=True)
            rows.sum_duplicates()
            rows.eliminate_zeros()
            places = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
            return ["sparse", rows.shape, rows.data, places]
        if kind is pd.DataFrame:
            return ["frame", value.index, *value.items()]
        if kind is pd.Series or isinstance(value, pd.Index):
            labels = [value.name, value.index] if kind is pd.Series else list(value.names)
            categories = getattr(value.dtype, "categories", None)
            cells = value.to_numpy(None if isinstance(value.dtype, np.dtype) else object)
            return ["column", str(value.dtype), labels, categories, cells]
        if isinstance(value, ModuleType):
            return ["module", value.__name__, module_version(value.__name__)]
        if isinstance(value, CodeType):
            placeless = value.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
            return ["code", _REDUCERS[CodeType](placeless)]
        if isinstance(value, np.ufunc):
            # One from `frompyfunc` hides its code, so it never counts as seen before.
            return ["ufunc", uuid.uuid4().hex if "vectorized" in value.__name__ else value.__name__]
        if isinstance(value, cached_property):
            return ["cached", value.func]
        if kind is type(_CACHED) or (
            kind.__module__.startswith("numba") and hasattr(value, "__wrapped__")
        ):
            return [kind.__name__, value.__wrapped__]  # cached or compiled
        return None

    def _definition(self, value: type | FunctionType) -> int:
        if value not in self.definitions:
            parts, used = definition(value)
            members = [(name, self._member(used[name])) for name in sorted(used)]
            self.definitions[value] = self.digest([parts, members])
        return self.definitions[value]

    def _member(self, value: Any) -> int | str:
        """Digest what code refers to. Of a lock or an open file in it, the type is enough."""
        try:
            return self.digest(value)
        except RecursionError:
            raise
        except Exception:
            pass
        if id(value) in self.ancestors:
            return "cycle"
        parts = value.items() if isinstance(value, dict) else value
        if not isinstance(value, dict | list | tuple):
            is_own = (
                module_version(type(value).__module__) is None or type(value) is SimpleNamespace
            )
            parts = getattr(value, "__dict__", {}).items() if is_own else ()
        self.ancestors.append(id(value))
        try:
            return self.digest([type(value).__name__, *map(self._member, parts)])
        finally:
            self.ancestors.pop()
