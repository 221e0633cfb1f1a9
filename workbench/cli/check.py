"""Check a proof file in exact arithmetic.

  workbench check demo-output/leml-proof.json

This runs workbench/checker.py, which also works alone with nothing but Python.
The exit status is 0 if the claims follow, and else 1.
"""

import argparse
from pathlib import Path

from workbench import checker
from workbench.cli.console import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="from wb.write_proof or 'workbench verify'")


def run(args: argparse.Namespace) -> Report:
    try:
        proven = checker.check(Path(args.file).expanduser())
    except checker.ProofError as error:
        return Report("", {"proven": False, "reason": str(error)}, f"not proven. {error}")
    data = {"proven": True, "lower": proven.lower, "upper": proven.upper, "problem": proven.problem}
    return Report(checker.verdict(proven), data)
