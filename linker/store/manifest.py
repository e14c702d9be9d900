"""Releases: an immutable manifest for each, and one pointer that says which is live."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self, TypeVar

from linker.encoder.presets import EncoderSpec
from linker.errors import NoIndexError, StoreError
from linker.store.base import Json, Layout, Store
from linker.text import NORMALISERS, Normaliser

FORMAT = 1
DOUBTED_BELOW = 0.6

T = TypeVar("T")


@dataclass(frozen=True)
class Collection:
    name: str
    points: int
    digest: str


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

    @property
    def doubted(self) -> bool:
        return self.trust < DOUBTED_BELOW


@dataclass(frozen=True)
class Fit:
    """What `loader fit` learned. Weights are keyed by feature name; those for ranking, first by
    the mention's language.

    `no_match` counts, by a hash of type and normal form, the documents that left a mention
    without a concept.
    """

    version: int
    ranking: dict[str, dict[str, float]]
    calibration: dict[str, float]
    no_match: dict[str, int]
    mentions: int


@dataclass(frozen=True)
class Manifest:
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
    fit: Fit | None = None
    format: int = FORMAT

    @property
    def names(self) -> int:
        return sum(collection.points for collection in self.groups.values())

    @property
    def collections(self) -> list[Collection]:
        return [*self.groups.values(), *([self.retired] if self.retired else [])]

    @property
    def normaliser(self) -> Normaliser:
        known = NORMALISERS.get(self.preprocess)
        if known is None or known.version != self.preprocess_version:
            raise StoreError(
                f"release {self.release} uses version {self.preprocess_version} of the "
                f"{self.preprocess} normaliser, which this program lacks; upgrade the program"
            )
        return known

    @classmethod
    def read(cls, store: Store, release: str) -> Self:
        record = store.read(f"release/{release}") or {}
        try:
            _check_format(store, record["format"])
            parts = {
                "encoder": _build(EncoderSpec, record["encoder"]),
                "groups": {g: _build(Collection, c) for g, c in sorted(record["groups"].items())},
                "retired": record["retired"] and _build(Collection, record["retired"]),
                "sources": [_build(Source, source) for source in record["sources"]],
                "layout": _build(Layout, record["layout"]),
                "fit": record["fit"] and _build(Fit, record["fit"]),
            }
            manifest = _build(cls, record | parts)
        except (KeyError, TypeError, AttributeError) as error:
            raise _damaged(store, f"the manifest of release {release}") from error
        if manifest.engine != store.engine:
            raise StoreError(
                f"the index at {store.location} was written by {manifest.engine}, and "
                f"{store.engine} is installed; install the former, or ingest into a new index"
            )
        return manifest

    def write(self, store: Store) -> None:
        store.write(f"release/{self.release}", asdict(self))


@dataclass(frozen=True)
class Pointer:
    """`releases` holds every published release that is still kept, oldest first."""

    live: str
    id: str
    releases: list[str] = field(default_factory=list)
    format: int = FORMAT

    @classmethod
    def read(cls, store: Store) -> Self | None:
        record = store.read("live")
        if record is None:
            return None
        try:
            _check_format(store, record["format"])
            return _build(cls, record)
        except (KeyError, TypeError) as error:
            raise _damaged(store, "the record of the live release") from error

    @classmethod
    def require(cls, store: Store) -> Self:
        pointer = cls.read(store)
        if pointer is None:
            raise NoIndexError(
                f"there is no index at {store.location}; build one with `loader ingest`, "
                "or name another with --index or LINKER_INDEX"
            )
        return pointer

    def write(self, store: Store) -> None:
        store.write("live", asdict(self))


def _build(cls: type[T], record: Json) -> T:
    """Fields that a later release of the same format adds are ignored."""
    known: Any = cls
    return cls(**{f.name: record[f.name] for f in fields(known) if f.name in record})


def _check_format(store: Store, found: object) -> None:
    if found != FORMAT:
        raise StoreError(
            f"the index at {store.location} has format version {found}, and this program reads "
            f"version {FORMAT}; upgrade the program, or ingest into a new index"
        )


def _damaged(store: Store, what: str) -> StoreError:
    return StoreError(
        f"{what} at {store.location} is missing or damaged; restore the index from a backup, "
        "or ingest into a new one"
    )
