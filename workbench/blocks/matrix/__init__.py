"""The block whose value is a matrix."""

from workbench.blocks.matrix.block import Matrix

__all__ = ["Matrix"]
