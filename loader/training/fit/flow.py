"""The flow of `loader fit`: rank the gold mentions, learn from them, and publish a release."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from linker.index.manifest import Pointer
from linker.index.release import Release
from linker.linking.ranking.model import Model
from linker.store.protocol import Writer
from linker.tables.cells import FileOptions
from linker.tables.reading.mentions import read_gold
from linker.tables.reading.roles import AS_FOUND
from loader.releases.publisher import check_name, locked
from loader.training.fit.examples import make_examples
from loader.training.fit.tagging import learn_tagger
from loader.training.fit.validation import learn_from


@dataclass(frozen=True)
class FitReport:
    release: str
    mentions: int
    documents: int
    left_out: int
    accuracy_before: float
    accuracy_after: float
    accuracy_cross_validated: float
    ranking_kept: bool
    thresholds: list[dict[str, float | None]]
    tagged_types: list[str]


def fit(
    store: Writer,
    paths: Sequence[Path],
    texts: Path | None,
    name: str | None,
    encoder: str | None,
    files: FileOptions = AS_FOUND,
    detection: bool = True,
) -> FitReport:
    check_name(name)
    Pointer.require(store)
    with locked(store) as publisher:
        release = Release.live(store, encoder)
        publisher.check_free(name)
        ontology_ids, prefix = release.manifest.ontology_ids, release.manifest.only_prefix
        gold = read_gold(paths, texts, ontology_ids, files, prefix)
        examples = make_examples(release, gold)
        learned = learn_from(examples, Model.unfitted(release.manifest))
        draft = replace(release.manifest, id="", fit=asdict(learned.fit))
        if tagger := learn_tagger(release, gold) if detection else None:
            draft = replace(draft, tagger=tagger.write(store))
        published = publisher.publish(draft, name)
    return FitReport(
        release=published.release,
        mentions=len(examples),
        documents=len(set(examples.document)),
        left_out=len(gold) - len(examples),
        accuracy_before=examples.accuracy(),
        accuracy_after=examples.scored_by(Model.of(published).weights).accuracy(),
        accuracy_cross_validated=learned.cross_validated,
        ranking_kept=learned.ranking_kept,
        thresholds=learned.thresholds,
        tagged_types=tagger.groups if tagger else [],
    )
