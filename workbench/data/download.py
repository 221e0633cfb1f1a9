"""Fetching a data set. Its files reach the data folder only after they have been checked."""

import io
import os
import tempfile
import zipfile
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.request import urlopen

from workbench.data.dataset import Dataset
from workbench.data.entry import DatasetInfo
from workbench.data.errors import DataError, parsing
from workbench.data.files import check_archive

TIMEOUT_SECONDS = 30
MAX_DOWNLOAD_BYTES = 50_000_000  # several times the largest catalogued file


def source_url(entry: DatasetInfo) -> str:
    """The publisher's address, or the same file name under `WORKBENCH_DATA_MIRROR`."""
    url = entry.url or ""
    mirror = os.environ.get("WORKBENCH_DATA_MIRROR")
    return f"{mirror.rstrip('/')}/{url.rpartition('/')[2]}" if mirror else url


def fetch(entry: DatasetInfo, folder: Path) -> Dataset:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Staged on the same file system, so that each move below is atomic.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".download-") as temporary:
            staging = Path(temporary)
            url = source_url(entry)
            content = _get(url)
            files = _unzip(content, entry.files) if url.endswith(".zip") else [content]
            for name, file in zip(entry.files, files, strict=True):
                (staging / name).parent.mkdir(exist_ok=True)
                (staging / name).write_bytes(file)
            data = entry.read(staging)
            for name in entry.files:
                (folder / name).parent.mkdir(exist_ok=True)
                os.replace(staging / name, folder / name)
            return data
    except (OSError, HTTPException, ValueError) as error:
        raise DataError(str(error)) from error


def _get(url: str) -> bytes:
    too_large = DataError(f"the download is over the limit of {MAX_DOWNLOAD_BYTES:,} bytes")
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        promised = int(response.headers.get("Content-Length", 0))
        if promised > MAX_DOWNLOAD_BYTES:
            raise too_large
        content = response.read(MAX_DOWNLOAD_BYTES + 1)
    if len(content) > MAX_DOWNLOAD_BYTES:
        raise too_large
    if len(content) < promised:
        raise DataError(f"the connection closed after {len(content)} of {promised} bytes")
    return content


def _unzip(content: bytes, names: tuple[str, ...]) -> list[bytes]:
    """The named files, from whichever folder of the archive they are in."""
    with parsing("zip"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_archive(content)
        members = {PurePosixPath(member).name: member for member in archive.namelist()}
        wanted = [PurePosixPath(name).name for name in names]
        if absent := [name for name in wanted if name not in members]:
            raise DataError(f"the archive has no {', '.join(absent)}")
        return [archive.read(members[name]) for name in wanted]
