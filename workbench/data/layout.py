"""Matching a file's columns to the training file's by position, where either has no names."""

from collections.abc import Callable
from dataclasses import replace

from workbench.data.cells import is_number
from workbench.data.columns import LABEL_NAMES, Grid
from workbench.data.errors import DataError, quote, warn
from workbench.data.ids import count_row_names, is_index
from workbench.data.labels import measurement_in
from workbench.data.options import Options
from workbench.data.recipe import Recipe

Layout = list[str]  # a name for each of the file's columns


def align(grid: Grid, options: Options) -> Grid:
    """The grid under the names to go by."""
    recipe, wanted = options.recipe, options.columns
    if recipe and not (grid.named and (recipe.named or set(recipe.columns) <= set(grid.header))):
        return replace(grid, names=_by_position(grid, recipe))
    if wanted and not grid.named and len(wanted) == len(grid.names):
        words = [key for key in wanted if isinstance(key, str) and not key.lstrip("-").isdecimal()]
        if len(words) == len(grid.names) and set(words) != set(grid.names):
            return replace(grid, names=words)
    return grid


def _by_position(grid: Grid, recipe: Recipe) -> Layout:
    """The training file's names, with or without its label, dropped columns and row names."""
    width, used = len(grid.names), set(recipe.columns)
    n_index = count_row_names(grid) if grid.named else int(is_index(grid.cells(0)))
    layouts = _fitting(recipe, width)
    if n_index:
        index = [f"(row name {position})" for position in range(n_index)]
        layouts += [index + layout for layout in _fitting(recipe, width - n_index)]
    if not layouts:
        raise DataError(
            f"the file has {width} columns, which cannot be matched by name. {_remedy(recipe)}"
        )

    def spares_the_index(layout: Layout) -> bool:
        return used.isdisjoint(layout[:n_index])

    def suits_the_cells(layout: Layout) -> bool:
        return all(_suits(grid, at, layout[at], recipe) for at in in_doubt)

    if len(layouts) > 1:
        in_doubt = {at for layout in layouts for at, name in enumerate(layout) if name not in used}
        layouts = _prefer(layouts, suits_the_cells)
    may_be_wrong = grid.named or len(layouts) > 1
    # Without a header, a column that counts the rows may have been a feature in training too.
    if grid.named or recipe.layout not in layouts:
        layouts = _prefer(layouts, spares_the_index)
    if recipe.layout in layouts:
        layouts = [recipe.layout]

    if len({tuple(name in used for name in layout) for layout in layouts}) > 1:
        raise DataError(
            f"the file's {width} columns match those of the training file in more than one way. "
            f"{_remedy(recipe)}"
        )
    for written, name in zip(grid.header, layouts[0], strict=True):
        if written.casefold() in LABEL_NAMES and name in used:
            raise DataError(
                f"columns go by position, which would make {quote(written)} a feature. "
                f"Rename it if it is one. {_remedy(recipe)}"
            )
    if not grid.named and recipe.label in layouts[0]:
        at = layouts[0].index(recipe.label)
        if not _suits(grid, at, recipe.label, recipe):
            raise DataError(
                f"columns go by position, which would make the measurements of column {at} the "
                f"label. Does the file start with row numbers? {_remedy(recipe)}"
            )
    if may_be_wrong and not spares_the_index(layouts[0]):
        warn(
            f"The first column was taken as the feature {quote(layouts[0][0])}, though it looks "
            "like row names. If it is, save the file without them."
        )
    return layouts[0]


def _fitting(recipe: Recipe, width: int) -> list[Layout]:
    used = set(recipe.columns)
    layouts = [
        recipe.layout,
        [name for name in recipe.layout if name != recipe.label],
        [name for name in recipe.layout if name in used or name == recipe.label],
        [name for name in recipe.layout if name in used],
    ]
    return [list(one) for one in dict.fromkeys(map(tuple, layouts)) if len(one) == width]


def _prefer(layouts: list[Layout], test: Callable[[Layout], bool]) -> list[Layout]:
    return list(filter(test, layouts)) or layouts


def _suits(grid: Grid, position: int, name: str, recipe: Recipe) -> bool:
    """Whether a column holds what the training file's column of this name could."""
    cells = grid.cells(position)
    if name == recipe.label:
        return measurement_in(cells) is None
    present = set(cells) - set(recipe.missing_values)
    if name in recipe.categories:
        return not present or not present.isdisjoint(recipe.categories[name])
    return name not in recipe.columns or all(map(is_number, present))


def _remedy(recipe: Recipe) -> str:
    return (
        f"Give the file the {len(recipe.layout)} columns of the training file, or only its "
        f"{len(recipe.columns)} feature columns, in the same order."
    )
