"""`check_block`."""

import numpy as np

from workbench import _checks
from workbench._typing import Rows
from workbench.blocks import Block
from workbench.blocks.contract import check_contract
from workbench.problems.problem import Problem

TRIPLETS, TRIES = 60, 12


def check_block(block: Block, X: Rows) -> None:
    """Test a block of your own against its contract, on random pairs of these rows.

    It tries the methods against each other: that `repair` meets `violations`, that `measure` is a
    linear and symmetric distance, that no feasible value goes below `minimum`, and that `atoms`,
    `prox` and `conic` agree with those. That catches slips, and proves nothing.

    Parameters
    ----------
    block : Block
    X : array or sparse matrix of shape (n, p)
        Rows like those that it will see.

    Raises
    ------
    ValueError
        It names the first promise that the block breaks.
    """
    if not isinstance(block, Block) or block.is_built_in:
        raise TypeError(
            f"check_block takes an object of your own subclass of Block; got {block!r}."
        )
    if (n_rows := _checks.as_matrix(X).shape[0]) < 3:
        raise ValueError(f"check_block needs three or more rows; X has {n_rows}.")
    rng = np.random.default_rng(0)
    triplets = [rng.choice(n_rows, 3, replace=False) for _ in range(TRIPLETS)]
    regions = None if block.region is None else [block.region] * n_rows
    check_contract(Problem(X, triplets, [block], regions=regions).blocks[0], TRIES)
