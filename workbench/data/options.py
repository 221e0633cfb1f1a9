"""The arguments of `read_dataset`, checked once and handed to the readers."""

from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType

from workbench.data.errors import DataError
from workbench.data.recipe import Recipe

Key = str | int  # a column's name, or its position from 0


@dataclass(frozen=True)
class Options:
    label: Key | EllipsisType | None
    drop: list[Key]
    keep: list[Key]
    columns: list[Key] | None
    recipe: Recipe | None
    missing: str
    missing_values: frozenset[str]
    text: str
    categorical: list[Key]
    header: bool | None
    row_names: bool | None
    skip_rows: range | frozenset[int]
    delimiter: str | None
    decimal: str | None
    encoding: str | None
    sheet: Key | None
    variable: str | None
    label_file: Path | None
    names_file: Path | None
    transpose: bool | None

    def __post_init__(self) -> None:
        allowed = {
            "missing": ("error", "drop", "impute"),
            "text": ("error", "drop", "encode"),
            "decimal": (None, ".", ","),
            "header": (None, True, False),
            "row_names": (None, True, False),
        }
        for option, choices in allowed.items():
            value = getattr(self, option)
            # pandas' header=0 means the opposite of False, so the type has to match too.
            if not any(value == choice and isinstance(value, type(choice)) for choice in choices):
                raise DataError(f"{option}={value!r} is not one of {choices}.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise DataError(f"delimiter={self.delimiter!r} must be one character, such as ';'.")
        if self.recipe and (self.columns is not None or self.categorical or self.keep):
            raise DataError(
                "a recipe fixes the features: leave out columns=, keep= and categorical=."
            )

    @property
    def expected_names(self) -> set[str]:
        """Column names that the caller expects, and that therefore mark a header row."""
        keys = [self.label, *self.drop, *self.keep, *self.categorical, *(self.columns or ())]
        keys += self.recipe.layout if self.recipe else []
        return {key.casefold() for key in keys if isinstance(key, str)}
