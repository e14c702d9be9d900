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
from linker.store import Reader


@dataclass(frozen=True)
class Workspace:
    """`scratch` is emptied before and after each run. `kept` stays until a run has succeeded."""

    scratch: Path
    kept: Path


@contextmanager
def workspace(store: Reader, locked: bool) -> Iterator[Workspace]:
    """The holder of an index's lock finds what an earlier run left. Others get a new folder."""
    with reporting_no_room():
        root = _folder_of(store) if locked else Path(tempfile.mkdtemp(prefix="loader-"))
        root.mkdir(0o700, exist_ok=True)
        if root.is_symlink() or (os.name == "posix" and root.stat().st_uid != os.getuid()):
            raise StoreError(f"{root} is not yours; remove it, or set TMPDIR to another folder")
        shutil.rmtree(scratch := root / "scratch", ignore_errors=True)
        scratch.mkdir()
    try:
        yield Workspace(scratch, root)
        shutil.rmtree(root, ignore_errors=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            root.rmdir()


def remove_workspace(store: Reader) -> None:
    """The caller holds the index's lock."""
    shutil.rmtree(_folder_of(store), ignore_errors=True)


@contextmanager
def reporting_no_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise no_room(error.strerror or str(error)) from error


def no_room(cause: str) -> StoreError:
    return StoreError(
        f"cannot write in the temporary folder: {cause}; free space there, or set TMPDIR to a "
        "larger disk"
    )


def _folder_of(store: Reader) -> Path:
    owner = f"{os.getuid() if os.name == 'posix' else ''} {store.address.location}"
    name = hashlib.blake2b(os.fsencode(owner), digest_size=8).hexdigest()
    return Path(tempfile.gettempdir()) / f"loader-{name}"
