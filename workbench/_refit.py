"""A fit either ends with a result, or leaves its model as it was."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from workbench._interrupts import Interrupted, listening

Fit = TypeVar("Fit", bound=Callable[..., Any])


class FitInterrupted(Interrupted):
    """Ctrl-C during `fit`, once there was a metric. The model is fitted with the best so far.

    Parameters
    ----------
    result : fitted model
        The model whose `fit` was called.

    Attributes
    ----------
    result, model : fitted model
        As given, under either name.
    """

    @property
    def model(self) -> Any:
        return self.result

    def _summary(self) -> str:
        return f"{self.result!r}, fitted with\n{self.result.solution_!r}"


def all_or_nothing(fit: Fit) -> Fit:
    """A fit that fails, or is interrupted before it has a result, keeps the earlier fit."""

    @wraps(fit)
    def guarded(model: Any, *args: Any, **options: Any) -> Any:
        before = dict(vars(model))
        try:
            with listening():
                return fit(model, *args, **options)
        except BaseException as error:
            if isinstance(error, FitInterrupted) and error.result is model:
                raise
            model.__dict__ = before
            if isinstance(error, KeyboardInterrupt):
                raise Interrupted from None
            raise

    return cast(Fit, guarded)
