"""Hunt for false certificates on awkward problems, with the exact checker as the judge.

Each seed draws a small problem, a solver and a way of stopping it. 10,000 take
10 to 30 minutes on two cores. The exit status is 1 after a false certificate or a crash.
"""

import argparse
from collections import Counter

from workbench.cli.console import Report, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--solves", type=int, default=10_000, metavar="N", help="how many (default: 10000)")
    add("--seed", type=int, default=0, help="the first of the seeds (default: 0)")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one per core)")


def run(args: argparse.Namespace) -> Report:
    from workbench import _checks
    from workbench._progress import bar
    from workbench.experiments import campaign

    first, count = _checks.count(args.seed, "--seed", 0), _checks.count(args.solves, "--solves")
    found = campaign.run(range(first, first + count), args.jobs)
    findings = list(bar(None, iterable=found, total=count))

    counts = Counter((one.scaling, one.status) for one in findings)
    scalings, statuses = (sorted({key[k] for key in counts}) for k in (0, 1))
    rows = [[scaling, *(counts[scaling, status] for status in statuses)] for scaling in scalings]
    faults = [f"seed {one.seed}, {one.solver}: {one.fault}" for one in findings if one.fault]
    verdict = f"{len(faults)} false certificates or crashes in {count:,} solves."
    text = "\n".join([table(["scaling", *statuses], rows), *faults, verdict])
    return Report(text, [one._asdict() for one in findings], verdict if faults else None)
