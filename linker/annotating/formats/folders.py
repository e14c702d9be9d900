"""The files of a corpus. Each is read, is listed as unread, or is known to hold no notes."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from linker.errors import InputError
from linker.tables import streams

TABLE_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".xlsm", ".parquet"}
_READ_SUFFIXES = {*TABLE_SUFFIXES, ".txt", ".md", ".pubtator", ""}
_HOLDS_NO_NOTES = re.compile(
    r"\..*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini|(README|LICEN[CS]E)(\..*)?"
    r"|.*\.ann|(annotation|visual|tools|kb_shortcuts)\.conf"
    r"|_(SUCCESS|temporary|(common_|spark_)?metadata|(committed|started)_.*)(\..*)?",
    re.IGNORECASE | re.DOTALL,
)
"""Hidden files, descriptions, BRAT's annotations, and the bookkeeping of Spark and its kin."""


class CorpusFile(NamedTuple):
    """`name` is its id as a text, and `partition` has the columns that its folders' names give.

    A file that is not to be read has a `problem`.
    """

    path: Path
    name: str
    partition: Mapping[str, str | None] = {}
    problem: str | None = None


class CorpusFiles(NamedTuple):
    """`folders` are all that were searched, with those that links lead to."""

    files: list[CorpusFile]
    folders: list[Path]


def corpus_files(paths: Iterable[Path]) -> CorpusFiles:
    """A file that several paths or links lead to is taken once."""
    by_real_path: dict[str, CorpusFile] = {}
    folders: dict[Path, None] = {}
    for path in paths:
        if not path.is_dir():
            streams.head(path)  # a wrong path is reported before any work
        given = [CorpusFile(path, streams.spelt(unzipped(path).stem))]
        for file in _below(path, path, folders) if path.is_dir() else given:
            by_real_path.setdefault(os.path.realpath(file.path), file)
    return CorpusFiles(_with_distinct_names([*by_real_path.values()]), list(folders))


def unzipped(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".gz") or path.name)


def suffix_of(path: Path) -> str:
    return unzipped(path).suffix.lower()


def _below(root: Path, folder: Path, searched: dict[Path, None]) -> Iterator[CorpusFile]:
    if folder.resolve() in searched:
        return
    searched[folder.resolve()] = None
    try:
        with streams.reading(folder):
            paths = sorted(folder.iterdir())
    except InputError:
        yield CorpusFile(folder, "", problem="the folder cannot be listed; check its permissions")
        return
    partition = _partition(folder.relative_to(root))
    for path in (path for path in paths if not _HOLDS_NO_NOTES.fullmatch(path.name)):
        if problem := _why_not_read(path):
            yield CorpusFile(path, "", problem=problem)
        elif path.is_dir():
            yield from _below(root, path, searched)
        else:
            name = unzipped(path).relative_to(root).with_suffix("").as_posix()
            yield CorpusFile(path, streams.spelt(name), partition)


def _why_not_read(path: Path) -> str | None:
    may_be_a_part = path.is_dir() or suffix_of(path) in TABLE_SUFFIXES
    if path.name.startswith("_") and "=" not in path.name and may_be_a_part:
        return "a name that starts with _ is no part of a data set; give its path to read it"
    if not path.is_dir() and suffix_of(path) not in _READ_SUFFIXES:
        return "it is neither .txt nor a table; convert it, or give its path to read it as text"
    return None


def _partition(folder: Path) -> Mapping[str, str | None]:
    """The values of `key=value` folders stay text, so that patients 7 and 007 stay apart."""
    keys = dict.fromkeys(part.partition("=")[0] for part in folder.parts if "=" in part[1:])
    if not keys:
        return {}
    import pyarrow
    from pyarrow import dataset

    schema = pyarrow.schema((streams.spelt(key), pyarrow.string()) for key in keys)
    try:
        parsed = dataset.HivePartitioning(schema).parse(f"{streams.spelt(folder.as_posix())}/")
    except pyarrow.ArrowException as error:
        raise streams.damaged(folder, error) from None
    return dict(dataset.get_partition_keys(parsed))


def _with_distinct_names(files: list[CorpusFile]) -> list[CorpusFile]:
    """Files whose names would be the same are named by their whole paths."""
    names = Counter(file.name for file in files)
    return [
        file._replace(name=streams.spelt(file.path.as_posix())) if names[file.name] > 1 else file
        for file in files
    ]
