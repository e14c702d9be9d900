"""Opening the sources: each path's kind is told from its content, and given to its reader."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from linker.errors import InputError
from linker.tables import streams
from linker.tables.reading.roles import read_table
from linker.tables.reading.standoff import is_brat
from loader.sources import aliases, athena, meddra, obo, rf2, tables, umls, umls_files
from loader.sources.downloads import Member, members_of
from loader.sources.records import Kind, OpenSource, Selection, with_terminologies

_TERMINOLOGIES: dict[Kind, tuple[str, ModuleType]] = {
    "meddra": ("MedDRA", meddra),
    "rf2": ("SNOMED CT", rf2),
    "athena": ("Athena", athena),
}


def open_sources(paths: Sequence[Path], selection: Selection) -> list[OpenSource]:
    """Check every file now, so that a wrong path does not wait behind millions of rows."""
    distinct = {path.resolve(): path for path in paths}.values()
    kinds_at = {path: _release_kinds(path) for path in distinct}
    # The languages, extensions, archives or parts of a release are one source, however many paths.
    releases: dict[Kind, list[Path]] = {}
    for path, kinds in kinds_at.items():
        for kind in kinds:
            releases.setdefault(kind, []).append(path)
    selection = with_terminologies(selection, releases)
    sources: list[OpenSource] = []
    for path, kinds in kinds_at.items():
        starting_here = [kind for kind in kinds if releases[kind][0] == path]
        sources += [_open_release(kind, releases[kind], selection) for kind in starting_here]
        if not kinds:
            source = _open_file(path, selection)
            sources.append(replace(source, files=_files_of_table(path)))
    sources = list(_with_distinct_names(sources))
    _check_options(paths, sources, selection)
    return sources


def source_name(path: Path) -> str:
    """`data/ru_train.tsv.gz` is `ru_train`, so that the format does not change the index."""
    return streams.spelt(Path(path.name.removesuffix(".gz")).stem)


def _release_kinds(path: Path) -> list[Kind]:
    """The releases that a path holds, or is a part of."""
    if path.is_file() and re.fullmatch(r"(llt|pt|mdhier)\.asc|sct2_.*", path.name.lower()):
        raise InputError(f"{path}: this is one file of a release; name its whole folder")
    members = members_of(path)
    kinds = [kind for kind, (_, reader) in _TERMINOLOGIES.items() if reader.holds(members)]
    has_umls = any(m.name.startswith("mrconso") for m in members) if kinds else _is_umls(path)
    return [*kinds, "umls"] if has_umls else kinds


def _is_umls(path: Path) -> bool:
    """A folder with annotations somewhere below it may be a release as well."""
    if is_brat(path):
        return any(path.rglob("MRCONSO*"))
    return umls_files.belongs_to_release(path)


def _open_release(kind: Kind, paths: Sequence[Path], selection: Selection) -> OpenSource:
    if kind == "umls":
        files = umls_files.RrfFiles(paths)
        records = umls.read(files, selection)
        return OpenSource(
            "UMLS", paths[0], kind, records, version=files.version(), files=files.members
        )
    name, reader = _TERMINOLOGIES[kind]
    members = {member.where: member for path in paths for member in members_of(path)}
    version, records = reader.read(list(members.values()), selection)
    return OpenSource(name, paths[0], kind, records, version=version, files=[*members.values()])


def _open_file(path: Path, selection: Selection) -> OpenSource:
    name = source_name(path)
    if not is_brat(path) and obo.looks_like(streams.head(path)):
        return OpenSource(name, path, "obo", obo.read(path, selection))
    table = read_table(path, selection.files)
    if roles := aliases.roles_of(table):
        return OpenSource(name, path, "aliases", aliases.read(table, *roles), table.named)
    if tables.is_annotations(table):
        records = tables.read_annotations(table, selection)
        return OpenSource(name, path, "annotations", records, table.named)
    prefix = selection.prefixes.get(name) or selection.prefixes.get("")
    records = tables.read_vocabulary(table, selection, name, prefix)
    return OpenSource(name, path, "vocabulary", records, table.named)


def _files_of_table(path: Path) -> list[Member]:
    """BRAT's annotations come with their texts."""
    if path.is_dir():
        return members_of(path)
    paths = [path, path.with_suffix(".txt")] if is_brat(path) else [path]
    return [Member.of_file(file) for file in paths if file.exists()]


def _with_distinct_names(sources: Sequence[OpenSource]) -> Iterator[OpenSource]:
    """A second `terms` becomes `terms-2`."""
    taken = set()
    for source in sources:
        name, number = source.name, 1
        while name in taken:
            number += 1
            name = f"{source.name}-{number}"
        taken.add(name)
        yield replace(source, name=name)


def _check_options(
    paths: Sequence[Path], sources: Sequence[OpenSource], selection: Selection
) -> None:
    """Each --column and --prefix that the user gave must apply to some table."""
    for role, header in selection.files.columns.items():
        if not any(role in s.named_roles for s in sources) and "columns" not in selection.carried:
            raise InputError(
                f"{', '.join(map(str, paths))}: no table has a column {header!r}; "
                f"check --column {role}={header} against the header row"
            )
    vocabularies = [source.name for source in sources if source.kind == "vocabulary"]
    for name, prefix in selection.prefixes.items():
        if "prefixes" in selection.carried and (name or not vocabularies):
            continue
        if name not in vocabularies and (name or len(vocabularies) != 1):
            raise InputError(
                f"--prefix {prefix} must say which vocabulary table it is for; write "
                f"--prefix FILE={prefix} for one of: {', '.join(vocabularies) or 'none here'}"
            )
