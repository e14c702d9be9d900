"""An ingest's options, and what it takes over from the live release where they are silent."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from linker.encoder.backends import Encoder
from linker.encoder.files import describe
from linker.encoder.lazy import LazyEncoder
from linker.encoder.presets import DEFAULT_PRESET, EncoderSpec, Pooling
from linker.errors import InputError
from linker.index.artifacts import Artifact
from linker.index.manifest import LEAN, Collection, FilterCounts, Manifest, Source
from linker.index.schema import FILTER_FIELDS, FOLDER_INDEXES, SERVER_INDEXES
from linker.store.protocol import CollectionConfig, Inspector, Json, Layout
from linker.text.normalise.normalisers import DEFAULT_NORMALISER, NORMALISERS, Normaliser
from loader.sources.records import OpenSource, Selection, with_terminologies
from loader.staging.trust import given_trust

log = logging.getLogger(__name__)

ChosenEncoder = tuple[EncoderSpec, Encoder]


@dataclass(frozen=True)
class Options:
    """What is None follows the live release. A `trust` of None goes back to the measured one."""

    selection: Selection = field(default_factory=Selection)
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


class IngestSettings:
    def __init__(
        self, options: Options, live: Manifest | None, sources: Sequence[OpenSource]
    ) -> None:
        self._options = options
        self._live = live
        self.selection = with_terminologies(options.selection, (s.kind for s in sources))
        self.trust = given_trust(sources, options.trust, live.sources if live else [])
        self.normaliser = self._normaliser()
        before = live.layout if live else Layout()
        self.layout = Layout(options.shards or before.shards, options.replicas or before.replicas)

    def model(self) -> ChosenEncoder:
        options, live = self._options, self._live
        if live and options.encoder is None:
            if options.pooling and "+" in live.encoder.pooling:
                raise InputError("--pooling would change the vectors' size; add --encoder")
            spec = replace(live.encoder, pooling=options.pooling or live.encoder.pooling)
            return spec, LazyEncoder(spec)
        spec = describe(
            options.encoder or DEFAULT_PRESET, options.pooling, live.encoder if live else None
        )
        return spec, LazyEncoder(spec, spec.name)

    def config(
        self, store: Inspector, spec: EncoderSpec, filters: FilterCounts
    ) -> CollectionConfig:
        """An index costs time for every point even if it is empty, so a folder has few."""
        in_folder = FOLDER_INDEXES | {field: False for field in FILTER_FIELDS if filters[field]}
        indexed = SERVER_INDEXES if store.has_direct_readers else in_folder
        return CollectionConfig(spec.dim, indexed, self.layout)

    def manifest(
        self,
        engine: str,
        spec: EncoderSpec,
        groups: dict[str, Collection],
        artifacts: dict[str, Artifact],
        sources: list[Source],
        filters: FilterCounts,
    ) -> Manifest:
        """The new release's manifest. Publishing gives it its name, id, time and parent."""
        return Manifest(
            release="",
            id="",
            created="",
            parent=None,
            engine=engine + LEAN,
            encoder=spec,
            preprocess=self.normaliser.name,
            preprocess_version=self.normaliser.version,
            groups=groups,
            retired=None,
            sources=sources,
            ontology_ids=self.selection.own_ids,
            layout=self.layout,
            fit=self._inherited_fit(spec),
            artifacts=artifacts,
            tagger=self._live.tagger
            if self._live and self._live.encoder.space == spec.space
            else None,
            filters=filters,
        )

    def _normaliser(self) -> Normaliser:
        """An update stays on its normaliser's version, even if it names that normaliser again."""
        live, version = self._live, self._options.preprocess_version
        name = self._options.preprocess or (live.preprocess if live else DEFAULT_NORMALISER)
        versions = {known.version: known for known in NORMALISERS if known.name == name}
        if version is None and live and name == live.preprocess:
            if live.normaliser.version < max(versions):
                log.info(
                    "this index stays on version %d of the %s normaliser; --preprocess-version %d "
                    "moves it to the newest, embedding only the names that change",
                    live.preprocess_version,
                    name,
                    max(versions),
                )
            return live.normaliser
        if version is not None and version not in versions:
            raise InputError(
                f"the {name} normaliser has no version {version}; "
                f"--preprocess-version takes {' or '.join(map(str, versions))}"
            )
        return versions[version or max(versions)]

    def _inherited_fit(self, spec: EncoderSpec) -> Json | None:
        live = self._live
        if live is None or live.fit is None:
            return None
        if live.encoder.space == spec.space and live.uses(self.normaliser):
            if not live.lexical:
                log.info("the fit still applies; run `loader fit` again to gain from the lexicon")
            return live.fit
        log.warning(
            "the fit does not hold for another encoder or normaliser; run `loader fit` again"
        )
        return None
