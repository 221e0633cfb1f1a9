"""Check a proof file in exact arithmetic.

  workbench check demo-output/leml-proof.json
  workbench check wheat.json --model wheat.wb

This runs workbench/checker.py, which also works alone with nothing but Python.
The exit status is 0 if the claims follow, and else 1.
"""

import argparse

import workbench as wb
from workbench import checker
from workbench.cli import saved
from workbench.cli.console import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="from wb.write_proof or 'workbench verify'")
    parser.add_argument(
        "--model",
        metavar="PROBLEM",
        help="a saved model or an exported .npz or .mat file, whose problem FILE must state",
    )


def run(args: argparse.Namespace) -> Report:
    problem = None if args.model is None else saved.load_problem(args.model)
    try:
        proven = wb.check_proof(args.file, problem)
    except checker.ProofError as error:
        return Report("", {"proven": False, "reason": str(error)}, f"not proven. {error}")
    data = {name: getattr(proven, name) for name in ("lower", "upper", "problem", "digest")}
    return Report(checker.verdict(proven), {"proven": True, **data})
