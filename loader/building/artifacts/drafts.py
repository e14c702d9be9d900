"""From the sources to a release's artifacts, as files in a folder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from linker.index.gazetteer import GAZETTEER
from linker.index.lexical import LEXICON
from linker.index.manifest import FilterCounts, Source
from linker.index.name_table import NAME_TABLE
from linker.index.terms import TERMS
from linker.system.scratch import reporting_no_room
from linker.text.stored.normalisers import Normaliser
from linker.types import Ints
from loader.building.artifacts.lexicon import write_lexicon
from loader.building.artifacts.names import write_name_table
from loader.building.artifacts.terms import write_terms
from loader.building.lexicon.entries import learn_lexicon
from loader.building.staging.aliases import resolve_aliases
from loader.building.staging.columns import connect
from loader.building.staging.conflicts import write_conflicts
from loader.building.staging.database import Staging
from loader.building.staging.forms import FORMS, WORD_FORMS, OnNorms
from loader.building.staging.merging import Merged, gazetteer_hashes
from loader.building.staging.trust import judge_sources
from loader.building.staging.words import NumberedWords
from loader.sources.records import OpenSource, Selection


@dataclass(frozen=True)
class Draft:
    """`folder` has a file for each artifact, named by its purpose. `unreadable` is by source."""

    folder: Path
    sources: list[Source]
    filters: FilterCounts
    norm_hashes: Ints
    skipped: int
    unreadable: Counter[str]
    unresolved_targets: list[str]


class Reading(NamedTuple):
    """What to read, and how. `trust` has the levels that the user gave.

    `conflicts` is the file in which to list the annotations that disagree.
    """

    sources: Sequence[OpenSource]
    selection: Selection
    normaliser: Normaliser
    trust: Mapping[str, float]
    conflicts: Path | None = None


def draft_artifacts(
    folder: Path, reading: Reading, earlier: Mapping[str, Path], on_norms: OnNorms | None = None
) -> Draft:
    """`earlier` holds the live release's tables of forms, if they still apply."""
    sources, selection, normaliser, trust, conflicts = reading
    with reporting_no_room(), connect(folder) as db:
        staging = Staging(db)
        staging.load(sources, selection, normaliser, earlier.get(FORMS), on_norms)
        if conflicts:
            write_conflicts(conflicts, staging)
        judged = judge_sources(staging, sources, trust)
        doubted = [source.name for source in judged if source.doubted]
        unresolved = resolve_aliases(staging, normaliser, doubted)
        write_terms(folder / TERMS, staging)
        db.table(FORMS).write_parquet(str(folder / FORMS), compression="zstd")
        (folder / GAZETTEER).write_bytes(gazetteer_hashes(staging).astype("<u4").data)
        merged = Merged(staging, doubted)
        words = NumberedWords(merged, earlier.get(WORD_FORMS))
        db.table(WORD_FORMS).write_parquet(str(folder / WORD_FORMS), compression="zstd")
        lessons = merged.lessons()
        with (
            (folder / NAME_TABLE).open("wb") as names,
            (folder / LEXICON).open("wb") as entries,
            ThreadPoolExecutor(1) as thread,
        ):
            lexicon = thread.submit(
                lambda: write_lexicon(entries, learn_lexicon(lessons, words), words)
            )
            written = write_name_table(names, merged, words)
            lexicon.result()
    unreadable = staging.unreadable.by_source
    skipped = unreadable.total() + staging.without_concept.count
    return Draft(
        folder, judged, written.filters, written.norm_hashes, skipped, unreadable, unresolved
    )
