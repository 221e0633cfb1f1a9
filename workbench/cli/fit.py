"""Learn a metric from a labelled file, and save the classifier.

  workbench fit wheat.csv --label variety --drop id --out wheat.wb
  workbench fit bbcsport --regions 3 --out sport.wb

The saved file holds the training rows and how the columns were read. Ctrl-C
saves the best round so far, and exits with status 130.
"""

import argparse
import time
from typing import TYPE_CHECKING, Any

import workbench as wb
from workbench._interrupts import held_back
from workbench._warnings import warn
from workbench.cli import inputs, results, training
from workbench.cli.console import Report, one_line, progress
from workbench.cli.outputs import checked_output

if TYPE_CHECKING:
    from workbench.data import Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="MODEL", help="the file to write")
    training.add_model_arguments(parser).add_argument(
        "--cv",
        type=int,
        metavar="FOLDS",
        help="cross-validate LEML's order and floor, SCLM's regions and lambda-local, or the "
        "hybrid's alpha",
    )
    add = parser.add_argument_group("solving").add_argument
    add("--solver", help="such as corrective-fw, splitting or clarabel (default: auto)")
    add("--tol", type=float, help="the certified relative gap that counts as optimal")
    add("--max-iter", type=int, metavar="N", help="a limit on each solve's iterations")
    add("--max-time", type=float, metavar="SECONDS", help="a limit on each solve's time")
    inputs.add_file_arguments(parser)


def run(args: argparse.Namespace) -> Report:
    from sklearn.pipeline import make_pipeline

    from workbench.estimators.storage.archive import starts_as_saved_file

    out = checked_output(args.out, inputs.input_files(args))
    if out.exists() and out.stat().st_size and not starts_as_saved_file(out):
        raise ValueError(f"{out} exists and is not a saved model. Name another file, or delete it.")
    data = inputs.read(args)
    model = _with_solver(training.build_model(args, data, args.cv), args)
    weighting = training.build_weighting(args, data)
    method = type(model).__name__ + (" on tf-idf" if weighting else "")
    progress(args, f"Fitting {method} to {training.describe(data)}")

    started = time.perf_counter()
    try:
        model.fit(weighting.transform(data.X) if weighting else data.X, data.y)
    except wb.FitInterrupted:
        warn(model.solution_.notes[-1])
    with held_back() as press:
        seconds = time.perf_counter() - started
        model.kneighbors(model.X_[:1])  # a model that cannot predict is not worth saving
        _record_columns(model, data, is_first_step=not weighting)
        wb.save(make_pipeline(weighting, model) if weighting else model, out)

    text = f"Fitted {method} in {seconds:.1f} s, and saved it as {one_line(out)}"
    if args.cv:
        chosen = ", ".join(f"{name} {value}" for name, value in model.best_params_.items())
        text += f"\nChose {chosen}, with a cross-validated accuracy of {model.best_score_:.1%}"
    summary = {
        "model": str(out),
        "method": type(model).__name__,
        "tfidf": bool(weighting),
        "shape": data.X.shape,
        "classes": data.class_counts,
        "seconds": seconds,
        "parameters": model.get_params(),
        "chosen": model.best_params_ if args.cv else None,
        "cv_accuracy": model.best_score_ if args.cv else None,
        "certificate": results.certificate_data(model.solution_),
    }
    text += f"\n{results.certificate_text(model.solution_)}"
    is_interrupted = bool(press) or model.solution_.status == "interrupted"
    return Report(text, summary, is_interrupted=is_interrupted)


def _with_solver(model: Any, args: argparse.Namespace) -> Any:
    def given(*names: str) -> dict[str, Any]:
        return {name: getattr(args, name) for name in names if getattr(args, name) is not None}

    model.set_params(**given("solver", "tol"))
    if options := given("max_iter", "max_time"):
        model.set_params(solver_options=(model.solver_options or {}) | options)
    return model


def _record_columns(model: Any, data: "Dataset", is_first_step: bool) -> None:
    import numpy as np

    from workbench.cli.saved import recipe_for

    is_catalogued = bool(data.credit)  # its features are renamed after reading
    model.recipe_ = recipe_for(data.feature_names) if is_catalogued else data.recipe
    if is_first_step and model.recipe_["named"]:
        model.feature_names_in_ = np.array(data.feature_names, dtype=object)
