"""Saved models and solutions: one versioned file, without pickle. See `docs/saved-files.md`."""

from workbench.estimators.storage.archive import FORMAT_VERSION, StorageError
from workbench.estimators.storage.files import load, save

__all__ = ["FORMAT_VERSION", "StorageError", "load", "save"]
