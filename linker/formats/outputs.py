"""Writing a user's file: whole or not at all, and never over an input."""

import io
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, TextIO

from linker.errors import InputError


def refuse_overwriting(output: Path, files: Iterable[Path], folders: Iterable[Path] = ()) -> None:
    """Nothing may be written inside `folders`. A hard or symbolic link to an input is refused."""
    inside = any(folder.resolve() in output.resolve().parents for folder in folders)
    if inside or (output.exists() and any(f.exists() and f.samefile(output) for f in files)):
        raise InputError(f"{output} is also the input; choose another name for the output")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    with replacing_bytes(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        yield text


@contextmanager
def replacing_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Finds out before the work whether the file can be written. A symbolic link is followed."""
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device cannot be replaced, and a folder gives its own error.
            with path.open("wb") as file:
                yield file
        else:
            with _drafting(Path(os.path.realpath(path))) as file:
                yield file
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}; name a file, and check its folder and the "
            "free space"
        ) from None


@contextmanager
def _drafting(target: Path) -> Iterator[IO[bytes]]:
    """The draft is this run's own, and is never more readable than the file that it replaces."""
    draft = target.with_name(f".{secrets.token_hex(8)}.draft")
    old = target.stat() if target.exists() else None
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            if old:
                with suppress(OSError, AttributeError):  # changing the owner is not always allowed
                    os.chown(draft, old.st_uid, old.st_gid)
                draft.chmod(mode)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
