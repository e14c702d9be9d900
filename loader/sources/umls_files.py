"""The RRF files of a UMLS release, wherever NLM's packing has put them."""

import re
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

from linker.errors import InputError
from linker.tables import streams
from loader.sources.downloads import Member, is_zip

_PART = re.compile(
    r"(MR(?:CONSO|STY|CUI|REL|SAT|DOC))\.RRF(?:\.([a-z]{2}))??(?:\.gz)?", re.IGNORECASE
)
_FIRST_ROWS = {
    "MRCONSO": re.compile(rb"C\d{7}\|[A-Z]{3}\|[A-Za-z]\|"),
    "MRSTY": re.compile(rb"C\d{7}\|T\d{3}\|"),
    "MRCUI": re.compile(rb"C\d{7}\|\d{4}[A-Z]{2}\|[A-Z]{2,4}\|"),
    "MRREL": re.compile(rb"C\d{7}\|(?:A\d+)?\|[A-Z]{3,4}\|[A-Z]{2,3}\|C\d{7}\|"),
    "MRSAT": re.compile(rb"C\d{7}\|(?:L\d+)?\|(?:S\d+)?\|(?:[AR]\d+)?\|[A-Z]{3,4}\|"),
    "MRDOC": re.compile(rb"[A-Z]{2,8}\|[^|\n]*\|expanded_form\|"),
}
_VERSION_ROW = "RELEASE|umls.release.name|"
_MOST_NESTED_ARCHIVES = 3


class _Part(NamedTuple):
    """A table's file, or one of several, which have the suffixes `aa`, `ab` and so on."""

    table: str
    suffix: str
    file: Member


def belongs_to_release(path: Path) -> bool:
    if path.is_dir() or _PART.fullmatch(path.name):
        return True
    if is_zip(path):
        is_workbook = any(e.filename.startswith("xl/") for e in Member.of_file(path).entries())
        return not is_workbook
    return _table_by_content(streams.head(path)) is not None


class RrfFiles:
    """The tables at some paths. It checks at once that none lacks a part."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._where = ", ".join(map(str, paths))
        parts = sorted(_parts_at_and_beside(paths), key=lambda part: part.suffix)
        self._parts = {table: [p for p in parts if p.table == table] for table in _FIRST_ROWS}
        for table in _FIRST_ROWS:
            self._check(table)

    @property
    def members(self) -> list[Member]:
        return [part.file for parts in self._parts.values() for part in parts]

    def version(self) -> str | None:
        """Such as 2026AA. Only MRDOC tells it."""
        rows = (line for line in self.lines("MRDOC") if line.startswith(_VERSION_ROW))
        return next((cell.strip()[:40] for row in rows for cell in row.split("|")[3:4]), None)

    def lines(self, table: str) -> Iterator[str]:
        """A part can end inside a row or a character, so bytes are joined before decoding."""
        blocks = (block for part in self._parts[table] for block in part.file.blocks())
        return streams.lines(blocks, self.name(table), "utf-8-sig")

    def name(self, table: str) -> str:
        parts = self._parts[table]
        return parts[0].file.where if len(parts) == 1 else f"{self._where}: {table}.RRF"

    def _check(self, table: str) -> None:
        parts = self._parts[table]
        suffixes = [part.suffix for part in parts]
        if not parts and table in ("MRCONSO", "MRSTY"):
            raise InputError(
                f"{self._where}: found no {table}.RRF; a folder or archive must hold a UMLS "
                "release (META, or all its .nlm files), MedDRA's llt.asc, an RF2 snapshot or "
                "Athena's CONCEPT.csv, and tables are named one by one"
            )
        if len(parts) > 1 and ("" in suffixes or len(set(suffixes)) < len(suffixes)):
            raise InputError(
                f"{self._where}: found {table} twice ({parts[0].file.where}, "
                f"{parts[1].file.where}); name the folder or archive of just one release"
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


def _parts_at_and_beside(paths: Sequence[Path]) -> Iterable[_Part]:
    """An MRCONSO file that is named alone brings the other tables from beside it."""
    parts = {part.file.where: part for path in paths for part in _parts_at(path)}
    for path in paths:
        tables = {part.table for part in parts.values()}
        for other in sorted(path.parent.iterdir()) if _PART.fullmatch(path.name) else ():
            named = _PART.fullmatch(other.name)
            if named and (named[2] or named[1].upper() not in tables):
                parts |= {part.file.where: part for part in _parts_at(other)}
    return parts.values()


def _parts_at(path: Path) -> Iterator[_Part]:
    with streams.reading(path):
        if path.is_dir():
            for inner in sorted(path.rglob("*")):
                if _PART.fullmatch(inner.name) or inner.suffix.lower() == ".nlm":
                    yield from _parts_at(inner)
            return
        file = Member.of_file(path)
        if named := _PART.fullmatch(file.name):
            yield _Part(named[1].upper(), named[2] or "", file)
        elif table := _table_by_content(streams.head(path)):
            yield _Part(table, "", file)
        else:
            yield from _parts_in(file, depth=1)


def _parts_in(archive: Member, depth: int) -> Iterator[_Part]:
    entries = archive.entries()
    streams.check_expansion(archive.where, archive.size, sum(e.file_size for e in entries))
    for file in map(archive.inside, entries):
        if named := _PART.fullmatch(file.name):
            yield _Part(named[1].upper(), named[2] or "", file)
        elif _is_release_archive(file.name) and depth < _MOST_NESTED_ARCHIVES:
            yield from _parts_in(_copied_out(file), depth + 1)


def _copied_out(archive: Member) -> Member:
    """An archive from inside another, in a temporary file that lasts as long as its parts do.

    Read in place, it would be inflated again from its start at every seek.
    """
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    copied = replace(archive, open=lambda: nullcontext(copy))
    # The parts hold on to this function, so the file is closed when the last of them goes.
    weakref.finalize(copied.open, copy.close)
    with streams.reading(archive.where), archive.open() as raw:
        while block := raw.read(1 << 20):
            try:
                copy.write(block)
                copy.flush()
            except OSError as error:
                raise InputError(
                    f"{archive.where}: cannot copy it to the temporary folder: {error.strerror}; "
                    "free space there, or set TMPDIR to a larger disk"
                ) from None
    return copied


def _is_release_archive(name: str) -> bool:
    is_other = name.startswith(("._", "mmsys")) or "otherks" in name
    return name.endswith((".nlm", ".zip")) and not is_other
