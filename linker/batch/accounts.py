"""The account of a corpus run: each document, row and file is either annotated or listed."""

import logging
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import ExitStack
from pathlib import Path

from linker.batch.annotated import AnnotatedBatch
from linker.errors import InputError
from linker.system.notices import LEFT_OUT
from linker.tables.cells import guarded
from linker.tables.writing.grids import write_csv
from linker.tables.writing.outputs import replacing_bytes

log = logging.getLogger(__name__)

_UNREAD_SHOWN = 20


class Account:
    """A shard of a small corpus `may_be_empty`."""

    def __init__(self, output: Path, may_be_empty: bool) -> None:
        self._output = output
        self._listing = output.absolute().with_name(f"{output.absolute().name}.skipped.tsv")
        self._may_be_empty = may_be_empty
        self._documents = self._mentions = 0
        self._unread: Counter[str] = Counter()

    def counted(self, batches: Iterable[AnnotatedBatch]) -> Generator[AnnotatedBatch, None, None]:
        """Names what could not be read. Past the first few, it all goes to a file."""
        unlisted: list[Iterable[str]] = [("where", "reason", "kind")]
        with ExitStack() as stack:
            file = None
            for batch in batches:
                for unread in batch.unread[: max(_UNREAD_SHOWN - self._unread.total(), 0)]:
                    log.warning("skipped %s: %s", unread.where, unread.reason)
                self._documents += batch.documents
                self._mentions += batch.mentions
                self._unread.update(unread.kind for unread in batch.unread)
                unlisted += batch.unread
                if self._unread.total() > _UNREAD_SHOWN:
                    file = file or stack.enter_context(replacing_bytes(self._listing))
                    write_csv(file, (list(map(guarded, row)) for row in unlisted), "\t")
                    unlisted = []
                yield batch
        if not (self._documents or self._may_be_empty):
            raise InputError(
                "the input has no text that can be read, so nothing was written; check the paths, "
                "and mend what was skipped"
            )

    def summarise(self) -> None:
        output, blank = self._output, self._unread["blank"]
        log.info("found %d mentions in %d documents: %s", self._mentions, self._documents, output)
        listed = f"; {self._listing} lists them"
        if self._unread.total() <= _UNREAD_SHOWN:
            self._listing.unlink(missing_ok=True)  # It would be an earlier run's.
            listed = ""
        if blank:
            log.info("%s had no text%s", _counted(blank, "document"), listed)
        kinds = (kind for kind in ("document", "row", "file") if self._unread[kind])
        if lost := ", ".join(_counted(self._unread[kind], kind) for kind in kinds):
            log.warning("left out %s%s", lost, listed, extra=LEFT_OUT)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
