"""The RRF files of a UMLS release, wherever NLM's packing has put them."""

import logging
import re
import tempfile
import weakref
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from typing import IO, Self

from linker.errors import InputError
from linker.formats import streams
from loader.sources.downloads import Opener, open_file, open_member

log = logging.getLogger(__name__)

_PART = re.compile(r"(MR(?:CONSO|STY|CUI|REL|SAT))\.RRF(?:\.([a-z]{2}))??(?:\.gz)?", re.IGNORECASE)
_FIRST_ROWS = {
    "MRCONSO": re.compile(rb"C\d{7}\|[A-Z]{3}\|[A-Za-z]\|"),
    "MRSTY": re.compile(rb"C\d{7}\|T\d{3}\|"),
    "MRCUI": re.compile(rb"C\d{7}\|\d{4}[A-Z]{2}\|[A-Z]{2,4}\|"),
    "MRREL": re.compile(rb"C\d{7}\|(?:A\d+)?\|[A-Z]{3,4}\|[A-Z]{2,3}\|C\d{7}\|"),
    "MRSAT": re.compile(rb"C\d{7}\|(?:L\d+)?\|(?:S\d+)?\|(?:[AR]\d+)?\|[A-Z]{3,4}\|"),
}
_ARCHIVES = (".nlm", ".zip")
_MOST_NESTED_ARCHIVES = 3


@dataclass(frozen=True)
class _Part:
    table: str
    suffix: str
    where: str
    packed_size: int
    open: Opener


def belongs_to_release(path: Path) -> bool:
    if path.is_dir() or _PART.fullmatch(path.name):
        return True
    head = streams.head(path)
    if head.startswith(b"PK\x03\x04") and path.suffix != ".gz":
        with streams.reading(path), zipfile.ZipFile(path) as archive:
            return not any(name.startswith("xl/") for name in archive.namelist())
    return _table_by_content(head) is not None


class RrfFiles:
    def __init__(self, where: str, parts: Sequence[_Part]) -> None:
        self._where = where
        self._parts = parts

    @classmethod
    def find(cls, paths: Sequence[Path]) -> Self:
        found = {part.where: part for path in paths for part in _parts_at(path)}
        # An MRCONSO file named alone brings the other tables from beside it.
        for path in paths:
            have = {part.table for part in found.values()}
            for other in sorted(path.parent.iterdir()) if _PART.fullmatch(path.name) else ():
                named = _PART.fullmatch(other.name)
                if named and (named[2] or named[1].upper() not in have):
                    found |= {part.where: part for part in _parts_at(other)}
        files = cls(", ".join(map(str, paths)), sorted(found.values(), key=lambda p: p.suffix))
        for table in _FIRST_ROWS:
            try:
                files._check(table)
            except InputError as error:
                if table != "MRSAT":
                    raise
                # Only MedDRA's primary paths come from it, and a release is usable without them.
                log.warning("MRSAT is passed over: %s", error)
                usable = [part for part in found.values() if part.table != table]
                files = cls(files._where, sorted(usable, key=lambda part: part.suffix))
        return files

    def lines(self, table: str) -> Iterator[str]:
        """A part can end inside a row or a character, so bytes are joined before decoding."""
        return streams.lines(self._blocks(table), self.name(table), "utf-8-sig")

    def name(self, table: str) -> str:
        parts = self._parts_of(table)
        return parts[0].where if len(parts) == 1 else f"{self._where}: {table}.RRF"

    def _parts_of(self, table: str) -> list[_Part]:
        return [part for part in self._parts if part.table == table]

    def _blocks(self, table: str) -> Iterator[bytes]:
        for part in self._parts_of(table):
            with streams.reading(part.where), part.open() as raw:
                yield from streams.unpacked(raw, part.where, part.packed_size)

    def _check(self, table: str) -> None:
        parts = self._parts_of(table)
        suffixes = [part.suffix for part in parts]
        if not parts and table in ("MRCONSO", "MRSTY"):
            raise InputError(
                f"{self._where}: found no {table}.RRF; a folder or archive must hold a UMLS "
                "release (META, or all its .nlm files), MedDRA's llt.asc, an RF2 snapshot or "
                "Athena's CONCEPT.csv, and tables are named one by one"
            )
        if len(parts) > 1 and ("" in suffixes or len(set(suffixes)) < len(suffixes)):
            raise InputError(
                f"{self._where}: found {table} twice ({parts[0].where}, {parts[1].where}); "
                "name the folder or archive of just one release"
            )
        expected = map("".join, product(ascii_lowercase, repeat=2))
        for suffix, wanted in zip(suffixes, expected, strict=False):
            if suffix and suffix != wanted:
                raise InputError(
                    f"{self._where}: the part {table}.RRF.{wanted} is missing; add it, "
                    "or the .nlm file that holds it"
                )


def _table_by_content(head: bytes) -> str | None:
    head = head.removeprefix(b"\xef\xbb\xbf")
    return next((table for table, row in _FIRST_ROWS.items() if row.match(head)), None)


def _parts_at(path: Path) -> Iterator[_Part]:
    with streams.reading(path):
        if path.is_dir():
            for file in sorted(path.rglob("*")):
                if _PART.fullmatch(file.name) or file.suffix.lower() == ".nlm":
                    yield from _parts_at(file)
            return
        size, opener = path.stat().st_size, partial(open_file, path)
        if named := _PART.fullmatch(path.name):
            yield _Part(named[1].upper(), (named[2] or "").lower(), str(path), size, opener)
        elif table := _table_by_content(streams.head(path)):
            yield _Part(table, "", str(path), size, opener)
        else:
            yield from _parts_in(str(path), size, opener, depth=1)


def _parts_in(where: str, size: int, opener: Opener, depth: int) -> Iterator[_Part]:
    with streams.reading(where), opener() as raw, zipfile.ZipFile(raw) as archive:
        members = archive.infolist()
    streams.check_expansion(where, size, sum(member.file_size for member in members))
    for member in members:
        name, inside = member.filename.rsplit("/", 1)[-1], f"{where}/{member.filename}"
        opened = partial(open_member, opener, member, inside)
        # Expansion is measured from the bytes on disk, so nesting cannot multiply the limit.
        packed = min(member.compress_size, size)
        if named := _PART.fullmatch(name):
            yield _Part(named[1].upper(), (named[2] or "").lower(), inside, packed, opened)
        elif _is_release_archive(name) and depth < _MOST_NESTED_ARCHIVES:
            copy = _Unpacked(opened, inside)
            yield from _parts_in(inside, packed, copy.open, depth + 1)


class _Unpacked:
    """An archive from inside another, in a temporary file that lasts as long as its parts do.

    Read in place, it would be inflated again from its start at every seek.
    """

    def __init__(self, opener: Opener, where: str) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        with streams.reading(where), opener() as raw:
            while block := raw.read(1 << 20):
                try:
                    self._file.write(block)
                    self._file.flush()
                except OSError as error:
                    raise InputError(
                        f"{where}: cannot copy it to the temporary folder: {error.strerror}; "
                        "free space there, or set TMPDIR to a larger disk"
                    ) from None

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(self._file)


def _is_release_archive(name: str) -> bool:
    name = name.lower()
    return (
        name.endswith(_ARCHIVES) and not name.startswith(("._", "mmsys")) and "otherks" not in name
    )
