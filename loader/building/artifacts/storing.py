"""Putting artifacts into a store, and reading and checking those that are there."""

import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from linker.errors import DamagedError
from linker.index.artifacts import Artifact, digest_of
from linker.index.gazetteer import GAZETTEER
from linker.index.lexical import LEXICON
from linker.index.manifest import Manifest
from linker.index.name_table import NAME_TABLE
from linker.index.pages import checksums_of
from linker.index.terms import TERMS
from linker.store.protocol import Layout, Reader, Writer
from linker.system.scratch import reporting_no_room
from linker.text.stored.normalisers import Normaliser
from loader.building.staging.forms import FORMS, WORD_FORMS
from loader.releases.verify import check_artifact

log = logging.getLogger(__name__)


def earlier_forms(
    store: Reader, release: Manifest | None, normaliser: Normaliser, folder: Path
) -> dict[str, Path]:
    """Copies of a release's tables of forms, if they are whole and of this normaliser."""
    if release is None or not release.uses(normaliser):
        return {}
    copies = {}
    for purpose in release.artifacts.keys() & {FORMS, WORD_FORMS}:
        path = folder / f"earlier-{purpose}"
        with reporting_no_room(), suppress(DamagedError), path.open("wb") as file:
            file.writelines(release.artifacts[purpose].content(store))
            copies[purpose] = path
    return copies


def store_artifacts(
    store: Writer, folder: Path, layout: Layout, releases: Sequence[Manifest]
) -> dict[str, Artifact]:
    """An artifact of one of the `releases` is reused if it was made from the same and is whole."""
    earlier = {
        (purpose, artifact.made_from): artifact
        for release in releases
        if release.layout == layout
        for purpose, artifact in release.artifacts.items()
    }
    stored: dict[str, Artifact] = {}
    purposes = NAME_TABLE, LEXICON, GAZETTEER, FORMS, WORD_FORMS, TERMS
    for purpose in (purpose for purpose in purposes if (folder / purpose).exists()):
        with (folder / purpose).open("rb") as file:
            checksums = checksums_of(file)
            # The tables of forms have their rows in no fixed order, and follow from the names.
            is_forms = purpose in (FORMS, WORD_FORMS)
            made_from = stored[NAME_TABLE].digest if is_forms else digest_of(checksums)
            if (reusable := earlier.get((purpose, made_from))) and _is_whole(store, reusable):
                stored[purpose] = reusable
                continue
            name = store.collection_name(f"{purpose}_{secrets.token_hex(5)}")
            stored[purpose] = Artifact.announce(store, name, file.tell(), checksums, made_from)
            store.write_artifact(name, file, layout)
        stored[purpose].verify(store)
    return stored


def _is_whole(store: Reader, artifact: Artifact) -> bool:
    if faults := check_artifact(store, artifact).faults:
        log.warning("%s is damaged, so it is not reused", artifact.name)
    return not faults
