"""Making and listing corrections. Every decision is checked before any is written."""

import getpass
import logging
import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, partial

from linker.coding import Decision
from linker.errors import DamagedError, InputError, StoreError
from linker.formats import SHOWN_PROBLEMS, tidy
from linker.index import (
    Correction,
    Release,
    append_to_log,
    in_force,
    missing_message,
    missing_records,
    next_record_name,
    read_log,
    read_records,
)
from linker.retrieval import Corrections, store_keys
from linker.store import Json, Reader, Writer
from linker.terminology import (
    CUILESS,
    current_concepts,
    is_cuiless,
    one_concept,
    parse_group,
    shown_name,
    successors,
)
from linker.text import Equivalents, key_table, language
from linker.types import MAX_NAME_LENGTH

log = logging.getLogger(__name__)

UNDO = "undo"
NONE = "none"
HEADER = (
    "text", "type", "decision", "state", "cui", "concept", "semantic_group", "note", "who", "when",
    "replaced",
)  # fmt: skip


def correct(
    store: Writer, decisions: Iterable[Decision], who: str | None
) -> tuple[list[Correction], int]:
    """Returns the entries written, and the number of decisions that were already in force."""
    release, known = Release.live(store), Corrections.read(store)
    current, decisions = set(known.in_force), list(decisions)
    exported = {
        decision.where: correction.id
        for decision in decisions
        for correction in _signed(known, decision)
        if correction.id in current and _is_export_of(correction, decision)
    }
    # An exported correction may name a concept that is gone, so it is not checked again.
    checked = {
        d.where: d for d in _checked(release, (d for d in decisions if d.where not in exported))
    }
    last = _without_overruled([checked.get(decision.where, decision) for decision in decisions])
    now, entries = datetime.now(UTC).isoformat(timespec="seconds"), []
    for decision, overrules in last:
        if exported.get(decision.where) in current:
            continue
        alike = [c for c in known.terms.find(decision.text) if c.id in current]
        replaced = [c for c in alike if decision.type in (None, c.type)]
        undo = decision.choice == UNDO
        cui = None if decision.choice in (UNDO, NONE) else decision.choice
        if undo and not (replaced or overrules):
            raise InputError(
                f"{decision.where}: no such correction to undo; `loader corrections` lists them"
            )
        if (not replaced) if undo else _stands(release, decision, cui, alike):
            continue
        # A signature that this log has already is that of another decision, in a row since edited.
        is_edited = decision.where not in exported and _signed(known, decision)
        is_signed = _is_time(decision.when) and not is_edited
        entry = Correction(
            secrets.token_hex(8),
            decision.text,
            decision.type,
            cui,
            ("" if is_edited else decision.who) or who or getpass.getuser(),
            decision.when if is_signed else now,
            decision.note,
            undo,
            replaces=[c.id for c in replaced],
            replaced=[c.cui or NONE for c in replaced],
        )
        entries.append(entry)
        current.difference_update(entry.replaces)
    known.store_missing_keys(store)
    if entries:
        name = next_record_name(store, known.records)
        # The keys go first, or a running linker would make them for itself.
        store_keys(store, name, key_table(entry.text for entry in entries))
        append_to_log(store, known.records, name, entries)
    return entries, len(last) - len(entries)


def _signed(known: Corrections, decision: Decision) -> list[Correction]:
    """The term's entries that were made by the person, and at the time, that the row names."""
    found = known.terms.find(decision.text) if decision.when else []
    return [c for c in found if (c.who, c.when) == (decision.who, decision.when)]


def _is_export_of(correction: Correction, row: Decision) -> bool:
    stored = correction.type, correction.cui or NONE, tidy(correction.note)
    return stored == (row.type, row.choice, row.note)


def _is_time(text: str) -> bool:
    try:
        return bool(datetime.fromisoformat(text))
    except ValueError:
        return False


def _stands(release: Release, decision: Decision, cui: str | None, alike: list[Correction]) -> bool:
    """Whether the term's corrections say this already. One for a merged concept follows it."""
    relevant = [c for c in alike if None in (c.type, decision.type) or c.type == decision.type]
    if not relevant or (decision.type is None and relevant[1:]):
        return False
    last = relevant[-1]
    if last.type != decision.type or decision.note not in ("", last.note):
        return False
    return last.cui == cui or bool(
        cui and last.cui and successors(release, [last.cui]).get(last.cui) == cui
    )


def _without_overruled(decisions: Sequence[Decision]) -> list[tuple[Decision, bool]]:
    """Of equivalent terms the later row wins. Each comes with whether it overrules a row."""
    seen, kept, conflicts = Equivalents[int](), dict[int, bool](), []
    for at, decision in enumerate(decisions):
        alike = (n for n in seen.find(decision.text) if n in kept)
        earlier = [n for n in alike if decision.type in (None, decisions[n].type)]
        for n in earlier:
            del kept[n]
            if (first := decisions[n]).choice != decision.choice:
                conflicts.append(
                    f"{first.where} gives {first.text!r} {first.choice}, in conflict with "
                    f"{decision.choice} in {decision.where.rpartition(', ')[2]}; the later row wins"
                )
        kept[at] = bool(earlier)
        seen.add(decision.text, at)
    if conflicts:
        log.warning("%s", "\n".join(conflicts[: 10 * SHOWN_PROBLEMS]))
        log.warning("%d decisions were overruled by later rows", len(conflicts))
    return [(decisions[at], overrules) for at, overrules in kept.items()]


def accept_loss(store: Writer) -> list[int]:
    """Give up the missing records, so that the log verifies again. Returns their numbers."""
    records = read_records(store)
    if missing := missing_records(store, records):
        append_to_log(store, records, next_record_name(store, records), [], missing)
    return missing


def log_faults(store: Reader) -> list[str]:
    try:
        missing = missing_records(store, read_records(store))
    except DamagedError as error:
        return [str(error)]
    return [missing_message(store, missing)] if missing else []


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
