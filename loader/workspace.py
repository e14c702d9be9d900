"""The folder under TMPDIR in which an ingest works. Only its vectors outlast a failure."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from linker.errors import StoreError
from linker.store.protocol import Reader
from linker.system import scratch


@dataclass(frozen=True)
class Workspace:
    """`scratch` lasts as long as the run. `kept` stays until a run has succeeded."""

    scratch: Path
    kept: Path


@contextmanager
def workspace(store: Reader, locked: bool) -> Iterator[Workspace]:
    """Only a run that holds the index's lock shares the `kept` folder with earlier runs."""
    with scratch.folder() as temporary:
        root = _folder_of(store) if locked else temporary / "kept"
        with scratch.reporting_no_room():
            root.mkdir(0o700, exist_ok=True)
        if root.is_symlink() or (os.name == "posix" and root.stat().st_uid != os.getuid()):
            raise StoreError(f"{root} is not yours; remove it, or set TMPDIR to another folder")
        try:
            yield Workspace(temporary, root)
            shutil.rmtree(root, ignore_errors=True)
        finally:
            with suppress(OSError):
                root.rmdir()


def remove_workspace(store: Reader) -> None:
    """The caller holds the index's lock."""
    shutil.rmtree(_folder_of(store), ignore_errors=True)


def _folder_of(store: Reader) -> Path:
    owner = f"{os.getuid() if os.name == 'posix' else ''} {store.address.location}"
    name = hashlib.blake2b(os.fsencode(owner), digest_size=8).hexdigest()
    return Path(tempfile.gettempdir()) / f"loader-{name}"
