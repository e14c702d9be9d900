"""A release knows how far its encoder can be trusted, and the guards hold however sure that is."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from support import ROOT, SAMPLE, invoke_json, load, mini, opened, vocabulary

from linker import Mention
from linker.index.manifest import Manifest
from linker.index.release import Release
from linker.linking.flow import Pipeline
from linker.linking.options import LinkOptions
from linker.linking.ranking import trust
from linker.text.stored.normalisers import newest_normaliser

NORMALISER = newest_normaliser()


class Knowing:
    """`mini`, which takes each of some phrases for another."""

    def __init__(self, meanings):
        self.meanings = {NORMALISER.norm(a): NORMALISER.norm(b) for a, b in meanings.items()}

    def encode(self, texts):
        own, meant = (mini()[1].encode([m.get(t, t) for t in texts]) for m in ({}, self.meanings))
        vectors = 0.1 * own + 0.9 * meant
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def linked(index, meanings, level):
    with opened(index) as store:
        manifest = replace(Manifest.live(store), encoder_trust={"ENG": level, "RUS": level})
        pipeline = Pipeline(Release(store, manifest, Knowing(meanings)), "best")
        return pipeline.link([Mention(text) for text in meanings], LinkOptions())


def test_trust_follows_what_an_encoder_knows_in_each_language(tmp_path):
    load(index := tmp_path / "index", SAMPLE)
    weak = invoke_json("loader", "status", "--index", index)["encoder_trust"]
    assert weak == pytest.approx({"ENG": 0.38, "RUS": 0.24}, abs=0.02)
    lines = files(trust.__package__).joinpath("probes.txt").read_text("utf-8").splitlines()
    probes = [line.split(" | ") for line in lines if not line.startswith("#")]
    knows_english = trust.measured(Knowing({p[0]: p[2] for p in probes}).encode, NORMALISER)
    assert knows_english["ENG"] > 0.95 and knows_english["RUS"] == pytest.approx(
        weak["RUS"], abs=0.02
    )
    with opened(index) as store:
        older = replace(Manifest.live(store), encoder_trust=None)
        assert trust.trust_of(Release(store, older, mini()[1])) == weak


def test_a_sure_encoder_outweighs_shared_words(sample_index):
    meanings = {"heart in my throat": "nausea", "burning up with chest cold": "fever"}
    for level in (0.38, 0.9):
        results = linked(sample_index, meanings, level)
        assert [result.candidates[0].preferred["ENG"] for result in results] == [*meanings.values()]


def test_the_guards_hold_against_a_trusted_encoder_that_is_wrong(tmp_path):
    names = {
        "DISO": ["fracture of left wrist", "fracture of right wrist", "hypothyroidism", "cough"],
        "ANATOMY": ["lumbar vertebra", "lumbar vertebra 5"],
        "CHEM": ["warfarin 5 mg", "warfarin", "hydralazine"],
    }
    pairs = [(group, name) for group, listed in names.items() for name in listed]
    rows = [(f"C900000{n}", "ENG", *pair) for n, pair in enumerate(pairs)]
    load(index := tmp_path / "index", vocabulary(tmp_path / "names.tsv", rows))
    mistakes = {
        "broken left wrist": "fracture of right wrist",
        "lumbar vertebra 4": "lumbar vertebra 5",
        "warfarin 2 mg": "warfarin 5 mg",
        "hyperthyroidism": "hypothyroidism",
        "hydroxyzine": "hydralazine",
    }
    results = linked(index, mistakes, 0.9)
    firsts, others = [result.candidates[0].name for result in results[:3]], results[3:]
    assert firsts == ["fracture of left wrist", "lumbar vertebra", "warfarin"]
    assert all(result.review_reason and result.confidence < 0.8 for result in others)


def test_evaluate_shows_both_modes_with_the_interval_of_their_difference(sample_index):
    gold = ROOT / "examples/sample_mentions.tsv", "--texts", ROOT / "examples/texts"
    asked = "linker", "evaluate", *gold, "--index", sample_index
    both, paper = invoke_json(*asked, "--compare"), invoke_json(*asked, "--mode", "paper")
    lead = both["paper"]["difference"]["acc@1"]
    assert both["paper"]["acc@1"] == paper["acc@1"]
    assert lead["mean"] == pytest.approx(both["acc@1"] - paper["acc@1"], abs=1e-3)
    assert lead["interval"][0] <= lead["mean"] <= lead["interval"][1]
