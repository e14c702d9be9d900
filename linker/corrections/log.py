"""Corrections as they are stored: a log, apart from releases, to which records are only added.

One command writes one record, under a new name. So it needs no lock, and takes effect whole or not
at all. Two commands that run at once may give their records the same sequence number.
"""

import hashlib
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import NamedTuple

import msgspec

from linker.errors import DamagedError, StoreError
from linker.store.protocol import Json, Reader, Writer

KIND = "corrections"
VERSION = 1
_LAST = "last_correction"
"""Names the newest record, since its loss would leave no gap in the sequence to show it."""
_NAME = re.compile(r"[0-9]{9}-[0-9a-f]{12}")
_READ_SINGLY = 20


class Choice(NamedTuple):
    """A concept that a person chose, the `code` by which they chose it, and the `part` it is for.

    The code is kept only where it says more than the concept does, as that of an LLT. `values`
    holds the ids of OMOP's values, with a space between them.
    """

    cui: str
    code: str = ""
    part: str = ""
    values: str = ""


@dataclass(frozen=True)
class Correction:
    """A `cui` of None says that the term has no concept. A `type` of None stands for every type.

    It ends the corrections whose ids are in `replaces`, and `replaced` holds what they decided.
    One that is an `undo` does nothing else. `more` holds any concepts after the first, and `codes`,
    `parts` and `values` have an item for each concept, or none. `norm` is for direct readers.
    """

    id: str
    text: str
    type: str | None
    cui: str | None
    who: str = ""
    when: str = ""
    note: str = ""
    undo: bool = False
    replaces: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    more: list[str] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    norm: str = ""

    @property
    def choices(self) -> list[Choice]:
        columns = [self.cui, *self.more] if self.cui else [], self.codes, self.parts, self.values
        return [Choice(*row) for row in zip_longest(*columns, fillvalue="")]

    def choosing(self, choices: Sequence[Choice]) -> "Correction":
        return replace(
            self,
            cui=choices[0].cui if choices else None,
            more=[choice.cui for choice in choices[1:]],
            codes=[c.code for c in choices] if any(c.code for c in choices) else [],
            parts=[c.part for c in choices] if any(c.part for c in choices) else [],
            values=[c.values for c in choices] if any(c.values for c in choices) else [],
        )


@dataclass(frozen=True)
class LogRecord:
    """`after` names the records that were newest when this one was written.

    `lost` holds the sequence numbers of missing records that the user has given up.
    """

    entries: list[Correction]
    after: list[str] = field(default_factory=list)
    lost: list[int] = field(default_factory=list)


Log = Mapping[str, LogRecord]
"""The records by name, oldest first."""


def read_records(store: Reader, known: Log | None = None) -> Log:
    """Those that are `known` are not read again. A file with another kind of name is no record."""
    names, known = [*filter(_NAME.fullmatch, store.record_names(KIND))], known or {}
    new = [name for name in names if name not in known]
    stored = store.records(KIND) if len(new) > _READ_SINGLY else {}
    log = {}
    for name in names:
        if name in known:
            log[name] = known[name]
        elif (record := stored.get(name) or store.read(f"{KIND}/{name}")) is not None:
            log[name] = _checked(store, name, record)
    return log


def entries_of(log: Log) -> list[Correction]:
    """Every entry, oldest first."""
    return [entry for record in log.values() for entry in record.entries]


def in_force(entries: Iterable[Correction]) -> list[Correction]:
    current: dict[str, Correction] = {}
    for entry in entries:
        for earlier in entry.replaces:
            current.pop(earlier, None)
        if not entry.undo:
            current[entry.id] = entry
    return list(current.values())


def log_size(store: Reader) -> int:
    """It changes whenever the corrections do."""
    return store.count_records(KIND)


def missing_records(store: Reader, log: Log) -> list[int]:
    """The sequence numbers of the records that the log once had."""
    named = {*_last(store), *(name for record in log.values() for name in record.after)}
    # A record may have been written since the log was read.
    absent = {_sequence(n) for n in named - log.keys() if store.read(f"{KIND}/{n}") is None}
    present = set(map(_sequence, log))
    # The bound keeps a stray file with a huge number from costing memory.
    gaps = set(range(1, min(max(present, default=0), 1000 + 10 * len(log)))) - present
    return sorted((absent | gaps) - {number for record in log.values() for number in record.lost})


def missing_message(store: Reader, missing: Sequence[int]) -> str:
    numbers = ", ".join(f"{number:09}" for number in missing[:10])
    return (
        f"the corrections at {store.location} lack records, and so their decisions: {numbers}; "
        "restore them from a backup, or run `loader corrections --accept-loss`"
    )


def next_record_name(store: Reader, log: Log) -> str:
    newest = max(map(_sequence, [*log, *_last(store)]), default=0)
    return f"{newest + 1:09}-{secrets.token_hex(6)}"


def append_to_log(
    store: Writer, log: Log, name: str, entries: Sequence[Correction], lost: Sequence[int] = ()
) -> None:
    after = [earlier for earlier in log if _sequence(earlier) == _sequence(name) - 1]
    content = msgspec.to_builtins(LogRecord(list(entries), after, list(lost)))
    record = {"version": VERSION, "sequence": _sequence(name), **content}
    store.write(f"{KIND}/{name}", with_checksum(record))
    # This may fail if two commands write it at once. The decisions are already stored.
    with suppress(StoreError):
        store.write(_LAST, {"version": VERSION, "record": name})


def copy_records(source: Reader, target: Writer, names: Sequence[str]) -> None:
    """Two logs are joined record by record, since records may share a sequence number."""
    for name in sorted(names):
        if (record := source.read(f"{KIND}/{name}")) is not None:
            target.write(f"{KIND}/{name}", record)
    if names:
        target.write(_LAST, {"version": VERSION, "record": max([*names, *_last(target)])})


def with_checksum(record: Json) -> Json:
    content = {key: value for key, value in record.items() if key != "checksum"}
    digest = hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()
    return content | {"checksum": digest}


def _checked(store: Reader, name: str, record: Json) -> LogRecord:
    if record.get("version", VERSION) != VERSION:
        raise StoreError(
            f"the corrections at {store.location} need a newer program; upgrade it, or link "
            "with --no-corrections"
        )
    try:
        # Records of earlier programs have these two fields alone.
        if record.keys() <= {"version", "entries"} or (
            record.get("checksum") == with_checksum(record)["checksum"]
            and record.get("sequence") == _sequence(name)
        ):
            return msgspec.convert(record, LogRecord)
    except (msgspec.ValidationError, UnicodeError):
        pass
    raise DamagedError(
        f"the record {KIND}/{name} at {store.location} is damaged; restore it from a backup, or "
        "remove it and make its corrections again"
    )


def _last(store: Reader) -> list[str]:
    name = str((store.read(_LAST) or {}).get("record"))
    return [name] if _NAME.fullmatch(name) else []


def _sequence(name: str) -> int:
    return int(name.partition("-")[0])
