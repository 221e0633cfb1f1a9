"""`load_dataset` and `list_datasets`: the catalogue by name."""

import re

from workbench.data.catalogue import CATALOGUE
from workbench.data.dataset import Dataset
from workbench.data.download import fetch, source_url
from workbench.data.entry import DatasetInfo, data_folder
from workbench.data.errors import DataError, DataUnavailableError


def list_datasets() -> list[DatasetInfo]:
    """The catalogue. Nothing is read or downloaded.

    Returns
    -------
    list of DatasetInfo
        One entry per data set, whether or not it is on this machine.
    """
    return list(CATALOGUE)


def load_dataset(name: str, *, download: bool = True) -> Dataset:
    """Load a catalogued data set from `data_folder()`, downloading it if it is not there.

    Parameters
    ----------
    name : str
        A name or title from `list_datasets`. Case and punctuation do not matter.
    download : bool, default True
        With False, the network is never used.

    Returns
    -------
    Dataset
        The set, with its credit and terms of use.

    Raises
    ------
    DataUnavailableError
        If the files are absent and were not downloaded. It says which file to put where.
    DataError
        If the name is unknown, or the files have the wrong shape or class counts.
    """
    entry, folder = _look_up(name), data_folder()
    paths = ", ".join(str(folder / file) for file in entry.files)
    if entry.present:
        try:
            return entry.read(folder)
        except DataError as error:
            raise DataError(
                f"The local copy of {entry.title} is damaged: {error} "
                f"Replace {paths}, or delete it to download it again."
            ) from error

    url = source_url(entry)
    remedy = f"Fetch {url} and {'unpack' if url.endswith('.zip') else 'save'} it as {paths}"
    remedy += ", or set WORKBENCH_DATA to a folder that has it."
    if not download:
        raise DataUnavailableError(f"{entry.title} is not on this machine. {remedy}")
    try:
        return fetch(entry, folder)
    except DataError as error:
        raise DataUnavailableError(
            f"{entry.title} could not be downloaded: {str(error).rstrip('.')}. {remedy}"
        ) from error


def _look_up(name: str) -> DatasetInfo:
    def key(text: str) -> str:
        return re.sub(r"[\W_]", "", text).lower()

    for entry in CATALOGUE:
        if key(name) in (entry.name, key(entry.title)):
            return entry
    names = ", ".join(entry.name for entry in CATALOGUE)
    raise DataError(
        f"No data set is called {name!r}. Use read_dataset for a file, or one of: {names}."
    )
