"""The flow of `loader copy`. It is an ingest whose draft and vectors come from another index."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from linker.encoder.lazy import LazyEncoder
from linker.errors import REPAIR, DamagedError, InputError
from linker.index.columns import hashes_of
from linker.index.manifest import Manifest
from linker.index.name_table import NORM_MARK
from linker.index.tagger import StoredTagger
from linker.store.protocol import Reader, Writer
from linker.system.scratch import reporting_no_room
from linker.types import Vectors
from loader.building.artifacts.drafts import Draft
from loader.building.checking import check, gold_for_check
from loader.building.concluding import conclude
from loader.building.indexing.changes import compare
from loader.building.indexing.vectors import StoredVectors, VectorSources
from loader.building.indexing.writing import drafted_table
from loader.building.objections import MOST_REMOVED
from loader.building.release import build_release
from loader.building.report import IngestReport, report_of
from loader.building.settings import Options, layout_of
from loader.copying.corrections import check_corrections_agree, copy_corrections
from loader.corrections.listing import without_concept
from loader.releases.publisher import Publisher, check_name, differs, locked
from loader.releases.records import kept, live_manifest, unpublished
from loader.workspace import workspace

log = logging.getLogger(__name__)

_DATED_NAME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}\.[0-9]+")
_ROWS_AT_ONCE = 20_000


def copy(source: Reader, release: str | None, target: Writer, options: Options) -> IngestReport:
    """`release` is the source's name for what to copy, and `options.release` the target's."""
    check_name(options.release)
    original = Manifest.kept(source, release)
    original.check(source)
    if source.address.location == target.address.location:
        raise InputError(f"{source.location} is both the source and the target; name another")
    ids = original.ontology_ids, original.only_prefix
    gold = gold_for_check(options.check, options.check_texts, *ids)

    with locked(target) as publisher, workspace(target, locked=True) as work:
        check_corrections_agree(source, target)
        live, releases = live_manifest(target, or_newest=True), kept(target)
        name = _name(publisher, original, releases, options.release)
        draft = _fetch_artifacts(source, original, work.scratch)
        plans = compare(target, drafted_table(work.scratch), live)
        report = report_of(draft, plans, live)
        if live and not options.force:
            _refuse_shrinking(original, live)

        stored = StoredVectors(
            source, {collection.name: True for collection in original.collections}
        )
        vectors = VectorSources(stored, _NoEncoder(source), draft.norm_hashes)
        manifest = replace(original, layout=layout_of(target, options, live))
        copied = build_release(target, work, manifest, plans, vectors, releases)
        built, report = copied.manifest, replace(report, reused=copied.reused)
        if original.tagger:
            StoredTagger.read(source, original.tagger).write(target)

        if gold:
            encoder = LazyEncoder(original.encoder, options.encoder)
            report = replace(report, check=check(target, gold, built, live, encoder))
        if not (report.check and report.check.has_fallen):
            report = replace(report, corrections_copied=copy_corrections(source, target))
        if live is None or differs(built, live):
            # A release that is repaired gets a new id, so that running linkers open it anew.
            built = replace(built, id="") if original.id in {m.id for m in releases} else built
            report = conclude(target, publisher, built, report, name, options.publish)
        publisher.drop(unpublished(target))
        return replace(report, unapplied_corrections=without_concept(target, report.release))


class _NoEncoder:
    def __init__(self, source: Reader) -> None:
        self._source = source

    def encode(self, texts: Sequence[str]) -> Vectors:
        raise DamagedError(f"{self._source.location} lacks the vector of {texts[0]!r}; {REPAIR}")


def _name(
    publisher: Publisher, original: Manifest, releases: Sequence[Manifest], given: str | None
) -> str | None:
    """None for the date and a number, which replaces a name that is taken for no fault."""
    name = given or original.release
    if publisher.is_free(name):
        return name
    is_here = any((m.release, m.id) == (name, original.id) for m in releases)
    if is_here or (not given and _DATED_NAME.fullmatch(name)):
        return None
    raise InputError(f"the target has another release named {name}; give the copy one with --as")


def _fetch_artifacts(source: Reader, original: Manifest, folder: Path) -> Draft:
    for purpose, artifact in original.artifacts.items():
        with reporting_no_room(), (folder / purpose).open("wb") as file:
            file.writelines(artifact.content(source))
    table = drafted_table(folder)
    batches = np.split(np.arange(len(table)), range(_ROWS_AT_ONCE, len(table), _ROWS_AT_ONCE))
    hashes = [hashes_of(NORM_MARK + name.norm for name in table.names(rows)) for rows in batches]
    return Draft(
        folder, original.sources, original.filters, np.concatenate(hashes), 0, Counter(), []
    )


def _refuse_shrinking(original: Manifest, live: Manifest) -> None:
    if original.names < (1 - MOST_REMOVED) * live.names:
        raise InputError(
            f"release {original.release} has {original.names} names, and the target's live one has "
            f"{live.names}; check FROM and TO, or insist with --force"
        )
