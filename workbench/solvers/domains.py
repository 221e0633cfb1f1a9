"""The names by which a new kind of problem joins the solvers. They live in `workbench.domains`."""

from workbench.domains import Block, Domain, domain_of

__all__ = ["Block", "Domain", "domain_of"]
