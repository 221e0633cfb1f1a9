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
from workbench.cli.outputs import Kind, checked_output, first_bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    saved.add_problem_file(parser)
    parser.add_argument("out", metavar="OUT", help="the file to write")


def run(args: argparse.Namespace) -> Report:
    out = checked_output(args.out, [Path(args.problem)], Kind("an exported problem", _is_export))
    problem = saved.load_problem(args.problem)
    wb.export(problem, out)
    return Report(f"Wrote {out}: {problem}", {"file": str(out), "problem": repr(problem)})


def _is_export(path: Path) -> bool:
    from workbench.data import DataError
    from workbench.data.containers import read_arrays
    from workbench.exchange.problem_files import FORMAT

    if path.suffix.lower() not in (".npz", ".mat"):
        return first_bytes(path).startswith((b"NAME workbench\n", b'"metric-workbench:'))
    try:
        return FORMAT in str(read_arrays(path, ["format"]).get("format"))
    except DataError:
        return False
