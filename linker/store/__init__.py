"""Qdrant, in-process or as a server, behind the same protocols. Its types stay in this package."""

import os
from pathlib import Path

from linker.store.protocol import Reader, Writer

DEFAULT_LOCATION = "linker-index"

_Location = str | os.PathLike[str] | None


def open_reader(location: _Location, api_key: str | None = None, patience: float = 3.0) -> Reader:
    """A folder or a server URL. `patience` is the seconds for which a failing call is retried."""
    resolved = resolve_location(location)
    if isinstance(resolved, Path):
        from linker.store.embedded.reader import EmbeddedReader

        return EmbeddedReader(resolved)
    from linker.store.server.connection import Connection
    from linker.store.server.reader import ServerReader

    return ServerReader(Connection.open(resolved, api_key, patience))


def open_writer(location: _Location, api_key: str | None = None, patience: float = 3.0) -> Writer:
    resolved = resolve_location(location)
    if isinstance(resolved, Path):
        from linker.store.embedded.writer import EmbeddedWriter

        return EmbeddedWriter(resolved)
    from linker.store.server.connection import Connection
    from linker.store.server.writer import ServerWriter

    return ServerWriter(Connection.open(resolved, api_key, patience))


def resolve_location(location: _Location) -> Path | str:
    text = os.fspath(location or os.environ.get("LINKER_INDEX") or DEFAULT_LOCATION)
    return text if "://" in text else Path(text).expanduser()
