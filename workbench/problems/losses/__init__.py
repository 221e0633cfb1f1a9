"""The losses ℓ(r) of a term's residual. A new one is a subclass of `Loss`."""

import copy
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from workbench import _checks
from workbench.problems.losses.base import Loss
from workbench.problems.losses.hinge import Hinge
from workbench.problems.losses.logistic import Logistic
from workbench.problems.losses.vetting import vet

LOSSES: Mapping[str, Loss] = MappingProxyType(
    {
        "hinge": Hinge(),
        "smooth_hinge": Hinge(width=1.0),
        "squared_hinge": Hinge(width=1.0, cap=np.inf),
        "logistic": Logistic(),
    }
)


def as_loss(loss: Any) -> Loss:
    """The loss of this name, or a private copy of a `Loss` that has passed its checks.

    Parameters
    ----------
    loss : str or Loss

    Returns
    -------
    Loss
    """
    if isinstance(loss, type) and issubclass(loss, Loss):
        raise ValueError(f"loss must be an object, not a class: pass {loss.__name__}().")
    if not isinstance(loss, Loss):
        return LOSSES[_checks.choice(loss, "loss", LOSSES)]
    if type(loss) not in (Hinge, Logistic):
        vet(loss := copy.deepcopy(loss))
        vars(loss)["_in_use"] = True
    return loss


def name_of(loss: Loss) -> str | None:
    """The name of a built-in loss.

    Parameters
    ----------
    loss : Loss

    Returns
    -------
    str or None
    """
    return next(
        (name for name, one in LOSSES.items() if type(one) is type(loss) and one == loss), None
    )


__all__ = ["LOSSES", "Hinge", "Logistic", "Loss", "as_loss", "name_of"]
