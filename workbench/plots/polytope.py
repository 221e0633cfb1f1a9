"""Frank-Wolfe's path over a feasible set that is a triangle, with the objective's contours."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes

from workbench._typing import Array
from workbench.blocks import Coverage
from workbench.blocks.submodular.atoms import coverage_terms
from workbench.metrics import LocalAtoms, SetFunction
from workbench.metrics.base import Metric
from workbench.metrics.subsets import format_subset, subsets_up_to
from workbench.plots import style
from workbench.problems import LEMLProblem, Problem, SCLMProblem

CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, np.sqrt(3) / 2]])
STEPS = 60


class Recorded(Protocol):
    """A run with its iterates, as from `record_run`."""

    @property
    def metrics(self) -> Sequence[Metric]: ...


Iterates = Sequence[Metric] | Recorded


def plot_frank_wolfe_path(
    problem: Problem, paths: Mapping[Any, Iterates] | Iterates, ax: Axes | None = None
) -> Axes:
    """The iterates of one or more runs, among the three atoms of a small problem.

    Parameters
    ----------
    problem : LEMLProblem or SCLMProblem
        A normalized LEML problem on two features (or on three, at order 1), or an SCLM problem on
        two features with `lambda_local=0`.
    paths : mapping, run or list of metrics
        Labels with lists of metrics, or with results of `workbench.explorers.record_run`. One such
        list or result will also do.
    ax : Axes, optional
        Where to draw. By default, a new figure in the style.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    atoms = _atoms(problem)
    if not isinstance(paths, Mapping):
        paths = {paths.solution.solver if hasattr(paths, "solution") else "iterates": paths}
    points = {
        label: _shares(problem, _metrics(path), list(atoms.values())) @ CORNERS
        for label, path in paths.items()
    }
    grid = (
        np.array([(i, j, STEPS - i - j) for i in range(STEPS + 1) for j in range(STEPS + 1 - i)])
        / STEPS
    )
    # Residuals and penalty are affine in the atoms' shares, so the corners determine them.
    residuals = np.array([problem.residuals(atom) for atom in atoms.values()])
    values = grid @ [
        problem.penalty(atom) + problem.terms.pull @ problem.pair_distances(atom)
        for atom in atoms.values()
    ]
    values += [problem.total_loss(w @ residuals) for w in grid]
    levels = np.unique(np.quantile(values, np.linspace(0.08, 0.95, 9) ** 2))

    with style.drawing(ax, height=3.4) as axes:
        axes.tricontour(*(grid @ CORNERS).T, values, levels, colors="#BBBBBB", linewidths=0.5)
        axes.fill(*CORNERS.T, fill=False, edgecolor=style.GREY, linewidth=0.8)
        for name, corner in zip(atoms, CORNERS, strict=True):
            up = corner[1] > 0
            axes.annotate(
                name,
                corner,
                (0, 5 if up else -5),
                textcoords="offset points",
                ha="center",
                va="bottom" if up else "top",
            )
        for label, own in style.looks(points).items():
            axes.plot(*points[label].T, **own._asdict(), lw=0.9, ms=2.8, label=style.plain(label))
        axes.set(xlim=(-0.14, 1.14), ylim=(-0.09, 0.96), xticks=[], yticks=[], aspect="equal")
        axes.set_xlabel("feasible set, with the objective's contours")
        axes.spines[:].set_visible(False)
        style.legend_below(axes)
    return axes


def _atoms(problem: Problem) -> dict[str, Any]:
    """The triangle's corners as metrics, by name."""
    m = problem.n_features
    found: dict[str, Any] = {}
    if isinstance(problem, LEMLProblem) and problem.has_atoms and m <= 3 and problem.floor < 1:
        corners: dict[str, dict[Coverage, float]] = {} if problem.normalized else {"0": {}}
        for T in subsets_up_to(range(m), problem.effective_order):
            corners[f"cover {format_subset(T)}"] = {Coverage(T): 1 - problem.floor}
        for name, weights in corners.items():
            terms = coverage_terms(weights, m, problem.floor)
            found[name] = problem.metric(SetFunction.from_coverage(terms, m))
    elif (
        isinstance(problem, SCLMProblem)
        and m == 2
        and problem.lambda_local == 0 < problem.lambda_global
    ):
        local = [LocalAtoms.empty(2)] * problem.n_regions
        diagonals = problem.lambda_global * np.array([[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]])
        for name, diagonal in zip(("feature 0", "feature 1", "0"), diagonals, strict=True):
            found[name] = problem.metric(diagonal, local)
    if len(found) != 3:
        raise ValueError(
            "This problem's feasible set is not a triangle. Use a LEMLProblem on two features "
            "with normalized=True, or an SCLMProblem on two features with lambda_local=0."
        )
    return found


def _metrics(path: Any) -> Sequence[Metric]:
    return getattr(path, "metrics", path)


def _shares(problem: Problem, metrics: Sequence[Any], atoms: list[Any]) -> Array:
    """Each metric's barycentric coordinates."""
    if not np.iterable(metrics) or not len(metrics):
        raise ValueError("A path is a non-empty list of metrics, or the result of record_run.")
    if max(map(problem.violation, metrics)) > 1e-6:
        raise ValueError("A metric of this path is not feasible, so it is from another problem.")
    parameters = [metric.parameters() for metric in (*atoms, *metrics)]
    keys = list(dict.fromkeys(key for found in parameters for key in found))
    table = np.array([[1.0, *(found.get(key, 0.0) for key in keys)] for found in parameters])
    return np.linalg.lstsq(table[:3].T, table[3:].T)[0].T
