"""A seeded vocabulary of the real one's shape, and vectors for it without a model.

Two cores cannot encode four million names, so each name ends in its concept's number and
`SyntheticEncoder` makes a vector from that. All else goes through the product's own code.
"""

import random
import zlib
from pathlib import Path

import numpy as np

from linker.encoder.files import describe
from linker.encoder.lazy import LazyEncoder
from linker.encoder.presets import EncoderSpec
from linker.tables.reading.roles import read_table

DIM = 768
SPEC = EncoderSpec("synthetic", None, "cls", 48, DIM, "synthetic")
REAL_NAMES = 10_000
GROUPS = ["DISO"] * 9 + ["CHEM"] * 9 + ["ANATOMY"] * 2


def column(path, name):
    return [row.cells[name] for row in read_table(path).rows(name)]


def real_embeddings(data: Path, work: Path):
    """`mini`'s vectors of real names, made once."""
    saved = work / "real-embeddings.npy"
    if not saved.exists():
        names = column(data / "open_vocab.tsv", "name") + column(
            data / "bionnel/ru_train.tsv", "text"
        )
        sample = random.Random(0).sample(sorted({name.lower() for name in names}), REAL_NAMES)
        np.save(saved, LazyEncoder(describe("mini")).encode(sample))
    return np.load(saved)


class SyntheticEncoder:
    """A name lies near its concept, and a concept near a real embedding, turned into 768-d.

    Offsets are real embeddings too, each kind under its own rotation, so the data has full rank.
    """

    def __init__(self, real):
        random = np.random.default_rng(0)
        centred = real - real.mean(axis=0)
        centred /= np.linalg.norm(centred, axis=1, keepdims=True)

        def turned(vectors, scale):
            rotation = np.linalg.qr(random.normal(size=(DIM, real.shape[1])))[0].T
            return (scale * vectors @ rotation).astype(np.float32)

        self.topics = turned(real, 1.0)
        self.concepts = turned(centred, 0.6)
        self.names = turned(centred, 0.35)

    def encode(self, texts):
        numbers = [text.rpartition(" ")[2] for text in texts]

        def rows(table, keys):
            return table[[zlib.crc32(key.encode()) % len(table) for key in keys]]

        vectors = rows(self.topics, numbers)
        vectors += rows(self.concepts, [number[::-1] + "c" for number in numbers])
        vectors += rows(self.names, texts)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class Vocabulary:
    """45% each of DISO and CHEM, 4% Russian, 3% shared strings, about 2.7 names a concept."""

    def __init__(self, data: Path):
        def words(path, name):
            texts = column(path, name)
            return sorted({w for text in texts for w in text.lower().split() if w.isalpha()})

        self.words = {
            "ENG": words(data / "open_vocab.tsv", "name"),
            "RUS": [w for w in words(data / "bionnel/ru_train.tsv", "text") if not w.isascii()],
        }

    def name(self, rng, concept, lang="ENG"):
        return f"{' '.join(rng.choices(self.words[lang], k=rng.randint(1, 5)))} {concept}"

    def rows(self, count, seed=0):
        rng, concept, recent = random.Random(seed), 0, []
        while count:
            concept += 1
            for _ in range(min(1 + int(rng.expovariate(0.46)), count)):
                lang = "RUS" if rng.random() < 0.04 else "ENG"
                shared = recent and rng.random() < 0.03
                named = rng.choice(recent) if shared else (lang, self.name(rng, concept, lang))
                yield f"C{concept:07}", named[0], GROUPS[concept % len(GROUPS)], named[1]
                count -= 1
            recent = [*recent[-50:], named]

    def write(self, path: Path, count, changed=0.0):
        """With `changed`, that share of rows is split between new names and removals."""
        rng = random.Random(1)
        with path.open("w", encoding="utf-8") as file:
            file.write("CUI\tlang\tsemantic_type\tconcept_name\n")
            for cui, lang, group, name in self.rows(count):
                luck = rng.random()
                if luck >= changed / 2:
                    file.write(f"{cui}\t{lang}\t{group}\t{name}\n")
                if changed / 2 <= luck < changed:
                    file.write(f"{cui}\t{lang}\t{group}\t{self.name(rng, int(cui[1:]), lang)}\n")

    def mentions(self, rows, count, group="DISO"):
        """New names of concepts that a vocabulary of `rows` rows has."""
        rng = random.Random(2)
        concepts = (rng.randrange(1, int(rows / 2.8)) for _ in iter(int, 1))
        wanted = (c for c in concepts if GROUPS[c % len(GROUPS)] == group)
        return [self.name(rng, next(wanted)) for _ in range(count)]
