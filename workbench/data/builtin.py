"""The data sets that need no file of their own."""

from itertools import product

import numpy as np
from sklearn.datasets import load_digits

from workbench.data.dataset import Dataset

BALANCE_CREDIT = "R. S. Siegler (1976); donor T. Hume. UCI Machine Learning Repository"
BALANCE_TERMS = "Generated from its rule; no file is used"


def balance_scale() -> Dataset:
    """Every way to hang weights 1 to 5 at distances 1 to 5 on both arms of a scale.

    The class is the side with the greater weight x distance: L, R, or B for balanced.
    The rows are those of the UCI file, in its order.

    Returns
    -------
    Dataset
        625 rows of four features.

    Examples
    --------
    >>> balance_scale()
    <Dataset 'balance': 625 rows x 4 features, 3 classes (B: 49, L: 288, R: 288)>
    """
    X = np.array(list(product(range(1, 6), repeat=4)), dtype=np.float64)
    torque = X[:, 0] * X[:, 1] - X[:, 2] * X[:, 3]
    y = np.select([torque > 0, torque < 0], ["L", "R"], "B")
    names = ["left weight", "left distance", "right weight", "right distance"]
    return Dataset(X, y, names, "balance", BALANCE_CREDIT, BALANCE_TERMS)


def digits() -> Dataset:
    bunch = load_digits()
    return Dataset(
        bunch.data.astype(np.float64), bunch.target.astype(np.int64), bunch.feature_names
    )
