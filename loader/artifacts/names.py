"""The name table of a new release, from its staged points."""

from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from linker.index import (
    LEXICON,
    NAME_TABLE,
    Artifact,
    Entry,
    IndexedName,
    Manifest,
    made_from,
    write_name_table,
)
from linker.store import Writer
from loader.artifacts.storing import reused_or_stored
from loader.staging import Staging


def name_table(store: Writer, staging: Staging, draft: Manifest, live: Manifest | None) -> Artifact:
    def names(group: str) -> Iterator[tuple[int, IndexedName]]:
        return ((p.id, IndexedName.of(group, p.payload())) for p in staging.points(group))

    def write(file: BinaryIO) -> None:
        entries = (msgspec.json.decode(p.content, type=Entry) for p in staging.points(LEXICON))
        write_name_table(file, draft, {group: names(group) for group in draft.groups}, entries)

    return reused_or_stored(store, NAME_TABLE, made_from(draft), write, draft.layout, live)
