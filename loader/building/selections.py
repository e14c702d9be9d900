"""The options that choose among the sources' rows, as a manifest keeps them for updates."""

import logging
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import msgspec

from linker.errors import REPAIR, DamagedError
from linker.index.manifest import Manifest
from linker.store.protocol import Json
from loader.sources.records import Selection

log = logging.getLogger(__name__)

CARRIED_FLAGS = {
    "languages": "--lang",
    "groups": "--group",
    "vocabularies": "--source",
    "without_vocabularies": "--exclude-source",
    "suppressed": "--suppressed",
    "obo_ids": "--obo-ids",
    "obo_group": "--obo-group",
    "default_group": "--type",
    "prefixes": "--prefix",
}
_CARRIED_FILE_FLAGS = {"columns": "--column", "labels": "--label"}
_DEFAULTS = Selection()


def stored(selection: Selection) -> Json:
    fields: Json = msgspec.json.decode(msgspec.json.encode(selection, order="deterministic"))
    del fields["carried"], fields["terminologies"]
    return fields


def carried_over(given: Selection, explicit: Collection[str], live: Manifest | None) -> Selection:
    """An option that has its default value follows the live release, unless it is `explicit`.

    The encoding and the sheet are not carried over, since they belong to one copy of a file.
    """
    if live is None or live.selection is None:
        return given
    try:
        before = msgspec.convert(live.selection, Selection)
    except msgspec.ValidationError:
        raise DamagedError(f"the options of release {live.release} are damaged; {REPAIR}") from None

    def carried(now: object, then: object, default: object, names: Collection[str]) -> Any:
        is_silent = (name for name in names if getattr(now, name) == getattr(default, name))
        values = {name: getattr(then, name) for name in is_silent if name not in explicit}
        return {name: value for name, value in values.items() if value != getattr(default, name)}

    rows = carried(given, before, _DEFAULTS, CARRIED_FLAGS)
    files = carried(given.files, before.files, _DEFAULTS.files, _CARRIED_FILE_FLAGS)
    if names := frozenset({*rows, *files}):
        flags = sorted((CARRIED_FLAGS | _CARRIED_FILE_FLAGS)[name] for name in names)
        log.info("keeping %s as in release %s", ", ".join(flags), live.release)
    return replace(given, **rows, files=replace(given.files, **files), carried=names)
