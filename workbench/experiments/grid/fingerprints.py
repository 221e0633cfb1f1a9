"""Digests of data, estimators and functions that are the same in every process.

A pickle will not do: it names a class instead of holding its code, and its bytes depend on memory
layout and on the order of sets. So a value is reduced to nested lists of strings, and those are
hashed. When in doubt two values get different digests, which costs time but is never stale.
"""

import contextlib
import dis
import hashlib
import inspect
import json
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from workbench._typing import Array, Matrix
from workbench.experiments.grid.versions import module_version


def fingerprint(value: Any) -> str:
    """Return a digest of an estimator, a function, an array or any other picklable value.

    An estimator is identified by its class, its nested parameters and any fitted state. A
    library's class or function is identified by its name and the library's version. The user's
    own is identified by its source, and by the functions, classes and constants that it names.

    >>> from sklearn.svm import SVC
    >>> fingerprint(SVC()) == fingerprint(SVC(C=1.0)) != fingerprint(SVC(C=2.0))
    True
    """
    return _digest(_Describer().describe(value))


def fingerprint_data(X: Matrix, y: Array | None = None) -> str:
    """Return a digest of a data set's values, types and row order, whatever its memory layout."""
    return fingerprint([X if sparse.issparse(X) else np.asarray(X), np.asarray(y)])


class _Describer:
    """Reduces one value to nested lists of strings."""

    def __init__(self) -> None:
        self.ancestors: list[int] = []
        self.definitions: dict[Any, Any] = {}

    def describe(self, value: Any) -> Any:
        if value is None or value is Ellipsis or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if id(value) in self.ancestors:
            return ["cycle", self.ancestors.index(id(value))]
        self.ancestors.append(id(value))
        try:
            return self._contents(value)
        finally:
            self.ancestors.pop()

    def _contents(self, value: Any) -> Any:
        kind = type(value)
        if kind in (bytes, bytearray):
            return ["bytes", hashlib.sha256(value).hexdigest()]
        if kind in (list, tuple):
            return [kind.__name__, *map(self.describe, value)]
        if kind in (set, frozenset):
            return ["set", *sorted(map(self.describe, value), key=json.dumps)]
        if kind is dict:
            return ["dict", *map(self.describe, value.items())]
        if kind in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            array = np.asarray(value)
            # The bytes of objects are addresses, and those of records include padding.
            content = array.tolist() if array.dtype.kind in "OVT" else array.tobytes()
            return ["array", str(array.dtype), array.shape, self.describe(content)]
        if sparse.issparse(value):
            rows = sparse.csr_array(value, copy=True)
            rows.sum_duplicates()
            rows.eliminate_zeros()
            parts = rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
            return ["sparse", rows.shape, self.describe(parts)]
        if kind is pd.DataFrame:
            return ["frame", self.describe([value.index, *value.items()])]
        if kind is pd.Series or isinstance(value, pd.Index):
            labels = [value.name, value.index] if kind is pd.Series else list(value.names)
            categories = getattr(value.dtype, "categories", None)
            return [
                "column",
                str(value.dtype),
                self.describe([labels, categories, value.to_numpy()]),
            ]
        if isinstance(value, ModuleType):
            return ["module", value.__name__, module_version(value.__name__)]
        if isinstance(value, CodeType):
            return ["code", value.co_names, self.describe([value.co_code, value.co_consts])]
        if isinstance(value, type | FunctionType):
            if value not in self.definitions:
                self.definitions[value] = _digest(self._definition(value))
            return self.definitions[value]
        if isinstance(value, staticmethod | classmethod):
            return self.describe(value.__func__)
        if isinstance(value, property):
            return self.describe([value.fget, value.fset])
        if isinstance(value, cached_property):
            return self.describe(value.func)
        if callable(value) and hasattr(value, "__wrapped__") and not inspect.ismethod(value):
            return [kind.__name__, self.describe(value.__wrapped__)]  # cached or compiled
        return self._object(value)

    def _object(self, value: Any) -> Any:
        """Describe an object by the recipe that would rebuild it from a pickle."""
        if isinstance(value, np.ufunc):
            return ["ufunc", value.__name__]
        try:
            recipe = value.__reduce_ex__(4)
        except Exception as error:
            raise TypeError(
                f"A {type(value).__name__} object cannot be fingerprinted: {error}. "
                "Create it inside the cell's function instead."
            ) from error
        if isinstance(recipe, str):
            return ["global", getattr(value, "__module__", None), recipe]
        return [
            self.describe(list(part) if isinstance(part, Iterator) else part) for part in recipe
        ]

    def _definition(self, value: Any) -> Any:
        """Describe a class or a function."""
        module = value.__module__ or ""
        version = module_version(module)
        if version is not None and "<" not in value.__qualname__:
            return [module, value.__qualname__, version]
        if isinstance(value, type):
            # Python and its libraries cache things on a class, under names like these.
            members = {
                name: member
                for name, member in vars(value).items()
                if callable(member) or not name.startswith(("__", "_abc_"))
            }
            parts: list[Any] = [value.__bases__]
        else:
            members = _closure(value) | (_globals(value) if version is None else {})
            parts = [value.__code__, value.__defaults__, value.__kwdefaults__]
        # The compiled code counts too: a notebook's classes have no source file, and a file may
        # have changed since it was imported.
        described = [[name, self._member(members[name])] for name in sorted(members)]
        return [value.__qualname__, version, _source(value), self.describe(parts), described]

    def _member(self, value: Any) -> Any:
        """Describe something that code refers to. Of a lock or an open file, the type is enough."""
        try:
            return self.describe(value)
        except TypeError:
            return type(value).__name__


def _digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()


def _source(value: Any) -> str:
    try:
        return inspect.getsource(value)
    except (OSError, TypeError, SyntaxError):
        return ""


def _closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    return values


def _globals(function: FunctionType) -> dict[str, Any]:
    """Return the globals that a function reads, and what it may take from modules it names."""
    codes = list(_nested_code(function.__code__))
    steps = [step for code in codes for step in dis.get_instructions(code)]
    read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    found = {name: function.__globals__[name] for name in read & function.__globals__.keys()}

    names = {name for code in codes for name in code.co_names}
    modules = [value for value in found.values() if isinstance(value, ModuleType)]
    seen = set()
    while modules:
        module = modules.pop()
        if module in seen or module_version(module.__name__) is not None:
            continue
        seen.add(module)
        for name in names & vars(module).keys():
            value = found[f"{module.__name__}.{name}"] = getattr(module, name)
            if isinstance(value, ModuleType):
                modules.append(value)
    return found


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)
