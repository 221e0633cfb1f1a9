"""The run folder: one JSON file per cell, named after its key."""

import json
import os
import uuid
from pathlib import Path
from typing import Any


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
        draft = self.cells / f".{uuid.uuid4().hex}.tmp"
        try:
            with draft.open("w", encoding="utf-8") as file:
                json.dump(record, file, indent=1)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.cells / f"{record['key']}.json")
        finally:
            draft.unlink(missing_ok=True)
