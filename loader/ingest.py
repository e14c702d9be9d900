"""The flow of `loader ingest`: read, stage, compare, build what changed, publish."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from linker.index import NAME_TABLE
from linker.store import Writer
from loader import publishing
from loader.artifacts import name_table
from loader.corrections import without_concept
from loader.indexing import Builder
from loader.lexicon import learn_lexicon
from loader.settings import ChosenEncoder, IngestSettings, Options
from loader.sources import open_sources
from loader.staging import IngestReport, check_update, compare, judge_sources, report_of, stage


def ingest(
    store: Writer, paths: Sequence[Path], options: Options, model: ChosenEncoder | None = None
) -> IngestReport:
    """Make `paths` the whole new release. `model` stands in for the encoder in benchmarks."""
    publishing.check_name(options.release)
    sources = open_sources(paths, options.selection)
    with nullcontext() if options.dry_run else publishing.locked(store) as publisher:
        live = publishing.live_manifest(store, or_newest=options.rebuild)
        settings = IngestSettings(options, live, sources)
        # The encoder is found before the sources are read, so that a wrong name fails at once.
        spec, encoder = (model or settings.model()) if publisher else (None, None)
        with stage(sources, options.selection, settings.normaliser) as staging:
            judged = judge_sources(staging, sources, settings.trust)
            lexicon = learn_lexicon(staging.concepts(), {s.name for s in judged if s.doubted})
            plans = compare(store, staging, lexicon, live)
            report = report_of(staging, plans, live, judged)
            if live and not options.force:
                check_update(report, staging, live, settings.normaliser, only_warn=options.dry_run)
            if not (publisher and spec and encoder):
                return report
            if report.added or report.removed:
                publisher.check_free(options.release)
            builder = Builder(store, staging, live, spec, encoder, settings.layout, options.rebuild)
            built = builder.build(plans)
            draft = settings.manifest(store.engine, spec, built, judged, staging.filters)
            table = name_table(store, staging, draft, None if options.rebuild else live)
            draft = replace(draft, artifacts={NAME_TABLE: table})
            report = replace(report, embedded=builder.embedded, reused=builder.reused)
        if live is None or publishing.differs(draft, live):
            published = publisher.publish(draft, options.release)
            report = replace(report, release=published.release, published=True)
        publisher.drop(publishing.unpublished(store))
        return replace(report, unapplied_corrections=without_concept(store))
