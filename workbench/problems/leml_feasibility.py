"""How far a set function is from LEML's feasible set, and a nearby function inside it."""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from workbench._typing import Array
from workbench.metrics import SetFunction, subsets
from workbench.problems.atoms import Coverage, coverage_atoms, coverage_terms

if TYPE_CHECKING:
    from workbench.problems.leml import LEMLProblem


def atom_weights(problem: "LEMLProblem", f: SetFunction) -> dict[Coverage, float]:
    """f, less the floor and any terms above the order, as weights on atoms."""
    terms = {T: a for T, a in f.coverage().items() if len(T) <= problem.effective_order}
    for i in range(problem.n_features):
        terms[i,] = terms.get((i,), 0.0) - problem.floor / problem.n_features
    return coverage_atoms(terms, rank_two=problem.family == "submodular")


def violation(problem: "LEMLProblem", f: SetFunction) -> float:
    m, order = problem.n_features, problem.effective_order
    whole = f(range(m))
    excess = [0.0, abs(whole - 1) if problem.normalized else whole - 1]
    if order < m:
        excess += [abs(weight) for subset, weight in f.coverage().items() if len(subset) > order]
    if problem.has_atoms:
        excess += [-weight for weight in atom_weights(problem, f).values()]
    else:
        values = f.values()
        excess += [-values.min(), values.max() - 1, *_pair_excess(values).values()]
        if problem.is_monotone:
            excess.append(problem.floor / m - _last_gains(values).min())
    return float(max(excess))


def repair(problem: "LEMLProblem", f: SetFunction) -> SetFunction:
    if problem.has_atoms:
        return _repair_atoms(problem, f)
    return SetFunction.from_values(repair_values(problem, f.values()))


def _repair_atoms(problem: "LEMLProblem", f: SetFunction) -> SetFunction:
    """Drop the atoms of negative weight, and rescale the rest."""
    m = problem.n_features
    atoms = {atom: weight for atom, weight in atom_weights(problem, f).items() if weight > 0}
    if problem.normalized and not atoms:
        return problem.euclidean_function()
    scale = _scale(problem, sum(atoms.values()))
    terms = coverage_terms({atom: scale * w for atom, w in atoms.items()}, m, problem.floor)
    return SetFunction.from_coverage(terms, m)


def repair_values(problem: "LEMLProblem", values: Array) -> Array:
    """Cut the order, add just enough of each pair's and feature's coverage, and rescale."""
    m = problem.n_features
    sizes = subsets.sizes(m)
    least = problem.floor / m * sizes
    values = values - values[0] - least
    if problem.effective_order < m:
        kept = sizes <= problem.effective_order
        values = subsets.zeta_transform(subsets.mobius_transform(values) * kept)

    # Covering {i, j} lowers that pair's second differences by 1 and leaves all others alone.
    added = np.zeros(1 << m)
    for (i, j), excess in _pair_excess(values).items():
        added[[1 << i, 1 << j, 1 << i | 1 << j]] += max(excess, 0.0) * np.array([1, 1, -1])
    values += subsets.zeta_transform(added)

    if problem.is_monotone:
        values += subsets.modular_table(np.maximum(-_last_gains(values), 0.0))
    else:
        values += sizes * np.max(-values[1:] / sizes[1:], initial=0.0)
    if problem.normalized and values.max() < 1e-4:
        return sizes / m
    return least + _scale(problem, values.max()) * np.maximum(values, 0.0)


def _scale(problem: "LEMLProblem", size: float) -> float:
    room = 1 - problem.floor
    return room / size if problem.normalized or size > room else 1.0


def _pair_excess(values: Array) -> dict[tuple[int, int], float]:
    pairs = combinations(range(subsets.table_features(values)), 2)
    return {pair: subsets.second_differences(values, *pair).max() for pair in pairs}


def _last_gains(values: Array) -> Array:
    """f(V) − f(V∖i) for each i."""
    return values[-1] - values[-1 - (1 << np.arange(subsets.table_features(values)))]
