"""Corrections as rows, each with what a release makes of it."""

import logging
from collections.abc import Mapping, Sequence

from linker.corrections.choices import (
    followed,
    written,
)
from linker.corrections.log import (
    Choice,
    Correction,
    entries_of,
    in_force,
    read_records,
)
from linker.errors import StoreError
from linker.index.release import Release
from linker.store.protocol import Json, Reader
from linker.tables.cells import SHOWN_PROBLEMS
from linker.terminology.concepts import IndexedConcept
from linker.terminology.umls import CUILESS
from linker.text.stored.script import language
from loader.corrections.recording import UNDO

log = logging.getLogger(__name__)

HEADER = (
    "text", "type", "decision", "state", "cui", "concept", "semantic_group", "note", "who", "when",
    "replaced",
)  # fmt: skip


def described(release: Release, corrections: Sequence[Correction]) -> list[Json]:
    """Rows that `loader correct --from` reads, and that `fit` and `tune` read as gold."""
    concepts = followed(release, (choice for c in corrections for choice in c.choices))
    return [_row(correction, concepts) for correction in corrections]


def _row(correction: Correction, concepts: Mapping[Choice, IndexedConcept]) -> Json:
    choices, lang = correction.choices, language(correction.text)
    chosen = [concepts[choice] for choice in choices if choice in concepts]
    first = chosen[0] if chosen else None
    is_merged = [concept.cui for concept in chosen] != [choice.cui for choice in choices]
    return {
        "text": correction.text,
        "type": correction.type,
        "decision": UNDO if correction.undo else written(choices),
        "state": "gone" if len(chosen) < len(choices) else "merged" if is_merged else "current",
        "cui": first.cui if first else correction.cui or CUILESS,
        "concept": first and "; ".join(concept.name_in(lang) for concept in chosen),
        "semantic_group": correction.type or (first and first.group),
        "note": correction.note,
        "who": correction.who,
        "when": correction.when,
        "replaced": "; ".join(correction.replaced),
    }


def without_concept(store: Reader, release: str | None) -> list[str]:
    """The terms whose corrections the release cannot apply. They are logged too."""
    try:
        corrections = in_force(entries_of(read_records(store)))
    except StoreError as error:
        log.warning("%s", error)
        return []
    rows = described(Release.live(store, name=release), corrections) if corrections else []
    if gone := [row for row in rows if row["state"] == "gone"]:
        shown = ", ".join(f"{row['text']!r} ({row['cui']})" for row in gone[: 4 * SHOWN_PROBLEMS])
        log.warning(
            "%d corrections are not applied, since their concept is gone: %s", len(gone), shown
        )
    return [row["text"] for row in gone]
