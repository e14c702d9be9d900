"""Mode best with each lever switched off, on the benchmark's files and on cases made for levers."""

import random
import re
from copy import copy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from weights import learned

from linker import Mention
from linker.linking.flow import Pipeline
from linker.linking.ranking.model import Model
from linker.linking.retrieval.candidates import NO_HITS
from linker.linking.retrieval.lexicon import Lexicon
from linker.tables.reading.mentions import Gold
from linker.tables.reading.roles import read_table
from loader.building.artifacts.drafts import draft_artifacts
from loader.building.indexing.writing import drafted_table
from loader.building.settings import IngestSettings, Options
from loader.sources.opening import open_sources
from loader.sources.records import Selection

CASES = 500
OPPOSITES = {
    "hyper": "hypo", "left": "right", "acute": "chronic", "with ": "without ", "гипер": "гипо",
    "benign": "malignant", "upper": "lower", "anterior": "posterior", "cytosis": "cytopenia",
}  # fmt: skip
WEIGHTED_LEVERS = {
    "comparing words": [
        "words_alike", "words_almost_equal", "words_found", "words_covered", "stray_word",
        "support", "nearness_without_words", "preferred_covered",
    ],
    "opposites and numbers": ["opposite", "side_missing", "other_marks"],
    "the preferred name": ["preferred_covered", "preferred_length"],
    "acronyms and scripts": ["unmatched_acronym", "translated"],
    "original spelling": ["same_spelling"],
    "likeness of sound": ["sounds_alike"],
    "document counts": [
        "name_documents", "name_share", "concept_documents", "short_form_documents",
    ],
    "vocabulary support": ["name_listed", "is_listed", "name_preferred"],
    "the document's other mentions": ["is_inner_concept", "is_outer_concept", "in_document"],
}  # fmt: skip


def made_cases(vocabulary):
    """Names with one wrong letter; and names that have an opposite, with a word left out."""
    rows = read_table(vocabulary).rows("cui", "type", "name")
    names, rng = {cells["name"].lower(): cells for _, cells, _ in rows}, random.Random(0)
    pairs = [*OPPOSITES.items(), *((b, a) for a, b in OPPOSITES.items())]
    short = [name for name in names if re.fullmatch(r"[^\W\d]{6,}( [^\W\d]+)?", name)]
    opposed = [
        (name, ours)
        for name in names
        for ours, theirs in pairs
        if ours in name and name.count(" ") > 2
        if names.get(name.replace(ours, theirs), names[name])["cui"] != names[name]["cui"]
    ]

    def mistyped(name):
        at = rng.randrange(1, 5)
        return name[:at] + rng.choice(["", name[at + 1], name[at - 1] + name[at]]) + name[at + 1 :]

    def shortened(name, side):
        words = name.split()
        words.remove(rng.choice([word for word in words if side.strip() not in word]))
        return " ".join(words)

    def gold(text, name):
        return Gold(Mention(text, names[name]["type"]), names[name]["cui"], Path())

    return {
        "typing errors": [gold(mistyped(name), name) for name in rng.sample(short, CASES)],
        "opposites": [gold(shortened(*case), case[0]) for case in rng.sample(opposed, CASES)],
    }


class Described(Pipeline):
    """Keeps its searches, for all the rows that only weigh the candidates differently."""

    def __init__(self, release):
        with patch("linker.linking.retrieval.searcher.CACHED_SEARCHES", 1_000_000):
            super().__init__(release, "best", Model.unfitted(release.manifest))

    def weighed_by(self, model):
        other = Pipeline(self.release, "best", model)
        other.steps.searcher = self.steps.searcher
        return other


class WithoutGloss(Lexicon):
    def _translated(self, words):
        return {}


class WithoutSynonyms(Lexicon):
    def entries(self, words):
        return {w: replace(entry, synonyms={}) for w, entry in super().entries(words).items()}


def without_lay_words():
    return patch("linker.linking.retrieval.lexicon.lay_translations", lambda _: ())


def switch_off(table, best, examples, sources):
    """Weights are learned again without each group of features. Other levers keep the weights."""
    for title, features in WEIGHTED_LEVERS.items():
        table.row(f"without {title}", best.weighed_by(learned(examples, without=features)))

    def anew(lexicon=Lexicon, **attributes):
        vars(release := copy(best.release)).update(attributes)
        pipeline = Pipeline(release, "best", best.steps.model)
        pipeline.steps.searcher.lexicon = lexicon(release)
        return pipeline

    table.row("without the gloss", anew(WithoutGloss))
    with patch("linker.linking.retrieval.searcher.names_spelt_alike", lambda *_: NO_HITS):
        table.row("without search by spelling", anew())
    with without_lay_words():
        table.row("without the list of lay words", anew())
    table.row("without English synonyms", anew(WithoutSynonyms))
    no_keys = replace(best.release.normaliser, mention_keys=lambda _: ())
    table.row("without spelling variants", anew(normaliser=no_keys))
    table.row("without abbreviations", anew(), lambda mention, _: replace(mention, context=None))
    with TemporaryDirectory() as folder:
        table.row(
            "without doubting sources", anew(_table=trusting_table(best, sources, Path(folder)))
        )


def trusting_table(best, paths, folder):
    """The release's name table as it would be if every source were trusted."""
    manifest, sources = best.release.manifest, open_sources(paths, Selection())
    options = Options(trust=dict.fromkeys(manifest.doubted_sources, 1.0))
    draft_artifacts(folder, IngestSettings(options, manifest, sources).reading, {})
    return drafted_table(folder)
