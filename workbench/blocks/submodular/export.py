"""A set function in standard form: its Möbius coefficients if they have a short form, or else its
values."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from workbench._typing import Array
from workbench.blocks.program import Form, Program, check_entries, named, numbered
from workbench.blocks.submodular import matrices
from workbench.metrics import subsets


def submodular_form(block: Any, label: str) -> Form:
    tag = label.removeprefix("f")  # which sets one block's names apart from another's
    return _in_coefficients(block, tag) if block.has_atoms else _in_values(block, tag)


def _in_values(block: Any, tag: str) -> Form:
    """f(∅) = 0 has no column, so each matrix loses its first."""
    m, order = block.n_features, block.effective_order
    above = np.flatnonzero(subsets.sizes(m) > order)
    low, high = matrices.value_box(m, block.normalized)

    def add_set(program: Program, start: int) -> None:
        check_entries((m * m << m) / 2 + (len(above) << order + 1))
        base, with_i, with_j, _ = matrices.elementary_corners(m).T
        i, j = (np.log2(corner - base).astype(int) for corner in (with_i, with_j))
        squares = named(f"submodular{tag}", np.column_stack([i, j, base]).tolist())
        program.add_rows(squares, {start: matrices.elementary_rows(m)[:, 1:]}, upper=0.0)
        if block.monotone:
            gains = {start: matrices.last_gain_rows(m)[:, 1:]}
            program.add_rows(numbered(f"monotone{tag}", m), gains, lower=block.floor / m)
        if len(above):
            names = named(f"order{tag}", map(subsets.subset_of, above))
            program.add_rows(names, {start: matrices.order_rows(m, order)[:, 1:]}, 0.0, 0.0)

    return Form(
        named(f"f{tag}", map(subsets.subset_of, range(1, 1 << m))),
        lambda x: np.r_[0.0, x],
        {"c": block.set_cost.table()[1:], "lower": low[1:], "upper": high[1:]},
        entries=2 * m * block.data.n_pairs,
        design=lambda: matrices.value_design(block.squared_differences())[:, 1:],
        add_set=add_set,
    )


def _in_coefficients(block: Any, tag: str) -> Form:
    check_entries(2**block.effective_order * block.n_parameters)
    sets = list(subsets.subsets_up_to(range(block.n_features), block.effective_order))
    return Form(
        named(f"mu{tag}", sets),
        lambda x: dict(zip(sets, x.tolist(), strict=True)),
        {"c": block.set_cost.of_coefficients(sets)},
        entries=block.data.n_pairs * len(sets),
        design=lambda: matrices.mobius_design(block.squared_differences(), sets),
        add_set=partial(_add_short_form, block, sets, tag),
    )


def _add_short_form(block: Any, sets: list[Any], tag: str, program: Program, start: int) -> None:
    m, order = block.n_features, block.effective_order
    whole = {start: np.ones((1, len(sets)))}
    program.add_rows([f"whole{tag}"], whole, 1.0 if block.normalized else -np.inf, 1.0)
    gains = {start: matrices.containment(sets[:m], sets)}
    program.add_rows(numbered(f"monotone{tag}", m), gains, lower=block.floor / m)
    by_size = {size: [T for T in sets if len(T) == size] for size in range(2, order + 1)}
    if block.family == "coverage" or order == 2:  # a(T) = (−1)^(|T|+1)·Σ_{U ⊇ T} μ(U) ≥ 0
        for size, own in by_size.items():
            weights = (-1) ** (size + 1) * matrices.containment(own, sets)
            program.add_rows(named(f"coverage{tag}", own), {start: weights}, lower=0.0)
    elif order == 3:  # μ(ij) + Σ_k max(0, μ(ijk)) ≤ 0
        (pairs, triples), each = by_size.values(), sparse.eye_array
        positive = program.add_columns(named(f"positive{tag}", triples), lower=0.0)
        parts: dict[int, Array] = {start + m + len(pairs): each(len(triples))}
        program.add_rows(
            named(f"above{tag}", triples), parts | {positive: -each(len(triples))}, upper=0.0
        )
        parts = {start + m: each(len(pairs)), positive: matrices.containment(pairs, triples)}
        program.add_rows(named(f"submodular{tag}", pairs), parts, upper=0.0)
