"""Stand-ins for an encoder that knows more medicine than the index's words show."""

import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np

from linker.tables.reading.roles import read_table

LABSE = "sentence-transformers/LaBSE"
_OWN_SHARE = 0.2


class Told:
    """A mention's vector is mostly that of its recorded rewrite. Names are encoded as before."""

    def __init__(self, encoder, rewrites):
        self.encoder, self.rewrites = encoder, rewrites

    def encode(self, texts):
        vectors = self.encoder.encode(texts).copy()
        if rows := [row for row, text in enumerate(texts) if text in self.rewrites]:
            told = self.encoder.encode([self.rewrites[texts[row]] for row in rows])
            vectors[rows] = _OWN_SHARE * vectors[rows] + (1 - _OWN_SHARE) * told
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def recorded_rewrites(data, normaliser):
    """By normal form, as the encoder gets them."""
    rows = read_table(data / "domains/rewrites.tsv").rows("text", "rewrite")
    return {normaliser.norm(row["text"]): normaliser.norm(row["rewrite"]) for _, row, _ in rows}


def random_half(rewrites):
    return {text: rewrite for text, rewrite in rewrites.items() if zlib.crc32(text.encode()) % 2}


def coding_index(data, work, kind):
    """The safety terms without their histories, embedded by `mini`, `labse` or `tuned`."""
    index, terms = work / f"terms-{kind}", data / "coding/safety_terms.tsv"
    if not index.exists():
        encoder = _tuned(data, work) if kind == "tuned" else {"labse": LABSE}.get(kind, kind)
        _loader("ingest", terms, *_IDS, "--encoder", encoder, "--index", index)
    return index


_IDS = "--prefix", "MDR", "--type", "DISO"


def _tuned(data, work):
    """`mini`, tuned on the terms and both histories, which takes about 25 CPU-minutes."""
    if not (folder := work / "tuned").exists():
        names = "safety_terms", "rdrs_history", "cadec_history"
        sources = [data / f"coding/{name}.tsv" for name in names]
        options = "--encoder", "mini", "--max-steps", "400", "--fit-share", "0"
        _loader("tune", *sources, *_IDS, *options, "--output", folder)
    return folder


def _loader(*arguments):
    subprocess.run([Path(sys.executable).with_name("loader"), *arguments], check=True)
