"""The demonstration: three models, several solvers each, on data that needs no download."""

import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from workbench import checker, plots
from workbench._warnings import muted
from workbench.blocks import LogDet, Matrix, Submodular
from workbench.comparison import Comparison, compare
from workbench.data import balance_scale
from workbench.estimators import LEML
from workbench.exchange import write_proof
from workbench.problems import LEMLProblem, Problem, SCLMProblem, neighbor_triplets
from workbench.solvers import CollapsedMetricWarning, Conic, FrankWolfe

WINE_FEATURES = ["alcohol", "flavanoids", "color_intensity", "hue", "proline", "magnesium"]


class Case(NamedTuple):
    """One problem's results."""

    name: str
    title: str
    comparison: Comparison
    feature_names: list[str]

    @property
    def agrees(self) -> bool:
        return self.comparison.intervals_overlap and not self.comparison.errors


class Proof(NamedTuple):
    """A proof file, and what the checker said of it."""

    file: str
    is_proven: bool
    verdict: str

    def __str__(self) -> str:
        return f"$ python workbench/checker.py {self.file}\n{self.verdict}"


class Collapse(NamedTuple):
    """LEML on wine: f(V) and the held-out accuracy at the printed settings, and at the defaults."""

    printed_size: float
    printed_accuracy: float
    default_accuracy: float

    def __str__(self) -> str:
        return textwrap.fill(
            "At the LEML paper's printed settings (100 random triplets, features in [0, 1], "
            f"α = 1), the certified optimum on wine has f(V) = {self.printed_size:.2g}: the "
            "regulariser outweighs the loss, and the metric collapses. 5-NN then scores "
            f"{self.printed_accuracy:.0%} on held-out rows, against {self.default_accuracy:.0%} "
            "at the workbench's defaults.",
            width=100,
        )


def solve_cases(announce: Callable[[str], None] = print) -> list[Case]:
    """Solve LEML, SCLM and a mixed model. `announce` hears of each before it starts."""
    wine, balance = load_wine(), balance_scale()
    X = scale(wine.data[:, [wine.feature_names.index(name) for name in WINE_FEATURES]])
    triplets = neighbor_triplets(X, wine.target, n_friends=2, n_impostors=3)
    leml = LEMLProblem(X, triplets, order=2, reg=0, loss="smooth_hinge", normalized=True, floor=0.1)
    announce("Solving LEML")
    title = f"LEML of order 2 on {X.shape[1]} features of wine, {len(triplets)} triplets"
    cases = [Case("leml", title, _compare(leml), WINE_FEATURES)]

    X, _, y, _ = train_test_split(balance.X, balance.y, train_size=200, random_state=0)
    triplets = neighbor_triplets(X, y, n_friends=2, n_impostors=3)
    sclm = SCLMProblem(X, triplets, lambda_global=0.5, lambda_local=2.0, floor=0.1)
    announce("Solving SCLM")
    title = f"SCLM on {len(X)} rows of balance scale, {len(triplets)} triplets"
    cases.append(Case("sclm", title, _compare(sclm), balance.feature_names))

    blocks = [
        Submodular(order=2, reg=0, normalized=True, on=[0, 1, 2]),
        Matrix(LogDet(weight=2), on=[3, 4, 5]),
    ]
    mixed = Problem(leml.X, leml.triplets, blocks, loss="smooth_hinge")
    announce("Solving a mixed model")
    title = "A set function beside a LogDet matrix, on those features of wine"
    return [*cases, Case("mixed", title, _compare(mixed), WINE_FEATURES)]


def _compare(problem: Problem) -> Comparison:
    vanilla = FrankWolfe("vanilla", max_iter=1000)  # it would not reach 1e-6 in ten times that
    solvers: list[Any] = [
        name for name in ("ecos", "scs", "clarabel") if Conic(name).supports(problem)
    ]
    solvers += (
        [vanilla, "pairwise-fw", "corrective-fw"] if vanilla.supports(problem) else ["proximal"]
    )
    # Rehearse, so that the times leave out compilation and the import of cvxpy.
    with muted():
        compare(problem, solvers[-4:], max_iter=3)
    return compare(problem, solvers)


def prove(case: Case, folder: Path) -> Proof:
    """Write the tightest solution's proof, and check it in a process that has no packages."""
    best = min(case.comparison.solutions.values(), key=lambda solution: solution.gap)
    write_proof(case.comparison.problem, best, file := folder / f"{case.name}-proof.json")
    command = [sys.executable, "-I", "-S", checker.__file__, str(file.resolve())]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return Proof(str(file), done.returncode == 0, (done.stdout + done.stderr).strip())


def collapse() -> Collapse:
    """Fit LEML as its paper prints it, and with the defaults."""
    wine = load_wine()
    X = wine.data[:, [wine.feature_names.index(name) for name in WINE_FEATURES]]
    X, X_test, y, y_test = train_test_split(X, wine.target, stratify=wine.target, random_state=0)
    with muted(CollapsedMetricWarning):
        printed = LEML.paper(solver="highs", random_state=0).fit(X, y)
    default = LEML(random_state=0).fit(X, y)
    size = abs(printed.solution_.metric.f(range(X.shape[1])))
    return Collapse(size, printed.score(X_test, y_test), default.score(X_test, y_test))


def draw(case: Case, folder: Path) -> list[Path]:
    """Write the case's gaps, and its solvers' unit balls overlaid."""
    figure, axes = plots.subplots(ncols=2, width=plots.PAGE_WIDTH, sharey=True, pyplot=False)
    plots.plot_comparison(case.comparison, axes)
    figure.suptitle(case.title, fontsize=9)
    files = plots.save_figure(figure, folder / f"{case.name}-gaps.png", dpi=200)

    figure, ax = plots.subplots(height=3.6, pyplot=False)
    plane = _strongest_pair(case.comparison.best.metric)
    plots.plot_unit_balls(case.comparison, ax, features=plane, feature_names=case.feature_names)
    figure.suptitle(f"{case.name.upper()}: each solver's unit ball", fontsize=9)
    return files + plots.save_figure(figure, folder / f"{case.name}-unit-balls.png", dpi=200)


def _strongest_pair(metric: Any) -> list[int]:
    """The two features in whose plane the ball is least like a weighted Euclidean one."""
    if hasattr(metric, "values"):  # the first block sees the first columns
        pairs = metric.values[0].interactions()
    else:
        pairs = metric.f.interactions() if hasattr(metric, "f") else metric.matrix().toarray()
    return list(divmod(int(np.triu(abs(pairs), 1).argmax()), len(pairs)))
