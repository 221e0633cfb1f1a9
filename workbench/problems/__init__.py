"""What is minimised, and the verifier that bounds its optimum. No solver code."""

from workbench.problems.certificate import AdditionsWitness, Certificate, FactorWitness
from workbench.problems.checking import check_block
from workbench.problems.comparisons import PairTerms, pair_terms
from workbench.problems.hybrid import HybridProblem
from workbench.problems.leml import LEMLProblem
from workbench.problems.losses import Loss
from workbench.problems.problem import Problem
from workbench.problems.sclm import SCLMProblem
from workbench.problems.terms import Terms
from workbench.problems.triplets import neighbor_triplets, random_triplets
from workbench.problems.verifier import Verifier

__all__ = [
    "AdditionsWitness",
    "Certificate",
    "FactorWitness",
    "HybridProblem",
    "LEMLProblem",
    "Loss",
    "PairTerms",
    "Problem",
    "SCLMProblem",
    "Terms",
    "Verifier",
    "check_block",
    "neighbor_triplets",
    "pair_terms",
    "random_triplets",
]
