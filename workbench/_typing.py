"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A dense array or a SciPy sparse matrix; SciPy ships no type information.
Matrix: TypeAlias = Any
# A sparse matrix as kernels take it: row starts, column indices and values.
CSR: TypeAlias = tuple[Array, Array, Array]
