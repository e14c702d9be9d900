"""Users' indexes hold the output of `linker.text.stored`, so it must stay as 0.5.0 gave it.

If a test here fails, undo the change, or give what stores that output a new version and a step in
`loader upgrade`. Do not only change the expected value.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from linker.text.stored.function_words import FUNCTION_WORDS
from linker.text.stored.key_tables import key_table
from linker.text.stored.likeness import fingerprint, marks, trigram_overlap, word_overlap
from linker.text.stored.normalisers import newest_normaliser
from linker.text.stored.opposites import sides_of
from linker.text.stored.phrases import phrase_hash
from linker.text.stored.spelling import splits, trigrams
from linker.text.stored.splitters import words_of
from linker.text.stored.stems import family, headword

LINES = Path(__file__).with_name("stored_text.jsonl").read_text("utf-8").splitlines()
RELEASED = [json.loads(line) for line in LINES]


def stored_forms(text):
    medical = newest_normaliser("medical")
    norm = medical.norm(text)
    words, first_row = words_of(norm), np.zeros(1, np.int64)
    overlap = trigram_overlap([norm], [text.lower()], first_row, first_row)[0]
    return {
        "text": text,
        "medical": norm,
        "paper": newest_normaliser("paper").norm(text),
        "lower": newest_normaliser("lower").norm(text),
        "name_keys": list(medical.name_keys(text)),
        "key_table": key_table([text])[:, 0].tolist(),
        "phrase_hash": phrase_hash(text),
        "fingerprint": fingerprint(text),
        "sides": sides_of(norm),
        "marks": sorted(marks(norm)),
        "headwords": " ".join(map(headword, words)),
        "families": " ".join(map(family, words)),
        "trigrams": "|".join(trigram for word in words[-1:] for trigram in trigrams(word)),
        "splits": [len(splits(word)) for word in words],
        "overlaps": [round(float(x), 6) for x in (overlap, *word_overlap(norm, text.lower()))],
    }


@pytest.mark.parametrize("released", RELEASED, ids=lambda forms: forms["medical"][:30])
def test_a_text_has_the_forms_that_indexes_store(released):
    assert stored_forms(released["text"]) == released


def test_the_function_words_are_those_that_indexes_mark():
    assert fingerprint(" ".join(sorted(FUNCTION_WORDS))) == "5f52c5112954"
