"""Building collections beside the live ones, embedding only strings that no other holds.

A collection that was left unfinished is never completed in place, since a crash may have damaged
it. The next attempt only reuses its vectors, and those in the file of vectors.
"""

import dataclasses
import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec.structs import replace

from linker.encoder.presets import EncoderSpec
from linker.errors import StoreError, UnavailableError
from linker.index.manifest import Collection
from linker.store.protocol import CollectionConfig, Writer
from linker.system.progress import progress, timestamp
from linker.system.workers import affordable_workers
from linker.types import Ints
from loader.building.indexing import writing
from loader.building.indexing.changes import Plan
from loader.building.indexing.vectors import Embedder, VectorFile, VectorSources
from loader.building.indexing.writing import StepRunner
from loader.releases.records import CollectionRecord, collection_records
from loader.releases.verify import check_collection
from loader.workspace import Workspace

log = logging.getLogger(__name__)

WORKER_FROM_POINTS = 20_000
_BYTES_FOR_A_WRITER = 512 << 20
_MOST_CHANGED_IN_A_COPY = 0.2


@dataclass(frozen=True)
class Built:
    """`embedded` and `reused` count distinct normal forms."""

    groups: dict[str, Collection]
    embedded: int
    reused: int


@dataclass(frozen=True)
class _Job:
    """A collection to be filled, with chunks of rows and the places of their vectors."""

    plan: Plan
    name: str
    chunks: list[tuple[Ints, Future[Ints]]]


class Builder:
    """Each large collection has processes of its own, and several are written at once."""

    def __init__(
        self,
        store: Writer,
        workspace: Workspace,
        spec: EncoderSpec,
        config: CollectionConfig,
        rebuild: bool,
    ) -> None:
        self._store = store
        self._folder = workspace.scratch
        self._table = writing.drafted_table(workspace.scratch)
        self._vectors = VectorFile.of(workspace.kept, spec)
        self._spec = spec
        self._config = config
        self._rebuild = rebuild
        self._records = collection_records(store)

    @contextmanager
    def building(
        self, plans: Sequence[Plan], vectors: VectorSources
    ) -> Iterator[Callable[[], Built]]:
        """Starts the work, and yields a function that finishes it.

        Each group then has a verified collection: an existing one with its contents, or a new one.
        """
        names, started = {}, []
        for plan in sorted(plans, key=lambda plan: -plan.points):
            if name := self._existing(plan):
                names[plan.group] = name
            else:
                names[plan.group], chunks = self._start(plan)
                started.append((plan, chunks))
        with ExitStack() as stack:
            # On a failure these unwind backwards, so no thread is awaited before its worker has
            # been stopped and its vectors have been cancelled.
            threads = ThreadPoolExecutor(self._writers([plan for plan, _ in started]))
            stack.callback(threads.shutdown, cancel_futures=True)
            embedder = Embedder(self._vectors, self._table, vectors)
            stack.callback(embedder.close)
            small_jobs, large_jobs = [], []
            for plan, chunks in started:
                job = _Job(plan, names[plan.group], [(c, embedder.places(c)) for c in chunks])
                if plan.points < WORKER_FROM_POINTS:
                    small_jobs.append(job)
                else:
                    processes = self._processes(plan, plans)
                    runner = stack.enter_context(closing(StepRunner(self._store, processes)))
                    large_jobs.append(threads.submit(self._make, runner, job))

            def finish() -> Built:
                for done in as_completed(large_jobs):
                    done.result()
                for job in small_jobs:
                    self._make(StepRunner(self._store, 0), job)
                groups = {plan.group: self._collection(names[plan.group], plan) for plan in plans}
                return Built(groups, embedder.embedded, embedder.distinct - embedder.embedded)

            yield finish

    def _writers(self, plans: Sequence[Plan]) -> int:
        """How many collections to write at once: one, unless the disk has room for them all."""
        needed = sum(plan.points for plan in plans) * (7 * self._config.dim + 2048)
        return (
            affordable_workers(_BYTES_FOR_A_WRITER) + 1 if self._store.free_bytes() >= needed else 1
        )

    def _processes(self, plan: Plan, plans: Sequence[Plan]) -> int:
        """A folder's collection takes one writer. A server's gets its share of the cores."""
        share = plan.points / sum(other.points for other in plans)
        spare = affordable_workers(_BYTES_FOR_A_WRITER) if self._store.has_direct_readers else 1
        return max(round(share * spare), 1)

    def _start(self, plan: Plan) -> tuple[str, list[Ints]]:
        """Make the collection, empty or as a copy. Returns its name, and the rows that it lacks."""
        name = self._store.collection_name(f"{plan.group}_{secrets.token_hex(5)}")
        self._record(plan, False).write(self._store, name)
        rows, pending = self._table.rows_of_group(plan.group), plan.diff.pending
        if (source := self._worth_copying(plan)) and self._store.clone(source, name):
            self._store.delete(name, plan.diff.removed)
            rows, pending = rows[pending], pending[pending]
        else:
            self._store.create(name, dataclasses.replace(self._config, points=plan.points))
        self._store.unload(name)
        # New names come first, so that the encoder does not wait behind vectors that are only
        # copied. Ids are hashes, so any stretch of the rest is a fair sample.
        rows = rows[np.lexsort((self._table.ids(rows), ~pending))]
        size = min(max(len(rows) // 16, 512), 8192)
        return name, [rows[start : start + size] for start in range(0, len(rows), size)]

    def _make(self, runner: StepRunner, job: _Job) -> None:
        plan, total = job.plan, sum(len(rows) for rows, _ in job.chunks)
        with progress(f"embedding {plan.group}", "names", total) as bar:
            upsert = partial(writing.upsert, name=job.name, folder=self._folder, file=self._vectors)
            for count in runner.map(
                upsert, ((rows, places.result()) for rows, places in job.chunks)
            ):
                bar.update(count)
        is_long = plan.points >= WORKER_FROM_POINTS
        log.info("%sindexing %s: %d points", timestamp() * is_long, plan.group, plan.points)
        if faults := runner.run(writing.finish, self._collection(job.name, plan), self._config):
            raise StoreError(
                f"the new {plan.group} collection failed verification ({'; '.join(faults)}), so "
                "nothing was published; run the command again with --rebuild"
            )
        runner.close()  # frees the worker's memory for the next collection
        self._store.seal(job.name)
        self._record(plan, True).write(self._store, job.name)

    def _collection(self, name: str, plan: Plan) -> Collection:
        return Collection(name, plan.points, plan.digest, dict(self._config.indexed), plan.ids)

    def _record(self, plan: Plan, verified: bool) -> CollectionRecord:
        layout, indexed = self._config.layout, dict(self._config.indexed)
        return CollectionRecord(
            plan.group, self._spec.space, plan.digest, layout, verified, indexed
        )

    def _existing(self, plan: Plan) -> str | None:
        """A whole collection that already has the planned contents and settings."""
        known = [plan.live.name] if plan.live else []
        names = [] if self._rebuild else dict.fromkeys([*known, *self._records])
        alike = (name for name in names if self._records.get(name) == self._record(plan, True))
        return next((name for name in alike if self._is_whole(self._collection(name, plan))), None)

    def _is_whole(self, collection: Collection) -> bool:
        """A collection that has no inventory is verified, and then gets one."""
        try:
            self._store.check(collection.name, collection.points)
            whole = self._store.is_sealed(collection.name) or self._verified(collection)
        except UnavailableError:
            raise
        except StoreError:
            whole = False
        self._store.unload(collection.name)
        if not whole:
            log.warning("%s is damaged, so it is not reused", collection.name)
        return whole

    def _verified(self, collection: Collection) -> bool:
        if check_collection(self._store, collection, self._config).faults:
            return False
        self._store.seal(collection.name)
        return True

    def _worth_copying(self, plan: Plan) -> str | None:
        """After a small change, a copy of the live collection spares rebuilding its graph."""
        if self._rebuild or plan.live is None:
            return None
        alike = replace(self._record(plan, True), digest=plan.live.digest)
        stale = plan.diff.changed + len(plan.diff.removed)
        small = stale <= _MOST_CHANGED_IN_A_COPY * plan.live.points
        usable = small and self._records.get(plan.live.name) == alike
        return plan.live.name if usable and self._is_whole(plan.live) else None
