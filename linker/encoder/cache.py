"""The folder for what is worked out once about a model, such as whether its files are whole."""

import hashlib
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from linker.system.caches import cache_root

_CLOCK_TICK_NS = 2 * 10**9
"""On the coarsest file systems, two writes this close together can leave the same time stamp."""


def cache_folder() -> Path:
    return cache_root() / "encoders"


def hashed(paths: Iterable[Path], prefix: str = "") -> str:
    """The SHA-256 of the prefix and then the files' bytes."""
    digest = hashlib.sha256(prefix.encode())
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def has_checksum(paths: Iterable[Path], expected: str, checksum: Callable[[], str]) -> bool:
    """Whether `checksum()`, which reads only `paths`, gives `expected`.

    Hashing a gigabyte at each start is slow, so a match is remembered until a file's size, inode
    or times change. Every write changes the ctime, which a program cannot set back.
    """
    stats = {path: path.stat() for path in paths}
    stamps = [
        (str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for path, stat in stats.items()
    ]
    marker = cache_folder() / "checked" / hashed([], repr((expected, stamps)))
    with suppress(OSError):
        if marker.exists():
            return True
    settled = all(time.time_ns() - stat.st_ctime_ns > _CLOCK_TICK_NS for stat in stats.values())
    if checksum() != expected:
        return False
    if settled:
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
    return True
