"""The folder where a linker keeps what it fetches from a server."""

import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from linker.errors import StoreError
from linker.system.caches import cache_root

KEPT_ENTRIES = 12


def cache_entry(key: str) -> Path:
    """A private folder for one artifact. The entries that were used longest ago are removed."""
    root = cache_root()
    try:
        return _entry(root / "artifacts", key)
    except OSError as error:
        if os.environ.get("LINKER_CACHE"):
            raise cache_failure(root, error) from error
        # A container may have no home folder, and then the cache lasts as long as the process.
        return _entry(Path(_temporary().name), key)


def cache_failure(folder: Path, error: OSError) -> StoreError:
    return StoreError(
        f"cannot write to the cache {folder}: {error.strerror}; free space there, or set "
        "LINKER_CACHE to another folder"
    )


def _entry(root: Path, key: str) -> Path:
    root.mkdir(0o700, parents=True, exist_ok=True)
    (entry := root / key).mkdir(exist_ok=True)
    entry.touch()
    # Another process may be removing entries too. One that has a file open keeps its content.
    with suppress(OSError):
        for old in sorted(root.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT_ENTRIES]:
            shutil.rmtree(old)
    return entry


@cache
def _temporary() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="linker-cache-")
