"""How the weights of rows and classes become those of terms."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from workbench import _checks
from workbench._typing import Array
from workbench.estimators.comparisons import members

# A weight is outlying if it is so many times that of the row at this quantile.
OUTLYING, USUAL = 50, 0.95


def checked(sample_weight: Any, size: int, each: str) -> Array | None:
    if sample_weight is None:
        return None
    weights = _checks.numbers(np.asarray(sample_weight)[()], size, "sample_weight", each)
    if not weights.any():
        raise ValueError("sample_weight is all zero, so there is nothing to learn from.")
    return weights


def of_rows(
    given: Array | None, class_weight: Any, classes: Array, y: Array | None
) -> Array | None:
    """Each row's weight times its class's, in the unit that `normalised` gives."""
    weights = given
    if class_weight is not None:
        if y is None:
            raise ValueError("class_weight needs labels, and this fit has only comparisons.")
        given = np.ones(len(y)) if given is None else given
        weights = given * _of_classes(class_weight, classes, y, given)[y]
    if weights is None:
        return None
    if y is not None and len(np.unique(y[weights > 0])) < 2:
        raise ValueError("The weights leave at most one class. At least two are needed.")
    return normalised(weights, given)


def _of_classes(class_weight: Any, classes: Array, y: Array, given: Array) -> Array:
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(y, given)
        return np.divide(1.0, totals, out=np.zeros(len(totals)), where=totals > 0)
    found = compute_class_weight(class_weight, classes=classes, y=classes[y])
    return _checks.numbers(found, len(classes), "class_weight", "class")


def normalised(weights: Array, given: Array | None = None) -> Array:
    """The weights over their mean, which leaves out zeros and a few far heavier rows.

    Those would make all others count for next to nothing. They are told by the rows' own `given`
    weights, since a rare class is meant to be heavy.

    >>> normalised(np.array([2.0] * 99 + [1e6]))[[0, -1]].tolist()
    [1.0, 500000.0]
    """
    own = (weights if given is None else given)[weights > 0]
    is_usual = own <= OUTLYING * np.quantile(own, USUAL, method="lower")
    return weights / weights[weights > 0][is_usual].mean()


def of_terms(comparisons: Any, row_weights: Array) -> Array:
    """A term has its anchor's weight, or none if any of its rows has none."""
    weights = row_weights[members(comparisons)]
    return weights[:, 0] * weights.all(axis=1)


def counted(items: Any, row_weights: Array | None) -> Any:
    """Of one item per row, those whose rows have some weight."""
    if items is None or row_weights is None or row_weights.all():
        return items
    return items[row_weights > 0]
