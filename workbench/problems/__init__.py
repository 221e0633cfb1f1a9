"""What is minimised, and the verifier that bounds its optimum. No solver code."""

from workbench.problems.certificate import (
    AdditionsWitness,
    Certificate,
    FactorWitness,
    ListedWitness,
)
from workbench.problems.checking import check_block
from workbench.problems.comparisons import PairTerms, pair_terms
from workbench.problems.hybrid import HybridProblem
from workbench.problems.impostors import Impostors, all_impostors
from workbench.problems.leml import LEMLProblem
from workbench.problems.lmnn import LMNNProblem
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
    "Impostors",
    "LEMLProblem",
    "LMNNProblem",
    "ListedWitness",
    "Loss",
    "PairTerms",
    "Problem",
    "SCLMProblem",
    "Terms",
    "Verifier",
    "all_impostors",
    "check_block",
    "neighbor_triplets",
    "pair_terms",
    "random_triplets",
]
