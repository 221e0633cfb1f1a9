"""What is minimised: the two problems, their losses and their triplets. No solver code."""

from workbench.problems.atoms import Coverage, RankOne
from workbench.problems.base import TripletProblem
from workbench.problems.leml import LEMLProblem
from workbench.problems.sclm import SCLMProblem
from workbench.problems.triplets import neighbor_triplets, random_triplets

__all__ = [
    "Coverage",
    "LEMLProblem",
    "RankOne",
    "SCLMProblem",
    "TripletProblem",
    "neighbor_triplets",
    "random_triplets",
]
