"""The document of each gold row, which is hidden from the index while the row is ranked."""

from collections import Counter
from collections.abc import Sequence

from linker.errors import InputError
from linker.index.manifest import Manifest
from linker.linking.documents import parallel_key
from linker.tables.reading.mentions import Gold
from linker.text.stored.likeness import fingerprint
from linker.text.stored.normalisers import Normaliser
from loader.sources.opening import source_name
from loader.training.fit.holdout import Holdout

_INGESTED_SHARE = 0.9


def documents_of_rows(
    gold: Sequence[Gold], holdout: Holdout, normaliser: Normaliser
) -> dict[Gold, str]:
    """Each row's parallel key. In a flat list, each distinct term is a document.

    If the list was ingested, its rows already have documents in the index, and those are used.
    """
    flat = [row for row in gold if row.mention.document_id is None]
    norms = {row: normaliser.norm(row.mention.text) for row in flat}
    alone = holdout.documents_of_one_name()
    ingested = {row: alone[key] for row in flat if (key := (norms[row], row.cui or "")) in alone}
    rows = Counter(row.file for row in flat if row.cui)
    ingested_rows = Counter(row.file for row in flat if row in ingested)
    keys = {row: parallel_key(row.mention.document_id) for row in gold if row.mention.document_id}
    keys |= {row: fingerprint(f"term {norm}") for row, norm in norms.items()}
    files = {file for file, count in ingested_rows.items() if count > _INGESTED_SHARE * rows[file]}
    return keys | {row: key for row, key in ingested.items() if row.file in files}


def refuse_vocabularies(gold: Sequence[Gold], manifest: Manifest) -> None:
    """A vocabulary's names belong to no document, so they cannot be hidden."""
    vocabularies = {source.name for source in manifest.sources if source.kind == "vocabulary"}
    for file in {row.file for row in gold if row.mention.document_id is None}:
        if source_name(file) in vocabularies:
            raise InputError(
                f"{file} was ingested as a vocabulary, so each of its terms would find itself; "
                "fit on other terms, or head their column `text` and ingest it again"
            )
