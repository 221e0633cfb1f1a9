"""Figures of results. Each plot takes an `ax` and returns what it drew on. None of them solves."""

from workbench.plots.balls import plot_unit_ball, plot_unit_ball_3d, plot_unit_balls
from workbench.plots.gaps import plot_comparison, plot_gaps
from workbench.plots.style import (
    COLUMN_WIDTH,
    PAGE_WIDTH,
    look,
    looks,
    paper_style,
    plain,
    save_figure,
    subplots,
)

__all__ = [
    "COLUMN_WIDTH",
    "PAGE_WIDTH",
    "look",
    "looks",
    "paper_style",
    "plain",
    "plot_comparison",
    "plot_gaps",
    "plot_unit_ball",
    "plot_unit_ball_3d",
    "plot_unit_balls",
    "save_figure",
    "subplots",
]
