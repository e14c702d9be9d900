"""Writing the lexicon: its entries, and the indexes of their headwords and spellings."""

from itertools import chain
from typing import BinaryIO

import msgspec
import numpy as np

from linker.index.columns import ColumnWriter, hashes_of
from linker.index.lexical import spelling_trigrams
from linker.index.postings import PostingsWriter
from linker.text.stored.stems import headword
from loader.building.lexicon.entries import Lexicon
from loader.building.staging.columns import text_hashes
from loader.building.staging.words import NumberedWords


def write_lexicon(file: BinaryIO, lexicon: Lexicon, words: NumberedWords) -> None:
    columns, spellings = ColumnWriter(file), PostingsWriter()
    records = list(map(msgspec.msgpack.Encoder().encode, chain(lexicon.entries, lexicon.parts)))
    sizes = np.fromiter(map(len, records), np.int64)
    columns.lists("entries", sizes, np.frombuffer(b"".join(records), np.uint8))
    trigrams, parts = words.trigrams("").take(lexicon.spellings), [e.word for e in lexicon.parts]
    spellings.add_pairs(trigrams.runs.owner, trigrams.items, len(trigrams))
    spellings.add([spelling_trigrams("", part) for part in parts])
    spellings.write(columns, "entry_spellings")
    hashes = text_hashes(words.headwords.take(lexicon.headwords)), hashes_of(map(headword, parts))
    columns.hash_index("headwords", np.concatenate(hashes), np.arange(len(records)))
    columns.finish({"entries": len(records)})
