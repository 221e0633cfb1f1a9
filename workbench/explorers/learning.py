"""Sliders for a problem's options, each move answered by a warm-started solve."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from workbench import _checks, _display
from workbench._warnings import muted
from workbench.explorers.base import Explorer, Rows
from workbench.explorers.sample import N_NEIGHBORS, Sample
from workbench.plots import look, plot_importances
from workbench.problems import LEMLProblem, Problem, SCLMProblem
from workbench.solvers import CollapsedMetricWarning, Solution, solve

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike
    from scipy.sparse import sparray, spmatrix

    from workbench.data import Dataset

METHODS = ("LEML", "SCLM")
MAX_ORDER = 3  # higher orders need a table of 2^m values, which no slider can wait for
TOLERANCE = 1e-5


class LearningExplorer(Explorer):
    """The ball, the certificate and the accuracy of LEML or SCLM, as their options move.

    The controls are `method`, `order` (LEML's ξ), `budget` (SCLM's λ, both global and local),
    `margin` and `floor`.

    Parameters
    ----------
    X : array-like, sparse matrix or Dataset, optional
        The rows. A `Dataset` brings its labels and names. By default, scikit-learn's wines.
    y : array-like of shape (n,), optional
        One class label per row.
    method : {"LEML", "SCLM"}, default "LEML"
        The method to start with.
    feature_names : sequence of str, optional
        One name per feature. By default those that `X` has.
    features : pair of int or str, default (0, 1)
        The plane of the ball, by number or name. With more than two features, the controls
        `across` and `up` change it.
    max_rows : int, default 400
        Larger data are sampled down to this. 30% of the rows are held out.
    max_time : float, default 2.0
        The seconds after which a solve stops, with the certificate that it has by then.
    random_state : int, numpy.random.Generator or None, default 0
        Seeds the choice of rows.

    Attributes
    ----------
    problem : LEMLProblem or SCLMProblem
        The problem that the controls describe, on the scaled sample.
    solution : Solution
        Its solution.
    sample : Sample
        The scaled rows `X` and `X_test`, their labels `y` and `y_test`, and the `triplets`.
    controls : dict of str to ipywidgets.Widget
        The input widgets by name. `set` moves them from code.
    report : dict of str to str
        The rows of text under the picture, by heading.
    figure : matplotlib.figure.Figure
        The figure as last drawn, which `save_figure` can write.
    widget : ipywidgets.VBox
        The controls, picture and report, for a layout of your own. A saved notebook keeps a
        picture only where the explorer itself was displayed.
    """

    problem: Problem
    solution: Solution

    def __init__(
        self,
        X: "ArrayLike | sparray | spmatrix | Dataset | None" = None,
        y: "ArrayLike | None" = None,
        *,
        method: Literal["LEML", "SCLM"] = "LEML",
        feature_names: Sequence[str] | None = None,
        features: Sequence[int | str] = (0, 1),
        max_rows: int = 400,
        max_time: float = 2.0,
        random_state: "int | Generator | None" = 0,
    ) -> None:
        _checks.choice(method, "method", METHODS)
        self._max_time = _checks.number(max_time, "max_time", positive=True)
        self.sample = Sample.of(X, y, feature_names, max_rows, random_state)
        boxes = [(0.08, 0.22, 0.3, 0.74), (0.6, 0.22, 0.37, 0.74)]
        super().__init__(self.sample.feature_names, features, boxes)
        self._euclidean = self.sample.accuracy()
        self._latest: dict[str, Solution] = {}
        highest = min(MAX_ORDER, len(self.feature_names))
        self._add("method", "Dropdown", "method", options=METHODS, value=method)
        self._add("order", "IntSlider", "ξ (LEML)", value=2, min=1, max=highest)
        self._add("budget", "FloatLogSlider", "λ (SCLM)", value=1, min=-2, max=2, step=0.1)
        self._add("margin", "FloatLogSlider", "margin", value=1, min=-1, max=2, step=0.1)
        self._add("floor", "FloatSlider", "floor", value=0.1, min=0, max=1, step=0.05)
        self._start()

    def _problem(self) -> Problem:
        data = (self.sample.X, self.sample.triplets)
        shared = {"margin": self["margin"], "floor": self["floor"], "loss": "smooth_hinge"}
        if self["method"] == "LEML":
            return LEMLProblem(*data, order=self["order"], reg=0, normalized=True, **shared)
        budget = self["budget"]
        return SCLMProblem(*data, lambda_global=budget, lambda_local=budget, **shared)

    def _update(self) -> Rows:
        method = self["method"]
        self.controls["order"].disabled = method != "LEML"
        self.controls["budget"].disabled = method != "SCLM"
        self._erase(self.axes[1])
        self.problem = self._problem()
        with muted(CollapsedMetricWarning):  # the report has it as a note
            self.solution = self._latest[method] = solve(
                self.problem,
                "corrective-fw",
                TOLERANCE,
                warm_start=self._latest.get(method),
                max_time=self._max_time,
                progress=False,
            )
        metric = self.solution.metric
        errors = self._draw_ball(metric, color=look(method).color)
        plot_importances(metric, self.axes[1], feature_names=self.feature_names, top=10)
        self.axes[1].locator_params(axis="x", nbins=4)
        accuracy = (
            f"{self.sample.accuracy(metric):.1%} by {N_NEIGHBORS}-NN on "
            f"{len(self.sample.y_test)} held-out rows (Euclidean: {self._euclidean:.1%})"
        )
        rows = [("status", str(self.solution.status)), *_display.certificate_rows(self.solution)]
        notes = [("note", " ".join(self.solution.notes))] if self.solution.notes else []
        return [*errors, *rows, ("accuracy", accuracy), *notes]
