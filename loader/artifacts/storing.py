"""Putting an artifact into a store, and checking one that is there."""

import logging
import secrets
import tempfile
from collections.abc import Callable
from typing import BinaryIO

from linker.errors import REPAIR, StoreError, UnavailableError
from linker.index import Artifact, Manifest
from linker.store import PAGE_BYTES, Layout, Reader, Writer
from loader.indexing import CollectionCheck

log = logging.getLogger(__name__)


def reused_or_stored(
    store: Writer,
    purpose: str,
    made_from: str,
    write: Callable[[BinaryIO], None],
    layout: Layout,
    live: Manifest | None,
) -> Artifact:
    """The live release's artifact serves again if it was made from the same and is whole."""
    old = live.artifacts.get(purpose) if live and live.layout == layout else None
    if old and old.made_from == made_from:
        if not check_artifact(store, old).faults:
            return old
        log.warning("%s is damaged, so it is not reused", old.name)
    name = store.collection_name(f"{purpose}_{secrets.token_hex(5)}")
    try:
        with tempfile.TemporaryFile() as file:
            write(file)
            artifact = Artifact.announce(store, name, file, made_from)
            store.write_artifact(name, file, layout)
    except OSError as error:
        raise StoreError(
            f"cannot write {purpose} in the temporary folder: {error.strerror}; free space there, "
            "or set TMPDIR to a larger disk"
        ) from error
    artifact.verify(store)
    return artifact


def check_artifact(store: Reader, artifact: Artifact) -> CollectionCheck:
    """Its pages are counted as its points."""
    faults = []
    try:
        artifact.verify(store)
    except UnavailableError:
        raise
    except StoreError as error:
        faults.append(str(error).removesuffix(f"; {REPAIR}"))
    return CollectionCheck(artifact.name, -(-artifact.size // PAGE_BYTES), None, faults)
