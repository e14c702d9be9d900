"""The distinct words of a release's names, numbered, and names as lists of those numbers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
from numpy.typing import NDArray

from linker.index.lexical import trigram_hash
from linker.index.runs import Runs
from linker.types import Ints
from loader.building.staging.columns import Column, flat, numbered, text_bytes
from loader.building.staging.forms import WORD_FORMS, add_word_forms
from loader.building.staging.merging import Merged


@dataclass(frozen=True)
class NumberLists:
    """A list of numbers for each row."""

    runs: Runs
    items: NDArray[Any]

    def __len__(self) -> int:
        return len(self.runs.sizes)

    def take(self, rows: Ints) -> "NumberLists":
        runs, places = self.runs.take(rows)
        return NumberLists(runs, self.items[places])


class NumberedWords:
    """`texts` has the words of each point, and then those of each concept's English name.

    A name without words has the empty one. Headwords are numbered in alphabetical order.
    """

    def __init__(self, merged: Merged, earlier_forms: Path | None) -> None:
        preferred = merged.of_concepts("coalesce(preferred_words, '')")
        runs, used = _split(
            pyarrow.chunked_array(merged.of_points("words").chunks + preferred.chunks)
        )
        numbers, self.words = numbered(used)
        self.texts = NumberLists(runs, numbers)
        db = merged.db
        add_word_forms(db, self.words, earlier_forms)
        forms = db.sql(
            "SELECT keys, trigrams, headword, dense_rank() OVER (ORDER BY headword) - 1 AS number "
            f"FROM words JOIN {WORD_FORMS} USING (text) ORDER BY position"
        ).to_arrow_table()
        self.headword: Ints = forms["number"].to_numpy()
        self.headwords = forms["headword"].take(np.unique(self.headword, return_index=True)[1])
        sizes, *pieces = text_bytes(forms["keys"])
        self.keys = NumberLists(Runs(sizes // 4), np.concatenate(pieces).view("<u4"))
        runs, trigrams = flat(forms["trigrams"])
        self._trigram_runs, (self._trigram_numbers, self._trigrams) = runs, numbered(trigrams)
        self._count_uses(merged.of_points("concept").to_numpy())

    def __len__(self) -> int:
        return len(self.words)

    def trigrams(self, group: str) -> NumberLists:
        """For each word, the hashes under which a search in the group looks for its trigrams."""
        hashes = [trigram_hash(group, trigram) for trigram in self._trigrams.to_pylist()]
        return NumberLists(self._trigram_runs, np.array(hashes, np.uint32)[self._trigram_numbers])

    def of(self, texts: Column) -> NumberLists:
        """Each text holds words of this release, with a space between them."""
        runs, used = _split(texts)
        return NumberLists(runs, pyarrow.compute.index_in(used, self.words).to_numpy())

    def _count_uses(self, concept_of_point: Ints) -> None:
        """How many concepts have each word in a normal form, and how many each headword."""
        concepts = concept_of_point.astype(np.int64).repeat(
            self.texts.runs.sizes[: len(concept_of_point)]
        )
        words = self.texts.items[: len(concepts)]
        self.uses = distinct_owners(concepts, words, len(self))
        self.headword_uses = distinct_owners(concepts, self.headword[words], len(self.headwords))
        if (empty := self.words.index("").as_py()) >= 0:
            self.uses[empty] = self.headword_uses[self.headword[empty]] = 0


def _split(texts: Column) -> tuple[Runs, Column]:
    return flat(pyarrow.compute.split_pattern(texts, " "))


def distinct_owners(owners: Ints, values: NDArray[Any], count: int) -> Ints:
    """For each value up to `count`, how many different owners stand beside it."""
    pairs = np.sort(owners << 32 | values)
    return np.bincount(pairs[Runs.of_equal(pairs).starts] & 0xFFFFFFFF, minlength=count)
