"""Writing a user's file: whole or not at all, and never over an input."""

import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TextIO

from linker.errors import InputError
from linker.system import scratch
from linker.system.privacy import private_mode


def refuse_overwriting(output: Path, files: Iterable[Path], folders: Iterable[Path] = ()) -> None:
    """Nothing may be written inside `folders`. A hard or symbolic link to an input is refused."""
    inside = any(folder.resolve() in output.resolve().parents for folder in folders)
    if inside:
        raise InputError(f"{output} is inside the index; write the output elsewhere")
    if output.exists() and any(f.exists() and f.samefile(output) for f in files):
        raise InputError(f"{output} is also the input; choose another name for the output")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    with replacing_bytes(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        yield text


@contextmanager
def replacing_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file is opened on entry, so a wrong path fails early. A symbolic link is followed."""
    with _reporting(path):
        if path.exists() and not path.is_file():
            # A pipe or a device cannot be replaced, and a folder gives its own error.
            with path.open("wb") as file:
                yield file
        else:
            with _drafting(Path(os.path.realpath(path))) as file:
                yield file


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Files that are written in the yielded folder reach a new or an empty one only at the end."""
    with _reporting(folder):
        exists = folder.exists()
        if folder.is_file() or (exists and not all(map(scratch.is_draft, folder.iterdir()))):
            raise InputError(f"{folder} is in use; name a new or an empty folder")
        if not exists:
            with scratch.atomically(folder, is_folder=True, mode=0o700) as draft:
                yield draft
                _set_private_modes([*draft.iterdir(), draft])
            return
        # A folder that exists may be a mount point, or have its own owner, so it is kept.
        with scratch.draft(folder, 0o700, is_folder=True) as draft:
            yield draft
            _set_private_modes(draft.iterdir())
            targets = [folder / file.name for file in draft.iterdir()]
            with scratch.removed_on_termination(targets):
                for target in targets:
                    (draft / target.name).rename(target)


def _set_private_modes(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(PermissionError):  # Some file systems have no permissions.
            path.chmod(private_mode(path.is_dir()))


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}; name a file, and check its folder and the "
            "free space"
        ) from None


@contextmanager
def _drafting(target: Path) -> Iterator[IO[bytes]]:
    """The draft takes the owner and the permissions of the file that it replaces, if any."""
    old = target.stat() if target.exists() else None
    mode = stat.S_IMODE(old.st_mode) if old else private_mode()
    with scratch.atomically(target, mode=0o600) as draft, draft.open("wb") as file:
        if old:
            with suppress(OSError, AttributeError):  # changing the owner is not always allowed
                os.chown(draft, old.st_uid, old.st_gid)
        with suppress(PermissionError):  # Some file systems have no permissions.
            draft.chmod(mode)
        yield file
