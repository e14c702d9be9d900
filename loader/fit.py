"""`loader fit`: learn ranking and confidence from gold mentions."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from linker.confidence import FIT_VERSION, SIGNALS, no_match_key, signals
from linker.documents import family
from linker.errors import InputError
from linker.evaluation.metrics import Flags
from linker.evaluation.outcomes import RANKS, follow_merges
from linker.files.mentions import Gold, read_gold
from linker.progress import progress
from linker.rank import (
    DEFAULT_WEIGHTS,
    FEATURES,
    Ranking,
    language_weights,
    rank_document,
    weight_vector,
)
from linker.reading import Reading
from linker.release import Release
from linker.retrieve import Hit
from linker.store.base import Store
from linker.store.manifest import Fit, Pointer
from linker.text.script import LANGUAGES
from linker.types import Floats
from loader import learn, releases
from loader.holdout import Holdout

log = logging.getLogger(__name__)

FEWEST_MENTIONS = 50
# The lowest and highest that a fit may make a weight. Whatever the gold says, a match and its
# spelling stay evidence, and a doubted label stays doubted. The document's other concepts only
# break ties: labels borrowed from a translation would make them look like far more.
_LIMITS: dict[str, tuple[float | None, float | None]] = {
    **{
        n: (DEFAULT_WEIGHTS[n], None)
        for n in ("exact", "variant", "same_spelling", "name_preferred")
    },
    "doubted_match": (None, DEFAULT_WEIGHTS["doubted_match"]),
    "in_document": (DEFAULT_WEIGHTS["in_document"], DEFAULT_WEIGHTS["in_document"]),
}


@dataclass(frozen=True)
class Example:
    """`answer` is None for CUILESS. If `borrowed`, it comes from the document's translation."""

    family: str
    reading: Reading
    ranking: Ranking
    answer: str | None
    borrowed: bool
    importance: float

    @property
    def right(self) -> Flags:
        return np.array([hit.entry.cui == self.answer for hit in self.ranking.hits])

    def reranked(self, weights: Mapping[str, Floats]) -> "Example":
        return replace(self, ranking=self.ranking.by(weights[self.reading.lang]))


@dataclass(frozen=True)
class Report:
    release: str
    mentions: int
    documents: int
    left_out: int
    accuracy_before: float
    accuracy_after: float

    def describe(self) -> str:
        return (
            f"fitted on {self.mentions} mentions of {self.documents} documents "
            f"({self.left_out} left out)\nAcc@1 on them, each document hidden from the index: "
            f"{self.accuracy_before:.3f} before, {self.accuracy_after:.3f} after\n"
            f"published {self.release}"
        )


def fit(
    store: Store, paths: Sequence[Path], texts: Path | None, name: str | None, encoder: str | None
) -> Report:
    releases.check_name(name)
    Pointer.require(store)
    with releases.editing(store) as editor:
        release = Release.live(store, encoder)
        name, id_, created = releases.new_identity(store, name)
        gold = read_gold(paths, texts, release.manifest.ontology_ids)
        examples = make_examples(release, gold)
        learned = learn_from(examples)
        live = release.manifest
        editor.publish(
            replace(live, release=name, id=id_, created=created, parent=live.release, fit=learned)
        )
    linkable = [e for e in examples if e.answer and not e.borrowed]
    weights = language_weights(learned)
    return Report(
        release=name,
        mentions=len(examples),
        documents=len({example.family for example in examples}),
        left_out=len(gold) - len(examples),
        accuracy_before=round(float(np.mean([e.right[0] for e in linkable])), 4),
        accuracy_after=round(float(np.mean([e.reranked(weights).right[0] for e in linkable])), 4),
    )


def make_examples(release: Release, gold: Sequence[Gold]) -> list[Example]:
    """Rank each gold mention as if neither the index nor the encoder had seen its document."""
    for row in gold:
        if row.mention.document_id is None:
            raise InputError(
                f"{row.file}: the mention {row.mention.text[:40]!r} has no document_id; "
                "add it, so that a document's own labels can be hidden from it"
            )
    tuned_on = set(release.manifest.encoder.tuned_on)
    unseen = [row for row in gold if _family(row) not in tuned_on]
    if len(unseen) < len(gold):
        log.info("leaving out %d mentions that the encoder was tuned on", len(gold) - len(unseen))
    unseen = follow_merges(release, unseen)
    holdout = Holdout.load(release)
    doubted = _doubted_files(unseen, holdout, release.doubted)
    believed: dict[str, set[tuple[str, str]]] = {}
    for row in unseen:
        if row.file not in doubted and row.cui:
            label = release.normaliser.norm(row.mention.text), row.cui
            believed.setdefault(_family(row), set()).add(label)
    usable = [row for row in unseen if row.file not in doubted or _family(row) in believed]

    examples = []
    repeats = Counter((row.mention.document_id, row.mention.text) for row in usable)
    for row, reading, ranking, hits in _rank_held_out(release, holdout, usable):
        borrowed = row.file in doubted
        answer = _borrowed_label(row, hits, believed[_family(row)]) if borrowed else row.cui
        # A document's tenth use of a word says less than its first.
        importance = repeats[row.mention.document_id, row.mention.text] ** -0.5
        if ranking.hits and (answer or not borrowed):
            examples.append(Example(_family(row), reading, ranking, answer, borrowed, importance))
    return examples


def _borrowed_label(row: Gold, hits: Sequence[Hit], labels: set[tuple[str, str]]) -> str | None:
    """A doubted label if the translation has it too; else that of its most similar mention."""
    if any(cui == row.cui for _, cui in labels):
        return row.cui
    return next((hit.entry.cui for hit in hits if (hit.entry.norm, hit.entry.cui) in labels), None)


def learn_from(examples: Sequence[Example]) -> Fit:
    solvable = [example for example in examples if example.right.any()]
    if (usable := sum(not example.borrowed for example in solvable)) < FEWEST_MENTIONS:
        raise InputError(
            f"a fit needs {FEWEST_MENTIONS} mentions whose concept is found without their own "
            f"document, and these files have {usable}; give more gold mentions, from documents "
            "that the encoder was not tuned on and sources that are not doubted"
        )
    common = _ranking_weights(solvable, weight_vector(DEFAULT_WEIGHTS))
    # A language with few examples stays near what all of them together taught.
    weights = {
        lang: _ranking_weights([e for e in solvable if e.reading.lang == lang], common)
        for lang in LANGUAGES
    }
    reranked = [example.reranked(weights) for example in examples]
    keys = [no_match_key(e.ranking.hits[0].group, e.reading.query.norm) for e in reranked]
    unmatched: dict[str, set[str]] = {}
    for example, key in zip(reranked, keys, strict=True):
        if not example.answer:
            unmatched.setdefault(key, set()).add(example.family)
    rows = [
        signals(e.reading, e.ranking, len(unmatched.get(key, set()) - {e.family}))
        for e, key in zip(reranked, keys, strict=True)
    ]
    calibration = learn.calibration_weights(
        np.array(rows),
        np.array([example.right[0] for example in reranked]),
    )
    return Fit(
        version=FIT_VERSION,
        ranking={k: dict(zip(FEATURES, w.tolist(), strict=True)) for k, w in weights.items()},
        calibration=dict(zip(SIGNALS, calibration.tolist(), strict=True)),
        no_match={key: len(families) for key, families in sorted(unmatched.items())},
        mentions=len(examples),
    )


def _ranking_weights(examples: Sequence[Example], start: Floats) -> Floats:
    if not examples:
        return start
    return learn.ranking_weights(
        [example.ranking.features for example in examples],
        [example.right for example in examples],
        np.array([example.importance for example in examples]),
        start,
        [_LIMITS.get(name, (None, None)) for name in FEATURES],
    )


def _family(row: Gold) -> str:
    return family(row.mention.document_id or "")


def _doubted_files(gold: Sequence[Gold], holdout: Holdout, doubted: frozenset[str]) -> set[Path]:
    """Files that, whatever they are called now, hold the labels of a doubted source."""
    rows: Counter[Path] = Counter()
    doubted_rows: Counter[Path] = Counter()
    disputed_rows: Counter[Path] = Counter()
    for row in gold:
        if row.cui:
            sources = holdout.labels(_family(row)).get(row.cui, set())
            rows[row.file] += 1
            doubted_rows[row.file] += bool(sources & doubted)
            disputed_rows[row.file] += bool(sources) and sources <= doubted
    files = {file for file in rows if doubted_rows[file] > 0.9 * rows[file] and disputed_rows[file]}
    for file in sorted(files):
        log.info("%s is a doubted source: its translations' labels stand in for its own", file)
    return files


def _rank_held_out(
    release: Release, holdout: Holdout, gold: Sequence[Gold]
) -> Iterator[tuple[Gold, Reading, Ranking, list[Hit]]]:
    """Each mention's ranking, and its hits before anything was hidden."""
    weights = language_weights(None)
    with progress("fitting", "mentions", len(gold)) as bar:
        for batch, documents, found in release.retrieve([r.mention for r in gold], "best", RANKS):
            for positions, readings in zip(batch, documents, strict=True):
                rows = [gold[i] for i in positions]
                queries = {query for reading in readings for query in reading.queries}
                visible = {q: holdout.hide(_family(rows[0]), found[q]) for q in queries}
                rankings = rank_document(readings, visible, release.doubted, weights, {})
                hits = [found[reading.meaning] for reading in readings]
                yield from zip(rows, readings, rankings, hits, strict=True)
                bar.update(len(rows))
