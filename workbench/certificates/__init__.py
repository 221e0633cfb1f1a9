"""The verifier: the one place where bounds on an optimum come from. Solvers only propose."""

from workbench.certificates import hybrid, leml, sclm  # noqa: F401  (they register their problems)
from workbench.certificates.certificate import AdditionsWitness, Certificate
from workbench.certificates.feasible_set import FeasibleSet, feasible_set_of
from workbench.certificates.sclm import FactorWitness
from workbench.certificates.verifier import Verifier
from workbench.domains.table import TableWitness

__all__ = [
    "AdditionsWitness",
    "Certificate",
    "FactorWitness",
    "FeasibleSet",
    "TableWitness",
    "Verifier",
    "feasible_set_of",
]
