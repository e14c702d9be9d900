"""The encoding of a user's text."""

import logging
from collections.abc import Iterable
from pathlib import Path

from linker.errors import InputError
from linker.tables import streams

log = logging.getLogger(__name__)

_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1251", "koi8-r", "cp866", "mac-cyrillic", "cp1252"),
]
_SAMPLE_BYTES = 200_000


def of_file(path: Path, chosen: str | None) -> str:
    return of_bytes(streams.blocks(path), path, chosen)


def of_bytes(blocks: Iterable[bytes], name: object, chosen: str | None) -> str:
    """The chosen encoding, or else chardet's guess. A warning names a guessed code page.

    Damaged UTF-8 looks like a code page too. chardet gets only the lines that are not ASCII,
    since it would overlook a few among many.
    """
    if chosen:
        return "utf-8-sig" if chosen == "utf-8" else chosen
    import chardet

    sample = bytearray()
    for block in blocks:
        # Russian in UTF-16 has no high bytes, but its spaces and line ends have NULs.
        lines = [] if block.isascii() and b"\0" not in block else block.splitlines(keepends=True)
        sample += b"".join(line for line in lines if not line.isascii() or b"\0" in line)
        if len(sample) > _SAMPLE_BYTES:
            break
    guess = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if guess is None:
        raise InputError(
            f"{name}: not a text file; save it as TSV, CSV, xlsx or Parquet, or give --encoding"
        )
    if not guess.startswith("utf"):
        log.warning("%s: reading it as %s; if that is wrong, give --encoding", name, guess)
    return guess


def text_of(path: Path, chosen: str | None) -> str:
    """A whole file, with its line ends as they are."""
    content = b"".join(streams.blocks(path))
    return content.decode(of_bytes([content], path, chosen), errors="replace")
