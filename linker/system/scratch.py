"""Drafts: temporary files and folders, some of which become a result in one atomic step.

They may hold patients' text, so a run removes its drafts when it ends, by SIGTERM too. It holds a
lock on each, which the system frees however the run ends, so a later run can tell what a killed
one has left.
"""

import os
import re
import secrets
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from linker.errors import NoRoomError

_NAME = re.compile(r"\.[0-9a-f]{16}\.draft")
_owned: dict[object, Sequence[Path]] = {}


@contextmanager
def draft(parent: Path, mode: int, is_folder: bool = False) -> Iterator[Path]:
    """A new, hidden file or folder. It is removed at the end, unless it has been renamed."""
    sweep(parent)
    path = parent / f".{secrets.token_hex(8)}.draft"
    with removed_on_termination([path]), ExitStack() as held:
        held.callback(remove, path)
        # Another run's sweep may take it in the moment before it is locked.
        while not path.exists():
            if is_folder:
                path.mkdir(mode)
            else:
                path.touch(mode, exist_ok=False)
            with suppress(OSError):
                held.enter_context(_locked(path, wait=True))
        yield path


@contextmanager
def atomically(
    target: Path, *, is_folder: bool = False, mode: int | None = None, durable: bool = False
) -> Iterator[Path]:
    """An empty draft to fill, which replaces `target` in one step if the block succeeds.

    A folder can only take a place that is free. With `durable`, the result survives a power cut.
    """
    if mode is None:
        mode = 0o777 if is_folder else 0o666
    with draft(target.parent, mode, is_folder) as path:
        yield path
        if durable:
            for written in (*path.rglob("*"), path):
                sync(written)
        path.replace(target)
        if durable:
            sync(target.parent)


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of entries, to the disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def folder() -> Iterator[Path]:
    """A private folder in TMPDIR."""
    with ExitStack() as stack:
        with reporting_no_room():
            path = stack.enter_context(draft(Path(tempfile.gettempdir()), 0o700, is_folder=True))
        yield path


@contextmanager
def reporting_no_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise no_room(error.strerror or str(error)) from error


def no_room(cause: str) -> NoRoomError:
    return NoRoomError(
        f"cannot write in the temporary folder: {cause}; free space there, or set TMPDIR to a "
        "larger disk"
    )


def is_draft(path: Path) -> bool:
    return _NAME.fullmatch(path.name) is not None


def sweep(parent: Path | None = None) -> None:
    """Remove what killed runs have left in a folder, by default in TMPDIR."""
    if sys.platform == "win32":
        return
    with suppress(OSError):
        for path in filter(is_draft, (parent or Path(tempfile.gettempdir())).iterdir()):
            with suppress(OSError), _locked(path, wait=False):
                remove(path)


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@contextmanager
def removed_on_termination(paths: Sequence[Path]) -> Iterator[None]:
    _owned[key := object()] = paths
    try:
        yield
    finally:
        del _owned[key]


@contextmanager
def handling_termination() -> Iterator[None]:
    """Meanwhile SIGTERM and SIGHUP remove this process's drafts, and then end it as they would."""
    usual = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    handled = [n for n in usual if is_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, _terminate)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _terminate(number: int, _frame: object) -> None:
    """Clean up in the handler itself: an exception would be slower, and might be caught."""
    for paths in list(_owned.values()):
        for path in paths:
            remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # The first process of a container ignores its own signal.


@contextmanager
def _locked(path: Path, wait: bool) -> Iterator[None]:
    if sys.platform == "win32":
        raise OSError("Windows cannot rename what is held open")
    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
