"""A first-order solver for LEML at high orders, where f is a table of 2^m values."""

from workbench.solvers.splitting.engine import Splitting

__all__ = ["Splitting"]
