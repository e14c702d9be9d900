"""The normal forms, keys and hashes of each distinct name and word.

A release keeps both tables as Parquet, so that an update works out only the new rows.
The number in a table's name is the version of its columns, the output of the `linker.text`
functions behind them included.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow

from linker.index.columns import hashes_of
from linker.index.name_table import NORM_MARK, keys_of_word, marks_hash
from linker.system.progress import progress
from linker.system.workers import Workers, affordable_workers
from linker.text.stored.likeness import marks
from linker.text.stored.normalisers import Normaliser
from linker.text.stored.opposites import sides_of
from linker.text.stored.phrases import phrase_hash
from linker.text.stored.script import language
from linker.text.stored.spelling import trigrams
from linker.text.stored.splitters import MOST_WORDS, words_of
from linker.text.stored.stems import headword
from linker.types import Ints
from loader.building.staging.columns import Column, Database, column, insert

FORMS, WORD_FORMS = "forms1", "words1"
BATCH = 8192
BATCHES_WITHOUT_WORKERS = 5
_BYTES_FOR_A_WORKER = 1 << 30  # It comes to hold that much of words.

OnNorms = Callable[[pyarrow.ChunkedArray, Ints], None]
"""It is given the normal forms of a large input and their hashes, as soon as they exist."""

_TEXT, _TEXTS = pyarrow.string(), pyarrow.list_(pyarrow.string())
_SCHEMAS = {
    FORMS: {
        "text": _TEXT,
        "norm": _TEXT,
        "norm_hash": pyarrow.int64(),
        "keys": pyarrow.list_(pyarrow.int64()),
        "words": _TEXT,
        "lower_words": _TEXT,
        "lower_length": pyarrow.int32(),
        "sides": pyarrow.uint64(),
        "marks": pyarrow.int32(),
        "text_phrase": pyarrow.uint32(),
        "norm_phrase": pyarrow.uint32(),
        "in_capitals": pyarrow.bool_(),
        "is_russian": pyarrow.bool_(),
    },
    WORD_FORMS: {"text": _TEXT, "headword": _TEXT, "keys": pyarrow.binary(), "trigrams": _TEXTS},
}


def add_forms(
    db: Database,
    normaliser: Normaliser,
    read: Iterator[list[str]],
    earlier: Path | None,
    on_norms: OnNorms | None,
) -> None:
    """Make the table `FORMS` for the texts that `read` puts into the table `names`, and yields."""
    _add(db, FORMS, "names", partial(_forms, normaliser), read, earlier, on_norms)


def add_word_forms(db: Database, words: pyarrow.Array, earlier: Path | None) -> None:
    """Make the table `words`, which has each one's `position`, and `WORD_FORMS` for it."""
    db.register("words", pyarrow.table({"text": words, "position": np.arange(len(words))}))
    _add(db, WORD_FORMS, "words", _word_forms, iter(()) if earlier else _batches(words), earlier)


def _add(
    db: Database,
    table: str,
    text_table: str,
    forms_of: Callable[[list[str]], pyarrow.Table],
    read: Iterator[list[str]],
    earlier: Path | None,
    on_norms: OnNorms | None = None,
) -> None:
    """With no earlier forms every text is new, so the work begins while texts are still read."""
    db.from_arrow(pyarrow.schema(_SCHEMAS[table]).empty_table()).create(table)
    if earlier:
        deque(read, 0)
        kept = f"FROM read_parquet(?) SEMI JOIN {text_table} USING (text)"
        db.execute(f"INSERT INTO {table} {kept}", [str(earlier)])
        # In the sources' order a concept's names come together, and they share their words.
        new = (
            f"FROM {text_table} ANTI JOIN {table} USING (text) GROUP BY text ORDER BY min(position)"
        )
        read = _batches(column(db, f"SELECT text {new}"))
    first = list(islice(read, BATCHES_WITHOUT_WORKERS + 1))
    with closing(Workers(affordable_workers(_BYTES_FOR_A_WORKER))) as workers:
        is_long = len(first) > BATCHES_WITHOUT_WORKERS
        batches = chain(first, read)
        for rows in workers.map(forms_of, batches) if is_long else map(forms_of, batches):
            if on_norms and is_long:
                on_norms(rows["norm"], rows["norm_hash"].to_numpy())
            insert(db, table, rows)
    if not earlier:
        once = f"SELECT min(rowid) FROM {table} GROUP BY text"
        db.execute(f"DELETE FROM {table} WHERE rowid NOT IN ({once})")


def _batches(texts: pyarrow.Array | Column) -> Iterator[list[str]]:
    with progress("normalising", "texts", len(texts)) as bar:
        for start in range(0, len(texts), BATCH):
            yield (batch := texts[start : start + BATCH].to_pylist())
            bar.update(len(batch))


def _forms(normaliser: Normaliser, texts: list[str]) -> pyarrow.Table:
    """`words` is null where it equals `norm`, and `lower_words` where it equals `words`."""
    rows, keys, ends = [], list[str](), [0]
    for text in texts:
        norm, lower = normaliser.norm(text), text.lower()
        keys += normaliser.name_keys(text)
        ends.append(len(keys))
        words, norm_phrase, sides, marked = _of_normal_form(norm)
        lower_words = words if lower == norm else " ".join(words_of(lower))
        rows.append(
            (
                norm,
                None if words == norm else words,
                None if lower_words == words else lower_words,
                len(lower),
                sides,
                marked,
                norm_phrase if text == norm else phrase_hash(text),
                norm_phrase,
                text.isupper(),
                not norm.isascii() and language(norm) == "RUS",
            )
        )
    norms, *others = zip(*rows, strict=True)
    hashes = hashes_of(NORM_MARK + norm for norm in norms)
    key_lists = pyarrow.ListArray.from_arrays(np.array(ends, np.int32), hashes_of(keys))
    return _table(FORMS, [texts, norms, hashes, key_lists, *others])


def _of_normal_form(norm: str) -> tuple[str, int, int, int]:
    """Its words, the hash of its phrase, its sides and the hash of its marks."""
    words: list[str] = []
    numbers: list[str] = []
    phrase, has_side, last_marks = 0, False, frozenset[str]()
    for piece in norm.split():
        piece_words, piece_hash, piece_has_side, piece_numbers, last_marks = _of_piece(piece)
        words += piece_words
        numbers += piece_numbers
        phrase += piece_hash
        has_side |= piece_has_side
    sides = sides_of(norm) if has_side else 0
    marked = marks_hash(last_marks.union(numbers))
    return " ".join(words[:MOST_WORDS]), phrase & 0xFFFFFFFF, sides, marked


@lru_cache(maxsize=300_000)
def _of_piece(piece: str) -> tuple[list[str], int, bool, list[str], frozenset[str]]:
    """Of the text between two spaces: its words, hash, having a side, numbers and all marks."""
    piece_marks = marks(piece)
    numbers = [mark for mark in piece_marks if mark.isdigit()]
    return words_of(piece), phrase_hash(piece), bool(sides_of(piece)), numbers, piece_marks


def _word_forms(texts: list[str]) -> pyarrow.Table:
    rows = ((headword(word), keys_of_word(word), trigrams(word)) for word in texts)
    return _table(WORD_FORMS, [texts, *zip(*rows, strict=True)])


def _table(name: str, columns: Sequence[Any]) -> pyarrow.Table:
    return pyarrow.table(list(columns), schema=pyarrow.schema(_SCHEMAS[name]))
