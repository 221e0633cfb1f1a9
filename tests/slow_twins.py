"""Slow and obvious versions of what the package computes quickly. None calls the package."""

from itertools import combinations, pairwise

import numpy as np
from scipy import sparse


def dense(X):
    return X.toarray() if sparse.issparse(X) else np.asarray(X, dtype=np.float64)


def mask(subset):
    return sum(1 << int(i) for i in subset)


def all_subsets(m):
    """Every subset of m features, in the order of their bit masks."""
    return [tuple(i for i in range(m) if s >> i & 1) for s in range(1 << m)]


def subsets_up_to(m, order):
    return [T for size in range(1, order + 1) for T in combinations(range(m), size)]


def coverage_values(weights, m):
    """f(S) = Σ a(T) over the sets T that meet S."""
    return np.array(
        [sum(a for T, a in weights.items() if set(T) & set(S)) for S in all_subsets(m)], dtype=float
    )


def mobius_matrix(m):
    """The matrix that takes f to μ(T) = Σ_{S ⊆ T} (−1)^|T∖S| f(S)."""
    sets = range(1 << m)
    return np.array([[(-1.0) ** (T ^ S).bit_count() * (S & T == S) for S in sets] for T in sets])


def lovasz_row(z):
    """The coefficients of L_f(z) on f's values: the integral of f({z ≥ t}) over t."""
    row, levels = np.zeros(1 << len(z)), sorted(set(z))
    row[-1] = levels[0]
    for below, level in pairwise(levels):
        row[mask(np.flatnonzero(z >= level))] += level - below
    return row


def lovasz(values, z):
    return float(lovasz_row(np.asarray(z, dtype=float)) @ values)


def lovasz_distances(values, A, B, power=2):
    return np.array(
        [[lovasz(values, np.abs(a - b) ** power) for b in dense(B)] for a in dense(A)]
    ) ** (1 / power)


def quadratic_distances(M, A, B):
    differences = dense(A)[:, None] - dense(B)
    return np.sqrt(np.einsum("abi,ij,abj->ab", differences, M, differences, optimize=True))


def atom_matrix(atoms):
    """Σ_a w_a·v_a v_aᵀ."""
    vectors = dense(atoms.vectors)
    return vectors.T @ np.diag(atoms.weights) @ vectors


def nearest(distances, k):
    """Each row's k smallest entries and their columns, with ties going to the lower column."""
    columns = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, columns, axis=1), columns


def neighbor_triplets(distances, y, n_friends, n_impostors, regions=None):
    triplets = []
    for i, row in enumerate(distances):
        ranked = [
            j
            for j in np.argsort(row, kind="stable").tolist()
            if j != i and (regions is None or regions[j] == regions[i])
        ]
        friends = [j for j in ranked if y[j] == y[i]][:n_friends]
        impostors = [k for k in ranked if y[k] != y[i]][:n_impostors]
        triplets += [[i, j, k] for j in friends for k in impostors]
    return triplets


def submodular_excess(values):
    """The most by which f(A ∪ B) + f(A ∩ B) exceeds f(A) + f(B)."""
    A, B = np.indices((len(values), len(values)))
    return (values[A | B] + values[A & B] - values[A] - values[B]).max()


def monotone_excess(values):
    """The most by which f(A) exceeds f(B) for A ⊆ B."""
    A, B = np.indices((len(values), len(values)))
    return (values[A] - values[B])[A & B == A].max()


def loss(residuals, name):
    """The total hinge, or the total of SCLM's Eq. 5."""
    if name == "hinge":
        return sum(max(r, 0.0) for r in residuals)
    return sum(0.0 if r <= 0 else r * r / 2 if r <= 1 else r - 0.5 for r in residuals)


def outer_sum(vectors, weights):
    """Σ_q weights[q]·v_q v_qᵀ."""
    total = np.zeros((vectors.shape[1], vectors.shape[1]))
    for v, weight in zip(vectors, weights, strict=True):
        total += weight * np.outer(v, v)
    return total


def walsh_matrix(m):
    sets = range(1 << m)
    return np.array([[(-1.0) ** (S & T).bit_count() for S in sets] for T in sets])
