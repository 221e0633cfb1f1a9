"""A matrix in a proof file: its atoms, and for the PSD cone a factor of its shifted gradient."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from workbench._checks import TooLargeError
from workbench._typing import Array, Matrix
from workbench.blocks.bound import Linear, Minimum
from workbench.blocks.matrix.eigenvector import shift_of
from workbench.blocks.proof import Digits, RegularisedProof, Work, row_lengths, stated_rows
from workbench.blocks.quadratic.moments import Moments
from workbench.checker import ENTRY_STEPS, MAX_PSD_FEATURES
from workbench.metrics import LocalAtoms

if TYPE_CHECKING:
    from workbench.blocks.workspace import Workspace


class MatrixProof(RegularisedProof):
    @property
    def is_dense(self) -> bool:
        """Whether the checker forms the whole gradient."""
        return self.block.cone == "psd" and bool(self.block.n_parameters)

    def options(self) -> dict[str, Any]:
        if self.is_dense and not self.block.has_entries and self.block.width > MAX_PSD_FEATURES:
            raise TooLargeError(
                f"A proof for cone='psd' holds a p × p factor, up to {MAX_PSD_FEATURES:,} "
                f"features; {self.block.name} has {self.block.width:,}. cone='dd' and L1 need none."
            )
        return super().options() | {"cone": self.block.cone}

    def point(self, point: LocalAtoms) -> Any:
        return list(zip(point.weights.tolist(), stated_rows(point.vectors), strict=True))

    def entries(self, tilt: Matrix) -> list[Any]:
        upper = sparse.triu(tilt, format="coo")
        listed = zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True)
        return sorted([[i], x] if i == j else [[i, j], 2 * x] for i, j, x in listed if x)

    def definite(self) -> Any:
        if self.cost is None or self.block.regulariser.bound is not None:
            return None
        factor: Any = Moments.definite(self.cost).factor()
        return _stated(factor.evidence)

    def witness(self, work: "Workspace", linear: Linear, share: Minimum) -> tuple[Any, Minimum]:
        block, reg, evidence = self.block, self.block.regulariser, share.evidence
        added = linear.added_to(block)
        if evidence is None and self.is_dense and (self.data.n_pairs or added is not None):
            # On wide data the oracle works in the span of the rows, and the checker on all columns.
            hull = work.hull(block)
            shift = shift_of(hull.gradient(linear.u, linear.weights, linear.tilt))
            share = reg.at_level(hull.radius * shift.t / hull.radius)  # rounded as in `prove`
            evidence = {"factor": shift.factor, "scales": shift.scales}
            evidence |= {} if reg.bound is None else {"shift": shift.t}
        witness = _stated(evidence or {})
        if sum(map(bool, witness.get("factor", ()))) > MAX_PSD_FEATURES:
            raise TooLargeError(
                f"The witness of {block.name} is on over {MAX_PSD_FEATURES:,} features, which is "
                "the checker's limit. wb.verify rechecks a solution of any size."
            )
        is_pulled = self.is_dense and reg.has_absolute and share.stretch and self.data.pull.any()
        if is_pulled or "level" in witness:  # F fits no more pull, and the level no other weights
            witness["ceilings"] = linear.weights[self.data.span].tolist()
        if self.is_dense and added is not None:
            witness["tilt"] = self.entries(added)
        return witness, share

    def work(self, point: Any, witness: Any, g: Array, bits: int) -> Iterator[Work]:
        data, reg, p, rows = self.data, self.block.regulariser, self.block.width, self.table
        yield self.work_of_regulariser()
        yield Work(200 * p**2 * (self.is_dense and not reg.has_absolute))
        yield self.work_of_pass(4)
        if definite := self.definite():
            yield _less_square(definite["factor"])

        digits, weights = Digits.of(rows), Digits.of([w for w, _ in point])
        vectors = Digits.of([x for _, v in point for x in v["values"]])
        lengths = np.array([len(v["at"]) for _, v in point], np.float64)
        is_whole = reg.has_absolute or reg.has_squares or self.cost is not None
        used = len(np.union1d(data.first, data.second))
        steps = lengths @ (used + lengths * is_whole) + 4 * data.n_pairs * len(point)
        yield Work(steps, digits.bits + weights.bits + vectors.bits)

        at, bits = np.flatnonzero(g), 2 * digits.bits + bits
        is_flat = reg.is_linear and not len(at) and self.tilt is None
        if witness is None or not self.block.n_parameters or is_flat:
            return
        yield Work(ENTRY_STEPS * len(witness.get("tilt", ())))
        gradient = _Gradient(rows, data.first[at], data.second[at], g[at])
        if not self.is_dense:
            yield from gradient.least_atom(not reg.has_absolute, bits, self.tilt)
            return
        for _, columns, coefficients in witness.get("idle", []):
            longest = max(int(c).bit_length() for c in coefficients)
            yield Work(2 * len(at) * (len(columns) + 5), longest)
        held = [i for i, row in enumerate(witness["factor"]) if row or "level" not in witness]
        yield Work(200 * len(held) ** 2 * reg.has_absolute)
        yield Work(len(held) * (gradient.heights[held].sum() + 4 * len(at)), bits)
        yield _less_square([witness["factor"][i] for i in held])
        if "level" in witness:
            yield Work(gradient.steps_below(witness["level"], self.tilt), bits)


def _stated(evidence: dict[str, Any]) -> dict[str, Any]:
    if "level" in evidence:  # a row ends at its last entry that is not 0, so most are empty
        F = sparse.csr_array(evidence["factor"])
        rows: list[Any] = [[]] * F.shape[0]
        for i, row in zip(held := np.flatnonzero(row_lengths(F)), F[held].toarray(), strict=True):
            rows[i] = np.trim_zeros(row, "b").tolist()
        return {"factor": rows, "level": evidence["level"]}
    stated = {key: np.asarray(x).tolist() for key, x in evidence.items() if key != "idle"}
    if "scales" in stated:  # the factor is then lower triangular
        stated["factor"] = [row[: i + 1] for i, row in enumerate(stated["factor"])]
    if "idle" in evidence:
        relations = evidence["idle"].items()
        stated["idle"] = [[j, sorted(c), [str(c[i]) for i in sorted(c)]] for j, c in relations]
    return stated


def _less_square(factor: list[list[float]]) -> Work:
    flat = [x for row in factor for x in row]
    return Work(len(factor) * len(flat), 2 * Digits.of(flat).bits)


class _Gradient:
    """G = Σ g·δδᵀ over some pairs, on the rows that they join."""

    def __init__(self, X: Matrix, first: Array, second: Array, g: Array) -> None:
        rows, ends = np.unique(np.r_[first, second], return_inverse=True)
        picks = sparse.eye_array(len(rows), format="csr")
        self.signs, self.g = picks[ends[: len(g)]] - picks[ends[len(g) :]], g
        self.X = sparse.csc_array(X[rows])
        self.heights = row_lengths(self.X.T)

    def steps_below(self, level: float, tilt: Any) -> float:
        """The search for entries above the level: by rows, each on the features that could be."""
        sizes = np.abs(self.g) @ (self.signs @ self.X).power(2)
        if tilt is not None:
            sizes += 2 * abs(tilt).sum(axis=1) - abs(tilt.diagonal())
        order = np.argsort(-sizes, kind="stable")
        sizes, X, steps = sizes[order], self.X[:, order], 0
        near = abs(self.signs.T) @ abs(self.signs)
        entries = X.tocoo()
        keys = np.sort(entries.row.astype(np.int64) * len(order) + entries.col)
        for k in range(len(order)):
            if (stop := np.count_nonzero(sizes * sizes[k] > level**2)) <= k + 1:
                break
            rows = np.flatnonzero(near @ (X[:, [k]].toarray()[:, 0] != 0)) * len(order)
            steps += np.sum(
                np.searchsorted(keys, rows + stop) - np.searchsorted(keys, rows + k + 1) + 20
            )
        return steps

    def least_atom(self, is_trace: bool, bits: float, tilt: Any) -> Iterator[Work]:
        """The search over pairs of features, which the lowest value so far cuts short."""
        squares = (self.signs @ self.X).power(2)
        T = sparse.csr_array((len(self.heights),) * 2) if tilt is None else tilt
        diagonal, sizes = self.g @ squares + T.diagonal(), abs(T).sum(axis=1)
        roots = np.sqrt(np.maximum(-self.g, 0) @ squares + (sizes - T.diagonal().clip(0)).clip(0))
        used = np.flatnonzero(self.heights + sizes)
        order = used[np.argsort(-roots[used], kind="stable")]
        diagonal, roots, columns = diagonal[order], roots[order], self.X[:, order].T.tocsr()
        laplacian = self.signs.T @ sparse.diags_array(self.g) @ self.signs
        ends = np.cumsum(self.heights[order] + 10)
        least = (2 if is_trace else 4) * diagonal.min(initial=0)
        for i in range(len(order)):
            n_later = np.count_nonzero((roots[i] + roots[i + 1 :]) ** 2 > -least)
            if not n_later:
                return
            later = slice(i + 1, i + 1 + n_later)
            steps = ends[i + n_later] - ends[i] + len(order)
            if i % 100 == 10:
                yield Work(np.sum(4 * roots[later] ** 2 > -least) * steps / 2, bits, True)
            yield Work(steps, bits)
            row = columns[later] @ (laplacian @ columns[[i]].toarray()[0])
            row += T[[order[i]]].toarray()[0, order[later]] if sizes[order[i]] else 0
            least = min(least, np.min(diagonal[i] + diagonal[later] - 2 * np.abs(row)))
