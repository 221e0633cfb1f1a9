"""The oracle of the shared diagonal (SCLM's Eq. 10): the most negative entry of the gradient."""

from workbench.domains.gradients import DiagonalGradient
from workbench.domains.oracles.base import Answer, ExactOracle, lowest


class DiagonalOracle(ExactOracle):
    def minimise(self, gradient: DiagonalGradient, count: int) -> Answer:
        values = gradient.problem.lambda_global * (gradient.diagonal() - gradient.errors)
        best = lowest(values, count)
        return Answer(best.tolist(), float(values[best[0]]))
