"""Files for other programs: proofs, exported problems, and the answers that come back."""

from workbench.checker import ProofError, Proven
from workbench.exchange.proofs import check_proof, write_proof

__all__ = ["ProofError", "Proven", "check_proof", "write_proof"]
