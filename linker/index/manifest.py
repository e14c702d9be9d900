"""Releases: an immutable manifest for each, and one pointer that says which is live."""

from dataclasses import asdict, dataclass, field
from typing import Self, TypeVar

import msgspec

from linker.encoder.presets import EncoderSpec
from linker.errors import (
    REPAIR,
    DamagedError,
    InputError,
    LostPointerError,
    NoIndexError,
    StoreError,
)
from linker.index.artifacts import Artifact
from linker.index.lexical import LEXICON
from linker.index.schema import FORMAT_1_INDEXES, OLD_LEXICON, OLD_SPELLINGS
from linker.store.protocol import CollectionConfig, Json, Layout, Reader, Writer
from linker.text.normalise.normalisers import NORMALISERS, Normaliser

FORMAT = 1
FIT_VERSION = 1
DOUBTED_BELOW = 0.6
LEAN = " with biomedical-linker 0.4 or later"
"""Ends the `engine` of a release whose points lack the fields by which older linkers rank.

Those linkers refuse an engine that they do not know, and `format` stays 1 for direct readers.
"""

PREFIXES = {"meddra": "MDR", "rf2": "SCT", "athena": "OMOP"}
"""The kinds of source that are whole terminologies, and what their ids start with."""

T = TypeVar("T")

FilterCounts = dict[str, dict[str, dict[str, int]]]
"""By field, value and group, how many points have that value."""


@dataclass(frozen=True)
class Collection:
    """`indexed` holds the payload indexes that it was built with; a new one may get more.

    `digest` is of its points' ids and contents. `ids` is of the ids alone; a collection that lacks
    it has a digest in each payload instead.
    """

    name: str
    points: int
    digest: str
    indexed: dict[str, bool] = field(default_factory=FORMAT_1_INDEXES.copy)
    ids: str | None = None


@dataclass(frozen=True)
class Source:
    """An ingested file. Of its `compared` names that others have too, `agreement` match them."""

    name: str
    kind: str
    rows: int
    trust: float = 1.0
    trust_given: bool = False
    compared: int = 0
    agreement: float | None = None
    version: str | None = None
    is_classification: bool = False

    @property
    def doubted(self) -> bool:
        return self.trust < DOUBTED_BELOW


@dataclass(frozen=True)
class Fit:
    """What `loader fit` learned. Weights are keyed by feature name; those for ranking, first by
    the mention's language.

    `no_match` counts, by a hash of type and normal form, the documents that left a mention
    without a concept. `settled` adjusts the calibration for a mention that look-up has settled.
    """

    version: int
    ranking: dict[str, dict[str, float]]
    calibration: dict[str, float]
    no_match: dict[str, int]
    mentions: int
    settled: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    """Unknown fields are ignored on reading, and each new field needs a default.

    `artifacts` holds files, by purpose. Only a release that is not `lean` has the collections
    `retired` and `additions`. `fit` stays as stored until it is needed, since
    another version may have another shape.
    """

    release: str
    id: str
    created: str
    parent: str | None
    engine: str
    encoder: EncoderSpec
    preprocess: str
    preprocess_version: int
    groups: dict[str, Collection]
    retired: Collection | None
    sources: list[Source]
    ontology_ids: bool
    layout: Layout
    fit: Json | None = None
    format: int = FORMAT
    additions: dict[str, Collection] = field(default_factory=dict)
    filters: FilterCounts | None = None
    tagger: str | None = None
    artifacts: dict[str, Artifact] = field(default_factory=dict)

    @property
    def names(self) -> int:
        return sum(collection.points for collection in self.groups.values())

    @property
    def collections(self) -> list[Collection]:
        retired = [self.retired] if self.retired else []
        return [*self.groups.values(), *retired, *self.additions.values()]

    @property
    def collection_names(self) -> set[str]:
        """On a server an artifact is a collection too, so they are named and dropped alike."""
        return {c.name for c in self.collections} | {a.name for a in self.artifacts.values()}

    @property
    def doubted_sources(self) -> frozenset[str]:
        return frozenset(source.name for source in self.sources if source.doubted)

    @property
    def only_prefix(self) -> str | None:
        """That of the release's one terminology, whose codes people may write as bare numbers."""
        prefixes = [PREFIXES[source.kind] for source in self.sources if source.kind in PREFIXES]
        return prefixes[0] if len(prefixes) == 1 else None

    @property
    def is_classification(self) -> bool:
        """Whether all its concepts are the headings of a classification, such as ICD-10."""
        own = [source for source in self.sources if source.kind not in ("annotations", "aliases")]
        return bool(own) and all(source.is_classification for source in own)

    def check(self, store: Reader) -> None:
        """Raise `DamagedError` unless every part looks whole."""
        for collection in self.collections:
            store.check(collection.name, collection.points)
        for artifact in self.artifacts.values():
            store.check_artifact(artifact.name, artifact.size)

    def config(self, collection: Collection) -> CollectionConfig:
        """Only the groups' collections hold the encoder's vectors."""
        dim = self.encoder.dim if collection in self.groups.values() else 1
        sparse = collection in map(self.additions.get, (OLD_SPELLINGS, OLD_LEXICON))
        return CollectionConfig(0 if sparse else dim, collection.indexed, self.layout)

    @property
    def lexical(self) -> bool:
        """Whether it has spellings and a lexicon, which a release of version 0.1 lacks."""
        return LEXICON in self.artifacts or self.additions.keys() >= {OLD_SPELLINGS, OLD_LEXICON}

    @property
    def lean(self) -> bool:
        """Whether the name table, and not the points, is the record of its names and concepts."""
        return self.engine.endswith(LEAN)

    def lacks(self, what: str) -> InputError:
        return InputError(
            f"release {self.release} has no {what}, which this needs; update it by running "
            "`loader ingest` on its sources, which embeds nothing again"
        )

    def uses(self, normaliser: Normaliser) -> bool:
        return (self.preprocess, self.preprocess_version) == (normaliser.name, normaliser.version)

    @property
    def normaliser(self) -> Normaliser:
        for known in NORMALISERS:
            if self.uses(known):
                return known
        raise StoreError(
            f"release {self.release} uses version {self.preprocess_version} of the "
            f"{self.preprocess} normaliser, which this program lacks; upgrade the program"
        )

    def read_fit(self) -> Fit | None:
        if self.fit is None:
            return None
        try:
            if self.fit.get("version") == FIT_VERSION:
                return msgspec.convert(self.fit, Fit)
            problem = f"a fit of version {self.fit.get('version')}, which needs a newer program"
        except msgspec.ValidationError as error:
            problem = f"a damaged fit ({error})"
        raise StoreError(
            f"release {self.release} has {problem}; run `loader fit` again, or use --mode paper"
        )

    @classmethod
    def read(cls, store: Reader, release: str) -> Self:
        manifest = _checked(cls, store, store.read(f"release/{release}"))
        if manifest is None:
            raise DamagedError(
                f"the manifest of release {release} at {store.location} is missing or damaged; "
                f"{REPAIR}"
            )
        if manifest.engine.removesuffix(LEAN) != store.engine:
            raise StoreError(
                f"the index at {store.location} was written by {manifest.engine}, and "
                f"{store.engine} is installed; install the former, or ingest into a new index"
            )
        return manifest

    @classmethod
    def live(cls, store: Reader) -> Self:
        return cls.read(store, Pointer.require(store).live)

    @classmethod
    def kept(cls, store: Reader, release: str | None) -> Self:
        """A release by its name, or else the live one."""
        return cls.read(store, Pointer.require(store).choose(release))

    def write(self, store: Writer) -> None:
        store.write(f"release/{self.release}", asdict(self))


def oldest_first(releases: dict[str, Json]) -> list[str]:
    """The order without a pointer. Times are in whole seconds, so parents settle a tie."""

    def generation(name: str) -> int:
        # A pruned release's name may be given again, so the parents can form a circle.
        seen = set()
        while name in releases and name not in seen:
            seen.add(name)
            name = str(releases[name].get("parent") or "")
        return len(seen)

    return sorted(releases, key=lambda name: (str(releases[name].get("created")), generation(name)))


@dataclass(frozen=True)
class Pointer:
    """`releases` holds every published release that is still kept, oldest first."""

    live: str
    id: str
    releases: list[str] = field(default_factory=list)
    format: int = FORMAT

    @classmethod
    def read(cls, store: Reader) -> Self | None:
        """None only where nothing has been published. Manifests show that something was."""
        record = store.read("live")
        pointer = _checked(cls, store, record)
        if pointer is None and (releases := store.records("release")):
            # A first ingest may have published between the two reads.
            pointer = _checked(cls, store, store.read("live"))
            if pointer is None:
                names = oldest_first(releases)
                raise LostPointerError(
                    f"the record of the live release at {store.location} is missing or damaged; "
                    f"restore it with `loader rollback {names[-1]}`, or name another of its "
                    f"releases ({', '.join(names)})"
                )
        return pointer

    @classmethod
    def require(cls, store: Reader) -> Self:
        pointer = cls.read(store)
        if pointer is None:
            raise NoIndexError(
                f"there is no index at {store.location}; build one with `loader ingest`, "
                "or name another with --index or LINKER_INDEX"
            )
        return pointer

    def choose(self, release: str | None) -> str:
        if release is not None and release not in self.releases:
            raise InputError(
                f"no release named {str(release)[:70]!r} is kept; "
                f"use one of {', '.join(self.releases)}"
            )
        return release or self.live

    def write(self, store: Writer) -> None:
        store.write("live", asdict(self))


def _checked(kind: type[T], store: Reader, record: Json | None) -> T | None:
    """None if the record is missing or damaged."""
    if record and (found := record.get("format", FORMAT)) != FORMAT:
        raise StoreError(
            f"the index at {store.location} has format version {found}, and this program reads "
            f"version {FORMAT}; upgrade the program, or ingest into a new index"
        )
    try:
        return msgspec.convert(record, kind)
    except msgspec.ValidationError:
        return None
