"""Feasible sets as Frank-Wolfe sees them: products of convex hulls of atoms."""

from workbench.solvers.domains import leml, sclm  # noqa: F401  (they register their problems)
from workbench.solvers.domains.base import Block, Domain, domain_of

__all__ = ["Block", "Domain", "domain_of"]
