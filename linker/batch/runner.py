"""Work on batches against one pinned release, in this process or in several."""

import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Self, TypeVar

import msgspec

from linker.corrections.matching import Corrections
from linker.encoder.lazy import approximate, is_shared
from linker.encoder.lending import lent
from linker.index.release import Release
from linker.linking.documents import documents_of, in_batches
from linker.linking.options import LinkOptions
from linker.linking.ranking.abstention import Abstention
from linker.opening.index import OpenIndex
from linker.opening.options import OpenOptions
from linker.system.progress import progress
from linker.system.workers import Workers, usable_cores
from linker.types import Mention, Result

T = TypeVar("T")
R = TypeVar("R")

BATCH = 1024
_MOST_LINKING_WORKERS = 4
_MENTIONS_FOR_A_WORKER = 2000
"""Starting a worker takes about as long as linking so many mentions."""
_RESULTS = msgspec.json.Decoder(list[Result])

_shared: dict[OpenOptions, OpenIndex] = {}
_opening = threading.Lock()


def shared_index(pinned: OpenOptions) -> OpenIndex:
    """This process's own index. It stays open for the next batch, and for the next job."""
    with _opening:
        if pinned not in _shared:
            _shared.clear()  # An index that is still in use stays open until its user is done.
            _shared[pinned] = OpenIndex.open(pinned)
        return _shared[pinned]


class Runner:
    """Without a number of `workers`, it starts as many as the input is worth."""

    def __init__(self, pinned: OpenOptions, workers: int | None) -> None:
        self.index = OpenIndex.open(pinned)
        self._workers = workers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.index.close()

    def map(
        self, work: Callable[[OpenIndex, T], R], batches: Iterable[T], workers: int
    ) -> Generator[R, None, None]:
        """The result of `work` for each batch, in order."""
        if workers <= 1:
            yield from map(partial(work, self.index), batches)
            return
        options, threads = self.index.options, max(usable_cores() // workers, 1)
        with ExitStack() as stack:
            if not self._weights_are_shared():
                encoder = self.read(lambda release: approximate(release.encoder))
                options = replace(options, encoder_lender=stack.enter_context(lent(encoder)))
            pool = stack.enter_context(closing(Workers(workers, threads=threads)))
            yield from pool.map(partial(_work_in_worker, options, work), batches)

    def workers(self, worth: int) -> int:
        """How many to start, for an input that is `worth` so many."""
        options = self.index.options
        if options.llm:
            return 1  # Several processes would ask the language model about the same terms.
        if self._workers:
            return self._workers
        return max(min(usable_cores(), worth), 1)

    def _weights_are_shared(self) -> bool:
        """With torch, as on a GPU, each process would hold a whole copy of the model."""
        encoder = self.read(lambda release: release.manifest.encoder)
        return is_shared(encoder, self.index.options.encoder)

    def read(self, work: Callable[[Release], R], release: str | None = None) -> R:
        return self.index.read(work, release)

    def corrections_for(self, options: LinkOptions) -> Corrections | None:
        return self.index.corrections_for(options)

    def link(self, mentions: Sequence[Mention], options: LinkOptions) -> list[Result]:
        """The results that `OpenIndex.link` gives."""
        positions = [
            [position for document in documents for position in document.positions]
            for documents in in_batches(documents_of(mentions), BATCH)
        ]
        batches = ([mentions[position] for position in batch] for batch in positions)
        results: dict[int, Result] = {}
        with closing(self.link_batches(batches, len(mentions), options)) as linked:
            for batch, batch_results in zip(positions, linked, strict=True):
                results.update(zip(batch, batch_results, strict=True))
        by_percentile = Abstention(entropy_percentile=options.entropy_percentile)
        return by_percentile.apply([results[position] for position in range(len(mentions))])

    def link_batches(
        self, batches: Iterable[list[Mention]], total: int, options: LinkOptions
    ) -> Generator[list[Result], None, None]:
        """The percentile of the entropies needs all `total` results, so the caller applies it."""
        work = partial(_link, replace(options, entropy_percentile=None))
        work(self.index, [])  # refuses wrong options before any worker starts
        worth = min(total // _MENTIONS_FOR_A_WORKER, _MOST_LINKING_WORKERS)
        workers = min(self.workers(worth), -(-total // BATCH))
        with (
            progress("linking", "mentions", total) as bar,
            closing(self.map(work, batches, workers)) as encoded,
        ):
            for results in map(_RESULTS.decode, encoded):
                bar.update(len(results))
                yield results


def _work_in_worker(pinned: OpenOptions, work: Callable[[OpenIndex, T], R], batch: T) -> R:
    return work(shared_index(pinned), batch)


def _link(options: LinkOptions, index: OpenIndex, batch: list[Mention]) -> bytes:
    """JSON passes between processes much faster than a pickle of the results."""
    return msgspec.json.encode(index.link(batch, options))
