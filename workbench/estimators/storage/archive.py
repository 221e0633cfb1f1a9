"""The container: a zip archive of one JSON manifest and numbered .npy arrays."""

import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
import pandas as pd
import scipy
import sklearn

import workbench
from workbench._atomic import replacing
from workbench._checks import TooLargeError
from workbench._typing import Array
from workbench.data.npy import declared

FORMAT = "metric-workbench"
FORMAT_VERSION = 3
MANIFEST = "workbench.json"
# A Python object takes many times the room of its JSON, so the manifest counts for more.
MANIFEST_WEIGHT = 16
LIBRARIES = {
    "numpy": np.__version__,
    "pandas": pd.__version__,
    "scikit-learn": sklearn.__version__,
    "scipy": scipy.__version__,
}


class StorageError(ValueError):
    """A file cannot be loaded, or an object cannot be saved. The message says why."""


@dataclass
class Budget:
    """The memory that loading the file at `path` may take."""

    path: Path
    max_bytes: int
    used: int = 0

    def reserve(self, size: int) -> None:
        self.used += size
        if self.used > self.max_bytes:
            raise TooLargeError(
                f"{self.path} needs about {self.used:,} bytes of memory, past the limit of "
                f"{self.max_bytes:,}. If you trust the file, open it in Python, with a higher "
                "max_bytes in wb.load."
            )


def write(path: Path, content: Any, arrays: Sequence[Array]) -> None:
    """Members carry no date, so equal content gives equal bytes."""
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": workbench.__version__,
        "libraries": LIBRARIES,
        "arrays": len(arrays),
        "content": content,
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(MANIFEST), json.dumps(manifest, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(_entry(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def read(path: Path, budget: Budget) -> tuple[dict[str, Any], list[Array]]:
    """The manifest and the arrays. Every member is checked against its checksum."""
    with path.open("rb") as file, damage_reported(path), _open(file, path) as archive:
        budget.reserve(
            sum(
                member.file_size * (MANIFEST_WEIGHT if member.filename == MANIFEST else 1)
                for member in archive.infolist()
            )
        )
        with _member(archive, MANIFEST) as member:
            manifest = json.loads(member.read(archive.getinfo(MANIFEST).file_size))
        if manifest["format"] != FORMAT:
            raise _foreign(path)
        if manifest["version"] > FORMAT_VERSION:
            raise StorageError(
                f"{path} has format version {manifest['version']}, and this release reads up to "
                f"version {FORMAT_VERSION}. Upgrade metric-workbench."
            )
        arrays = [_array(archive, f"{n}.npy") for n in range(manifest["arrays"])]
        return manifest, arrays


def starts_as_saved_file(path: Path) -> bool:
    """Whether the first member is the manifest, which shows even in a truncated file."""
    with path.open("rb") as file:
        start = file.read(30 + len(MANIFEST))
    return start.startswith(b"PK\x03\x04") and start[30:] == MANIFEST.encode()


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    """Turn what damage raises, from `KeyError` to `zlib.error`, into one `StorageError`."""
    try:
        yield
    except (StorageError, TooLargeError):
        raise
    except Exception as error:
        raise StorageError(
            f"{path} is damaged ({reason(error)}). Copy or save it again."
        ) from error


def reason(error: Exception) -> str:
    """One short line on what went wrong. A `NotImplementedError` of ours is a clause already."""
    kind = "" if isinstance(error, NotImplementedError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split())[:200]


def _open(file: BinaryIO, path: Path) -> zipfile.ZipFile:
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        if MANIFEST in archive.namelist():
            return archive
    if starts_as_saved_file(path):
        raise StorageError(f"{path} is truncated or damaged. Copy or save it again.")
    if path.stat().st_size == 0:
        raise StorageError(f"{path} is empty. Copy or save it again.")
    raise _foreign(path)


def _foreign(path: Path) -> StorageError:
    return StorageError(f"{path} is not a model or solution saved by metric-workbench.")


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


def _member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")  # others unpack without a limit
    return archive.open(name)


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with _member(archive, name) as member:
        if declared(member)[1] != archive.getinfo(name).file_size:
            raise ValueError(f"{name} does not hold the array that it declares")
        member.seek(0)
        array = np.lib.format.read_array(member, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
