"""`loader ingest`: stage, compare, build what changed, publish."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from linker.encoder import Encoder, LazyEncoder
from linker.encoder.files import describe
from linker.encoder.presets import DEFAULT_PRESET, EncoderSpec, Pooling
from linker.errors import InputError, StoreError
from linker.store.base import Layout, Store
from linker.store.manifest import Collection, Fit, Manifest, Source
from linker.text import NORMALISERS, Normaliser
from loader import releases, trust
from loader.build import Builder, Plan, nothing_to_reuse
from loader.diff import Contents, diff
from loader.embedding import open_embedder
from loader.sources import open_sources
from loader.sources.records import OpenSource, Selection
from loader.staging import RETIRED, Staging, open_staging

log = logging.getLogger(__name__)

MOST_REMOVED = 0.2
MOST_UNREADABLE = 0.01


@dataclass(frozen=True)
class Options:
    """What is None follows the live release. A `trust` of None goes back to the measured one."""

    selection: Selection = field(default_factory=Selection)
    encoder: str | None = None
    pooling: Pooling | None = None
    preprocess: str | None = None
    release: str | None = None
    trust: Mapping[str, float | None] = field(default_factory=dict)
    shards: int | None = None
    replicas: int | None = None
    dry_run: bool = False
    force: bool = False
    rebuild: bool = False


@dataclass(frozen=True)
class Change:
    names: int
    added: int
    removed: int
    changed: int


@dataclass(frozen=True)
class Report:
    """`names` counts points. `embedded` and `reused` count distinct strings."""

    release: str | None
    names: int
    added: int
    removed: int
    embedded: int
    reused: int
    skipped: int
    unreadable: int
    published: bool
    groups: dict[str, Change]
    sources: list[Source]


def ingest(
    store: Store,
    paths: Sequence[Path],
    options: Options,
    model: tuple[EncoderSpec, Encoder] | None = None,
) -> Report:
    """Make `paths` the whole new release. `model` stands in for the encoder in benchmarks."""
    releases.check_name(options.release)
    sources = open_sources(paths, options.selection)
    with ExitStack() as stack:
        editor = None if options.dry_run else stack.enter_context(releases.editing(store))
        staging = stack.enter_context(open_staging())
        live = releases.live_manifest(store)
        given = _given_trust(sources, live, options)
        normaliser = _normaliser(live, options)
        with ExitStack() as reading:
            offer = None
            # The encoder is resolved first: it is the likelier to fail, and the quicker.
            if editor:
                spec, encoder = model or _model(live, options)
                embedder = stack.enter_context(open_embedder(encoder, spec.dim))
                if nothing_to_reuse(store, spec):
                    offer = reading.enter_context(embedder.head_start())
            staging.load(sources, options.selection, normaliser, offer)
            warn_of_skipped(staging)
            plans = _plans(store, staging, live, options.rebuild)
            report = _report(staging, plans, live, trust.judge(staging, sources, given))
        objection = live and not options.force and _objection(report, staging, live, normaliser)
        if editor is None:
            if objection:
                log.warning("%s", objection)
            return report
        if objection:
            raise InputError(objection)

        before = live.layout if live else Layout()
        layout = Layout(options.shards or before.shards, options.replicas or before.replicas)
        if report.added or report.removed:
            releases.new_identity(store, options.release)  # a taken name stops it before the work
        built = Builder(store, staging, live, spec, embedder, layout, options.rebuild).build(plans)
        reused = staging.distinct_strings() - embedder.count
        report = replace(report, embedded=embedder.count, reused=reused)
        draft = _draft(store, live, built, spec, normaliser, report.sources, layout, options)
        if live is None or _substance(draft) != _substance(live):
            name, id_, created = releases.new_identity(store, options.release)
            editor.publish(replace(draft, release=name, id=id_, created=created))
            report = replace(report, release=name, published=True)
        editor.drop(releases.unpublished(store))
        return report


def warn_of_skipped(staging: Staging) -> None:
    kinds = {"unreadable rows": staging.unreadable, "rows with no concept": staging.without_concept}
    for kind, skipped in kinds.items():
        if skipped.count:
            log.warning("skipped %d %s:\n  %s", skipped.count, kind, "\n  ".join(skipped.first))


def _model(live: Manifest | None, options: Options) -> tuple[EncoderSpec, Encoder]:
    if live and options.encoder is None:
        spec = replace(live.encoder, pooling=options.pooling or live.encoder.pooling)
        return spec, LazyEncoder(spec)
    spec = describe(options.encoder or DEFAULT_PRESET, options.pooling)
    return spec, LazyEncoder(spec, spec.name)


def _normaliser(live: Manifest | None, options: Options) -> Normaliser:
    if live and options.preprocess is None:
        return live.normaliser
    return NORMALISERS[options.preprocess or "medical"]


def _given_trust(
    sources: Sequence[OpenSource], live: Manifest | None, options: Options
) -> dict[str, float]:
    earlier = {s.name: s.trust for s in live.sources if s.trust_given} if live else {}
    trust.check_names(sources, options.trust)
    return {name: t for name, t in {**earlier, **options.trust}.items() if t is not None}


def _plans(store: Store, staging: Staging, live: Manifest | None, rebuild: bool) -> list[Plan]:
    groups = staging.make_points()
    if not set(groups) - {RETIRED}:
        raise InputError("the sources hold no usable name; check their rows and the options")
    current = {**live.groups, RETIRED: live.retired} if live else {}
    plans = []
    for group in groups:
        new = Contents.of((point.id, point.digest) for point in staging.points(group))
        digest, collection = new.digest(), current.get(group)
        old = new if collection and collection.digest == digest else Contents.of([])
        if collection and old is not new:
            try:
                old = Contents.stored(store, collection.name)
            except StoreError:
                if not rebuild:
                    raise
            store.release(collection.name)
        plans.append(Plan(group, digest, diff(old, new), collection))
    return plans


def _report(
    staging: Staging, plans: Sequence[Plan], live: Manifest | None, sources: list[Source]
) -> Report:
    groups = {g: Change(0, 0, c.points, 0) for g, c in live.groups.items()} if live else {}
    groups |= {
        plan.group: Change(plan.points, plan.diff.added, len(plan.diff.removed), plan.diff.changed)
        for plan in plans
        if plan.group != RETIRED
    }
    return Report(
        release=live.release if live else None,
        names=sum(change.names for change in groups.values()),
        added=sum(change.added for change in groups.values()),
        removed=sum(change.removed for change in groups.values()),
        embedded=0,
        reused=0,
        skipped=staging.unreadable.count + staging.without_concept.count,
        unreadable=staging.unreadable.count,
        published=False,
        groups=dict(sorted(groups.items())),
        sources=sources,
    )


def _objection(
    report: Report, staging: Staging, live: Manifest, normaliser: Normaliser
) -> str | None:
    """Why an update looks like an accident."""
    # Another normaliser renames points rather than removing them.
    lost = report.removed if normaliser.name == live.preprocess else live.names - report.names
    rows = staging.rows.total() + report.skipped
    changes = any(c.added or c.removed or c.changed for c in report.groups.values())
    if lost > MOST_REMOVED * live.names:
        return (
            f"this update would remove {lost} of {live.names} names, over {MOST_REMOVED:.0%}; "
            "the sources are the whole new release, so check that none is missing, "
            "or insist with --force"
        )
    if changes and report.unreadable > MOST_UNREADABLE * rows:
        return (
            f"{report.unreadable} of {rows} rows are unreadable, over {MOST_UNREADABLE:.0%}; "
            "mend them, or insist with --force"
        )
    return None


def _draft(
    store: Store,
    live: Manifest | None,
    built: dict[str, Collection],
    spec: EncoderSpec,
    normaliser: Normaliser,
    sources: list[Source],
    layout: Layout,
    options: Options,
) -> Manifest:
    return Manifest(
        release="",
        id="",
        created="",
        parent=live.release if live else None,
        engine=store.engine,
        encoder=spec,
        preprocess=normaliser.name,
        preprocess_version=normaliser.version,
        groups={group: collection for group, collection in built.items() if group != RETIRED},
        retired=built.get(RETIRED),
        sources=sources,
        ontology_ids=options.selection.obo_ids,
        layout=layout,
        fit=_inherited_fit(live, spec, normaliser),
    )


def _inherited_fit(live: Manifest | None, spec: EncoderSpec, normaliser: Normaliser) -> Fit | None:
    if live is None or live.fit is None:
        return None
    if (live.encoder.space, live.preprocess) == (spec.space, normaliser.name):
        return live.fit
    log.warning("the fit does not hold for another encoder or normaliser; run `loader fit` again")
    return None


def _substance(manifest: Manifest) -> object:
    """What readers can tell apart. A renamed vocabulary file is no new release."""
    trusted = {
        s.name: (s.trust, s.trust_given) for s in manifest.sources if s.kind == "annotations"
    }
    return replace(manifest, release="", id="", created="", parent=None, sources=[]), trusted
