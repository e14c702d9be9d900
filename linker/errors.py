"""Failures that a user can act on. Each message is one line: what is wrong, then what to do."""

from collections.abc import Mapping


class LinkerError(Exception):
    """Base of every expected failure. `details` go into the JSON of a command's refusal."""

    details: Mapping[str, object] = {}


class InputError(LinkerError):
    """A file, mention or option is wrong."""


class NoIndexError(InputError):
    """Nothing has been published at the location."""


class StoreError(LinkerError):
    """The index cannot be read or written."""


class UnavailableError(StoreError):
    """The server did not answer in time; the same call may succeed later."""


class DamagedError(StoreError):
    """A collection or a record is not as it was written."""


class LostPointerError(StoreError):
    """An index has releases, but no readable record of which one is live."""


class FullError(StoreError):
    """The server has no room, and refuses every write."""


class NoRoomError(StoreError):
    """The temporary folder is full, or cannot be written."""


class ModelError(LinkerError):
    """The encoder cannot be loaded, is not the index's own, or gave unusable vectors."""


REPAIR = (
    "run `loader ingest` on the release's sources with --rebuild, or restore a backup; "
    "`loader rollback` is quicker if an earlier release is whole"
)


def brief(error: BaseException) -> str:
    """The first line of a library's error, for use inside one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".") if lines else type(error).__name__
