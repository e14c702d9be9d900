"""The flow of `loader ingest`: draft the artifacts, compare, build what changed, publish."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from linker.store.protocol import Writer
from loader.artifacts.drafts import draft_artifacts
from loader.artifacts.storing import earlier_forms, store_artifacts
from loader.corrections import without_concept
from loader.indexing.builder import Builder
from loader.indexing.changes import IngestReport, check_update, compare, report_of
from loader.indexing.writing import drafted_table
from loader.publishing.publisher import check_name, differs, locked
from loader.publishing.records import live_manifest, unpublished
from loader.settings import ChosenEncoder, IngestSettings, Options
from loader.sources import open_sources
from loader.workspace import workspace


def ingest(
    store: Writer, paths: Sequence[Path], options: Options, model: ChosenEncoder | None = None
) -> IngestReport:
    """Make `paths` the whole new release. `model` stands in for the encoder in benchmarks."""
    check_name(options.release)
    sources = open_sources(paths, options.selection)
    with (
        nullcontext() if options.dry_run else locked(store) as publisher,
        workspace(store, locked=publisher is not None) as work,
    ):
        live = live_manifest(store, or_newest=options.rebuild)
        reusable = None if options.rebuild else live
        settings = IngestSettings(options, live, sources)
        # The encoder is found before the sources are read, so that a wrong name fails at once.
        spec, encoder = (model or settings.model()) if publisher else (None, None)
        forms = {}
        if reusable and reusable.uses(settings.normaliser):
            forms = earlier_forms(store, reusable, work.scratch)
        draft = draft_artifacts(work.scratch, sources, settings, forms)
        plans = compare(store, drafted_table(draft.folder), live)
        report = report_of(
            plans, live, draft.sources, draft.filters, draft.skipped, draft.unreadable
        )
        report = replace(report, unresolved_targets=draft.unresolved_targets)
        if live and not options.force:
            check_update(report, live, settings.normaliser, only_warn=options.dry_run)
        if not (publisher and spec and encoder):
            return report
        if report.added or report.removed:
            publisher.check_free(options.release)
        config = settings.config(store, spec, draft.filters)
        builder = Builder(store, work, spec, config, options.rebuild)
        with builder.building(plans, live, encoder, draft.norm_hashes) as finish:
            artifacts = store_artifacts(store, draft.folder, settings.layout, reusable)
            built = finish()
        report = replace(report, embedded=built.embedded, reused=built.reused)
        manifest = settings.manifest(
            store.engine, spec, built.groups, artifacts, draft.sources, draft.filters
        )
        if live is None or differs(manifest, live):
            published = publisher.publish(manifest, options.release)
            report = replace(report, release=published.release, published=True)
        publisher.drop(unpublished(store))
        return replace(report, unapplied_corrections=without_concept(store))
