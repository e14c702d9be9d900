"""Gold mentions, each ranked as if neither the index nor the encoder had seen its document."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from linker.errors import InputError
from linker.evaluation.outcomes import RANKS, follow_merges
from linker.index.filters import NO_FILTER
from linker.index.name_table import NameTable
from linker.index.release import Release
from linker.index.runs import Runs
from linker.linking.documents import documents_of, in_batches
from linker.linking.flow import QUERIES_AT_ONCE, Pipeline
from linker.linking.ranking.model import Model
from linker.linking.ranking.precedence import with_precedence
from linker.linking.ranking.scores import Ranking, Weights
from linker.linking.retrieval.candidates import Candidates
from linker.system.progress import progress
from linker.tables.reading.mentions import Gold
from linker.types import Flags, Floats, Ints, Objects
from loader.training.fit.documents import documents_of_rows, refuse_vocabularies
from loader.training.fit.holdout import Holdout

log = logging.getLogger(__name__)

FEWEST_MENTIONS = 50

_Labels = set[tuple[str, str]]
_Documents = dict[Gold, str]


@dataclass(frozen=True)
class Examples:
    """A row for each mention of `ranking`. `document` is its parallel key.

    `answer` is empty for CUILESS. Where it is `translated`, the mention's own label was doubted
    and the answer comes from the document's translation.
    """

    ranking: Ranking
    release: Release
    document: Objects
    answer: Objects
    translated: Flags
    importance: Floats

    def __len__(self) -> int:
        return len(self.answer)

    @cached_property
    def right(self) -> Flags:
        """For each candidate, whether it is its mention's answer."""
        numbers, concept = np.unique(self.ranking.concept, return_inverse=True)
        records = self.release.table.concepts(numbers)
        cuis = np.array([record.cui for record in records], dtype=object)
        return np.array(cuis[concept] == self.answer[self.ranking.runs.owner], dtype=bool)

    @property
    def first_is_right(self) -> Flags:
        return self.ranking.runs.at(self.right, 0, False)

    @property
    def scored(self) -> Flags:
        """The mentions that accuracy counts: those with a concept of their own."""
        return np.array((self.answer != "") & ~self.translated, dtype=bool)

    @property
    def solvable(self) -> Flags:
        return self.ranking.runs.sum(self.right) > 0

    def accuracy(self) -> float:
        return round(float(self.first_is_right[self.scored].mean()), 4)

    def where(self, chosen: Flags) -> Self:
        columns: list[Objects] = [self.document, self.answer, self.translated, self.importance]
        ranking = self.ranking.take(np.flatnonzero(chosen))
        return type(self)(ranking, self.release, *(column[chosen] for column in columns))

    def as_if_quick(self) -> Self:
        """The mentions that look-up would settle, each with that one candidate."""
        quick = replace(self, ranking=self.ranking.as_if_quick())
        return quick.where(quick.ranking.settled)

    def scored_by(self, weights: Weights) -> Self:
        """In the order that linking would give, so what takes precedence does so here too."""
        ranking = with_precedence(self.ranking.scored_by(weights), self.release.manifest)
        return replace(self, ranking=ranking)


def make_examples(release: Release, gold: Sequence[Gold]) -> Examples:
    refuse_vocabularies(gold, release.manifest)
    gold, holdout = follow_merges(release, gold), Holdout(release)
    document = documents_of_rows(gold, holdout, release.normaliser)
    gold = _not_tuned_on(release, gold, document)
    doubted = _doubted_files(gold, document, holdout, release.manifest.doubted_sources)
    trusted: dict[str, _Labels] = {}
    for row in gold:
        if row.file not in doubted and row.cui:
            label = release.normaliser.norm(row.mention.text), row.cui
            trusted.setdefault(document[row], set()).add(label)
    gold = [row for row in gold if row.file not in doubted or document[row] in trusted]
    if not gold:
        raise too_few(0)

    rows, answers, rankings = [], [], []
    for batch, ranking, hit_names in _rank_held_out(release, holdout, gold, document):
        rows += batch
        rankings.append(ranking)
        answers += [
            _translated_label(row, release.table, names, trusted[document[row]])
            if row.file in doubted
            else row.cui or ""
            for row, names in zip(batch, hit_names, strict=True)
        ]
    repeats = Counter((row.mention.document_id, row.mention.text) for row in rows)
    examples = Examples(
        Ranking.join(rankings),
        release,
        np.array([document[row] for row in rows], dtype=object),
        np.array(answers, dtype=object),
        np.array([row.file in doubted for row in rows]),
        # A mention that its document repeats counts less each time.
        np.array([repeats[row.mention.document_id, row.mention.text] for row in rows]) ** -0.5,
    )
    labelled = (examples.answer != "") | ~examples.translated
    return examples.where(labelled & (examples.ranking.sizes > 0))


def too_few(usable: int) -> InputError:
    return InputError(
        f"a fit needs {FEWEST_MENTIONS} mentions whose concept is found without their own "
        f"document, and these files have {usable}; give more gold mentions, from documents "
        "that the encoder was not tuned on and sources that are not doubted"
    )


def _not_tuned_on(release: Release, gold: Sequence[Gold], document: _Documents) -> list[Gold]:
    tuned_on = set(release.manifest.encoder.tuned_on)
    unseen = [row for row in gold if document[row] not in tuned_on]
    if len(unseen) < len(gold):
        log.info("leaving out %d mentions that the encoder was tuned on", len(gold) - len(unseen))
    return unseen


def _translated_label(row: Gold, table: NameTable, rows: Ints, labels: _Labels) -> str:
    """The row's label if the translation has it too; else that of the nearest mention there."""
    if row.cui and any(cui == row.cui for _, cui in labels):
        return row.cui
    names = zip(table.names(rows), table.concepts(table.facts(rows)["concept"]), strict=True)
    return next((concept.cui for name, concept in names if (name.norm, concept.cui) in labels), "")


def _doubted_files(
    gold: Sequence[Gold], document: _Documents, holdout: Holdout, doubted: frozenset[str]
) -> set[Path]:
    """Files that, whatever they are called now, hold the labels of a doubted source."""
    rows: Counter[Path] = Counter()
    doubted_rows: Counter[Path] = Counter()
    disputed_rows: Counter[Path] = Counter()
    for row in gold:
        if row.cui:
            sources = holdout.labels(document[row]).get(row.cui, set())
            rows[row.file] += 1
            doubted_rows[row.file] += bool(sources & doubted)
            disputed_rows[row.file] += bool(sources) and sources <= doubted
    files = {file for file in rows if doubted_rows[file] > 0.9 * rows[file] and disputed_rows[file]}
    for file in sorted(files):
        log.info("%s is a doubted source: its translations' labels stand in for its own", file)
    return files


def _rank_held_out(
    release: Release, holdout: Holdout, gold: Sequence[Gold], key_of_row: _Documents
) -> Iterator[tuple[list[Gold], Ranking, list[Ints]]]:
    """Each batch's rows, their ranking, and the names found for each before any was hidden."""
    steps = Pipeline(release, "best", Model.unfitted(release.manifest)).steps
    with progress("fitting", "mentions", len(gold)) as bar:
        for documents in in_batches(documents_of([row.mention for row in gold])):
            keys = [key_of_row[gold[document.positions[0]]] for document in documents]
            queries = steps.queries(documents).hiding(keys)
            parts = steps.look_up(queries.distinct, NO_FILTER).parts(QUERIES_AT_ONCE)
            candidates = [steps.search(part, RANKS, NO_FILTER) for part in parts]
            described = Ranking.join([steps.describe(holdout.hide(part)) for part in candidates])
            names = [of_query for part in candidates for of_query in _names_by_query(part)]
            rows = [gold[position] for document in documents for position in document.positions]
            yield rows, steps.rank(queries, described), [names[q] for q in queries.of_mention]
            bar.update(len(rows))


def _names_by_query(candidates: Candidates) -> list[Ints]:
    hits = candidates.hits.take(~candidates.hits.short_form)
    return np.split(hits.name, Runs.of(hits.query, len(candidates.queries)).starts[1:])
