"""The papers' figures and our own, drawn from saved tables. Nothing here fits or solves."""

from workbench.experiments.figures.build import FIGURES, Built, build_figures, draw_figure

__all__ = ["FIGURES", "Built", "build_figures", "draw_figure"]
