"""A finished run, its files, and the published results that ship with the package."""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from workbench._atomic import replacing
from workbench.experiments.reproduce.summaries import summarise
from workbench.experiments.reproduce.tables import Table, write_tables

PUBLISHED = Path(__file__).parent.parent / "results"
"""The folder of the results that ship with the package."""
EXPERIMENTS = ("leml", "sclm", "eq6", "solvers")
# Read as text even if they look like numbers or like "NA".
_TEXT = ("dataset", "method", "label", "chosen", "status", "error")


@dataclass(frozen=True, repr=False)
class Reproduction:
    """What `reproduce` returns. Each parameter is also an attribute.

    Parameters
    ----------
    folder : Path
        Where the run is kept.
    results : dict of str to DataFrame
        One tidy table per study. `status` is "ok", "failed" or "missing", with an `error`.
    settings : dict
        The grid, the protocols, every estimator's parameters, and library versions.

    Attributes
    ----------
    tables : dict of str to Table
        The summaries, each with `markdown()` and `latex()`.
    problems : list of str
        One line for each distinct failure or missing data set.
    """

    folder: Path
    results: dict[str, pd.DataFrame]
    settings: dict[str, Any]

    @property
    def tables(self) -> dict[str, Table]:
        """The summaries, each with `markdown()` and `latex()`."""
        return summarise(self.results)

    @property
    def problems(self) -> list[str]:
        """One line for each distinct failure or missing data set."""
        lines = []
        for table in self.results.values():
            for row in table[table["status"] != "ok"].to_dict("records"):
                keys = (
                    ["dataset"] if row["status"] == "missing" else ["dataset", "method", "solver"]
                )
                where = ", ".join(row[key] for key in keys if key in row)
                lines.append(f"{where or 'a cell'}: {row['error']}")
        return list(dict.fromkeys(lines))

    def save(self) -> None:
        """Write the results, the settings and the summaries, in place of an earlier run's."""
        self._write(self.folder)
        written = write_tables(self.tables, self.folder / "tables")
        for old in self.folder.glob(f"tables/{self.settings['experiment']}-*"):
            if old not in written and old.suffix in (".md", ".tex"):
                old.unlink()

    def publish(self, folder: str | os.PathLike[str] = PUBLISHED) -> list[Path]:
        """Make these the results from which `workbench figures` draws.

        Parameters
        ----------
        folder : str or path-like, optional
            By default `PUBLISHED`.

        Returns
        -------
        list of Path
            The files written.
        """
        if self.settings["grid"] == "quick" or not self.settings["standard"]:
            raise ValueError(
                "Only the stated or the full grid, on the experiment's own data sets and methods, "
                f"can be published. Draw this one with 'workbench figures --results {self.folder}'."
            )
        if self.problems:
            raise ValueError(
                f"An incomplete run cannot be published. Fix this and rerun: {self.problems[0]}"
            )
        return self._write(Path(folder))

    def _write(self, folder: Path) -> list[Path]:
        experiment = self.settings["experiment"]
        texts = {
            f"{experiment}.json": json.dumps(self.settings, indent=1, ensure_ascii=False) + "\n"
        }
        for study, table in self.results.items():
            texts[f"{study}.csv"] = table.to_csv(index=False, lineterminator="\n")
        folder.mkdir(parents=True, exist_ok=True)
        stale = {f"{study}.csv" for study in _studies(folder, experiment)} - texts.keys()
        with ExitStack() as drafts:
            for name, text in texts.items():
                draft = drafts.enter_context(replacing(folder / name))
                draft.write(text.encode())
                draft.flush()
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        return [folder / name for name in texts]

    def __repr__(self) -> str:
        name, grid = self.settings["experiment"], self.settings["grid"]
        return f"Reproduction({name}, {grid} grid, {len(self.problems)} problems, in {self.folder})"


def read_results(folder: str | os.PathLike[str] = PUBLISHED) -> dict[str, pd.DataFrame]:
    """The tidy tables in a run's folder, by default the published ones.

    Parameters
    ----------
    folder : str or path-like, optional
        A folder that `reproduce` wrote to. By default `PUBLISHED`.

    Returns
    -------
    dict of str to DataFrame
        One table per study.
    """
    folder = Path(folder)
    studies = [study for experiment in EXPERIMENTS for study in _studies(folder, experiment)]
    if not studies:
        raise FileNotFoundError(f"{folder} holds no results. 'workbench reproduce' makes them.")
    return {study: _read_table(folder / f"{study}.csv") for study in studies}


def _read_table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=dict.fromkeys(_TEXT, str), keep_default_na=False, na_values="")
    return table.fillna(dict.fromkeys(_TEXT, ""))


def _studies(folder: Path, experiment: str) -> list[str]:
    record = folder / f"{experiment}.json"
    if not record.is_file():
        return []
    listed = json.loads(record.read_text(encoding="utf-8")).get("studies", [])
    return [study for study in listed if Path(study).name == study]
