"""Frank-Wolfe's path over a feasible set that is a triangle, with the objective's contours."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes

from workbench._typing import Array
from workbench.blocks import Coverage, Submodular, Weights
from workbench.blocks.submodular.atoms import coverage_terms
from workbench.metrics import SetFunction
from workbench.metrics.base import Metric
from workbench.metrics.subsets import format_subset, subsets_up_to
from workbench.plots import style
from workbench.problems import Problem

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
    problem : Problem
        A normalized LEML problem on two features (or on three, at order 1), or an SCLM problem on
        two features with `lambda_local=0`. So will any whose only learnt block is such a
        `Submodular`, or two `Weights` under a bound.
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
    learnt = [block for block in problem.blocks if block.n_parameters]
    corners = _corners(learnt[0]) if len(learnt) == 1 else {}
    if len(corners) != 3:
        raise ValueError(
            "This problem's feasible set is not a triangle. It needs one block to learn, on two "
            "features: a normalized Submodular, as in LEML, or Weights under a bound, as in SCLM "
            "with lambda_local=0."
        )
    return {
        name: problem.metric_of([x if one.n_parameters else one.origin() for one in problem.blocks])
        for name, x in corners.items()
    }


def _corners(block: Any) -> dict[str, Any]:
    """The vertices of a small block's set, by name."""
    if isinstance(block, Submodular) and block.has_atoms and block.n_features <= 3:
        m, floor = block.n_features, block.floor
        corners: dict[str, dict[Coverage, float]] = {} if block.normalized else {"0": {}}
        for T in subsets_up_to(range(m), block.effective_order) if floor < 1 else ():
            corners[f"cover {format_subset(T)}"] = {Coverage(T): 1 - floor}
        terms = {name: coverage_terms(weights, m, floor) for name, weights in corners.items()}
        return {name: SetFunction.from_coverage(one, m) for name, one in terms.items()}
    if isinstance(block, Weights) and block.width == 2 and (reg := block.regulariser).bound:
        points = reg.bound * np.eye(3, 2) / reg.cost(2, True)
        return dict(zip(("feature 0", "feature 1", "0"), points, strict=True))
    return {}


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
