"""The oracle of the shared diagonal (SCLM's Eq. 10): the most negative entry of the gradient."""

from workbench.solvers.oracles.base import Answer, ExactOracle, lowest
from workbench.solvers.oracles.gradients import DiagonalGradient


class DiagonalOracle(ExactOracle):
    def minimise(self, gradient: DiagonalGradient, count: int) -> Answer:
        values = gradient.problem.lambda_global * gradient.diagonal()
        best = lowest(values, count)
        return Answer(best.tolist(), float(values[best[0]]))
