"""Solve LEML, SCLM and a mixed model, prove the optima, and draw the results.

A separate program checks each proof in exact arithmetic. The demo needs no
network and no files: the data are scikit-learn's wine set and the balance-scale
set. The exit status is 1 if the solvers disagree or a proof fails.
"""

import argparse
from functools import partial
from pathlib import Path

from workbench.cli import results
from workbench.cli.console import Report, progress
from workbench.cli.outputs import checked_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        default="demo-output",
        metavar="FOLDER",
        help="for the plots and proofs (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> Report:
    from workbench.experiments import demo

    folder = Path(args.out).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    checked_output(str(folder / "leml-gaps.png"), [])
    progress(args, "The first run also compiles the numerical kernels.")
    cases = demo.solve_cases(partial(progress, args))
    collapse = demo.collapse()
    progress(args, "Checking the proofs")
    proofs = [demo.prove(case, folder) for case in cases]
    progress(args, "Drawing")
    files = [str(path) for case in cases for path in demo.draw(case, folder)]

    parts = [f"{case.title}\n{case.comparison}" for case in cases]
    parts += [str(collapse), "\n  ".join(["Plots:", *files])]
    parts += ["In exact arithmetic, by a program that shares no code with the solvers:"]
    parts += map(str, proofs)
    data = {
        "comparisons": {case.name: results.comparison_data(case.comparison) for case in cases},
        "collapse": collapse._asdict(),
        "files": files,
        "proofs": [proof._asdict() for proof in proofs],
    }
    failed = [case.title for case in cases if not case.agrees]
    failure = f"The solvers failed or disagreed on: {'; '.join(failed)}" if failed else None
    if unproven := [proof.file for proof in proofs if not proof.is_proven]:
        failure = f"The checker refused {' and '.join(unproven)}."
    return Report("\n\n".join(parts), data, failure)
