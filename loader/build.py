"""Building collections beside the live ones, embedding only strings that no other holds.

A collection that was left unfinished is never completed in place, since a crash may have torn
it. It only lends its vectors to the next attempt, which is how an ingest resumes.
"""

import logging
import secrets
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from itertools import compress, groupby

import numpy as np

from linker.encoder.presets import EncoderSpec
from linker.errors import StoreError, UnavailableError
from linker.progress import progress
from linker.store.base import Layout, Store
from linker.store.manifest import Collection, Manifest
from linker.types import Vectors
from loader import releases, verify, writing
from loader.diff import Diff
from loader.embedding import Embedder
from loader.overlap import ahead
from loader.staging import RETIRED, StagedPoint, Staging
from loader.workers import Here, Worker

log = logging.getLogger(__name__)

WORKER_FROM_POINTS = 20_000
_MOST_CHANGED_IN_A_COPY = 0.2
_NO_VECTOR = np.ones(1, dtype=np.float32)

_Chunk = tuple[list[StagedPoint], dict[str, Vectors]]
_Writer = Worker[Store] | Here[Store]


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


def nothing_to_reuse(store: Store, spec: EncoderSpec) -> bool:
    return all(claim["space"] != spec.space for claim in store.records("collection").values())


class Builder:
    """A large collection has a process of its own, and is indexed while the next is filled."""

    def __init__(
        self,
        store: Store,
        staging: Staging,
        live: Manifest | None,
        spec: EncoderSpec,
        embedder: Embedder,
        layout: Layout,
        rebuild: bool,
    ) -> None:
        self._store = store
        self._staging = staging
        self._spec = spec
        self._embedder = embedder
        self._layout = layout
        self._rebuild = rebuild
        self._shared = staging.strings_in_several_groups()
        self._claims = {name: Claim(**c) for name, c in store.records("collection").items()}
        current = [collection.name for collection in live.collections] if live else []
        self._donors = [
            name
            for name in [*current, *releases.unpublished(store)]
            if (claim := self._claims.get(name)) and claim.space == spec.space
        ]
        self._indexing: Future[None] | None = None

    def build(self, plans: Sequence[Plan]) -> dict[str, Collection]:
        """For each group, a verified collection with its contents: an existing one, or a new."""
        built, earlier = {}, 0
        # Workers are stopped first, so that a failure does not wait for a graph.
        with ThreadPoolExecutor(1) as background, ExitStack() as workers:
            for plan in sorted(plans, key=lambda plan: -plan.points):
                if name := self._existing(plan):
                    built[plan.group] = Collection(name, plan.points, plan.digest)
                    continue
                # Each step checks for room as if it were alone, so two need room to spare.
                if self._store.room() < (earlier + plan.points) * (8 * self._spec.dim + 4096):
                    self._await_indexing()
                large, earlier = plan.points >= WORKER_FROM_POINTS, plan.points
                writer: _Writer = Here(self._store)
                if large:
                    writer = workers.enter_context(closing(Worker(self._store.opener())))
                built[plan.group] = collection = self._write(writer, plan)
                self._await_indexing()
                if large:
                    self._indexing = background.submit(self._seal, writer, plan, collection)
                else:
                    self._seal(writer, plan, collection)
            self._await_indexing()
        return dict(sorted(built.items()))

    def _claim(self, plan: Plan, verified: bool) -> Claim:
        space = "" if plan.group == RETIRED else self._spec.space
        return Claim(plan.group, space, plan.digest, asdict(self._layout), verified)

    def _dim(self, plan: Plan) -> int:
        return len(_NO_VECTOR) if plan.group == RETIRED else self._spec.dim

    def _existing(self, plan: Plan) -> str | None:
        known = [plan.live.name] if plan.live else []
        names = [] if self._rebuild else [*known, *self._claims]
        return next((n for n in names if self._claims.get(n) == self._claim(plan, True)), None)

    def _write(self, writer: _Writer, plan: Plan) -> Collection:
        name = self._store.collection_name(f"{plan.group}_{secrets.token_hex(5)}")
        self._store.write(f"collection/{name}", asdict(self._claim(plan, False)))
        points: Iterable[StagedPoint] = self._staging.points(plan.group)
        source = self._worth_copying(plan)
        if source and writer.call(writing.copy, source, name, plan.diff.removed):
            points, total = compress(points, plan.diff.pending), int(plan.diff.pending.sum())
        else:
            writer.call(writing.create, name, self._dim(plan), self._layout)
            total = plan.points
        self._fill(writer, name, plan.group, points, total)
        return Collection(name, plan.points, plan.digest)

    def _seal(self, writer: _Writer, plan: Plan, collection: Collection) -> None:
        log.info("indexing %s: %d points", plan.group, plan.points)
        if faults := writer.call(writing.finish, collection, self._dim(plan)):
            raise StoreError(
                f"the new {plan.group} collection failed verification ({'; '.join(faults)}), so "
                "nothing was published; run the command again with --rebuild"
            )
        if isinstance(writer, Worker):
            writer.close()  # its memory is wanted for the next
        self._store.write(f"collection/{collection.name}", asdict(self._claim(plan, True)))

    def _await_indexing(self) -> None:
        if self._indexing:
            self._indexing.result()

    def _worth_copying(self, plan: Plan) -> str | None:
        """After a small change, a copy of the live collection spares rebuilding its graph."""
        if self._rebuild or plan.live is None:
            return None
        alike = replace(self._claim(plan, True), digest=plan.live.digest)
        stale = plan.diff.changed + len(plan.diff.removed)
        small = stale <= _MOST_CHANGED_IN_A_COPY * plan.live.points
        return plan.live.name if small and self._claims.get(plan.live.name) == alike else None

    def _fill(
        self, writer: _Writer, name: str, group: str, points: Iterable[StagedPoint], total: int
    ) -> None:
        """Look-up, encoding and writing go on side by side, so the slowest sets the pace."""
        chunks = _chunks(points, size=min(max(total // 16, 512), 8192))
        vectors = self._placeholders if group == RETIRED else self._borrow
        with (
            progress(f"embedding {group}", "names", total) as bar,
            ahead((chunk, vectors(chunk)) for chunk in chunks) as borrowed,
            ahead(map(self._embed_missing, borrowed)) as embedded,
        ):
            for chunk, matrix in embedded:
                writer.call(writing.upsert, name, chunk, matrix)
                bar.update(len(chunk))
                if self._indexing and self._indexing.done():
                    self._await_indexing()  # a failure there need not wait for hours of encoding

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

    def _embed_missing(self, borrowed: _Chunk) -> tuple[list[StagedPoint], Vectors]:
        chunk, found = borrowed
        missing = (point.norm for point in chunk if point.norm not in found)
        found |= self._embedder.vectors(missing, wanted_again=self._shared)
        return chunk, np.array([found[point.norm] for point in chunk], dtype=np.float32)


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
