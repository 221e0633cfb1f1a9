"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import sparray, spmatrix

Array: TypeAlias = NDArray[Any]
# A dense array or a SciPy sparse matrix; SciPy ships no type information.
Matrix: TypeAlias = Any
# A sparse matrix as kernels take it: row starts, column indices and values.
CSR: TypeAlias = tuple[Array, Array, Array]
# What users may pass as a table: anything that NumPy takes, a data frame, or a sparse matrix.
Rows: TypeAlias = ArrayLike | sparray | spmatrix
Seed: TypeAlias = int | RandomState | Generator | None
