"""The `workbench` command.

To add a command, write a module in this package and put its name in `COMMANDS`. The module has

- a docstring, which is its help, with a one-line summary first;
- `add_arguments(parser)`; `--json`, `--quiet` and `--debug` are added for it;
- `run(args)`, which returns a `console.Report`, and reports bad input by raising an error.

Every command's module is imported for `--help`, so it imports anything heavy inside `run`.
"""

from collections.abc import Sequence

from workbench.cli import dispatch

COMMANDS = (
    "demo",
    "lab",
    "datasets",
    "compare",
    "fit",
    "predict",
    "explain",
    "export",
    "verify",
    "check",
    "benchmark",
    "reproduce",
    "figures",
    "bench",
    "campaign",
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    return dispatch.run(COMMANDS, argv)
