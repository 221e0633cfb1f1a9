"""LEML's Figures 1 to 3, which illustrate definitions and need no results."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from workbench.experiments.figures.panels import panels
from workbench.metrics import CompositionalMetric, LocalAtoms, SetFunction
from workbench.plots import plot_hasse, plot_unit_ball, style

# Table 1: f({1}), f({2}), f({1, 2}).
TABLE_1 = ((0.5, 0.5, 1.0), (0.25, 0.25, 0.25), (0.2, 0.5, 0.7), (0.5, 0.5, 0.7))
DISCS = {"a": (-1.25, 0.75), "b": (-1.25, -0.75), "c": (1.15, 0.8), "d": (1.15, -0.8)}


def hasse() -> Figure:
    """The lattice of three features, with the path that one distance takes through it."""
    figure, (ax,) = panels(1, 1, 2.7)
    f = SetFunction.from_values([0, 0.5, 0.4, 0.8, 0.3, 0.7, 0.6, 1])
    plot_hasse(f, ax, pair=[[0, 0, 0], [2, 3, 1]])
    return figure


def unit_balls() -> Figure:
    """Euclidean and Mahalanobis balls, and those of the four set functions of Table 1."""
    tilted = CompositionalMetric([0.2, 0.2], [LocalAtoms(np.array([[1.0, -1.0]]), np.array([0.4]))])
    balls: dict[str, object] = {
        "Euclidean": CompositionalMetric.euclidean(2),
        "Mahalanobis": tilted,
    }
    for number, values in enumerate(TABLE_1, start=1):
        listed = ", ".join(f"{value:g}" for value in values)
        balls[f"$f_{number}$ = ({listed})"] = SetFunction.from_values([0, *values])
    figure, axes = panels(len(balls), 3, 2.0, sharex=True, sharey=True)
    for position, (ax, (name, metric)) in enumerate(zip(axes, balls.items(), strict=True)):
        color = style.look("Euclidean" if position < 2 else "LEML").color
        plot_unit_ball(metric, ax, color=color, extent=2.5)
        ax.set(title=name, xlabel="$x_1$", ylabel="$x_2$")
        ax.label_outer()
    return figure


def diminishing_returns() -> Figure:
    """f is the area that some discs cover. One more disc adds less to a larger set."""
    figure, axes = panels(2, 2, 1.7)
    x, y = np.meshgrid(*[np.linspace(-1, 1, 801)] * 2)
    for ax, names in zip(axes, ("ab", "abcd"), strict=True):
        new = x**2 + y**2 <= 1
        whole = new.sum()
        ax.add_patch(Circle((0, 0), 1, color=style.look("LEML").color, linewidth=0))
        for name in names:
            centre = DISCS[name]
            new &= (x - centre[0]) ** 2 + (y - centre[1]) ** 2 > 1
            ax.add_patch(Circle(centre, 1, color=style.LIGHT_GREY, linewidth=0))
            ax.add_patch(Circle(centre, 1, fill=False, color=style.GREY, lw=0.6, zorder=2))
            ax.text(1.2 * centre[0], 1.2 * centre[1], f"${name}$", ha="center", va="center")
        ax.add_patch(Circle((0, 0), 1, fill=False, color=style.look("LEML").color, zorder=3))
        ax.text(0, 0, "$i$", color="white", ha="center", va="center")
        subset = f"S_{{{','.join(names)}}}"
        gain = rf"$f({subset} \cup \{{i\}}) - f({subset})$ = {new.sum() / whole:.2f} discs"
        ax.set(xlim=(-2.4, 2.4), ylim=(-1.9, 1.9), aspect="equal", title=gain)
        ax.set_axis_off()
    return figure
