"""The block whose value is a set function."""

from workbench.blocks.submodular.atoms import Coverage
from workbench.blocks.submodular.block import Submodular
from workbench.blocks.submodular.table import TableWitness

__all__ = ["Coverage", "Submodular", "TableWitness"]
