"""The encoding of a user's text."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from linker.errors import InputError
from linker.tables import streams

log = logging.getLogger(__name__)

_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1251", "koi8-r", "cp866", "mac-cyrillic", "cp1252"),
]
_CELL = re.compile(rb"[^\t\n,;|]+.?", re.DOTALL)
_SAMPLE_BYTES = 200_000
_MOST_BYTES_IN_A_CHARACTER = 4
_LEAST_CONFIDENCE = 0.22
"""chardet's wrong guesses, for damaged UTF-8, one word or capitals, have less than this."""
_LEAST_CONFIDENCE_IF_COMMON = {"cp1251": 0.1, "cp1252": 0.02}
"""Windows's code pages are far likelier than the others, and English has few letters to tell by."""


def of_file(path: Path, chosen: str | None) -> str:
    return of_bytes(streams.blocks(path), path, chosen)


def of_bytes(blocks: Iterable[bytes], name: object, chosen: str | None, usual: str = "") -> str:
    """The chosen encoding, or else chardet's guess, if that is sure.

    A format that has a `usual` encoding is in that, unless it has been saved again as Unicode.

    chardet gets only the cells that are not ASCII, since it would overlook a few among many.
    """
    if chosen:
        return "utf-8-sig" if chosen == "utf-8" else chosen
    import chardet

    sample = bytearray()
    for block in blocks:
        if b"\0" in block:  # Russian in UTF-16 has no high bytes, but its spaces have NULs.
            sample += block
        elif not block.isascii():
            sample += b"".join(cell for cell in _CELL.findall(block) if not cell.isascii())
        if len(sample) > _SAMPLE_BYTES:
            break
    guess = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
    encoding = guess["encoding"]
    if usual and not (encoding or "").startswith("utf"):
        return usual
    if encoding is None:
        raise InputError(
            f"{name}: not a text file; save it as TSV, CSV, xlsx or Parquet, or give --encoding"
        )
    if encoding.startswith("utf"):
        return encoding
    least = _LEAST_CONFIDENCE_IF_COMMON.get(encoding, _LEAST_CONFIDENCE)
    # Damaged UTF-8 in English passes for Windows-1252, with `â€™` for each apostrophe.
    would_garble = encoding == "cp1252" and not sample.decode(errors="ignore").isascii()
    if guess["confidence"] < least or would_garble:
        raise InputError(
            f"{name}: not valid UTF-8, and too short or too damaged for its encoding to be told; "
            "save it again as UTF-8, or give --encoding"
        )
    log.info("%s: reading it as %s", name, encoding)
    return encoding


def text_of(path: Path, chosen: str | None, longest: int | None = None) -> str:
    """A whole file, with its line ends as they are. It may have `longest` characters at most."""
    content = bytearray()
    for block in streams.blocks(path):
        content += block
        if longest and len(content) > _MOST_BYTES_IN_A_CHARACTER * (longest + 1):
            raise _too_long(path, longest)
    encoding = of_bytes([bytes(content)], path, chosen)
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        raise streams.undecodable(path, 1, encoding, error) from None
    if longest and len(text) > longest:
        raise _too_long(path, longest)
    return text


def _too_long(path: Path, longest: int) -> InputError:
    return InputError(f"{path}: over {longest:,} characters long; split it into shorter texts")
