"""Linking batches against one release, in this process or in several."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import msgspec

from linker.api import on_release
from linker.assistance import Assistance
from linker.bulk.source import Source
from linker.document import documents_of, in_batches
from linker.encoder.lazy import is_shared
from linker.parallel import Workers, usable_cores
from linker.progress import progress
from linker.ranking.abstention import Abstention
from linker.types import Mention, Mode, Result

BATCH = 1024
_MOST_WORKERS = 4
_MENTIONS_FOR_A_WORKER = 2000
"""Fewer would not pay for its start."""
_RESULTS = msgspec.json.Decoder(list[Result])


class Pool:
    """`settings` are arguments of `Linker.link_many`. Without `workers`, it chooses a number.

    The percentile of the entropies needs all the results, so it is left for a `last_rule`.
    """

    def __init__(
        self,
        index: str | None,
        mode: Mode,
        encoder: str | None,
        assistance: Assistance,
        workers: int | None,
        settings: dict[str, Any],
    ) -> None:
        fixed = settings["release"], settings["corrections"]
        self._source = Source.of(index, mode, encoder, *fixed, assistance)
        self.linker, self.release = self._source.open(), self._source.release
        # Several processes would ask a language model about the same terms.
        self._workers = 1 if assistance.llm else workers
        self.last_rule = Abstention(entropy_percentile=settings["entropy_percentile"])
        self._settings: dict[str, Any] = settings | dict.fromkeys(
            ("release", "corrections", "entropy_percentile")
        )
        try:
            self.linker.link_many([], **self._settings)  # refuses wrong settings before any work
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.linker.close()

    def link_many(self, mentions: Sequence[Mention], **settings: Any) -> list[Result]:
        """As `Linker.link_many`. A call with settings of its own stays in this process."""
        if settings:
            return self.linker.link_many(mentions, **self._settings | settings)
        batches = [
            [position for document in documents for position in document.positions]
            for documents in in_batches(documents_of(mentions), BATCH)
        ]
        linked = self.linked(([mentions[at] for at in batch] for batch in batches), len(mentions))
        results: dict[int, Result] = {}
        with closing(linked):
            for batch, found in zip(batches, linked, strict=True):
                results.update(zip(batch, found, strict=True))
        return self.last_rule.apply([results[at] for at in range(len(mentions))])

    def linked(
        self, batches: Iterable[list[Mention]], total: int
    ) -> Generator[list[Result], None, None]:
        """Each batch's results, in order. The batches have `total` mentions."""
        workers = min(self._workers or self._enough_workers(total), -(-total // BATCH))
        with progress("linking", "mentions", total) as bar, ExitStack() as stack:
            if workers > 1:
                pool = Workers(workers, threads=max(usable_cores() // workers, 1))
                link = partial(_link_in_worker, self._source, self._settings)
                found = map(_RESULTS.decode, stack.enter_context(closing(pool)).map(link, batches))
            else:
                found = map(partial(self.linker.link_many, **self._settings), batches)
            for results in found:
                bar.update(len(results))
                yield results

    def _enough_workers(self, mentions: int) -> int:
        """One, unless processes can share the model. With torch, each would have a whole copy."""
        wanted = min(usable_cores(), _MOST_WORKERS, mentions // _MENTIONS_FOR_A_WORKER)
        if wanted < 2:
            return 1
        spec = on_release(self.linker, None, lambda release: release.manifest.encoder)
        return wanted if is_shared(spec, self._source.encoder) else 1


def _link_in_worker(source: Source, settings: dict[str, Any], batch: list[Mention]) -> bytes:
    return msgspec.json.encode(source.shared().link_many(batch, **settings))
