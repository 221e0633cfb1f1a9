"""cvxpy models that read like the papers' equations."""

from workbench.formulations.formulation import Formulation, formulate

__all__ = ["Formulation", "formulate"]
