"""MODEL and PROBLEM: a saved classifier with the columns that it was trained on, or its problem."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import workbench as wb


class Saved(NamedTuple):
    """`whole` is the `classifier`, or the pipeline that ends in it."""

    whole: Any
    classifier: Any
    recipe: dict[str, Any]
    feature_names: list[str]


def add_model_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from 'workbench fit' or wb.save")


def add_problem_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "problem", metavar="PROBLEM", help="a saved model, or an .npz or .mat file from export"
    )


def load_problem(path: str) -> Any:
    from workbench.estimators.storage.archive import starts_as_saved_file

    if starts_as_saved_file(Path(path).expanduser()):
        return load_model(path).classifier.problem_
    return wb.read_problem(path)


def load_model(path: str) -> Saved:
    from workbench.data.columns import numbered
    from workbench.data.recipe import Recipe
    from workbench.estimators.storage.files import final_step

    whole = wb.load(path)
    classifier = final_step(whole)
    if isinstance(classifier, wb.Solution):
        raise ValueError(f"{path} holds a solution, not a classifier. Open it with wb.load.")
    if any(hasattr(step, "transformers_") for _, step in getattr(whole, "steps", ())):
        raise ValueError(f"{path} picks columns of a DataFrame. Open it in Python, with wb.load.")
    recipe = getattr(classifier, "recipe_", None)
    if recipe is None:
        names = getattr(whole, "feature_names_in_", numbered(classifier.n_features_in_))
        recipe = recipe_for(list(names))
    # The reader matches the columns, and then gives arrays, which scikit-learn would warn of.
    for _, step in getattr(whole, "steps", [("", whole)]):
        vars(step).pop("feature_names_in_", None)
    return Saved(whole, classifier, recipe, Recipe.from_json(recipe).feature_names)


def recipe_for(feature_names: Sequence[str]) -> dict[str, Any]:
    """The recipe of a file that has these features and then a label."""
    from workbench.data.cells import MISSING
    from workbench.data.columns import numbered
    from workbench.data.recipe import Recipe

    names, label = list(feature_names), "class"
    while label in names:
        label += "_"
    named = names != numbered(len(names))
    return Recipe([*names, label], named, label, names, missing_values=sorted(MISSING)).to_json()
