"""Shows the docstrings that `workbench._docstrings.complete` writes when a class is made."""

from typing import Any

import griffe


class Completed(griffe.Extension):
    def on_class_instance(self, *, cls: griffe.Class, agent: Any, **others: Any) -> None:
        if any(one.callable_path.endswith("_docstrings.complete") for one in cls.decorators):
            cls.docstring.value = griffe.dynamic_import(cls.path).__doc__
