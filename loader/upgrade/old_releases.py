"""Reading a release of an older format: its manifest, and the names and concepts that it holds.

Versions 0.1 to 0.3 kept these in the points' payloads. Versions 0.4 and 0.5 kept them in today's
name table, and such a release is outdated only if it has version 1 of the medical normaliser.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from linker.encoder.presets import EncoderSpec
from linker.errors import REPAIR, DamagedError
from linker.index.artifacts import Artifact
from linker.index.columns import ColumnFile
from linker.index.manifest import Source
from linker.index.name_table import NAME_TABLE
from linker.index.terms import TERMS
from linker.store.protocol import Json, Layout, Reader
from linker.types import Ints
from loader.releases.contents import Contents

_ROWS_AT_ONCE = 10_000

BySource = dict[str, list[str]]


class OldCollection(msgspec.Struct, frozen=True):
    """Without `ids`, each payload has a digest, and `digest` is of those and the points' ids."""

    name: str
    points: int
    digest: str
    ids: str | None = None


class OldRelease(msgspec.Struct, frozen=True):
    """Its manifest. In 0.2 and 0.3, `additions` held the lexicon, spellings and gazetteer."""

    release: str
    id: str
    created: str
    parent: str | None
    encoder: EncoderSpec
    preprocess: str
    preprocess_version: int
    groups: dict[str, OldCollection]
    retired: OldCollection | None
    sources: list[Source]
    ontology_ids: bool
    layout: Layout
    fit: Json | None = None
    tagger: str | None = None
    additions: dict[str, OldCollection] = {}
    artifacts: dict[str, Artifact] = {}

    @property
    def needed_collections(self) -> list[OldCollection]:
        """The others are made anew from these, so damage to them does no harm."""
        return [*self.groups.values(), *filter(None, [self.retired])]

    @property
    def kept_artifacts(self) -> dict[str, Artifact]:
        """No normaliser had a part in the terms, so they stay as they are."""
        return {TERMS: self.artifacts[TERMS]} if TERMS in self.artifacts else {}

    @property
    def collection_names(self) -> list[str]:
        """With its artifacts, which are dropped alike."""
        collections = [*self.needed_collections, *self.additions.values()]
        return [c.name for c in collections] + [a.name for a in self.artifacts.values()]

    def names_to_drop(self, store: Reader) -> list[str]:
        """In a folder, version 0.3 added a suffix to the name of its one artifact."""
        if (table := self.artifacts.get("names1")) and store.artifact_path(table.name):
            return [*self.collection_names, f"{table.name}.safetensors"]
        return self.collection_names

    def check(self, store: Reader) -> None:
        """Raise a `StoreError` unless all that a conversion reads is as it was written."""
        for collection in self.needed_collections:
            store.check(collection.name, collection.points)
            pages = store.scan(collection.name, [] if collection.ids else ["digest"])
            contents = Contents.of(
                (point.id, int(point.payload.get("digest", "0"), 16))
                for page in pages
                for point in page
            )
            store.unload(collection.name)
            digest = contents.digest_of_ids() if collection.ids else contents.digest()
            if digest != (collection.ids or collection.digest):
                raise DamagedError(f"{collection.name} has other points than it had; {REPAIR}")
        for purpose in self.artifacts.keys() & {NAME_TABLE, TERMS}:
            self.artifacts[purpose].verify(store)


class OldName(msgspec.Struct, gc=False):
    """A point: one normal form of one concept in one group. The fields are the old payload's.

    `names` holds its spellings, best first. `listed` counts the vocabularies and tables of aliases
    that give it. Each of `uses` is an annotation source, a document and a place in `names`.
    """

    group: str
    cui: str
    norm: str
    lang: str
    names: list[str]
    langs: list[str]
    order: int
    listed: int = 0
    listed_names: int = 0
    uses: list[tuple[str, str, int]] = []
    is_preferred: bool = False
    is_alias: bool = False
    semantic_types: tuple[str, ...] = ()

    @property
    def listed_spellings(self) -> list[str]:
        return self.names[: self.listed_names] if self.uses else self.names


class OldConcept(msgspec.Struct, gc=False):
    cui: str
    preferred: dict[str, str] = {}
    codes: BySource = {}
    term_types: dict[str, dict[str, str]] = {}
    obsolete_codes: BySource | None = None
    parents: BySource | None = None


class OldFate(msgspec.Struct, gc=False):
    """What became of a retired concept."""

    cui: str
    successor: str | None = None
    related: list[str] = []


Fact = OldName | OldConcept | OldFate


def read_facts(store: Reader, release: OldRelease) -> Iterator[Fact]:
    """A concept may come several times, and then only some of its copies have its relations."""
    try:
        if NAME_TABLE in release.artifacts:
            yield from facts_of_table(ColumnFile(release.artifacts[NAME_TABLE].open(store)))
        else:
            yield from _facts_of_payloads(store, release)
    except msgspec.ValidationError as error:
        raise DamagedError(f"a point's payload is damaged ({error}); {REPAIR}") from None


def _facts_of_payloads(store: Reader, release: OldRelease) -> Iterator[Fact]:
    fields = sorted({*OldName.__struct_fields__, *OldConcept.__struct_fields__, "codes_at"})
    for group, collection in release.groups.items():
        for page in store.scan(collection.name, fields):
            for point in page:
                yield msgspec.convert(point.payload | {"group": group}, OldName)
                # `codes_at` marks a point that has only some of the concept's codes.
                if "codes_at" not in point.payload:
                    yield msgspec.convert(point.payload, OldConcept)
        store.unload(collection.name)
    if release.retired:
        for page in store.scan(release.retired.name, OldFate.__struct_fields__):
            yield from (msgspec.convert(point.payload, OldFate) for point in page)
        store.unload(release.retired.name)


def facts_of_table(table: ColumnFile) -> Iterator[Fact]:
    start = 0
    for group, size in table.about["groups"].items():
        for rows in _batches(start, start + size):
            yield from _table_names(table, group, rows)
        start += size
    for numbers in _batches(0, len(table.lists("concepts").offsets.values) - 1):
        records, details = (_records(table, name, numbers) for name in ("concepts", "details"))
        for (cui, preferred, _, codes, levels), more in zip(records, details, strict=True):
            obsolete, parents = more.get("obsolete_codes"), more.get("parents")
            yield OldConcept(cui, preferred, codes, levels, obsolete, parents)
    for rows in _batches(0, len(table.lists("retired").offsets.values) - 1):
        yield from (msgspec.convert(fate, OldFate) for fate in _records(table, "retired", rows))


def _table_names(table: ColumnFile, group: str, rows: Ints) -> Iterator[OldName]:
    facts = dict(zip(table.about["facts"], table.column("facts").take(rows).T, strict=True))
    aliases = table.column("aliases").whole() if "aliases" in table.about else np.empty(0)
    is_alias, orders = np.isin(rows, aliases), table.column("orders").take(rows)
    concepts = _records(table, "concepts", facts["concept"].astype(np.int64))
    annotations = _records(table, "annotations", rows)
    for place, (norm, lang, spellings, langs) in enumerate(_records(table, "names", rows)):
        cui, preferred, semantic_types, *_ = concepts[place]
        listed, uses = int(facts["listed"][place]), annotations[place].get("uses", ())
        yield OldName(
            group=group,
            cui=cui,
            norm=norm,
            lang=lang,
            names=spellings,
            langs=langs,
            order=int(orders[place]),
            listed=listed,
            listed_names=annotations[place].get("listed_names", 0),
            uses=[(source, document, spellings.index(text)) for source, document, text in uses],
            is_preferred=bool(facts["is_preferred"][place]),
            # The table marks no alias that is also annotated. But had a vocabulary listed the
            # name, its concept would have a preferred name in that language.
            is_alias=bool(is_alias[place] or (listed and lang not in preferred)),
            semantic_types=tuple(semantic_types),
        )


def _batches(start: int, end: int) -> Iterator[Ints]:
    for first in range(start, end, _ROWS_AT_ONCE):
        yield np.arange(first, min(first + _ROWS_AT_ONCE, end))


def _records(table: ColumnFile, column: str, rows: Ints) -> list[Any]:
    return [msgspec.json.decode(record or b"{}") for record in table.lists(column).records(rows)]
