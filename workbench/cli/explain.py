"""Show which features and pairs of features a saved model relies on.

  workbench explain wheat.wb --top 5

For LEML these are Shapley importances and interactions. For SCLM they are each
region's heaviest terms and pairs of terms. For the hybrid they are what each
feature adds to the distance, and the largest entries of its matrix. For a
Learner they are the weights in each block, and the strongest pairs.
"""

import argparse

from workbench.cli import results
from workbench.cli.console import Report, table
from workbench.cli.saved import add_model_file, load_model

# By the second column of the importances.
HEADINGS = {
    "importance": (
        "Features, by Shapley value",
        "Pairs, by interaction (negative: one makes the other redundant)",
    ),
    "feature": (
        "Features, by weight (shared by all regions + local)",
        "Pairs, by weight (positive: one can stand in for the other)",
    ),
    "block": (
        "Features, by weight in each block",
        "Pairs, by entry of M or by interaction index",
    ),
    "quadratic": (
        "Features, by mean contribution to the squared distance (quadratic + warp)",
        "Pairs, by weight (positive: one can stand in for the other)",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_file(parser)
    parser.add_argument(
        "--top", type=int, default=10, metavar="N", help="rows per table and region (default: 10)"
    )


def run(args: argparse.Namespace) -> Report:
    saved = load_model(args.model)
    model, names = saved.classifier, saved.classifier_names
    frames = {
        "importances": model.importances(top=args.top, feature_names=names),
        "interactions": model.interactions(top=args.top, feature_names=names),
    }
    method, (rows, features) = type(model).__name__, model.X_.shape
    parts = [
        f"{method} on {rows} rows, {features} features, {len(model.classes_)} classes\n"
        + results.certificate_text(model.solution_)
    ]
    headings = HEADINGS[frames["importances"].columns[1]]
    for heading, frame in zip(headings, frames.values(), strict=True):
        body = table(list(frame), frame.itertuples(index=False)) if len(frame) else "None."
        parts.append(f"{heading}\n{body}")
    data = {
        "method": method,
        "classes": model.classes_,
        "certificate": results.certificate_data(model.solution_),
        **{name: frame.to_dict("records") for name, frame in frames.items()},
    }
    return Report("\n\n".join(parts), data)
