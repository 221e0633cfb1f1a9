"""The gradient that a set function's oracle receives."""

from workbench._docstrings import complete
from workbench._typing import Array
from workbench.blocks.hull import Gradient
from workbench.blocks.submodular.cost import SetCost


@complete
class LovaszGradient(Gradient):
    """LEML's gradient: f ↦ reg·Σ_S f(S) + Σ_q weights_q·L_f(z_q)."""

    @property
    def z(self) -> Array:
        """|x − y|^power, features × pairs."""
        return self.hull.z

    @property
    def cost(self) -> SetCost:
        """The part that is not on the pairs."""
        return self.block.set_cost.plus(self.added or ())
