"""Objects and arrays that cannot change, so that a certificate stays about what it certified."""

import functools
from typing import Any, Self

import numpy as np
from scipy import sparse

from workbench._typing import Array, Matrix


def frozen(array: Any) -> Array:
    """A read-only copy. Numbers live in a `bytes` object, so no flag can make them writeable."""
    array = np.asarray(array)
    base: Any = array.base
    # An unpickled array lives in `bytes` too, and yet is writeable.
    if isinstance(getattr(base, "base", None), bytes) and not base.flags.writeable:
        return array.view()
    if array.dtype.kind in "biuf":
        return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)
    return locked(array.copy())


def locked(array: Array) -> Array:
    """A read-only view, for an array that is too large or too short-lived to copy."""
    view = array.view()
    view.flags.writeable = False
    return view


def frozen_matrix(X: Matrix) -> Matrix:
    """`frozen`, for a dense or CSR matrix. A frozen one gets a new wrapper and is not copied."""
    if not sparse.issparse(X):
        return frozen(X)
    result = sparse.csr_array(tuple(map(frozen, (X.data, X.indices, X.indptr))), shape=X.shape)
    # SciPy may have copied them, to change the type of the indices.
    result.data, result.indices, result.indptr = map(
        frozen, (result.data, result.indices, result.indptr)
    )
    result.has_canonical_format = X.has_canonical_format
    return result


class ReadOnly:
    """Once the constructor has returned, attributes are fixed and arrays are frozen."""

    _sealed = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if (construct := vars(cls).get("__init__")) is None:
            return

        @functools.wraps(construct)
        def construct_and_seal(self: ReadOnly, *args: Any, **keywords: Any) -> None:
            construct(self, *args, **keywords)
            if type(self).__init__ is construct_and_seal:  # no subclass has more to set
                self._seal()

        cls.__init__ = construct_and_seal  # type: ignore[method-assign, assignment]

    def _seal(self) -> Self:
        for name, value in vars(self).items():
            if isinstance(value, (np.ndarray, sparse.csr_array)) and self._is_fixed(name):
                vars(self)[name] = frozen_matrix(value)
        vars(self)["_sealed"] = True
        return self

    def _draft(self) -> Self:
        """A shallow copy that can be changed until `_seal` is called."""
        draft = object.__new__(type(self))
        vars(draft).update(vars(self), _sealed=False)
        return draft

    def _is_fixed(self, name: str) -> bool:
        return True

    def _refusal(self, name: str) -> str:
        return f"A {type(self).__name__} is read-only, so {name} cannot change. Build a new one."

    def __setattr__(self, name: str, value: Any) -> None:
        if (
            self._sealed
            and not name.startswith("_")
            and hasattr(self, name)
            and self._is_fixed(name)
        ):
            raise AttributeError(self._refusal(name))
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if self._sealed and not name.startswith("_") and self._is_fixed(name):
            raise AttributeError(self._refusal(name))
        super().__delattr__(name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._seal()
