"""Building one collection beside the live ones, embedding only strings that no other holds.

A collection that was left unfinished is never completed in place, since a crash may have torn
it. It only lends its vectors to the next attempt, which is how an ingest resumes.
"""

import logging
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress, groupby

import numpy as np

from linker.encoder import Encoder
from linker.encoder.presets import EncoderSpec
from linker.errors import StoreError, UnavailableError
from linker.progress import progress
from linker.store.base import Layout, Point, Store
from linker.store.manifest import Collection, Manifest
from linker.types import Vectors
from loader import releases, verify
from loader.diff import Diff
from loader.overlap import ahead
from loader.staging import RETIRED, StagedPoint, Staging

log = logging.getLogger(__name__)

_MOST_CHANGED_IN_A_COPY = 0.2
_NO_VECTOR = np.ones(1, dtype=np.float32)

_Chunk = tuple[list[StagedPoint], dict[str, Vectors]]


@dataclass(frozen=True)
class Plan:
    """One group's new contents, and how they differ from its `live` collection."""

    group: str
    digest: str
    diff: Diff
    live: Collection | None

    @property
    def points(self) -> int:
        return len(self.diff.pending)


@dataclass(frozen=True)
class Claim:
    """The record, written before a collection exists, that marks it as ours."""

    group: str
    space: str
    digest: str
    layout: dict[str, int]
    verified: bool = False


class Builder:
    def __init__(
        self,
        store: Store,
        staging: Staging,
        live: Manifest | None,
        spec: EncoderSpec,
        encoder: Encoder,
        layout: Layout,
        rebuild: bool,
    ) -> None:
        self.embedded = 0
        self._store = store
        self._staging = staging
        self._spec = spec
        self._encoder = encoder
        self._layout = layout
        self._rebuild = rebuild
        self._claims = {name: Claim(**c) for name, c in store.records("collection").items()}
        current = [collection.name for collection in live.collections] if live else []
        self._donors = [
            name
            for name in [*current, *releases.unpublished(store)]
            if (claim := self._claims.get(name)) and claim.space == spec.space
        ]

    def build(self, plan: Plan) -> Collection:
        """A verified collection with the plan's contents: one that exists already, or a new one."""
        retired = plan.group == RETIRED
        space, dim = ("", 1) if retired else (self._spec.space, self._spec.dim)
        claim = Claim(plan.group, space, plan.digest, asdict(self._layout))
        finished = replace(claim, verified=True)
        known = [plan.live.name] if plan.live else []
        for name in [] if self._rebuild else [*known, *self._claims]:
            if self._claims.get(name) == finished:
                return Collection(name, plan.points, plan.digest)

        name = self._store.collection_name(f"{plan.group}_{secrets.token_hex(5)}")
        collection = Collection(name, plan.points, plan.digest)
        self._store.write(f"collection/{name}", asdict(claim))
        points: Iterable[StagedPoint] = self._staging.points(plan.group)
        if self._start_from_copy(plan, finished, name):
            points, total = compress(points, plan.diff.pending), int(plan.diff.pending.sum())
        else:
            self._store.create(name, dim, self._layout)
            total = plan.points
        self._fill(name, plan.group, points, total)
        log.info("indexing %s: %d points", plan.group, plan.points)
        self._store.finish(name)
        if faults := verify.check(self._store, collection, dim).faults:
            raise StoreError(
                f"the new {plan.group} collection failed verification ({'; '.join(faults)}), so "
                "nothing was published; run the command again with --rebuild"
            )
        self._store.write(f"collection/{name}", asdict(finished))
        self._store.release(name)
        if not retired:
            self._donors.append(name)
        return collection

    def _start_from_copy(self, plan: Plan, finished: Claim, name: str) -> bool:
        """After a small change, a copy of the live collection spares rebuilding its graph."""
        if self._rebuild or plan.live is None:
            return False
        alike = self._claims.get(plan.live.name) == replace(finished, digest=plan.live.digest)
        stale = plan.diff.changed + len(plan.diff.removed)
        if not alike or stale > _MOST_CHANGED_IN_A_COPY * plan.live.points:
            return False
        if not self._store.clone(plan.live.name, name):
            return False
        self._store.delete(name, plan.diff.removed)
        return True

    def _fill(self, name: str, group: str, points: Iterable[StagedPoint], total: int) -> None:
        """Look-up, encoding and writing each have a thread, so the slowest sets the pace."""
        chunks = _chunks(points, size=min(max(total // 16, 512), 8192))
        vectors = self._placeholders if group == RETIRED else self._borrow
        with (
            progress(f"embedding {group}", "names", total) as bar,
            ahead((chunk, vectors(chunk)) for chunk in chunks) as borrowed,
            ahead(map(self._embed_missing, borrowed)) as embedded,
        ):
            for chunk, found in embedded:
                self._store.upsert(name, [Point(p.id, p.payload(), found[p.norm]) for p in chunk])
                bar.update(len(chunk))

    @staticmethod
    def _placeholders(chunk: Sequence[StagedPoint]) -> dict[str, Vectors]:
        return {point.norm: _NO_VECTOR for point in chunk}

    def _borrow(self, chunk: Sequence[StagedPoint]) -> dict[str, Vectors]:
        found: dict[str, Vectors] = {}
        for donor in list(self._donors):
            missing = list({point.norm for point in chunk} - found.keys())
            try:
                points = self._store.find(donor, "norm", missing, ["norm"], vectors=True)
            except UnavailableError:
                raise
            except StoreError as error:
                log.debug("not reusing vectors from %s: %s", donor, error)
                self._donors.remove(donor)
                continue
            found |= {
                point.payload["norm"]: point.vector
                for point in points
                if point.payload and point.vector is not None and verify.is_unit(point.vector)
            }
        return found

    def _embed_missing(self, borrowed: _Chunk) -> _Chunk:
        chunk, found = borrowed
        if missing := list(dict.fromkeys(p.norm for p in chunk if p.norm not in found)):
            found |= zip(missing, self._encoder.encode(missing), strict=True)
            self.embedded += len(missing)
        return borrowed


def _chunks(points: Iterable[StagedPoint], size: int) -> Iterator[list[StagedPoint]]:
    """Points that share a string stay together, so that it is embedded once."""
    chunk: list[StagedPoint] = []
    for _, same in groupby(points, lambda point: point.norm):
        chunk += same
        if len(chunk) >= size:
            yield chunk
            chunk = []
    if chunk:
        yield chunk
