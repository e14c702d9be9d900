"""Building collections beside the live ones, embedding only strings that no other holds.

A collection that was left unfinished is never completed in place, since a crash may have damaged
it. The next attempt only reuses its vectors, which is how an ingest resumes.
"""

import logging
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, nullcontext
from itertools import compress, groupby

import numpy as np
from msgspec.structs import replace

from linker.encoder import Encoder, EncoderSpec
from linker.errors import StoreError, UnavailableError
from linker.index import (
    FORMAT_1_INDEXES,
    GAZETTEER,
    INDEXED_FIELDS,
    LEXICAL_INDEXES,
    Collection,
    Manifest,
)
from linker.parallel import ahead, usable_cores
from linker.progress import progress
from linker.store import CollectionConfig, Layout, Writer
from linker.types import Vectors
from loader import publishing
from loader.indexing import writing
from loader.indexing.vectors import Embedder, StoredVectors
from loader.indexing.verify import check_collection
from loader.indexing.writing import StepRunner
from loader.publishing import CollectionRecord
from loader.staging import PSEUDO_GROUPS, RETIRED, Plan, StagedPoint, Staging

log = logging.getLogger(__name__)

WORKER_FROM_POINTS = 20_000
_MOST_WRITERS = 4
_HUGE_POINTS = 1_000_000
_MOST_CHANGED_IN_A_COPY = 0.2
_LARGE_POINTS = 64
_NO_VECTOR = np.ones(1, dtype=np.float32)

_Chunk = tuple[list[StagedPoint], dict[str, Vectors]]


class Builder:
    """Each large collection has a process of its own, and several are written at once."""

    def __init__(
        self,
        store: Writer,
        staging: Staging,
        live: Manifest | None,
        spec: EncoderSpec,
        encoder: Encoder,
        layout: Layout,
        rebuild: bool,
    ) -> None:
        self._store = store
        self._staging = staging
        self._spec = spec
        self._layout = layout
        self._rebuild = rebuild
        self._records = publishing.collection_records(store)
        self._strings, in_several_groups = staging.distinct_strings()
        self._embedder = Embedder(encoder, spec.dim, in_several_groups)
        self._stored = StoredVectors(store, self._with_vectors(live))
        self._one_graph = threading.Lock()

    @property
    def embedded(self) -> int:
        return self._embedder.count

    @property
    def reused(self) -> int:
        return self._strings - self.embedded

    def build(self, plans: Sequence[Plan]) -> dict[str, Collection]:
        """For each group, a verified collection with its contents: an existing one, or a new."""
        built, new = {}, []
        for plan in sorted(plans, key=_build_order):
            if name := self._existing(plan):
                built[plan.group] = self._collection(name, plan)
            else:
                new.append((plan, self._worth_copying(plan)))
        large = [(plan, source) for plan, source in new if plan.points >= WORKER_FROM_POINTS]
        # Workers are stopped before threads are awaited, so a failure does not wait for a graph.
        with closing(self._embedder), ExitStack() as stack:
            threads = ThreadPoolExecutor(self._writers([plan for plan, _ in large]))
            stack.callback(threads.shutdown, cancel_futures=True)
            runners = [stack.enter_context(closing(StepRunner(self._store, True))) for _ in large]
            coming = {
                threads.submit(self._make, runner, plan, source): plan.group
                for runner, (plan, source) in zip(runners, large, strict=True)
            }
            built |= {coming[done]: done.result() for done in as_completed(coming)}
            for plan, source in new[len(large) :]:
                built[plan.group] = self._make(StepRunner(self._store, False), plan, source)
        return dict(sorted(built.items()))

    def _writers(self, plans: Sequence[Plan]) -> int:
        """On two cores, a second writer of a huge collection is not worth its gigabytes."""
        cores = usable_cores()
        if not plans or (cores <= 2 and plans[0].points > _HUGE_POINTS):
            return 1
        # Each step checks only its own need of disk, so steps may overlap only if all fit.
        needed = sum(plan.points * (7 * self._config(plan).dim + 2048) for plan in plans)
        return min(cores, _MOST_WRITERS) if self._store.free_bytes() >= needed else 1

    def _make(self, runner: StepRunner, plan: Plan, source: str | None) -> Collection:
        collection = self._write(runner, plan, source)
        # Building a graph takes every core, and much memory.
        with nullcontext() if plan.group in PSEUDO_GROUPS else self._one_graph:
            self._finish(runner, plan, collection)
        return collection

    def _collection(self, name: str, plan: Plan) -> Collection:
        return Collection(name, plan.points, plan.digest, dict(self._config(plan).indexed))

    def _config(self, plan: Plan) -> CollectionConfig:
        if plan.group in LEXICAL_INDEXES:
            return CollectionConfig(0, LEXICAL_INDEXES[plan.group], self._layout)
        if plan.group == GAZETTEER:
            return CollectionConfig(len(_NO_VECTOR), {}, self._layout)
        dim = len(_NO_VECTOR) if plan.group == RETIRED else self._spec.dim
        return CollectionConfig(dim, INDEXED_FIELDS, self._layout)

    def _record(self, plan: Plan, verified: bool) -> CollectionRecord:
        space = "" if plan.group in PSEUDO_GROUPS else self._spec.space
        wanted = dict(self._config(plan).indexed)
        indexed = None if wanted == FORMAT_1_INDEXES else wanted
        return CollectionRecord(plan.group, space, plan.digest, self._layout, verified, indexed)

    def _with_vectors(self, live: Manifest | None) -> list[str]:
        """The collections whose vectors can be reused. Older releases serve only for a repair."""
        older = reversed(publishing.kept(self._store)) if self._rebuild else ()
        releases = [m for m in (live, *older) if m and m.encoder.space == self._spec.space]
        names = [collection.name for m in releases for collection in m.groups.values()]
        leftovers = (name for name in publishing.unpublished(self._store) if name in self._records)
        names += [name for name in leftovers if self._records[name].space == self._spec.space]
        return list(dict.fromkeys(names))

    def _existing(self, plan: Plan) -> str | None:
        known = [plan.live.name] if plan.live else []
        names = [] if self._rebuild else dict.fromkeys([*known, *self._records])
        alike = (name for name in names if self._records.get(name) == self._record(plan, True))
        return next(
            (name for name in alike if self._is_whole(self._collection(name, plan), plan)), None
        )

    def _is_whole(self, collection: Collection, plan: Plan) -> bool:
        """A collection that has no inventory is verified, and then gets one."""
        try:
            self._store.check(collection.name, collection.points)
            whole = self._store.is_sealed(collection.name) or self._verified(collection, plan)
        except UnavailableError:
            raise
        except StoreError:
            whole = False
        self._store.unload(collection.name)
        if not whole:
            log.warning("%s is damaged, so it is not reused", collection.name)
        return whole

    def _verified(self, collection: Collection, plan: Plan) -> bool:
        if check_collection(self._store, collection, self._config(plan)).faults:
            return False
        self._store.seal(collection.name)
        return True

    def _write(self, runner: StepRunner, plan: Plan, source: str | None) -> Collection:
        name = self._store.collection_name(f"{plan.group}_{secrets.token_hex(5)}")
        self._record(plan, False).write(self._store, name)
        points: Iterable[StagedPoint] = self._staging.points(plan.group)
        if source and runner.run(writing.copy, source, name, plan.diff.removed):
            points, total = compress(points, plan.diff.pending), int(plan.diff.pending.sum())
        else:
            runner.run(writing.create, name, self._config(plan))
            total = plan.points
        fill = self._fill_sparse if plan.group in LEXICAL_INDEXES else self._fill
        fill(runner, name, plan.group, points, total)
        return self._collection(name, plan)

    def _finish(self, runner: StepRunner, plan: Plan, collection: Collection) -> None:
        log.info("indexing %s: %d points", plan.group, plan.points)
        if faults := runner.run(writing.finish, collection, self._config(plan)):
            raise StoreError(
                f"the new {plan.group} collection failed verification ({'; '.join(faults)}), so "
                "nothing was published; run the command again with --rebuild"
            )
        runner.close()  # frees the worker's memory for the next collection
        self._store.seal(collection.name)
        self._record(plan, True).write(self._store, collection.name)

    def _worth_copying(self, plan: Plan) -> str | None:
        """After a small change, a copy of the live collection spares rebuilding its graph."""
        if self._rebuild or plan.live is None:
            return None
        alike = replace(self._record(plan, True), digest=plan.live.digest)
        stale = plan.diff.changed + len(plan.diff.removed)
        small = stale <= _MOST_CHANGED_IN_A_COPY * plan.live.points
        usable = small and self._records.get(plan.live.name) == alike
        return plan.live.name if usable and self._is_whole(plan.live, plan) else None

    def _fill(
        self, runner: StepRunner, name: str, group: str, points: Iterable[StagedPoint], total: int
    ) -> None:
        """Look-up, encoding and writing go on side by side, so the slowest sets the pace."""

        def with_stored_vectors(chunk: list[StagedPoint]) -> _Chunk:
            norms = {point.norm for point in chunk}
            pseudo = group in PSEUDO_GROUPS
            return chunk, dict.fromkeys(norms, _NO_VECTOR) if pseudo else self._stored.find(norms)

        size = _LARGE_POINTS if group == GAZETTEER else min(max(total // 16, 512), 8192)
        chunks = _chunks(points, size)
        with (
            progress(f"embedding {group}", "names", total) as bar,
            ahead(map(with_stored_vectors, chunks)) as partly_embedded,
            ahead(map(self._embed_missing, partly_embedded)) as embedded,
        ):
            for chunk, matrix in embedded:
                runner.run(writing.upsert, name, chunk, matrix)
                bar.update(len(chunk))

    def _fill_sparse(
        self, runner: StepRunner, name: str, group: str, points: Iterable[StagedPoint], total: int
    ) -> None:
        with progress(f"writing {group}", "points", total) as bar:
            for chunk in _chunks(points, size=16384):
                runner.run(writing.upsert_sparse, name, chunk)
                bar.update(len(chunk))

    def _embed_missing(self, partly_embedded: _Chunk) -> tuple[list[StagedPoint], Vectors]:
        chunk, found = partly_embedded
        found |= self._embedder.vectors(point.norm for point in chunk if point.norm not in found)
        return chunk, np.array([found[point.norm] for point in chunk], dtype=np.float32)


def _build_order(plan: Plan) -> tuple[bool, bool, int]:
    """Large collections come first, then the small groups, so a bad encoder fails early."""
    small = plan.points < WORKER_FROM_POINTS
    return small, small and plan.group in PSEUDO_GROUPS, -plan.points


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
