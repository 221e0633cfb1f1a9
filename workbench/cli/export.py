"""Write a problem for Matlab, Julia or another solver.

  workbench export wheat.wb wheat.mps

OUT's ending picks the format: .mps, .dat-s (SDPA), .npz or .mat.
'workbench verify' certifies the answer that comes back.
"""

import argparse
from pathlib import Path

import workbench as wb
from workbench.cli import saved
from workbench.cli.console import Report
from workbench.cli.outputs import checked_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    saved.add_problem_file(parser)
    parser.add_argument("out", metavar="OUT", help="the file to write")


def run(args: argparse.Namespace) -> Report:
    out = checked_output(args.out, [Path(args.problem)])
    problem = saved.load_problem(args.problem)
    wb.export(problem, out)
    return Report(f"Wrote {out}: {problem}", {"file": str(out), "problem": repr(problem)})
