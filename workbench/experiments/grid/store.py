"""The run folder: one JSON file per cell, named after its key."""

import json
import os
from pathlib import Path
from typing import Any

from workbench._atomic import replacing


class RunFolder:
    """Saves and loads the records of cells. Several runs may share a folder at the same time."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.cells = Path(path).expanduser() / "cells"
        self.cells.mkdir(parents=True, exist_ok=True)

    def load_finished(self, key: str) -> dict[str, Any] | None:
        """Return the record of a cell that succeeded; None if it is absent, failed or damaged."""
        try:
            record = json.loads((self.cells / f"{key}.json").read_text(encoding="utf-8"))
            complete = isinstance(record["result"], dict) and {"error", "seconds"} <= record.keys()
            return record if complete and (record["key"], record["status"]) == (key, "ok") else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def save(self, record: dict[str, Any]) -> None:
        """Write a record so that a kill leaves either all of it or the previous state."""
        with replacing(self.cells / f"{record['key']}.json") as file:
            file.write(json.dumps(record, indent=1).encode())
