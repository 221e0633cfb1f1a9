"""Objects that are their constructor's arguments, so that any of those can be changed by its path.

A path joins names and list positions by two underscores, as in scikit-learn: `0__reg__bound`.
"""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self


class Options:
    """Keeps each argument of its constructor under the same name, as a dataclass does."""

    is_final: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        """A built-in class has its own bounds and solvers, which no override would reach."""
        super().__init_subclass__(**options)
        if cls.is_final and not cls.__module__.startswith("workbench."):
            raise TypeError(
                f"{cls.__name__} cannot subclass a built-in block or regulariser, since solvers "
                "and certificates would ignore its methods. Subclass wb.Block, add a penalty with "
                "wb.extend, or write a function that returns the block."
            )

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's arguments."""
        names = inspect.signature(type(self)).parameters
        if missing := [name for name in names if not hasattr(self, name)]:
            raise TypeError(
                f"{type(self).__name__} must keep its argument as self.{missing[0]}, so that it "
                "can be copied. A dataclass does that."
            )
        return {name: getattr(self, name) for name in names}

    def replace(self, **changes: Any) -> Self:
        """A copy with other options. `reg__bound=2` changes an option of an option."""
        return type(self)(**changed(self.options, changes, type(self).__name__))

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        shown = {name: _brief(value) for name, value in self.options.items()}
        own = (f"{n}={text}" for n, text in shown.items() if text != _brief(defaults[n].default))
        return f"{type(self).__name__}({', '.join(own)})"


def changed(options: Mapping[str, Any], changes: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """The options, with a new value at each path."""
    result, deeper = dict(options), defaultdict[str, dict[str, Any]](dict)
    for path, value in changes.items():
        name, _, rest = path.partition("__")
        if name not in options:
            raise ValueError(f"{name!r} is not an option of {owner}; choose from {tuple(options)}.")
        if rest:
            deeper[name][rest] = value
        else:
            result[name] = value
    for name, own in deeper.items():
        item, first = result[name], next(iter(own))
        if isinstance(item, Options):
            result[name] = item.replace(**own)
        elif inside := _inside(item):
            result[name] = list(changed(inside, own, name).values())
        else:
            raise ValueError(
                f"The {name} of {owner} is {_brief(item)}, which has no option {first!r}. "
                f"Change {name} as a whole."
            )
    return result


def paths(options: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each path that `changed` takes, with its present value."""
    for name, item in options.items():
        yield name, item
        yield from ((f"{name}__{rest}", value) for rest, value in paths(_inside(item)))


def _inside(item: Any) -> dict[str, Any]:
    if isinstance(item, Options):
        return item.options
    is_nested = isinstance(item, list | tuple) and all(isinstance(one, Options) for one in item)
    return {str(k): one for k, one in enumerate(item)} if is_nested else {}


def _brief(value: Any) -> str:
    """Short, and the same in every process."""
    if getattr(value, "shape", ()):
        return f"<{' × '.join(map(str, value.shape))} array>"
    if isinstance(value, list | tuple):
        return f"[{', '.join([*map(_brief, value[:8]), *['...'] * (len(value) > 8)])}]"
    if isinstance(value, float):
        return f"{value:g}"
    return getattr(value, "__name__", None) or repr(value)
