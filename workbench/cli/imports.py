"""Flags that name an object in a user's own module."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any


def imported(text: str, flag: str, example: str) -> tuple[str, Any]:
    """The name and the object of NAME=MODULE:OBJECT. A class or a function is called for it."""
    name, _, target = text.rpartition("=")
    module, _, attribute = target.partition(":")
    if not (name and module and attribute):
        raise ValueError(f"{flag} takes NAME=MODULE:CLASS, as in {example}; got {text!r}.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(import_module(module), attribute)
        return name, found() if callable(found) else found
    except (ImportError, AttributeError, TypeError) as error:
        raise ValueError(f"{flag} {text!r} cannot be used: {error}") from error


def by_name(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"The name {twice[0]!r} is given twice. Rename one.")
    return dict(pairs)
