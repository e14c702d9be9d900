"""Joining the source's corrections to the target's own."""

from linker.corrections.choices import written
from linker.corrections.log import copy_records, entries_of, in_force, read_records
from linker.corrections.matching import Corrections
from linker.errors import InputError
from linker.store.protocol import Reader, Writer
from linker.tables.cells import SHOWN_PROBLEMS


def check_corrections_agree(source: Reader, target: Reader) -> Corrections:
    """Refuses a term that each side has decided in its own way. Returns the source's."""
    theirs, ours = Corrections.read(source), read_records(target)
    joined = in_force(entries_of(dict(sorted({**theirs.records, **ours}.items()))))
    new = {entry.id for entry in joined} - {entry.id for entry in entries_of(ours)}
    conflicts = [
        f"{own.text!r} is {written(own.choices)} by {own.who} in the target, and "
        f"{written(other.choices)} by {other.who} in the source"
        for own in joined
        if own.id not in theirs.in_force
        for other in theirs.terms.find(own.text)
        if other.id in new and other.choices != own.choices
        if None in (own.type, other.type) or own.type == other.type
    ]
    if conflicts:
        raise InputError(
            f"{len(conflicts)} corrections conflict, so nothing was published: "
            f"{'; '.join(conflicts[:SHOWN_PROBLEMS])}; undo or change one of each with "
            "`loader correct`"
        )
    return theirs


def copy_corrections(source: Reader, target: Writer) -> int:
    """Returns the number of entries that were new to the target."""
    theirs, ours = check_corrections_agree(source, target), read_records(target)
    theirs.store_missing_keys(target)
    new = [name for name in theirs.records if name not in ours]
    copy_records(source, target, new)
    return sum(len(theirs.records[name].entries) for name in new)
