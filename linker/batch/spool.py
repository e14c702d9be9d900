"""A file's mentions and results, waiting on disk.

A document's rows may be scattered, and they are linked together. Results leave in the file's order.
"""

import hashlib
import sqlite3
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import msgspec

from linker.batch.runner import BATCH, Runner
from linker.errors import InputError
from linker.linking.options import LinkOptions
from linker.linking.ranking.abstention import Abstention
from linker.system.scratch import no_room
from linker.types import Mention, Result

_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -8192;
CREATE TABLE contexts (digest PRIMARY KEY, content);
CREATE TABLE given (text, type, document_id, spans, context, alone);
CREATE TABLE results (position INTEGER PRIMARY KEY, norm, type, entropy, result);
"""
# `first` is the first row of a document. For a mention that stands alone it is that of its first
# occurrence, which is linked for all.
_GROUPING = """
CREATE TABLE places (position INTEGER PRIMARY KEY, first, linked_at);
INSERT INTO places SELECT position, first, iif(alone, first, position) FROM (
    SELECT rowid AS position, alone, min(rowid) OVER (
        PARTITION BY document_id, context,
            iif(alone, text, 0), iif(alone, type, 0), iif(alone, spans, 0)
    ) AS first FROM given
) ORDER BY position;
"""
_RESULT = msgspec.json.Decoder(Result)


class Spool:
    def __init__(self, database: sqlite3.Connection, mentions: Iterable[Mention]) -> None:
        self._db = database
        digest = lru_cache(16)(self._keep_context)
        rows = (
            (m.text, m.type, m.document_id, m.spans, digest(m.context), _is_alone(m))
            for m in mentions
        )
        self.count = database.executemany("INSERT INTO given VALUES (?,?,?,?,?,?)", rows).rowcount
        database.executescript(_GROUPING)

    def linked(self, runner: Runner, options: LinkOptions) -> Iterator[tuple[Mention, Result]]:
        """Each row with its result. The mention comes without its context."""
        self._link(runner, options)
        rule = Abstention(entropy_percentile=options.entropy_percentile)
        if rule.entropy_percentile is not None:
            rule = rule.given(self._entropies())
        rows = self._db.execute("""
            SELECT text, given.type, document_id, spans, result FROM places
            JOIN given ON given.rowid = places.position JOIN results ON results.position = linked_at
            ORDER BY places.position
        """)
        for text, group, document_id, spans, result in rows:
            mention = Mention(text, group, document_id=document_id, spans=spans)
            yield mention, rule.judged(_RESULT.decode(result))

    def _keep_context(self, content: str | None) -> bytes | None:
        if not content:
            return None
        digest = hashlib.blake2b(content.encode(), digest_size=16).digest()
        self._db.execute("INSERT OR IGNORE INTO contexts VALUES (?,?)", (digest, content))
        return digest

    def _link(self, runner: Runner, options: LinkOptions) -> None:
        positions: deque[int] = deque()
        query = "SELECT count(*) FROM places WHERE position = linked_at"
        (total,) = self._db.execute(query).fetchone()
        with closing(runner.link_batches(self._batches(positions), total, options)) as batches:
            for results in batches:
                self._db.executemany(
                    "INSERT INTO results VALUES (?,?,?,?,?)",
                    [
                        (positions.popleft(), r.norm, r.type, r.entropy, msgspec.json.encode(r))
                        for r in results
                    ],
                )

    def _batches(self, positions: deque[int]) -> Iterator[list[Mention]]:
        """Whole documents. Each mention's position is added to `positions`."""
        rows = self._db.execute("""
            SELECT first, context, position, text, type, document_id, spans
            FROM places JOIN given ON given.rowid = position
            WHERE position = linked_at ORDER BY first, position
        """)
        batch: list[Mention] = []
        for (_, digest), document in groupby(rows, itemgetter(0, 1)):
            query = "SELECT content FROM contexts WHERE digest = ?"
            context = digest and self._db.execute(query, [digest]).fetchone()[0]
            for _, _, position, text, group, id_, spans in document:
                positions.append(position)
                batch.append(Mention(text, group, context=context, document_id=id_, spans=spans))
            if len(batch) >= BATCH:
                yield batch
                batch = []
        if batch:
            yield batch

    def _entropies(self) -> Sequence[float]:
        """Of the distinct normalised mentions; where they differ, that of the last row."""
        rows = self._db.execute("""
            SELECT entropy, max(places.position) FROM places
            JOIN results ON results.position = linked_at WHERE entropy NOT NULL GROUP BY norm, type
        """)
        return array("d", map(itemgetter(0), rows))


def _is_alone(mention: Mention) -> bool:
    return not (mention.document_id or mention.context)


@contextmanager
def spooled(mentions: Iterable[Mention]) -> Iterator[Spool]:
    """Reads them all, so that a bad row is refused before any is linked."""
    # A database with no name is a temporary file that not even SIGKILL leaves behind.
    with closing(sqlite3.connect("")) as database:
        try:
            database.executescript(_SCHEMA)
            yield Spool(database, mentions)
        except sqlite3.OperationalError as error:
            raise no_room(str(error)) from error
        except UnicodeEncodeError:
            raise InputError("a mention or its context is not valid Unicode; send UTF-8") from None
