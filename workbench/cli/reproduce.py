"""Rerun a paper's experiments, with your own methods and data if you like.

  leml     Table 5 under four protocols, ranks, and the data of Figures 4 to 7
  sclm     micro-F1 against HDSL, a linear SVM and Euclidean 3-NN
  eq6      SCLM's printed problem against the diagonally dominant sets
  solvers  gaps against time, formulation sizes, feasible sets and sparsity

Each result is saved as it arrives. Give the same command again to resume.
"""

import argparse
from typing import Any

import workbench as wb
from workbench.cli import console
from workbench.cli.imports import by_name, imported

SHOWN = (
    "leml-accuracy-paper",
    "leml-accuracy-recommended",
    "leml-ranks",
    "sclm-f1",
    "sclm-gaps",
    "eq6-sets",
)
PROBLEMS_SHOWN = 10
READER_OPTIONS = ("label", "drop", "keep", "row_names", "text", "missing")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "experiment",
        metavar="EXPERIMENT",
        choices=("leml", "sclm", "eq6", "solvers"),
        help="see above",
    )
    size = parser.add_mutually_exclusive_group()
    for grid, text in (("quick", "a few minutes' worth"), ("full", "the papers' full grids")):
        size.add_argument(f"--{grid}", dest="grid", action="store_const", const=grid, help=text)
    parser.set_defaults(grid="stated")
    add("--out", metavar="FOLDER", help="where the run is kept (default: under runs/)")
    add(
        "--jobs", dest="n_jobs", metavar="N", type=int, default=1, help="processes; -1 is all cores"
    )
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--seed", type=int, default=0, help="of the folds and the methods (default: 0)")
    add("--no-download", dest="download", action="store_false", help="fetch no data set")
    add(
        "--publish",
        metavar="FOLDER",
        nargs="?",
        const="",
        help="copy a complete run to the results that 'workbench figures' draws, or to FOLDER",
    )

    add = parser.add_argument_group("what to compare").add_argument
    add("--datasets", metavar="NAME", nargs="*", help="only these catalogued data sets, or none")
    add("--methods", metavar="NAME", nargs="*", help="only these of the experiment's methods")
    add(
        "--method",
        metavar="NAME=MODULE:CLASS",
        action="append",
        default=[],
        help="add a scikit-learn estimator: a class, a function that returns one, or an instance",
    )
    add("--data", metavar="FILE", action="append", default=[], help="add a data file")

    add = parser.add_argument_group("reading each FILE").add_argument
    add("--label", metavar="COLUMN", help="the column of classes")
    add("--drop", metavar="COLUMN", nargs="+", help="columns to leave out")
    add("--keep", metavar="COLUMN", nargs="+", help="features that look like row names or ids")
    add(
        "--row-names",
        action=argparse.BooleanOptionalAction,
        help="whether a header that is one name short lacks the first",
    )
    add("--text", choices=("error", "drop", "encode"), help="what to do with columns of text")
    add("--missing", choices=("error", "drop"), help="what to do with incomplete rows")


def run(args: argparse.Namespace) -> console.Report:
    from workbench.experiments.reproduce import PUBLISHED, reproduce

    changed = args.datasets is not None or args.methods is not None or args.method or args.data
    if args.publish is not None and (changed or args.grid == "quick"):
        raise ValueError(
            "--publish needs a whole run: no --quick, and no choice of data or methods."
        )
    options = {name: vars(args)[name] for name in READER_OPTIONS if vars(args)[name] is not None}
    files = [wb.read_dataset(path, **options) for path in args.data]
    passed = ("grid", "datasets", "methods", "seed", "n_jobs", "scheduler", "download")
    done = reproduce(
        args.experiment,
        args.out,
        add_datasets=by_name([(data.name, data) for data in files]),
        add_methods=by_name([_import_method(text) for text in args.method]),
        progress=not args.quiet,
        **{name: vars(args)[name] for name in passed},
    )
    problems, tables = done.problems, done.tables
    for line in problems[:PROBLEMS_SHOWN]:
        console.say(f"warning: {line}")
    lines = [tables[name].markdown() for name in SHOWN if name in tables]
    lines.append(f"Results, tables and settings are in {done.folder}.")
    failure, published = None, []
    if args.publish is not None and problems:
        failure = "the run is incomplete, so nothing was published."
    elif args.publish is not None:
        published = done.publish(args.publish or PUBLISHED)
        lines.append(f"Published {len(published)} files in {published[0].parent}.")
    data = {
        "folder": done.folder,
        "tables": {name: vars(table) for name, table in tables.items()},
        "problems": problems,
        "published": published,
    }
    return console.Report("\n".join(lines), data, failure)


def _import_method(text: str) -> tuple[str, Any]:
    from workbench.experiments.reproduce import Method

    name, found = imported(text, "--method", "SVC=sklearn.svm:SVC")
    try:
        return name, found if isinstance(found, Method) else Method(found)
    except TypeError as error:
        raise ValueError(f"--method {text!r} cannot be used: {error}") from error
