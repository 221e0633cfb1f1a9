"""Copy the notebooks to a folder, and open the first in JupyterLab.

A file that is already in the folder is never overwritten. To get a fresh copy of a
notebook, delete or rename yours. The kernel is the Python that runs this command.
"""

import argparse
import json
import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import workbench
from workbench.cli.console import Report, progress

PATTERN = "[0-9]*-*.ipynb"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [FOLDER] [options]"
    parser.add_argument(
        "folder",
        nargs="?",
        default="workbench-notebooks",
        metavar="FOLDER",
        help="where the notebooks go (default: %(default)s)",
    )
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--port", type=_port, help="JupyterLab's port (default: 8888, if free)")


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 65535")
    return int(text)


def run(args: argparse.Namespace) -> Report:
    if not args.copy_only:
        _require_jupyter()
    folder, notebooks = Path(args.folder).expanduser().resolve(), packaged_notebooks()
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the notebooks.")
    folder.mkdir(parents=True, exist_ok=True)
    copied = [path.name for path in notebooks if _copy_if_absent(path, folder / path.name)]
    kept = [path.name for path in notebooks if path.name not in copied]
    summary = f"Notebooks in {folder}: {len(copied)} copied, {len(kept)} already there."
    data = {"folder": str(folder), "copied": copied, "kept": kept}
    if args.copy_only:
        return Report(summary, data)
    progress(args, summary)
    _serve(folder / notebooks[0].name, args)
    return Report("", data)


def packaged_notebooks() -> list[Path]:
    """The notebooks in order. A wheel has them in the package, and a checkout beside it."""
    package = Path(workbench.__file__).parent
    for folder in (package / "notebooks", package.parent / "notebooks"):
        if found := sorted(folder.glob(PATTERN), key=_place):
            return found
    raise RuntimeError(f"The installation in {package} has no notebooks. Install it again.")


def _place(path: Path) -> tuple[int, str]:
    """By name, but with 10 after 9."""
    return path.name.index("-"), path.name


def _copy_if_absent(source: Path, target: Path) -> bool:
    content = source.read_bytes()
    try:
        file = target.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except BaseException:  # the next run would keep half a notebook as if it were an edit
        target.unlink()
        raise
    return True


def _require_jupyter() -> None:
    if missing := [name for name in ("jupyterlab", "ipywidgets") if not find_spec(name)]:
        # Name the extra's packages: no index has this project, and "workbench" is another one.
        raise ImportError(
            f"The jupyter extra is not installed (no {' or '.join(missing)}). Add it with: "
            f"{shlex.quote(sys.executable)} -m pip install jupyterlab ipywidgets"
        )


def _serve(first: Path, args: argparse.Namespace) -> None:
    """Run JupyterLab until it is shut down."""
    from jupyterlab.labapp import LabApp

    options = [
        f"--ServerApp.root_dir={first.parent}",
        f"--LabApp.default_url=/lab/tree/{first.name}",
        "--allow-root",
    ]
    if args.no_browser:
        options.append("--no-browser")
    if args.port is not None:
        options.append(f"--port={args.port}")
    with TemporaryDirectory(prefix="workbench-kernel-") as data:
        # JUPYTER_PATH outranks a "python3" kernel that the user has for another environment.
        _write_kernel(Path(data, "kernels", "python3"))
        paths = [data, os.environ.get("JUPYTER_PATH")]
        os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, paths))
        LabApp.launch_instance(options)


def _write_kernel(folder: Path) -> None:
    from ipykernel.kernelspec import get_kernel_dict

    kernel = get_kernel_dict() | {"display_name": "Python 3 (workbench)"}
    folder.mkdir(parents=True)
    (folder / "kernel.json").write_text(json.dumps(kernel))
