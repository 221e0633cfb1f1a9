"""Files for other programs: proofs, exported problems, and the answers that come back."""

from workbench.checker import ProofError, Proven
from workbench.exchange.answers import read_answer
from workbench.exchange.problem_files import export, read_problem
from workbench.exchange.proofs import check_proof, write_proof

__all__ = [
    "ProofError",
    "Proven",
    "check_proof",
    "export",
    "read_answer",
    "read_problem",
    "write_proof",
]
