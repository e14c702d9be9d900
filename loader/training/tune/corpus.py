"""Synonyms to train on, and the concepts and documents that are held out from them."""

import hashlib
import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from pathlib import Path

from linker.errors import InputError
from linker.system import scratch
from linker.text.stored.likeness import fingerprint
from linker.text.stored.normalisers import DEFAULT_NORMALISER, newest_normaliser
from loader.building.staging.columns import connect
from loader.building.staging.database import StagedName, Staging
from loader.building.staging.trust import given_trust, judge_sources
from loader.sources.opening import open_sources
from loader.training.tune.batches import SynonymSet
from loader.training.tune.settings import TuneOptions

log = logging.getLogger(__name__)

FEWEST_CONCEPTS = 50
_HELD_OUT_CONCEPTS = 300
_HELD_OUT_MENTIONS = 700
_POOL_CONCEPTS = 1200
_POOL_NAMES_EACH = 3
# Concepts that documents use get at most this share of the training, however few they are.
_ANNOTATED_SHARE = 0.55
_MOST_BOOST = 100


@dataclass
class Corpus:
    """`queries` and `pool` pair a name with its CUI. `owners` holds only the shared names."""

    concepts: list[SynonymSet] = field(default_factory=list)
    owners: dict[str, set[str]] = field(default_factory=dict)
    queries: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    pool: list[tuple[str, str]] = field(default_factory=list)
    documents: set[str] = field(default_factory=set)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for concept in self.concepts:
            # Checkpoints hold this digest, so its input must stay as it is.
            fields = ", ".join(f"{name}={value!r}" for name, value in vars(concept).items())
            digest.update(f"Concept({fields})".encode())
        return digest.hexdigest()


def read_corpus(paths: Sequence[Path], settings: TuneOptions) -> Corpus:
    sources = open_sources(paths, settings.selection)
    given = given_trust(sources, settings.trust)
    normaliser = newest_normaliser(settings.preprocess or DEFAULT_NORMALISER)
    corpus, known, unseen = Corpus(), [], []
    with scratch.folder() as folder, connect(folder) as db:
        staging = Staging(db)
        staging.load(sources, settings.selection, normaliser)
        doubted = {s.name for s in judge_sources(staging, sources, given) if s.doubted}
        for name in sorted(doubted):
            log.info("%s is doubted: its labels stay out", name)
        for rows in staging.concepts():
            trusted = _trusted(rows, doubted)
            trained = [row for row in trusted if not _left_for_fit(row, settings.fit_share)]
            if trained:
                known.append(concept := _concept(trained))
                corpus.documents.update(row.document for row in trained if row.document)
                new = {row.norm for row in trusted} - set(concept.names)
                unseen += [(norm, concept.cui) for norm in sorted(new)]
    _split(corpus, known, unseen, random.Random(settings.seed))
    _balance(corpus.concepts)
    return corpus


def _trusted(rows: Sequence[StagedName], doubted: set[str]) -> list[StagedName]:
    """A doubted row counts only where a trusted source gave its translation the same concept."""
    confirmed = {row.document for row in rows if row.source not in doubted}
    return [row for row in rows if row.source not in doubted or row.document in confirmed]


def _left_for_fit(row: StagedName, share: float) -> bool:
    """By parallel key, so a translation goes with its original, whatever the seed."""
    return row.document is not None and int(fingerprint(row.document), 16) % 1000 < share * 1000


def _concept(rows: Sequence[StagedName]) -> SynonymSet:
    names = list(dict.fromkeys(row.norm for row in rows))
    return SynonymSet(rows[0].cui, names, sqrt(len(names) - 1), any(row.document for row in rows))


def _split(
    corpus: Corpus, known: list[SynonymSet], unseen: list[tuple[str, str]], rng: random.Random
) -> None:
    rng.shuffle(known)
    synonymous = [concept for concept in known if len(concept.names) > 1]
    if len(synonymous) < FEWEST_CONCEPTS:
        raise InputError(
            f"the sources give {len(synonymous)} concepts two or more different names, and tuning "
            f"needs {FEWEST_CONCEPTS}; add a vocabulary with synonyms"
        )
    held_out = min(max(len(synonymous) // 40, 10), _HELD_OUT_CONCEPTS)
    corpus.concepts = synonymous[held_out:]
    uses = Counter(name for concept in known for name in concept.names)
    for concept in known:
        for name in concept.names:
            if uses[name] > 1:
                corpus.owners.setdefault(name, set()).add(concept.cui)

    unseen = [(name, cui) for name, cui in unseen if name not in uses]
    queries = {
        "concepts": [
            (c.names.pop(rng.randrange(len(c.names))), c.cui) for c in synonymous[:held_out]
        ],
        "documents": rng.sample(unseen, min(len(unseen), _HELD_OUT_MENTIONS)),
    }
    corpus.queries = {kind: pairs for kind, pairs in queries.items() if pairs}
    asked = {cui for pairs in queries.values() for _, cui in pairs}
    pool = sorted(known, key=lambda concept: concept.cui not in asked)[:_POOL_CONCEPTS]
    corpus.pool = [(name, c.cui) for c in pool for name in c.names[:_POOL_NAMES_EACH]]


def _balance(concepts: Sequence[SynonymSet]) -> None:
    annotated = sum(concept.weight for concept in concepts if concept.annotated)
    listed = sum(concept.weight for concept in concepts if not concept.annotated)
    if annotated:
        boost = _ANNOTATED_SHARE / (1 - _ANNOTATED_SHARE) * listed / annotated
        for concept in concepts:
            if concept.annotated:
                concept.weight *= min(max(boost, 1), _MOST_BOOST)
