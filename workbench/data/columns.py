"""Finding the label and the features among a file's columns."""

from collections import Counter
from collections.abc import Sequence
from numbers import Integral

from workbench.data.cells import tidy
from workbench.data.errors import DataError, listing, quote, warn
from workbench.data.options import Key, Options
from workbench.data.recipe import Recipe

LABEL_NAMES = frozenset({"class", "label", "labels", "target"})


def numbered(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def distinct_names(cells: Sequence[str]) -> list[str]:
    """One usable name per column: blanks get their position, and repeats a number."""
    names = [" ".join(cell.split()) or f"x{position}" for position, cell in enumerate(cells)]
    taken = set(names)
    seen: Counter[str] = Counter()
    renamed = []
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            names[position] = f"{name} ({seen[name]})"
            renamed.append(names[position])
    if renamed:
        warn(f"Some columns share a name. The repeats are now called {listing(renamed)}.")
    return names


def find(names: Sequence[str], keys: Sequence[Key]) -> list[int]:
    """The position of each key. Letter case counts only where it tells two names apart."""
    if not keys:
        return []
    exact = {name: position for position, name in enumerate(names)}
    folded = {name.casefold(): position for position, name in enumerate(names)}
    spellings = Counter(name.casefold() for name in names)
    claimed = {exact[key] for key in keys if isinstance(key, str) and key in exact}

    def position_of(key: Key) -> int | None:
        if isinstance(key, Integral) and not isinstance(key, bool):
            return int(key) % len(names) if -len(names) <= int(key) < len(names) else None
        if key in exact:
            return exact[str(key)]
        name = " ".join(tidy(str(key)).split()).casefold()
        return folded[name] if spellings[name] == 1 and folded[name] not in claimed else None

    found = [position_of(key) for key in keys]
    absent = [key for key, position in zip(keys, found, strict=True) if position is None]
    if absent:
        raise DataError(
            f"no column {listing(absent)}. The file's columns, at positions 0 to "
            f"{len(names) - 1}, are {listing(names)}."
        )
    return [position for position in found if position is not None]


def pick(names: Sequence[str], keys: Sequence[Key]) -> list[int]:
    """`find`, where a typed number such as "3" that is no column's name is a position."""
    known = set(names)
    return find(
        names,
        [
            int(key)
            if isinstance(key, str) and key not in known and key.removeprefix("-").isdecimal()
            else key
            for key in keys
        ],
    )


def align(names: list[str], named: bool, options: Options) -> list[str]:
    """The names to go by. Where either file has none, columns are matched by their count."""
    recipe, wanted = options.recipe, options.columns
    if recipe and not (named and (recipe.named or set(recipe.columns) <= set(names))):
        return _layout(recipe, len(names))
    if wanted and not named and len(wanted) == len(names):
        words = [key for key in wanted if isinstance(key, str) and not key.lstrip("-").isdecimal()]
        if len(words) == len(names) and set(words) != set(names):
            return words
    return names


def _layout(recipe: Recipe, width: int) -> list[str]:
    used = set(recipe.columns)
    layouts = [
        recipe.layout,
        [name for name in recipe.layout if name != recipe.label],
        [name for name in recipe.layout if name in used or name == recipe.label],
        [name for name in recipe.layout if name in used],
    ]
    fitting = [layout for layout in layouts if len(layout) == width]
    if not fitting:
        raise DataError(
            f"the file has {width} columns, which cannot be matched by name. Give it the "
            f"{len(recipe.layout)} columns of the training file, or only its {len(used)} "
            "feature columns, in the same order."
        )
    if fitting[0] != fitting[-1]:
        warn(
            f"The {width} columns were taken as those of the training file without its label "
            f"{quote(recipe.label)}. If another column is absent instead, put it back."
        )
    return fitting[0]


def feature_positions(names: Sequence[str], label: int | None, options: Options) -> list[int]:
    if options.recipe:
        chosen = find(names, options.recipe.columns)
    else:
        dropped = set(pick(names, options.drop))
        if options.columns is None:
            chosen = [position for position in range(len(names)) if position != label]
        else:
            chosen = pick(names, options.columns)
        chosen = [position for position in chosen if position not in dropped]
    if label is not None and label in chosen:
        raise DataError(
            f"column {quote(names[label])} is both the label and a feature. "
            "Name another label, or pass label=None."
        )
    if not chosen:
        raise DataError("no feature column is left. Check label=, drop= and delimiter=.")
    return chosen
