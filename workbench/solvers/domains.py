"""The names by which a new kind of problem joins the solvers. They live in `workbench.domains`."""

import sys

from workbench.domains import Block, Domain, base, domain_of

sys.modules[f"{__name__}.base"] = base  # where released problems import it from

__all__ = ["Block", "Domain", "domain_of"]
