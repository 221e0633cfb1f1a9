"""A slider through the iterations of a Frank-Wolfe run."""

from collections.abc import Sequence
from typing import Any

from workbench.blocks import Coverage, RankOne
from workbench.blocks.workspace import Workspace
from workbench.explorers.base import WIDTH, Explorer, Rows
from workbench.explorers.player import Player
from workbench.explorers.recording import Recording, record_run
from workbench.explorers.sample import Sample
from workbench.plots import look, plain, plot_gaps, style
from workbench.plots._inputs import names_of
from workbench.plots.gaps import certified_gaps
from workbench.problems import LEMLProblem, SCLMProblem
from workbench.solvers import Solver

MAX_BARS = 8
MAX_LABEL = 30


class FrankWolfeExplorer(Explorer):
    """The ball, the heaviest atoms and the gap at each iteration of one recorded run.

    The controls are `iteration`, and `region` if there are several. A play button and a slider
    visit each of the first 40 iterations, and then take longer strides. The box takes any number.

    Parameters
    ----------
    problem : LEMLProblem or SCLMProblem, optional
        By default, SCLM on scikit-learn's wines.
    solver : str or FrankWolfe, default "pairwise-fw"
        A Frank-Wolfe solver, or its name.
    feature_names : sequence of str, optional
        One name per feature.
    features : pair of int or str, default (0, 1)
        The plane of the ball, by number or name. With more than two features, the controls
        `across` and `up` change it.
    **options : dict
        Passed to `record_run`, such as `tol` or `max_iter`.

    Attributes
    ----------
    problem : LEMLProblem or SCLMProblem
        The problem that was solved.
    run : Recording
        The solution and the iterates.
    atoms : dict of str to float
        The weights of the current iterate's atoms by name, largest first.
    player : Player
        The play `button`, the `slider`, and the iterations that are their `stops`.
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

    problem: LEMLProblem | SCLMProblem
    run: Recording
    atoms: dict[str, float]

    def __init__(
        self,
        problem: LEMLProblem | SCLMProblem | None = None,
        solver: str | Solver = "pairwise-fw",
        *,
        feature_names: Sequence[str] | None = None,
        features: Sequence[int | str] = (0, 1),
        **options: Any,
    ) -> None:
        if problem is None:
            sample = Sample.of()
            problem = SCLMProblem(sample.X, sample.triplets, None, 0.2, 0.2, floor=0.02)
            feature_names = sample.feature_names
        if not isinstance(problem, LEMLProblem | SCLMProblem):
            raise TypeError(
                f"problem must be a LEMLProblem or an SCLMProblem; got {type(problem).__name__}."
            )
        boxes = [(0.08, 0.22, 0.24, 0.74), (0.36, 0.22, 0.27, 0.7), (0.73, 0.22, 0.25, 0.7)]
        super().__init__(names_of(feature_names, problem.n_features), features, boxes)
        self.problem, self.run = problem, record_run(problem, solver, **options)
        self._work = Workspace(problem)
        self._gaps = certified_gaps(self.run.solution)
        plot_gaps(self.run.solution, "iteration", self.axes[2])
        self.axes[2].minorticks_off()
        (self._cursor,) = self.axes[2].plot([], [], "o", color=style.BLACK, clip_on=False)
        self.axes[1].set(xlabel="weight of each atom", yticks=[], ylim=(MAX_BARS - 0.4, -0.8))
        last = len(self.run.metrics) - 1
        self._add("iteration", "BoundedIntText", "iteration", max=last, layout={"width": "170px"})
        self.player = Player(self._widgets, self.controls["iteration"])
        self.player.widget.layout.max_width = f"{WIDTH}px"
        if isinstance(problem, SCLMProblem) and problem.n_regions > 1:
            labels = [(str(label), label) for label in problem.region_labels.tolist()]
            self._add("region", "Dropdown", "region", options=labels)
        self._start(iteration=self.player.widget)

    def _update(self) -> Rows:
        k = self["iteration"]
        metric, record = self.run.metrics[k], self.run.solution.history[k]
        region = self["region"] if "region" in self.controls else None
        color = look(self.run.solution.solver).color
        errors = self._draw_ball(metric, region=region, color=color)
        self.atoms = self._weights(metric, region)
        self._draw_atoms(color)
        self._cursor.set_data([record.iteration], [self._gaps[k]])
        return [
            *errors,
            ("certificate", f"{record.bound:.8g} ≤ optimum ≤ {record.objective:.8g}"),
            ("relative gap", f"{self._gaps[k]:.1e} for the best point so far"),
            ("in use", f"{record.atoms:,} atoms, {record.active_triplets:,} active triplets"),
        ]

    def _weights(self, metric: Any, region: Any) -> dict[str, float]:
        """The weights of the region's and the shared atoms, largest first."""
        if self.problem.has_atoms:
            hulls = zip(self._work.hulls, self._work.decompose(metric), strict=True)
            weights = {
                atom: weight
                for hull, combination in hulls
                if region is None or hull.block.region in (None, region)
                for atom, weight in combination.items()
            }
        else:  # the atoms are whole functions with no short name, so show what they add up to
            weights = {Coverage(T): weight for T, weight in metric.f.coverage().items()}
        named: dict[str, float] = {}
        for atom, weight in sorted(weights.items(), key=lambda item: -abs(item[1])):
            if abs(weight) > 1e-9:
                name = self._name(atom)
                named[f"{name} ({len(named) + 1})" if name in named else name] = float(weight)
        return named

    def _name(self, atom: Any) -> str:
        if not isinstance(atom, Coverage | RankOne):
            return f"{self.feature_names[atom]} (shared)"
        names = [self.feature_names[i] for i in atom.features]
        if isinstance(atom, Coverage):
            return f"{'max' if atom.rank == 1 else 'top two'}({', '.join(names)})"
        if atom.is_dominant:
            return (" + " if atom.coefficients[0] == atom.coefficients[-1] else " − ").join(names)
        return f"vector, most on {max(zip(map(abs, atom.coefficients), names, strict=True))[1]}"

    def _draw_atoms(self, color: str) -> None:
        ax, shown = self.axes[1], list(self.atoms.items())[:MAX_BARS]
        self._erase(ax)
        weights = [weight for _, weight in shown]
        ax.barh([row + 0.2 for row in range(len(shown))], weights, 0.3, color=color)
        for row, (name, _) in enumerate(shown):
            label = name if len(name) <= MAX_LABEL else name[: MAX_LABEL - 1] + "…"
            ax.text(
                0.02, row - 0.04, plain(label), size="small", transform=ax.get_yaxis_transform()
            )
        if not shown:
            ax.text(0.5, 0.5, "no atom yet", ha="center", color=style.GREY, transform=ax.transAxes)
        ax.set_xlim(min([0, *weights]), max([1, *weights]))
