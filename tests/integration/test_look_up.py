"""Matches on real indexes."""

from dataclasses import replace

import pytest
from support import invoke, live_release, load, opened, unpacked, vocabulary

from linker import Linker, Mention
from linker.linking.flow import Pipeline
from linker.linking.options import LinkOptions
from linker.linking.ranking.model import Model
from linker.tables.reading.roles import read_table

NAMES = ["cone-rod dystrophy", "weight loss ≥ 10%", "weight loss ≤ 10%", "lorazepam 5 mg"]
ROWS = [(f"C900000{n}", "ENG", "DISO", name) for n, name in enumerate(NAMES)]


def matches(result):
    return [c.cui for c in result.candidates if c.match != "search"]


def test_the_shared_cases_of_meaning(shared, tmp_path):
    load(tmp_path, shared / "cases/meaning_vocab.tsv")
    path = shared / "cases/meaning_expected.tsv"
    expected = [line.split("\t")[4] for line in path.read_text("utf-8").splitlines()[1:]]
    rows = [row.cells for row in read_table(path).rows("text", "type", "context", "cui")]
    with Linker.open(tmp_path) as linker:
        results = linker.link_many(
            Mention(r["text"], r["type"], context=r["context"]) for r in rows
        )
    for row, expect, result in zip(rows, expected, results, strict=True):
        if expect == "not-exact":
            assert "exact" not in [c.match for c in result.candidates], row
        elif expect == "look-up":
            assert matches(result) == [row["cui"]] == [result.candidates[0].cui], row
        else:
            assert set(matches(result)) <= {row["cui"]}, row


def test_a_conflict_is_only_a_search_candidate_and_counts_against_it(location, tmp_path):
    load(location, vocabulary(tmp_path / "v.tsv", ROWS))
    texts = ["rod-cone dystrophy", "Weight loss ≤ 10%", "lorazepam .5 mg"]
    with Linker.open(location) as linker:
        swapped, signed, smaller = linker.link_many(texts)
    assert [matches(result) for result in (swapped, signed, smaller)] == [[], ["C9000002"], []]
    assert [c.cui for c in signed.candidates[:2]] == ["C9000002", "C9000001"]


@pytest.mark.slow
def test_a_conflict_lowers_the_score_and_the_confidence_of_an_older_fit(tmp_path):
    index = unpacked("ce8999f", tmp_path)
    invoke("loader", "upgrade", "--index", index)
    with opened(index) as store:
        pipeline = Pipeline(live_release(store), "best")
        fit = pipeline.steps.model.fit
        blind = replace(
            fit,
            ranking={lang: weights | {"conflict": 0} for lang, weights in fit.ranking.items()},
            calibration=fit.calibration | {"conflict": 0},
        )
        refused, unnoticed = (
            each.link([Mention("↓ tussis", "DISO")], LinkOptions(top_k=1))[0]
            for each in (pipeline, Pipeline(pipeline.release, "best", Model(blind)))
        )
    assert (refused.candidates[0].name, refused.candidates[0].match) == ("tussis", "search")
    assert refused.candidates[0].score == pytest.approx(unnoticed.candidates[0].score - 2)
    assert refused.confidence < unnoticed.confidence
