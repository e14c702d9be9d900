"""Making and listing corrections. Every decision is checked before any is written."""

import getpass
import logging
import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, partial

from linker.coding import Decision
from linker.errors import InputError, StoreError
from linker.formats import SHOWN_PROBLEMS
from linker.index import Correction, Release, append_to_log, in_force, read_log
from linker.store import Json, Reader, Writer
from linker.terminology import (
    CUILESS,
    current_concepts,
    is_cuiless,
    one_concept,
    parse_group,
    shown_name,
)
from linker.text import Equivalents, language
from linker.types import MAX_NAME_LENGTH

log = logging.getLogger(__name__)

UNDO = "undo"
NONE = "none"
HEADER = (
    "text", "type", "decision", "state", "cui", "concept", "semantic_group", "note", "who", "when",
    "replaced",
)  # fmt: skip


def correct(store: Writer, decisions: Iterable[Decision], who: str | None) -> list[Correction]:
    """Returns the entries written. A decision that is already in force adds none."""
    checked = _checked(Release.live(store), decisions)
    known, ended = Equivalents[Correction](), set[str]()
    for earlier in in_force(read_log(store)):
        known.add(earlier.text, earlier)
    now, entries = datetime.now(UTC).isoformat(timespec="seconds"), []
    for decision in checked:
        alike = [c for c in known.find(decision.text) if c.id not in ended]
        replaced = [c for c in alike if decision.type in (None, c.type)]
        undo, cui = (
            decision.choice == UNDO,
            None if decision.choice in (UNDO, NONE) else decision.choice,
        )
        if undo and not replaced:
            raise InputError(
                f"{decision.where}: no such correction to undo; `loader corrections` lists them"
            )
        same = [(c.type, c.cui) for c in alike] == [(decision.type, cui)]
        if same and not undo and decision.note in ("", alike[0].note):
            continue
        entry = Correction(
            secrets.token_hex(8),
            decision.text,
            decision.type,
            cui,
            who or getpass.getuser(),
            now,
            decision.note,
            undo,
            replaces=[c.id for c in replaced],
            replaced=[c.cui or NONE for c in replaced],
        )
        entries.append(entry)
        ended.update(entry.replaces)
        if not undo:
            known.add(entry.text, entry)
    if entries:
        append_to_log(store, entries)
    return entries


def _checked(release: Release, decisions: Iterable[Decision]) -> list[Decision]:
    """The same with each type and concept in its usual form."""
    concept, checked, problems = cache(partial(one_concept, release)), [], []
    for decision in decisions:
        try:
            if decision.problem:
                raise InputError(decision.problem)
            if not 0 < len(decision.text) <= MAX_NAME_LENGTH:
                raise InputError(f"give a text of 1 to {MAX_NAME_LENGTH:,} characters")
            word = NONE if is_cuiless(decision.choice) else decision.choice.lower()
            choice = word if word in (NONE, UNDO) else concept(decision.choice)
            group = None if decision.type is None else parse_group(decision.type)
            checked.append(decision._replace(type=group, choice=choice))
        except InputError as error:
            problems.append(f"{decision.where}: {error}")
    if len(problems) > 1:
        log.error("%s", "\n".join(problems[: 10 * SHOWN_PROBLEMS]))
        raise InputError(f"{len(problems)} decisions are wrong, so none was applied; mend them")
    if problems:
        raise InputError(f"{problems[0]}; nothing was applied")
    return checked


def described(release: Release, corrections: Sequence[Correction]) -> list[Json]:
    """Rows that `loader correct --from` reads, and that `fit` and `tune` read as gold."""
    concepts = current_concepts(release, (c.cui for c in corrections if c.cui))
    rows = []
    for c in corrections:
        name = concepts.get(c.cui or "")
        state = (
            "gone" if c.cui and not name else "merged" if name and name.cui != c.cui else "current"
        )
        rows.append(
            {
                "text": c.text,
                "type": c.type,
                "decision": UNDO if c.undo else c.cui or NONE,
                "state": state,
                "cui": name.cui if name else c.cui or CUILESS,
                "concept": name and shown_name(name.preferred, name.names[0], language(c.text)),
                "semantic_group": c.type or (name and name.group),
                "note": c.note,
                "who": c.who,
                "when": c.when,
                "replaced": "; ".join(c.replaced),
            }
        )
    return rows


def without_concept(store: Reader) -> list[str]:
    """The terms whose corrections the live release cannot apply. They are logged too."""
    try:
        corrections = in_force(read_log(store))
    except StoreError as error:
        log.warning("%s", error)
        return []
    rows = described(Release.live(store), corrections) if corrections else []
    if gone := [row for row in rows if row["state"] == "gone"]:
        shown = ", ".join(f"{row['text']!r} ({row['cui']})" for row in gone[: 4 * SHOWN_PROBLEMS])
        log.warning(
            "%d corrections are not applied, since their concept is gone: %s", len(gone), shown
        )
    return [row["text"] for row in gone]
