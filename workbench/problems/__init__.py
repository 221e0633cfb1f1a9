"""What is minimised: the two problems, and the parts of their objectives. No solver code."""

from workbench.problems.atoms import Coverage, RankOne
from workbench.problems.base import TripletProblem
from workbench.problems.comparisons import PairTerms, pair_terms
from workbench.problems.hybrid import HybridProblem
from workbench.problems.leml import LEMLProblem
from workbench.problems.losses import Loss
from workbench.problems.regularisers import Regulariser
from workbench.problems.sclm import SCLMProblem
from workbench.problems.terms import Terms
from workbench.problems.triplets import neighbor_triplets, random_triplets

__all__ = [
    "Coverage",
    "HybridProblem",
    "LEMLProblem",
    "Loss",
    "PairTerms",
    "RankOne",
    "Regulariser",
    "SCLMProblem",
    "Terms",
    "TripletProblem",
    "neighbor_triplets",
    "pair_terms",
    "random_triplets",
]
