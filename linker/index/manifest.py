"""Releases: an immutable manifest for each, and one pointer that says which is live."""

from dataclasses import asdict, dataclass, field, replace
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
from linker.store.protocol import CollectionConfig, Json, Layout, Reader, Writer
from linker.text.stored.normalisers import NORMALISERS, Normaliser

FORMAT = 1
"""The version of what direct readers are promised, in docs/direct-read.md."""
STORAGE = 2
"""The version of all that a release stores: its artifacts, normal forms, fit and tagger.

A change of their meaning needs a new number, and a step in `loader/upgrade/`. An optional part
or a manifest field with a default needs neither.
"""
DOUBTED_BELOW = 0.6

_ENGINE_ENDING_OF_0_4 = " with biomedical-linker 0.4 or later"

PREFIXES = {"meddra": "MDR", "rf2": "SCT", "athena": "OMOP"}
"""The kinds of source that are whole terminologies, and what their ids start with."""

T = TypeVar("T")

FilterCounts = dict[str, dict[str, dict[str, int]]]
"""By field, value and group, how many points have that value."""


class OutdatedError(StoreError):
    """A release is in an older format, which only `loader upgrade` reads."""


@dataclass(frozen=True)
class Collection:
    """`indexed` holds the payload indexes that it was built with; a new one may get more.

    `digest` is of its points' ids and contents, and `ids` is of the ids alone.
    """

    name: str
    points: int
    digest: str
    indexed: dict[str, bool]
    ids: str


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
    checksum: str | None = None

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

    ranking: dict[str, dict[str, float]]
    calibration: dict[str, float]
    no_match: dict[str, int]
    mentions: int
    settled: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    """Unknown fields are ignored on reading, and each new field needs a default.

    `artifacts` holds files, by purpose. `fit` is decoded only when it is needed, so that mode
    paper and the loader work even if it is damaged. `selection` has the options by which the
    sources were read, which only the loader knows. A staged release has never been live.
    `encoder_trust` says, by language, how well the encoder knows lay phrases.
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
    sources: list[Source]
    ontology_ids: bool
    layout: Layout
    filters: FilterCounts
    artifacts: dict[str, Artifact]
    fit: Json | None = None
    tagger: str | None = None
    selection: Json | None = None
    is_staged: bool = False
    encoder_trust: dict[str, float] | None = None
    format: int = FORMAT
    storage: int = STORAGE

    @property
    def names(self) -> int:
        return sum(collection.points for collection in self.groups.values())

    @property
    def collections(self) -> list[Collection]:
        return list(self.groups.values())

    @property
    def collection_names(self) -> set[str]:
        """On a server an artifact is a collection too, so they are named and dropped alike."""
        return {c.name for c in self.collections} | {a.name for a in self.artifacts.values()}

    @property
    def has_annotations(self) -> bool:
        return any(source.kind == "annotations" for source in self.sources)

    @property
    def doubted_sources(self) -> frozenset[str]:
        return frozenset(source.name for source in self.sources if source.doubted)

    @property
    def only_prefix(self) -> str | None:
        """The prefix of the release's only terminology, whose codes may be written without it."""
        prefixes = [PREFIXES[source.kind] for source in self.sources if source.kind in PREFIXES]
        return prefixes[0] if len(prefixes) == 1 else None

    @property
    def is_classification(self) -> bool:
        """Whether all its concepts are the headings of a classification, such as ICD-10."""
        vocabularies = [s for s in self.sources if s.kind not in ("annotations", "aliases")]
        return bool(vocabularies) and all(source.is_classification for source in vocabularies)

    def check(self, store: Reader) -> None:
        """Raise `DamagedError` unless every part looks whole."""
        for collection in self.collections:
            store.check(collection.name, collection.points)
        for artifact in self.artifacts.values():
            store.check_artifact(artifact.name, artifact.size)

    def config(self, collection: Collection) -> CollectionConfig:
        return CollectionConfig(self.encoder.dim, collection.indexed, self.layout)

    def uses(self, normaliser: Normaliser) -> bool:
        return (self.preprocess, self.preprocess_version) == (normaliser.name, normaliser.version)

    @property
    def normaliser(self) -> Normaliser:
        return next(filter(self.uses, NORMALISERS))

    def read_fit(self) -> Fit | None:
        try:
            return None if self.fit is None else msgspec.convert(self.fit, Fit)
        except msgspec.ValidationError as error:
            raise StoreError(
                f"release {self.release} has a damaged fit ({error}); run `loader fit` again, or "
                "use --mode paper"
            ) from None

    @classmethod
    def read(cls, store: Reader, release: str) -> Self:
        manifest = _read_record(cls, store, f"release/{release}")
        if manifest is None or not any(map(manifest.uses, NORMALISERS)):
            raise DamagedError(
                f"the manifest of release {release} at {store.location} is missing or damaged; "
                f"{REPAIR}"
            )
        return replace(manifest, engine=store.engine)

    @classmethod
    def live(cls, store: Reader) -> Self:
        return cls.kept(store, None)

    @classmethod
    def kept(cls, store: Reader, release: str | None) -> Self:
        """A release by its name, or else the live one."""
        return cls.read(store, Pointer.require(store).choose(release))

    def write(self, store: Writer) -> None:
        store.write(f"release/{self.release}", asdict(self))


def oldest_first(releases: dict[str, Json]) -> list[str]:
    """Orders manifests without the pointer. Times are in whole seconds, so parents break ties."""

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
    """`releases` holds every kept release, oldest first. `live` is empty if all are staged."""

    live: str
    id: str
    releases: list[str] = field(default_factory=list)
    format: int = FORMAT

    @classmethod
    def read(cls, store: Reader) -> Self | None:
        """None if nothing has been published. Manifests without a pointer mean that it is lost."""
        pointer = _read_record(cls, store, "live")
        if pointer is None and (releases := store.records("release")):
            # A first ingest may have published between the two reads.
            pointer = _read_record(cls, store, "live")
            if pointer is None:
                names = oldest_first(releases)
                names.sort(key=lambda name: not releases[name].get("is_staged"))
                raise LostPointerError(
                    f"the record of the live release at {store.location} is missing or damaged; "
                    f"restore it with `loader rollback {names[-1]}`, or name another of its "
                    f"releases ({', '.join(names)})"
                )
        return pointer

    @classmethod
    def require(cls, store: Reader) -> Self:
        pointer = cls.read(store)
        if pointer is None or not (pointer.live or pointer.releases):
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
        if not (release or self.live):
            raise NoIndexError(f"no release is live yet; run `loader publish {self.releases[-1]}`")
        return release or self.live

    def write(self, store: Writer) -> None:
        store.write("live", asdict(self))


def _read_record(kind: type[T], store: Reader, key: str) -> T | None:
    """A manifest or the pointer; None if it is missing or damaged."""
    record = store.read(key) or {}
    try:
        _check_format(store, msgspec.convert(record, _FormatMarks))
        return msgspec.convert(record, kind)
    except msgspec.ValidationError:
        return None


class _FormatMarks(msgspec.Struct):
    """The fields that tell a record's format, in every version. The pointer has only `format`."""

    format: int = FORMAT
    storage: int | None = None
    release: str = ""
    engine: str | None = None
    preprocess: str = ""
    preprocess_version: int = 0

    @property
    def storage_version(self) -> int:
        """Versions up to 0.5 wrote no number, so it is told from the manifest's contents."""
        if self.storage is not None or self.engine is None:
            return self.storage or STORAGE
        has_old_normaliser = (self.preprocess, self.preprocess_version) == ("medical", 1)
        return 2 if self.engine.endswith(_ENGINE_ENDING_OF_0_4) and not has_old_normaliser else 1


def _check_format(store: Reader, marks: _FormatMarks) -> None:
    """The one place where a program refuses what another version has written."""
    if marks.format != FORMAT or marks.storage_version > STORAGE:
        raise StoreError(
            f"the index at {store.location} is in a later format than this program reads; "
            "upgrade the program"
        )
    engine = (marks.engine or store.engine).removesuffix(_ENGINE_ENDING_OF_0_4)
    if engine != store.engine:
        raise StoreError(
            f"the index at {store.location} was written by {engine}, and {store.engine} is "
            "installed; install the former, or ingest into a new index"
        )
    if marks.storage_version < STORAGE:
        raise OutdatedError(
            f"release {marks.release} at {store.location} is in an older format; convert the "
            "index with `loader upgrade`, which needs no sources"
        )
