"""Recording corrections. Every decision is checked before any is written."""

import getpass
import logging
import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, partial

from linker.coding.decisions import Decision
from linker.corrections.choices import (
    PARTS,
    QUERY,
    check_can_be_filed,
    choices_of,
    choices_of_parts,
    linked_parts,
    written,
)
from linker.corrections.log import (
    Choice,
    Correction,
    append_to_log,
    missing_message,
    missing_records,
    next_record_name,
    read_records,
)
from linker.corrections.matching import Corrections, store_keys
from linker.errors import DamagedError, InputError
from linker.index.release import Release
from linker.store.protocol import Reader, Writer
from linker.tables.cells import SHOWN_PROBLEMS
from linker.tables.reading.roles import tidy
from linker.terminology.concepts import successors
from linker.terminology.umls import parse_group
from linker.text.equivalence.equivalents import Equivalents
from linker.text.stored.key_tables import key_table
from linker.types import MAX_NAME_LENGTH, Mention

log = logging.getLogger(__name__)

UNDO = "undo"


def correct(
    store: Writer, decisions: Iterable[Decision], who: str | None, overrule: bool = False
) -> tuple[list[Correction], int]:
    """Returns the entries written, and the number of decisions that were already in force."""
    release, decisions = Release.live(store), _for_the_index(list(decisions))
    with store.lock_corrections():
        known = Corrections.read(store)
        entries, unchanged = _new_entries(release, known, decisions, who)
        if not overrule:
            _refuse_overruling(known, entries)
        _append(store, known, entries)
    return entries, unchanged


def _for_the_index(decisions: Sequence[Decision]) -> list[Decision]:
    """A decision for one case names a patient, so it stays in the user's file."""
    if for_a_case := sum(bool(decision.case) for decision in decisions):
        log.info(
            "passed over %d decisions for one case; `link --decisions` applies them", for_a_case
        )
    if queries := sum(d.choice.lower() == QUERY and not d.case for d in decisions):
        log.info("passed over %d queries to the reporter", queries)
    return [d for d in decisions if not d.case and d.choice.lower() != QUERY]


def _refuse_overruling(known: Corrections, entries: Sequence[Correction]) -> None:
    disputes = [
        f"{other.text!r}: {other.who} decided {written(other.choices)} on {other.when[:10]}, and "
        f"{entry.who} gives {UNDO if entry.undo else written(entry.choices)}"
        for entry in entries
        for other in known.terms.find(entry.text)
        if other.id in known.in_force and other.who.casefold() != entry.who.casefold()
        if other.id in entry.replaces or (other.type is None and not entry.undo)
        if entry.undo or written(other.choices) != written(entry.choices)
    ]
    if disputes:
        raise InputError(
            f"nothing was applied, since it would replace {len(disputes)} of others' decisions: "
            f"{'; '.join(disputes[: 10 * SHOWN_PROBLEMS])}; agree, or insist with --overrule"
        )


def _new_entries(
    release: Release, known: Corrections, decisions: Sequence[Decision], who: str | None
) -> tuple[list[Correction], int]:
    current = set(known.in_force)
    exported = {
        decision.where: correction
        for decision in decisions
        for correction in _signed(known, decision)
        if correction.id in current and _is_export_of(correction, decision)
    }
    # An exported correction may name a concept that is gone, so it is not checked again.
    checked, chosen = _checked(release, [d for d in decisions if d.where not in exported])
    last = _without_overruled([checked.get(decision.where, decision) for decision in decisions])
    now, entries = datetime.now(UTC).isoformat(timespec="seconds"), []
    for decision, overrules in last:
        original = exported.get(decision.where)
        if original and original.id in current:
            continue
        alike = [c for c in known.terms.find(decision.text) if c.id in current]
        replaced = [c for c in alike if decision.type in (None, c.type)]
        undo = decision.choice == UNDO
        choices = original.choices if original else chosen[decision.where]
        if undo and not (replaced or overrules):
            raise InputError(
                f"{decision.where}: no such correction to undo; `loader corrections` lists them"
            )
        if (not replaced) if undo else _is_in_force(release, decision, choices, alike):
            continue
        # An exported row that was then edited still has the old signature, so it is signed anew.
        is_edited = not original and _signed(known, decision)
        is_signed = _is_time(decision.when) and not is_edited
        entry = Correction(
            secrets.token_hex(8),
            decision.text,
            decision.type,
            None,
            ("" if is_edited else decision.who) or who or getpass.getuser(),
            decision.when if is_signed else now,
            decision.note,
            undo,
            replaces=[c.id for c in replaced],
            replaced=[written(c.choices) for c in replaced],
            norm=release.normaliser.norm(decision.text),
        ).choosing(choices)
        entries.append(entry)
        current.difference_update(entry.replaces)
    return entries, len(last) - len(entries)


def _append(store: Writer, known: Corrections, entries: Sequence[Correction]) -> None:
    known.store_missing_keys(store)
    if entries:
        name = next_record_name(store, known.records)
        # The keys go first, or a running linker would make them for itself.
        store_keys(store, name, key_table(entry.text for entry in entries))
        append_to_log(store, known.records, name, entries)


def _signed(known: Corrections, decision: Decision) -> list[Correction]:
    """The term's entries that were made by the person, and at the time, that the row names."""
    alike = known.terms.find(decision.text) if decision.when else []
    return [c for c in alike if (c.who, c.when) == (decision.who, decision.when)]


def _is_export_of(correction: Correction, row: Decision) -> bool:
    stored = correction.type, written(correction.choices), tidy(correction.note)
    return stored == (row.type, row.choice, row.note)


def _is_time(text: str) -> bool:
    try:
        return bool(datetime.fromisoformat(text))
    except ValueError:
        return False


def _is_in_force(
    release: Release, decision: Decision, choices: list[Choice], alike: list[Correction]
) -> bool:
    """Whether the term's corrections say this already. One for a merged concept follows it."""
    relevant = [c for c in alike if None in (c.type, decision.type) or c.type == decision.type]
    if not relevant or (decision.type is None and relevant[1:]):
        return False
    last = relevant[-1]
    if last.type != decision.type or decision.note not in ("", last.note):
        return False
    moved = successors(release, (choice.cui for choice in last.choices))
    now = [choice._replace(cui=moved.get(choice.cui, choice.cui)) for choice in last.choices]
    return written(choices) in (written(last.choices), written(now))


def _without_overruled(decisions: Sequence[Decision]) -> list[tuple[Decision, bool]]:
    """The last row for each term, with whether it follows another. Rows must not disagree.

    They may in an exported history, where the later row says that it replaced a decision.
    """
    seen, kept, conflicts = Equivalents[int](), dict[int, bool](), []
    for row, decision in enumerate(decisions):
        alike = (n for n in seen.find(decision.text) if n in kept)
        earlier = [n for n in alike if decision.type in (None, decisions[n].type)]
        for n in earlier:
            del kept[n]
            first = decisions[n]
            if first.choice not in (decision.choice, UNDO) and not decision.replaces_one:
                conflicts.append(
                    f"{first.where} gives {first.text!r} {first.choice}, in conflict with "
                    f"{decision.choice} in {decision.where.rpartition(', ')[2]}"
                )
        kept[row] = bool(earlier)
        seen.add(decision.text, row)
    if conflicts:
        log.error("%s", "\n".join(conflicts[: 10 * SHOWN_PROBLEMS]))
        raise InputError("rows disagree on a term, so nothing was applied; keep one row for each")
    return [(decisions[row], overrules) for row, overrules in kept.items()]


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


def _checked(
    release: Release, decisions: Iterable[Decision]
) -> tuple[dict[str, Decision], dict[str, list[Choice]]]:
    """By row, the decisions with each type and concept in its usual form, and their choices."""
    resolved, checked, chosen, problems = cache(partial(choices_of, release)), {}, {}, []
    for decision in decisions:
        try:
            if decision.problem:
                raise InputError(decision.problem)
            if not 0 < len(decision.text) <= MAX_NAME_LENGTH:
                raise InputError(f"give a text of 1 to {MAX_NAME_LENGTH:,} characters")
            group = None if decision.type is None else parse_group(decision.type)
            word, choices = decision.choice.lower(), list[Choice]()
            if word == PARTS:
                parts = decision.shown_parts or _parts(release, decision.text, group)
                choices = choices_of_parts(release, parts)
            elif word != UNDO:
                choices = resolved(decision.choice)
            check_can_be_filed(release, choices)
            choice = UNDO if word == UNDO else written(choices)
            checked[decision.where] = decision._replace(type=group, choice=choice)
            chosen[decision.where] = choices
        except InputError as error:
            problems.append(f"{decision.where}: {error}")
    if len(problems) > 1:
        log.error("%s", "\n".join(problems[: 10 * SHOWN_PROBLEMS]))
        raise InputError(f"{len(problems)} decisions are wrong, so none was applied; mend them")
    if problems:
        raise InputError(f"{problems[0]}; nothing was applied")
    return checked, chosen


def _parts(release: Release, text: str, group: str | None) -> list[tuple[str, str]]:
    """Each part's text and best concept, where no review file shows them."""
    from linker.linking.flow import Pipeline
    from linker.linking.options import LinkOptions

    (result,) = Pipeline(release, "best").link([Mention(text, group)], LinkOptions(top_k=1))
    return linked_parts(result)
