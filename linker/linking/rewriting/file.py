"""The user's file of rewrites: a table of `text`, `type` and `rewrite`."""

import hashlib
import io
import os
from collections.abc import Mapping
from pathlib import Path

from linker.errors import InputError
from linker.system.privacy import private_mode
from linker.tables.cells import guarded
from linker.tables.reading.roles import read_table, tidy
from linker.tables.writing.grids import write_csv
from linker.terminology.umls import parse_group

Key = tuple[str, str | None]

_HEADER = b"text\ttype\trewrite"


def key_of(text: str, group: str | None) -> Key:
    return " ".join(tidy(text).lower().split()), group


def key_in_sentence(text: str, group: str | None, sentence: str) -> Key:
    """A digest stands for both texts, so that no sentence is stored. Its prefix is its version."""
    both = f"{key_of(text, group)[0]}\n{sentence}".encode()
    return f"s1-{hashlib.sha256(both).hexdigest()}", group


def sentences_file(path: Path) -> Path:
    """The file beside the user's that holds the rewrites which were made for one sentence."""
    return path.with_name(f"{path.stem}.sentences.tsv")


def read_rewrites(path: Path) -> dict[Key, str]:
    """Of two rows for one term, the later holds."""
    table, rewrites = read_table(path), {}
    table.require(text="text", rewrite="rewrite")
    for number, cells, problem in table.rows("text", "type", "rewrite"):
        try:
            if problem:
                raise InputError(problem)
            group = parse_group(cells["type"]) if cells.get("type") else None
        except InputError as error:
            raise InputError(f"{path}, row {number}: {error}") from None
        rewrites[key_of(cells["text"], group)] = cells["rewrite"]
    return rewrites


def add_rewrites(path: Path, rewrites: Mapping[Key, str]) -> None:
    """The rows go in one write, so several runs may share the file. It is made if it is missing."""
    rows = ((guarded(text), group, guarded(term)) for (text, group), term in rewrites.items())
    write_csv(content := io.BytesIO(), rows, "\t", line_end="\n")
    try:
        with open(
            path, "a+b", opener=lambda name, flags: os.open(name, flags, private_mode())
        ) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            if size and file.readline().removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n") != _HEADER:
                raise InputError(
                    f"{path}: the model's answers can be added only to a UTF-8 file with tabs and "
                    "the header text, type, rewrite; save it so, or leave out --llm"
                )
            file.seek(max(size - 1, 0))
            opening = b"" if file.read(1) == b"\n" else b"\n" if size else _HEADER + b"\n"
            file.write(opening + content.getvalue())
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}; check its folder and the free space"
        ) from None
