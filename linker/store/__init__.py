"""Qdrant, in-process or as a server, behind one protocol. Qdrant's types stay in this package."""

import os
from pathlib import Path

from linker.store.base import Store

DEFAULT_LOCATION = "linker-index"


def open_store(
    location: str | os.PathLike[str] | None, api_key: str | None = None, patience: float = 3.0
) -> Store:
    """A folder or a server URL. `patience` is the seconds for which a failing call is retried."""
    location = os.fspath(location or os.environ.get("LINKER_INDEX") or DEFAULT_LOCATION)
    if "://" in location:
        from linker.store.server import ServerStore

        return ServerStore.connect(location, api_key or os.environ.get("QDRANT_API_KEY"), patience)
    from linker.store.embedded import EmbeddedStore

    return EmbeddedStore(Path(location).expanduser())
