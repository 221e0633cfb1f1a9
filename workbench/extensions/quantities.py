"""The linear functions of a metric that additions may use, each as one block of coordinates."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from workbench import _rounding
from workbench._typing import Array, Matrix
from workbench.certificates import FeasibleSet
from workbench.domains.tilt import Tilt
from workbench.problems.regularisers import SetCost


class Quantity(ABC):
    """`units` holds a typical size of each coordinate. `variable` stands for them in additions."""

    def __init__(self, units: Array, name: str, *, nonneg: bool = True) -> None:
        self.units, self.size = units, len(units)
        self.variable = cp.Variable(self.size, name=name, nonneg=nonneg, value=np.zeros(self.size))

    @abstractmethod
    def enclose(self, feasible_set: FeasibleSet, metric: Any) -> tuple[Array, Array]:
        """The coordinates of a metric, and how far they can be from those of the exact point."""

    @abstractmethod
    def within(self, model: Any) -> Any:
        """The coordinates as an expression of a formulation."""

    def of_atoms(self, block: Any, atoms: Sequence[Any], distances: Matrix) -> Matrix | None:
        """One row of coordinates per atom of the block, or None if they are all 0."""
        return None

    def of_offset(self, domain: Any) -> Array:
        return np.zeros(self.size)

    @abstractmethod
    def add_to(self, tilt: Tilt, slopes: Array, errors: Array) -> float:
        """Add ⟨slopes, coordinates⟩, and return what the slopes' errors can still cost."""


class Distances(Quantity):
    def __init__(self, problem: Any) -> None:
        super().__init__(np.full(len(problem.pairs), problem.terms.unit), "distance")

    def enclose(self, feasible_set: FeasibleSet, metric: Any) -> tuple[Array, Array]:
        return feasible_set.enclose(metric)

    def within(self, model: Any) -> Any:
        return model.distance

    def of_atoms(self, block: Any, atoms: Sequence[Any], distances: Matrix) -> Matrix:
        return sparse.csr_array(distances) @ sparse.eye_array(self.size, format="csr")[block.span]

    def of_offset(self, domain: Any) -> Array:
        return domain.offset

    def add_to(self, tilt: Tilt, slopes: Array, errors: Array) -> float:
        tilt.pairs = slopes - errors
        return 0.0


class SetValues(Quantity):
    """f on the sets that the columns of `members` mark."""

    def __init__(self, members: Array, name: str) -> None:
        super().__init__(np.ones(members.shape[1]), name)
        self.members = members

    def enclose(self, feasible_set: FeasibleSet, metric: Any) -> tuple[Array, Array]:
        f, m = metric.f, len(self.members)
        operations = 2 * m * (m + 16) if f.is_tabulated else 8 * (f.size + 16)
        return f.extension(self.members.T), np.full(self.size, _rounding.gamma(operations))

    def within(self, model: Any) -> Any:
        return model.values_on(self.members)

    def of_atoms(self, block: Any, atoms: Sequence[Any], distances: Matrix) -> Matrix:
        return block.extensions(atoms, self.members)

    def of_offset(self, domain: Any) -> Array:
        return domain.offset_floor * self.members.mean(axis=0)

    def add_to(self, tilt: Tilt, slopes: Array, errors: Array) -> float:
        used = np.flatnonzero(slopes - errors)
        tilt.sets.append(SetCost(0.0, self.members[:, used], (slopes - errors)[used]))
        return 0.0


class SharedDiagonal(Quantity):
    def __init__(self, problem: Any) -> None:
        super().__init__(problem.typical_weights(problem.lambda_global or 1.0), "shared")

    def enclose(self, feasible_set: FeasibleSet, metric: Any) -> tuple[Array, Array]:
        return metric.diagonal, np.zeros(self.size)

    def within(self, model: Any) -> Any:
        return model.shared

    def of_atoms(self, block: Any, atoms: Sequence[Any], distances: Matrix) -> Matrix | None:
        return block.diagonals(atoms) if block.is_shared else None

    def add_to(self, tilt: Tilt, slopes: Array, errors: Array) -> float:
        tilt.shared = slopes - errors
        return 0.0


class Triangle(Quantity):
    """The upper triangle of a PSD matrix, whose diagonal is typically of this size."""

    def __init__(self, diagonal: Array, name: str) -> None:
        self.p, roots = len(diagonal), np.sqrt(diagonal)
        self.upper = i, j = np.triu_indices(self.p)
        super().__init__(roots[i] * roots[j], name, nonneg=False)
        self.position = np.empty((self.p, self.p), np.int64)
        self.position[i, j] = self.position[j, i] = np.arange(self.size)

    def as_matrix(self) -> Any:
        return cp.reshape(self.variable[self.position.ravel()], (self.p, self.p), order="C")

    def _entries(self, M: Array, n_atoms: int) -> tuple[Array, Array]:
        roots, (i, j) = np.sqrt(M.diagonal()), self.upper
        return M[i, j], _rounding.gamma(n_atoms + 8) * roots[i] * roots[j]


class LocalMatrix(Triangle):
    """One region's M_l."""

    def __init__(self, problem: Any, region: int) -> None:
        self.region, self.radius = region, problem.radii[region]
        super().__init__(problem.typical_weights(self.radius), f"local{region}")

    def enclose(self, feasible_set: FeasibleSet, metric: Any) -> tuple[Array, Array]:
        atoms = metric.local[self.region]
        return self._entries(atoms.matrix().toarray(), len(atoms))

    def within(self, model: Any) -> Any:
        return model.local[self.region][self.upper]

    def of_atoms(self, block: Any, atoms: Sequence[Any], distances: Matrix) -> Matrix | None:
        if block.is_shared or block.region != self.region:
            return None
        rows = []
        for atom, scale in zip(atoms, block.scales(atoms), strict=True):
            features, v = np.array(atom.features), np.array(atom.coefficients)
            i, j = np.triu_indices(len(v))
            at = self.position[features[i], features[j]]
            rows.append(sparse.csr_array((scale * v[i] * v[j], at, [0, len(at)]), (1, self.size)))
        return sparse.vstack(rows, format="csr")

    def add_to(self, tilt: Tilt, slopes: Array, errors: Array) -> float:
        half = sparse.csr_array((slopes / 2, self.upper), (self.p, self.p))
        tilt.local[self.region] = half + half.T
        return float(self.radius * errors.sum())  # no entry is larger than the radius


class HybridWeights(Quantity):
    def __init__(self, problem: Any) -> None:
        super().__init__(problem.typical_sizes()[1], "v")

    def enclose(self, feasible_set: FeasibleSet, metric: Any) -> tuple[Array, Array]:
        return metric.weights, np.zeros(self.size)

    def within(self, model: Any) -> Any:
        return model.v

    def add_to(self, tilt: Tilt, slopes: Array, errors: Array) -> float:
        tilt.weights = slopes - errors
        return 0.0


class HybridMatrix(Triangle):
    def __init__(self, problem: Any) -> None:
        super().__init__(problem.typical_sizes()[0], "M")

    def enclose(self, feasible_set: FeasibleSet, metric: Any) -> tuple[Array, Array]:
        return self._entries(metric.matrix(), len(metric.factor))

    def within(self, model: Any) -> Any:
        return model.M[self.upper]

    def add_to(self, tilt: Tilt, slopes: Array, errors: Array) -> float:
        shares = np.where(np.eye(self.p, dtype=bool), 1.0, 0.5)
        tilt.matrix, tilt.matrix_errors = (shares * one[self.position] for one in (slopes, errors))
        return 0.0
