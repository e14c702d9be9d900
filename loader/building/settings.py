"""An ingest's options, and what it takes over from the live release where they are silent."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from linker.encoder.backends import Encoder
from linker.encoder.files import describe
from linker.encoder.lazy import LazyEncoder
from linker.encoder.presets import DEFAULT_PRESET, EncoderSpec, Pooling
from linker.errors import InputError
from linker.index.manifest import Manifest
from linker.linking.ranking.trust import Trust, remembered
from linker.store.protocol import Inspector, Json, Layout, Writer
from linker.tables.reading.mentions import Gold
from linker.text.stored.normalisers import DEFAULT_NORMALISER, Normaliser, newest_normaliser
from loader.building.artifacts.drafts import Draft, Reading
from loader.building.checking import gold_for_check
from loader.building.selections import carried_over, stored
from loader.building.staging.trust import given_trust
from loader.releases.records import live_manifest
from loader.sources.opening import open_sources
from loader.sources.records import OpenSource, Selection, with_terminologies

log = logging.getLogger(__name__)

ChosenEncoder = tuple[EncoderSpec, Encoder]


@dataclass(frozen=True)
class Options:
    """What is None follows the live release. A `trust` of None goes back to the measured one.

    So does an option of the `selection` that has its default, unless `explicit` names it.
    """

    selection: Selection = field(default_factory=Selection)
    explicit: frozenset[str] = frozenset()
    drop: Sequence[str] = ()
    encoder: str | None = None
    pooling: Pooling | None = None
    preprocess: str | None = None
    preprocess_version: int | None = None
    release: str | None = None
    trust: Mapping[str, float | None] = field(default_factory=dict)
    shards: int | None = None
    replicas: int | None = None
    dry_run: bool = False
    force: bool = False
    rebuild: bool = False
    publish: bool = True
    check: Sequence[Path] = ()
    check_texts: Path | None = None
    conflicts: Path | None = None


class IngestSettings:
    def __init__(
        self, options: Options, live: Manifest | None, sources: Sequence[OpenSource]
    ) -> None:
        self.options = options
        self.live, self.sources = live, sources
        self.selection = with_terminologies(options.selection, (s.kind for s in sources))
        self.trust = given_trust(sources, options.trust, live.sources if live else [])
        self.normaliser = self._normaliser()

    @classmethod
    def of(cls, store: Inspector, paths: Sequence[Path], options: Options) -> Self:
        """Opens the sources, so that a wrong path shows before any work."""
        live = live_manifest(store, or_newest=options.rebuild)
        selection = carried_over(options.selection, options.explicit, live)
        return cls(replace(options, selection=selection), live, open_sources(paths, selection))

    @property
    def reading(self) -> Reading:
        return Reading(
            self.sources, self.selection, self.normaliser, self.trust, self.options.conflicts
        )

    def model(self) -> ChosenEncoder:
        options, live = self.options, self.live
        if live and options.encoder is None:
            if options.pooling and "+" in live.encoder.pooling:
                raise InputError("--pooling would change the vectors' size; add --encoder")
            spec = replace(live.encoder, pooling=options.pooling or live.encoder.pooling)
            return spec, LazyEncoder(spec)
        spec = describe(
            options.encoder or DEFAULT_PRESET, options.pooling, live.encoder if live else None
        )
        return spec, LazyEncoder(spec, spec.name)

    def gold(self) -> list[Gold]:
        """The mentions of `--check`."""
        options, prefixes = self.options, self.selection.terminologies
        prefix = prefixes[0] if len(prefixes) == 1 else None
        return gold_for_check(options.check, options.check_texts, self.selection.own_ids, prefix)

    def draft_manifest(self, store: Writer, draft: Draft, spec: EncoderSpec) -> Manifest:
        """It still lacks its name, its collections, its artifacts and its encoder's trust."""
        return Manifest(
            release="",
            id="",
            created="",
            parent=None,
            engine=store.engine,
            encoder=spec,
            preprocess=self.normaliser.name,
            preprocess_version=self.normaliser.version,
            groups={},
            sources=draft.sources,
            ontology_ids=self.selection.own_ids,
            layout=layout_of(store, self.options, self.live),
            filters=draft.filters,
            artifacts={},
            fit=self._inherited_fit(spec),
            tagger=self._inherited_tagger(spec),
            selection=stored(self.selection),
        )

    def encoder_trust(self, spec: EncoderSpec, encoder: Encoder) -> Trust:
        live = self.live
        is_same = live and live.encoder.space == spec.space and live.uses(self.normaliser)
        inherited = live.encoder_trust if live and is_same else None
        return inherited or remembered(spec, encoder.encode, self.normaliser)

    def _inherited_fit(self, spec: EncoderSpec) -> Json | None:
        live = self.live
        if live is None or live.fit is None:
            return None
        if live.encoder.space == spec.space and live.uses(self.normaliser):
            return live.fit
        log.warning(
            "the fit does not hold for another encoder or normaliser; run `loader fit` again"
        )
        return None

    def _inherited_tagger(self, spec: EncoderSpec) -> str | None:
        live = self.live
        return live.tagger if live and live.encoder.space == spec.space else None

    def _normaliser(self) -> Normaliser:
        inherited = self.live.preprocess if self.live else DEFAULT_NORMALISER
        normaliser = newest_normaliser(self.options.preprocess or inherited)
        if (version := self.options.preprocess_version) not in (None, normaliser.version):
            raise InputError(
                f"the {normaliser.name} normaliser has no version {version}; "
                f"--preprocess-version takes {normaliser.version}"
            )
        return normaliser


def layout_of(store: Writer, options: Options, live: Manifest | None) -> Layout:
    before = live.layout if live else store.usual_layout()
    return Layout(options.shards or before.shards, options.replicas or before.replicas)
