"""The flow of `loader ingest`: draft the artifacts, compare, build what changed, publish."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from linker.errors import InputError
from linker.store.protocol import Writer
from loader.building.artifacts.drafts import Draft, draft_artifacts
from loader.building.artifacts.storing import earlier_forms
from loader.building.checking import check
from loader.building.concluding import conclude
from loader.building.indexing.changes import Plan, compare
from loader.building.indexing.early import EarlyEncoder
from loader.building.indexing.vectors import StoredVectors, VectorFile, VectorSources
from loader.building.indexing.writing import drafted_table
from loader.building.objections import objections
from loader.building.release import build_release
from loader.building.report import IngestReport, report_of
from loader.building.settings import ChosenEncoder, IngestSettings, Options
from loader.building.staging.forms import OnNorms
from loader.corrections.listing import without_concept
from loader.releases.publisher import check_name, differs, locked
from loader.releases.records import live_manifest, staged, unpublished
from loader.workspace import Workspace, workspace

log = logging.getLogger(__name__)


def ingest(
    store: Writer, paths: Sequence[Path], options: Options, model: ChosenEncoder | None = None
) -> IngestReport:
    """Make `paths` the whole new release. `model` stands in for the encoder in benchmarks."""
    check_name(options.release)
    settings = IngestSettings.of(store, paths, options)
    gold = settings.gold()
    if options.dry_run:
        with workspace(store, locked=False) as work:
            return _draft_and_compare(store, work, settings, None)[2]

    with locked(store) as publisher, workspace(store, locked=True) as work:
        if (live := live_manifest(store, or_newest=options.rebuild)) != settings.live:
            settings = IngestSettings.of(store, paths, options)  # Another loader has just finished.
        # The encoder is found before the sources are read, so that a wrong name fails at once.
        spec, encoder = model or settings.model()
        stored = StoredVectors.for_ingest(store, spec, live, options.rebuild)
        early = EarlyEncoder(VectorFile.of(work.kept, spec), encoder)
        with early.running():
            on_norms = None if stored else early.add
            draft, plans, report = _draft_and_compare(store, work, settings, on_norms)
        if (report.added or report.removed) and not staged(store):
            publisher.check_free(options.release)

        manifest = settings.draft_manifest(store, draft, spec)
        manifest = replace(manifest, encoder_trust=settings.encoder_trust(spec, encoder))
        vectors = VectorSources(stored, encoder, draft.norm_hashes, early.encoded)
        reusable = [] if options.rebuild else [*staged(store), *filter(None, [live])]
        built = build_release(store, work, manifest, plans, vectors, reusable, options.rebuild)
        report = replace(report, embedded=built.embedded, reused=built.reused)

        if live is None or differs(built.manifest, live):
            if gold:
                report = replace(report, check=check(store, gold, built.manifest, live, encoder))
            name, publish = options.release, options.publish
            report = conclude(store, publisher, built.manifest, report, name, publish)
        publisher.drop(unpublished(store))
        return replace(report, unapplied_corrections=without_concept(store, report.release))


def _draft_and_compare(
    store: Writer, work: Workspace, settings: IngestSettings, on_norms: OnNorms | None
) -> tuple[Draft, list[Plan], IngestReport]:
    """What looks like an accident is refused here. A dry run only warns of it."""
    options, live = settings.options, settings.live
    reusable = None if options.rebuild else live
    forms = earlier_forms(store, reusable, settings.normaliser, work.scratch)
    draft = draft_artifacts(work.scratch, settings.reading, forms, on_norms)
    plans = compare(store, drafted_table(draft.folder), live)
    report = report_of(draft, plans, live)
    if not options.force and (reason := next(objections(draft, report, settings), None)):
        if not options.dry_run:
            raise InputError(reason)
        log.warning("%s", reason)
    return draft, plans, report
