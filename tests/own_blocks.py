"""Distances and a block as a user would write them."""

from dataclasses import dataclass

import numpy as np

import workbench as wb


def cityblock(A, B):
    return np.abs(A - B).sum(axis=1)


def canberra(A, B):
    return (np.abs(A - B) / (1 + np.abs(A) + np.abs(B))).sum(axis=1)


def squares(X):
    return X * X


@dataclass
class Roots(wb.Block):
    """d = Σ_k w_k·√|z_k| on the simplex Σ w ≤ bound. Its ball is not convex."""

    bound: float = 1.0
    on: object = None

    def measure(self, value, A, B):
        return (np.sqrt(np.abs(A - B)) * value).sum(axis=1)

    def origin(self):
        return np.zeros(self.data.n_columns)

    def repair(self, value):
        value = np.maximum(value, 0)
        return value * min(1, self.bound / (value.sum() or 1))

    def violations(self, value):
        return {"sign": -value.min(), "bound": value.sum() - self.bound}

    def minimum(self, weights):
        return self.bound * min(0, (weights @ self.design).min())

    def atoms(self, weights, count):
        slopes = weights @ self.design
        return [self.bound * (slopes.min() < 0) * np.eye(len(slopes))[slopes.argmin()]]
