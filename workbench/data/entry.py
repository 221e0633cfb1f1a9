"""One line of the catalogue, and where its files are kept."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from workbench.data.dataset import Dataset
from workbench.data.errors import DataError
from workbench.data.loaders import Loader


def data_folder() -> Path:
    """The folder in which the catalogue's files are kept.

    Returns
    -------
    Path
        `WORKBENCH_DATA` if that is set, else `metric-workbench` in the user's cache.
    """
    if named := os.environ.get("WORKBENCH_DATA"):
        return Path(named).expanduser()
    cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(cache or Path.home() / ".cache") / "metric-workbench"


def find_file(path: Path) -> Path | None:
    """The file, or its gzipped form."""
    return next((p for p in (path, path.with_name(path.name + ".gz")) if p.is_file()), None)


@dataclass(frozen=True)
class DatasetInfo:
    """A catalogued data set. Each parameter is also an attribute.

    Parameters
    ----------
    name : str
        What `load_dataset` takes.
    title : str
        The name in print.
    shape : tuple of int
        The numbers of rows and features.
    classes : dict
        The number of rows per label.
    credit : str
        Whom to cite.
    terms : str
        The terms of use.
    loader : callable
        Makes a `Dataset` from the paths of `files`.
    files : tuple of str, default ()
        Paths relative to the data folder.
    url : str, optional
        Their source: the one file itself, or a zip archive that holds them all.
    sparse : bool, default False
        Whether `X` is a CSR matrix.

    Attributes
    ----------
    present : bool
        Whether it loads without a download.
    """

    name: str
    title: str
    shape: tuple[int, int]
    classes: dict[int | str, int] = field(repr=False)
    credit: str = field(repr=False)
    terms: str = field(repr=False)
    loader: Loader = field(repr=False, compare=False)
    files: tuple[str, ...] = field(default=(), repr=False)
    url: str | None = field(default=None, repr=False)
    sparse: bool = False

    @property
    def present(self) -> bool:
        """Whether it loads without a download."""
        return all(find_file(data_folder() / name) for name in self.files)

    def to_json(self) -> dict[str, Any]:
        """The entry as plain data.

        Returns
        -------
        dict
            Every field but `loader`, and `present`.
        """
        return {
            "name": self.name,
            "title": self.title,
            "shape": list(self.shape),
            "sparse": self.sparse,
            "classes": {str(label): count for label, count in self.classes.items()},
            "credit": self.credit,
            "terms": self.terms,
            "files": list(self.files),
            "url": self.url,
            "present": self.present,
        }

    def read(self, folder: Path) -> Dataset:
        """Read the files under `folder`, and check the shape and the class counts.

        Parameters
        ----------
        folder : Path
            The data folder.

        Returns
        -------
        Dataset
            The set, with its name, credit and terms.
        """
        data = self.loader(*(find_file(folder / name) or folder / name for name in self.files))
        if data.X.shape != self.shape:
            raise DataError(f"the shape is {data.X.shape} and should be {self.shape}.")
        if data.class_counts != self.classes:
            raise DataError(
                f"the class counts are {data.class_counts} and should be {self.classes}."
            )
        return replace(data, name=self.name, credit=self.credit, terms=self.terms)
