"""Feasible sets as products of convex hulls of atoms, each with an exact oracle.

Frank-Wolfe moves over them, and the verifier takes its minimum over them.
"""

from workbench.domains import leml, sclm  # noqa: F401  (they register their problems)
from workbench.domains.base import Block, Domain, domain_of

__all__ = ["Block", "Domain", "domain_of"]
