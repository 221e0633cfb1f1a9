"""Parse a command line, run its command, and turn every outcome into text and an exit status."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from typing import Any, NoReturn

import workbench
from workbench.cli import console
from workbench.cli.flags import with_flags

FAILED, MISUSED, INTERRUPTED, BROKEN_PIPE = 1, 2, 130, 141


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(MISUSED, f"error: {console.one_line(message)}. See '{self.prog} --help'.\n")


def build_parser(commands: Sequence[str]) -> Parser:
    parser = Parser(
        prog="workbench",
        description="Convex metric learning, where every answer carries a certificate.",
        epilog="'workbench COMMAND --help' describes a command. Start with 'workbench demo'.",
    )
    parser.add_argument("--version", action="version", version=workbench.__version__)
    group = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in commands:
        module = import_module(f"workbench.cli.{name}")
        text = module.__doc__ or name
        command = group.add_parser(
            name,
            help=text.splitlines()[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        if positionals := [a.metavar or a.dest for a in command._actions if not a.option_strings]:
            required = [a for a in command._actions if a.option_strings and a.required]
            words = [*positionals, *(f"{a.option_strings[0]} {a.metavar}" for a in required)]
            command.usage = command.usage or f"%(prog)s {' '.join(map(str, words))} [options]"
        output = command.add_argument_group("output")
        output.add_argument("--json", action="store_true", help="print the result as JSON")
        output.add_argument("-q", "--quiet", action="store_true", help="show no progress")
        output.add_argument("--debug", action="store_true", help="show an error's traceback")
        command.set_defaults(run=module.run, parser=command)
    return parser


def run(commands: Sequence[str], argv: Sequence[str] | None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a file or a pipe its legacy code page, which cannot hold every label.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    parser = build_parser(commands)
    try:
        args = parser.parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    if "run" not in args:
        parser.print_help(sys.stderr)
        return MISUSED
    try:
        return _execute(args)
    except KeyboardInterrupt:
        console.say("error: interrupted")
        return INTERRUPTED
    except BrokenPipeError:  # Python would meet it again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except Exception as error:
        if args.debug:
            raise
        console.say(f"error: {with_flags(_describe(error), args.parser)}")
        return FAILED


def _execute(args: argparse.Namespace) -> int:
    seen = set()

    def show_warning(message: Any, *place: Any, **more: Any) -> None:
        if (text := with_flags(str(message), args.parser)) not in seen:
            seen.add(text)
            console.say(f"warning: {text}")

    # Whatever a library prints goes to stderr, so that stdout holds the result alone.
    stderr: Any = console.WithoutBars(sys.stderr) if args.quiet else sys.stderr
    with warnings.catch_warnings(), redirect_stdout(stderr), redirect_stderr(stderr):
        warnings.showwarning = show_warning
        report = args.run(args)
    if text := console.to_json(report.data) if args.json else report.text:
        print(text, flush=True)
    if report.is_interrupted:
        raise KeyboardInterrupt
    if report.failure:
        console.say(f"error: {with_flags(report.failure, args.parser)}")
    return FAILED if report.failure else 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "there is not enough memory. Use fewer rows or features."
    if isinstance(error, ValueError | OSError | RuntimeError | ImportError):
        return str(error)
    return f"unexpected {type(error).__name__}: {error}. --debug shows where."
