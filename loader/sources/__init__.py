"""One reader a format, all yielding the same records. A source's kind is told from its content."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from linker.errors import InputError
from linker.formats import is_brat, read_table, streams
from loader.sources import obo, tables, umls, umls_files
from loader.sources.records import Name, OpenSource, Record, Relation, Retirement, Selection, Skip

__all__ = [
    "Name",
    "OpenSource",
    "Record",
    "Relation",
    "Retirement",
    "Selection",
    "Skip",
    "open_sources",
    "source_name",
]


def open_sources(paths: Sequence[Path], selection: Selection) -> list[OpenSource]:
    """Check every file now, so that a wrong path does not wait behind millions of rows."""
    sources: list[OpenSource] = []
    # The archives or parts of a UMLS release are one source, however many paths they take.
    release = [path for path in paths if _is_umls(path)]
    for path in {path.resolve(): path for path in paths}.values():
        if path not in release:
            source = _open(path, selection)
        elif not any(source.kind == "umls" for source in sources):
            records = umls.read(umls_files.RrfFiles.find(release), selection)
            source = OpenSource("UMLS", path, "umls", records)
        else:
            continue
        taken = {source.name for source in sources}
        spare = (f"{source.name}-{number}" for number in range(2, len(paths) + 2))
        sources.append(
            replace(source, name=next(n for n in (source.name, *spare) if n not in taken))
        )
    for role, header in selection.files.columns.items():
        if not any(role in source.named_roles for source in sources):
            raise InputError(
                f"{', '.join(map(str, paths))}: no table has a column {header!r}; "
                f"check --column {role}={header} against the header row"
            )
    vocabularies = [source.name for source in sources if source.kind == "vocabulary"]
    for name, prefix in selection.prefixes.items():
        if name not in vocabularies and (name or len(vocabularies) != 1):
            raise InputError(
                f"--prefix {prefix} must say which vocabulary table it is for; write "
                f"--prefix FILE={prefix} for one of: {', '.join(vocabularies) or 'none here'}"
            )
    return sources


def source_name(path: Path) -> str:
    """`data/ru_train.tsv.gz` is `ru_train`, so that the format does not change the index."""
    return streams.spelt(Path(path.name.removesuffix(".gz")).stem)


def _is_umls(path: Path) -> bool:
    """A folder with annotations somewhere below it may be a release as well."""
    if is_brat(path):
        return any(path.rglob("MRCONSO*"))
    return umls_files.belongs_to_release(path)


def _open(path: Path, selection: Selection) -> OpenSource:
    name = source_name(path)
    if not is_brat(path) and obo.looks_like(streams.head(path)):
        return OpenSource(name, path, "obo", obo.read(path, selection))
    table = read_table(path, selection.files)
    if tables.is_annotations(table):
        records = tables.read_annotations(table, selection)
        return OpenSource(name, path, "annotations", records, table.named)
    prefix = selection.prefixes.get(name) or selection.prefixes.get("")
    records = tables.read_vocabulary(table, selection, name, prefix)
    return OpenSource(name, path, "vocabulary", records, table.named)
