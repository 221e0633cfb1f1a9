"""List the papers' data sets, whose names can stand in for a FILE.

A set that is not on this machine is downloaded when a command first needs it.
With a NAME, show that set's classes, credit and terms of use.
"""

import argparse

import workbench as wb
from workbench.cli.console import Report, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [NAME] [options]"
    parser.add_argument("name", metavar="NAME", nargs="?", help="one data set to describe")


def run(args: argparse.Namespace) -> Report:
    entries, folder = wb.list_datasets(), wb.data.data_folder()
    if args.name is None:
        header = ["name", "rows", "features", "classes", "kind", "here"]
        rows = [
            [
                e.name,
                *e.shape,
                len(e.classes),
                ("dense", "sparse")[e.sparse],
                ("no", "yes")[e.present],
            ]
            for e in entries
        ]
        data = {"folder": str(folder), "datasets": [entry.to_json() for entry in entries]}
        return Report(f"{table(header, rows)}\n\nData folder: {folder}", data)

    entry = next((entry for entry in entries if entry.name == args.name.lower()), None)
    if entry is None:
        names = ", ".join(entry.name for entry in entries)
        raise ValueError(f"No data set is called {args.name!r}. Choose from {names}.")
    facts = {
        "Classes": ", ".join(f"{label} ({count})" for label, count in entry.classes.items()),
        "Credit": entry.credit,
        "Terms": entry.terms,
        "Source": entry.url,
        "Files": ", ".join(str(folder / file) for file in entry.files),
    }
    title = f"{entry.title}: {entry.shape[0]} rows × {entry.shape[1]} features"
    lines = [f"{heading}: {fact}" for heading, fact in facts.items() if fact]
    return Report("\n".join([title, *lines]), entry.to_json())
