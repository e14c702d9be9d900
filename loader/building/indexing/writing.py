"""The steps that write one collection, in the loader's process or in a worker of their own."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from linker.index.columns import ColumnFile
from linker.index.lexical import LEXICON
from linker.index.manifest import Collection
from linker.index.name_table import NAME_TABLE, NameTable
from linker.index.pages import PagedFile
from linker.index.payloads import Payloads
from linker.index.schema import DOCUMENTED_FIELDS
from linker.store.protocol import CollectionConfig, Point, Writer
from linker.system.workers import Workers
from linker.types import Ints
from loader.building.indexing.vectors import VectorFile
from loader.releases.verify import check_collection

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_worker_store: Writer


class StepRunner:
    """The engine holds the GIL, so a large collection is written from other `processes`."""

    def __init__(self, store: Writer, processes: int) -> None:
        self._store = store
        self._worker = Workers(processes, _open_in_worker, store.opener()) if processes else None

    def run(self, step: Callable[Concatenate[Writer, P], R], *a: P.args, **k: P.kwargs) -> R:
        if self._worker is None:
            return step(self._store, *a, **k)
        result: R = self._worker.call(partial(_run_in_worker, step, *a, **k))
        return result

    def map(self, step: Callable[[Writer, T], R], items: Iterable[T]) -> Iterator[R]:
        if self._worker is None:
            return map(partial(step, self._store), items)
        return self._worker.map(partial(_run_in_worker, step), items)

    def close(self) -> None:
        if self._worker:
            self._worker.close()


def _open_in_worker(opener: Callable[[], Writer]) -> None:
    global _worker_store
    _worker_store = opener()


def _run_in_worker(step: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    return step(_worker_store, *arguments, **keywords)


def drafted_table(folder: Path) -> NameTable:
    with (folder / NAME_TABLE).open("rb") as names, (folder / LEXICON).open("rb") as lexicon:
        return NameTable(*(ColumnFile(PagedFile.trusted(file)) for file in (names, lexicon)))


def upsert(
    store: Writer, chunk: tuple[Ints, Ints], name: str, folder: Path, file: VectorFile
) -> int:
    """Write rows of the name table in `folder`, with the vectors at their places in the file."""
    rows, places = chunk
    payloads = Payloads(table := drafted_table(folder))
    if store.has_direct_readers:
        held = [point.payload for point in payloads.points(rows, DOCUMENTED_FIELDS)]
    else:
        held = payloads.searched(rows)
    store.upsert(name, list(map(Point, table.ids(rows).tolist(), held, file.read(places))))
    return len(rows)


def finish(store: Writer, collection: Collection, config: CollectionConfig) -> list[str]:
    """Index and verify. Returns the faults found."""
    store.finish(collection.name, config)
    return check_collection(store, collection, config).faults
